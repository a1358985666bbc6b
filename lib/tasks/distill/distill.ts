import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import { type Phrases, readPhrases } from '../../data/phrases.js';
import { BertmcnError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { parseOptions, progressOptionsShape } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import type { Checkpointer } from '../../training/checkpointer.js';
import { weightBytes } from '../../training/footprint.js';
import { checkRunOutput, type ResumeOptions, resumably, resumeShape } from '../../training/resume.js';
import { hashItems } from '../../training/run-identity.js';
import { watchIterables } from '../iterables.js';
import { readCalibrationSet, recalibrate } from '../normalize/calibrate/recalibrate.js';
import { allNames } from '../normalize/catalog.js';
import { Model } from '../normalize/model.js';
import type { Examples } from '../normalize/predict/exact.js';
import { prepareRanker, shareRanker } from '../normalize/predict/ranker.js';
import { examplesSchema, maxErrorRateSchema, seedSchema, sourceSchema } from '../normalize/sources.js';
import { calibrationOf, identify, type ModelState, markStale } from '../normalize/state.js';
import { saveParts } from '../normalize/store/store.js';
import { MODEL_FOLDER } from '../saved.js';
import { imitate, spreadLayers } from './train-student.js';

/** The student is trained on the teacher's device, and predicts at its precision. */
export interface DistillOptions extends ColumnOptions, ResumeOptions, ProgressOptions {
  teacher: Model;
  /** Phrases like those to come, with no labels needed: a table's path, or any iterable of strings or `{ text }`. */
  phrases?: Phrases;
  /** Labelled phrases that the teacher was not trained on. Without them, the student's calibration is stale. */
  validation?: Examples;
  /** Picks `minConfidence` from `validation`. Default: the teacher's, if it has one. */
  maxErrorRate?: number;
  /** How many of the teacher's layers the student keeps. Default: a sixth. */
  layers?: number;
  /** The teacher takes the phrases whose best concept gets less than this from the student. `0` drops the teacher. Default 0.5. */
  handOffBelow?: number;
  /** Training steps, of 64 phrases each. Default 1000. */
  steps?: number;
  /** Default 1.5e-3, and a third of that above 512 hidden units. */
  learningRate?: number;
  /** Default 1. */
  seed?: number;
  /** The folder to save the student in. It is checked before training starts, and an unfinished run for it is carried on. */
  output?: string;
}

export const distillSchema = z.strictObject({
  teacher: z.custom<Model>((value) => value instanceof Model, 'expected a model from train or load'),
  phrases: sourceSchema<Phrases>('strings or { text }').optional(),
  validation: examplesSchema,
  maxErrorRate: maxErrorRateSchema,
  layers: z.int().min(1).optional(),
  handOffBelow: z.number().min(0).lt(1).default(0.5),
  steps: z.int().min(1).max(10_000_000).default(1000),
  learningRate: z.number().positive().optional(),
  seed: seedSchema.default(1),
  output: z.string().min(1).optional(),
  ...resumeShape,
  ...tableOptionsShape,
  ...progressOptionsShape,
});

function refuse(cause: string): never {
  throw new BertmcnError('INVALID_OPTION', `distill: ${cause}.`);
}

async function distillParts(
  teacher: ModelState,
  options: z.output<typeof distillSchema>,
): Promise<ModelState> {
  const { handOffBelow, steps, seed, output, signal, onProgress } = options;
  const warn = (message: string) => onProgress?.({ type: 'notice', level: 'warning', message });
  const { layers: depth, hiddenSize } = teacher.encoder.checkpoint.config;
  const { layers = Math.max(1, Math.round(depth / 6)), learningRate = hiddenSize > 512 ? 5e-4 : 1.5e-3 } =
    options;
  if (layers >= depth)
    refuse(`option 'layers': the student needs fewer than the teacher's ${depth}, but got ${layers}`);
  if (options.maxErrorRate !== undefined && !options.validation)
    refuse("'maxErrorRate' needs labelled phrases in 'validation'");
  const checks = options.validation && (await readCalibrationSet(teacher, options.validation, options));
  const given = options.phrases ? await readPhrases(options.phrases, options) : [];
  const phrases = [...given, ...(teacher.exampleTexts?.values() ?? [])];
  const names = await namesOf(teacher, signal);
  if (phrases.length + names.length === 0)
    refuse("the teacher's concepts have no names to learn from. Give 'phrases'");
  if (phrases.length === 0) {
    warn(
      'The student learns from the names alone. Give phrases, such as those that the teacher was trained on, for a better one.',
    );
  }

  async function carryOut(journal?: Checkpointer): Promise<ModelState> {
    await using small = await teacher.encoder.withLayers(spreadLayers(depth, layers));
    await imitate(small, teacher.encoder, [phrases, names], {
      steps,
      learningRate,
      seed,
      journal,
      signal,
      onProgress,
    });
    const distilled = {
      distillLayers: layers,
      distillSteps: steps,
      distillLearningRate: learningRate,
      distillSeed: seed,
      distillPhrases: phrases.length,
    };
    const student: ModelState = {
      ...teacher,
      ...(handOffBelow > 0
        ? { student: { encoder: small, handOffBelow } }
        : { encoder: small, student: undefined }),
      calibrations: markStale(teacher.calibrations),
      training: { ...teacher.training, teacher: teacher.modelId, ...distilled },
    };
    if (checks) student.calibrations = await recalibrate(student, checks, options);
    else if (calibrationOf(student))
      warn(
        "The calibration is stale: it is the teacher's. Give validation, or run calibrate on the student.",
      );
    const parts = await identify(student, signal);
    if (output) await saveParts(output, parts);
    await prepareRanker(parts);
    return shareRanker(parts);
  }

  const { checkpoint, settings } = teacher.encoder;
  const plan = {
    placement: settings.placement,
    outputBytes: weightBytes(handOffBelow > 0 ? checkpoint.config : { ...checkpoint.config, layers }),
    identify: async () => ({
      task: 'distill',
      inputs: { teacher: teacher.modelId, listOfPhrases: await hashItems(phrases, undefined, signal) },
      options: { layers, steps, learningRate, seed },
    }),
  };
  return resumably(options, plan, carryOut);
}

async function namesOf({ catalog }: ModelState, signal?: AbortSignal): Promise<string[]> {
  const names: string[] = [];
  await forEachPaced(
    catalog.concepts,
    (concept) => {
      for (const name of allNames(concept)) names.push(name);
    },
    signal,
  );
  return names;
}

/**
 * Makes a faster model: a few of the teacher's layers, trained to give the teacher's vectors. It keeps the teacher's
 * concepts, examples and overrides. Rejects with `INVALID_OPTION`, `BAD_DATA`, `OUTPUT_REFUSED`, `DIVERGED` or `ABORTED`.
 *
 * @example
 * await using student = await distill({ teacher, phrases: 'messages.csv', validation: 'dev.tsv' });
 */
export async function distill(options: DistillOptions): Promise<Model> {
  const parsed = parseOptions('distill', distillSchema, options);
  const work = async (teacher: ModelState) => {
    await checkRunOutput(parsed, MODEL_FOLDER);
    return distillParts(teacher, watchIterables(parsed));
  };
  return new Model(await Model.withParts(parsed.teacher, work));
}
