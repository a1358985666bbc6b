import type { z } from 'zod';
import {
  type AnnotatorOptions,
  type PairsOptions,
  type TagOptions,
  type TrainOptions,
  train,
} from '../../../index.js';
import { loadRuntime } from '../../../model/device.js';
import { parseOptions } from '../../../options.js';
import { annotatorSchema } from '../../../tasks/annotate/annotator/train.js';
import { parseTrainOptions } from '../../../tasks/normalize/index.js';
import { pairsSchema } from '../../../tasks/pairs/index.js';
import { tagSchema } from '../../../tasks/tag/index.js';
import type { Context } from '../../context.js';
import { refuseFlags, usageError } from '../../flags/values.js';
import { checkModelOutput, withSetup } from '../../shared/models.js';
import { annotatorSummary, labellerSummary, savedSummary } from '../../shared/summary.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';

type NormalizeFlags = TrainOptions & TerminologyFlags;
type AnnotatorFlags = Omit<AnnotatorOptions, 'annotator'> & { annotator?: string | boolean; output: string };
type TrainFlags = ((NormalizeFlags | TagOptions | PairsOptions) & { output: string }) | AnnotatorFlags;

/** Checks the flags of a task that learns from annotated texts or pairs, and sets the runtime up. */
async function prepare(
  context: Context,
  schema: z.ZodObject,
  flags: { task: string; data?: unknown; output: string },
) {
  refuseFlags(flags, `is not for --task ${flags.task}. Leave it out.`, Object.keys(schema.shape));
  if (flags.data === undefined) throw usageError('Give DATA, the labelled texts to learn from.');
  parseOptions('train', schema, flags);
  await checkModelOutput(flags.output, flags);
  await withSetup(context, loadRuntime);
}

async function trainAnnotator(context: Context, { annotator, ...others }: AnnotatorFlags) {
  if (annotator === false) throw usageError('--no-annotator is not for --task annotate. Leave it out.');
  const flags = { ...others, ...(typeof annotator === 'string' && { annotator }) };
  await prepare(context, annotatorSchema, flags);
  await using trained = await train({ ...flags, ...context.progress });
  await context.print(annotatorSummary(trained.info, flags.output));
}

async function trainLabeller(context: Context, flags: (TagOptions | PairsOptions) & { output: string }) {
  await prepare(context, flags.task === 'tag' ? tagSchema : pairsSchema, flags);
  const options = { ...flags, ...context.progress };
  // The two branches pick different overloads of `train`.
  await using model = await (options.task === 'tag' ? train(options) : train(options));
  await context.print(labellerSummary(model.info, flags.output));
}

export async function action(context: Context, data: string | undefined, given: TrainFlags) {
  if (data !== undefined && given.data !== undefined) throw usageError('Give DATA or --data, not both.');
  const flags = Object.assign({}, given, { data: data ?? given.data });
  if (flags.task === 'tag' || flags.task === 'pairs') return trainLabeller(context, flags);
  if (flags.task === 'annotate') return trainAnnotator(context, flags);
  if (typeof flags.annotator === 'string')
    throw usageError(
      '--annotator takes a folder only with --task annotate. For a model of concepts, give it alone.',
    );
  const [readTerminology, options] = takeTerminology(context, flags);
  // `train` checks these too, but only after set-up and a large terminology have taken their minutes.
  await parseTrainOptions(options);
  await checkModelOutput(flags.output, flags);
  await withSetup(context, loadRuntime);
  await using model = await train({ ...options, terminology: await readTerminology(), ...context.progress });
  await context.print(savedSummary(model.info, flags.output));
}
