import { type PairsOptions, type TagOptions, type TrainOptions, train } from '../../../index.js';
import { loadRuntime } from '../../../model/device.js';
import { parseOptions } from '../../../options.js';
import { parseTrainOptions } from '../../../tasks/normalize/index.js';
import { pairsSchema } from '../../../tasks/pairs/index.js';
import { tagSchema } from '../../../tasks/tag/index.js';
import type { Context } from '../../context.js';
import { refuseFlags, usageError } from '../../flags/values.js';
import { checkModelOutput, withSetup } from '../../shared/models.js';
import { labellerSummary, savedSummary } from '../../shared/summary.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';

type NormalizeFlags = TrainOptions & TerminologyFlags;
type TrainFlags = (NormalizeFlags | TagOptions | PairsOptions) & { output: string };

async function trainLabeller(context: Context, flags: (TagOptions | PairsOptions) & { output: string }) {
  const schema = flags.task === 'tag' ? tagSchema : pairsSchema;
  refuseFlags(flags, `is not for --task ${flags.task}. Leave it out.`, Object.keys(schema.shape));
  if (flags.data === undefined) throw usageError('Give DATA, the labelled texts to learn from.');
  parseOptions('train', schema, flags);
  await checkModelOutput(flags.output, flags);
  await withSetup(context, loadRuntime);
  const options = { ...flags, ...context.progress };
  // The two branches pick different overloads of `train`.
  await using model = await (options.task === 'tag' ? train(options) : train(options));
  await context.print(labellerSummary(model.info, flags.output));
}

export async function action(context: Context, data: string | undefined, given: TrainFlags) {
  if (data !== undefined && given.data !== undefined) throw usageError('Give DATA or --data, not both.');
  const flags = Object.assign({}, given, { data: data ?? given.data });
  if (flags.task === 'tag' || flags.task === 'pairs') return trainLabeller(context, flags);
  const [readTerminology, options] = takeTerminology(context, flags);
  // `train` checks these too, but only after set-up and a large terminology have taken their minutes.
  await parseTrainOptions(options);
  await checkModelOutput(flags.output, flags);
  await withSetup(context, loadRuntime);
  await using model = await train({ ...options, terminology: await readTerminology(), ...context.progress });
  await context.print(savedSummary(model.info, flags.output));
}
