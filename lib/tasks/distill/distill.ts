import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import { type Phrases, readPhrases } from '../../data/phrases.js';
import { invalidCall, invalidOption, type Message, msg, quotedOption } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { weightBytes } from '../../model/memory.js';
import { parseOptions, progressOptionsShape } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { allNames } from '../../terminology/names.js';
import { type ResumeOptions, resumeShape } from '../../training/options.js';
import { TrainingRun } from '../../training/run.js';
import { hashItems } from '../../training/run-identity.js';
import {
  calibrationOf,
  descendFrom,
  finishModel,
  Model,
  type ModelState,
  markStale,
  readCalibrationSet,
  recalibrate,
  stalePosts,
} from '../normalize/index.js';
import {
  type Examples,
  examplesSchema,
  maxErrorRateSchema,
  seedSchema,
  sourceSchema,
} from '../shared/options.js';
import { MODEL_FOLDER } from '../shared/store.js';
import { spreadLayers, trainStudent } from './train-student.js';

/** The student is trained on the teacher's device, and predicts at its precision. */
export interface DistillOptions extends ColumnOptions, ResumeOptions, ProgressOptions {
  /** A model from `train` or `load`. The student is trained on its device, and has its precision. */
  teacher: Model;
  /** Phrases like those to come, with no labels needed: a table's path, or any iterable of strings or `{ text }`. */
  phrases?: Phrases;
  /** Labelled phrases that the teacher was not trained on. Without them, the student's calibration is stale. */
  validation?: Examples;
  /** Picks `minConfidence` from `validation`. Default: the teacher's, if it has one. */
  maxErrorRate?: number;
  /** How many of the teacher's layers the student keeps: the last, and others evenly spaced. Default: a sixth. */
  layers?: number;
  /** The teacher takes the phrases whose best concept gets less than this from the student. `0` drops the teacher. Default 0.5. */
  handOffBelow?: number;
  /** Steps of 64 phrases. Raise it for a large terminology, or most names are never seen. Default 1000. */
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

function refuse(cause: Message): never {
  throw invalidCall('distill', msg`${cause}.`);
}

async function distillState(
  teacher: ModelState,
  parsed: z.output<typeof distillSchema>,
): Promise<ModelState> {
  const run = await TrainingRun.open(parsed, MODEL_FOLDER, teacher.encoder.settings.placement);
  const { options } = run;
  const { handOffBelow, steps, seed, output, signal } = options;
  const { config } = teacher.encoder.pretrained;
  const { layers: depth, hiddenSize } = config;
  const { layers = Math.max(1, Math.round(depth / 6)), learningRate = hiddenSize > 512 ? 5e-4 : 1.5e-3 } =
    options;
  if (layers >= depth)
    throw invalidOption(
      'distill',
      'layers',
      `the student needs fewer than the teacher's ${depth}, but got ${layers}.`,
    );
  if (options.maxErrorRate !== undefined && !options.validation)
    refuse(msg`${quotedOption('maxErrorRate')} needs labelled phrases in ${quotedOption('validation')}`);
  const calibrationSet =
    options.validation && (await readCalibrationSet(teacher, options.validation, options));
  const given = options.phrases ? await readPhrases(options.phrases, options) : [];
  const phrases = [...given, ...(teacher.exampleTexts?.values() ?? [])];
  const names = await namesOf(teacher, signal);
  if (phrases.length + names.length === 0)
    refuse(msg`the teacher's concepts have no names to learn from. Give ${quotedOption('phrases')}`);
  if (phrases.length === 0) {
    warn(
      options,
      'The student learns from the names alone. Give phrases, such as those that the teacher was trained on, for a better one.',
    );
  }

  const plan = {
    config: { ...config, layers },
    scope: { freeze: false as const },
    outputBytes: handOffBelow > 0 ? weightBytes(config) : undefined,
    identity: async () => ({
      task: 'distill',
      inputs: { teacher: teacher.modelId, listOfPhrases: await hashItems(phrases, undefined, signal) },
      options: { layers, steps, learningRate, seed },
    }),
  };
  return run.execute(plan, async (context) => {
    await using small = await teacher.encoder.withLayers(spreadLayers(depth, layers));
    await trainStudent(small, teacher.encoder, [phrases, names], { steps, learningRate, seed, ...context });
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
      postCalibration: stalePosts(teacher.postCalibration),
      training: { ...teacher.training, teacher: teacher.modelId, ...distilled },
      lineage: descendFrom(teacher, 'distill', { layers, phrases: phrases.length }),
    };
    if (calibrationSet) student.calibrations = await recalibrate(student, calibrationSet, options);
    else if (calibrationOf(student))
      warn(
        options,
        "The calibration is stale: it is the teacher's. Give validation, or run calibrate on the student.",
      );
    return await finishModel(student, { output, signal });
  });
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

/** `teacher` is the state of `options.teacher`, which the caller keeps from being disposed of. */
export async function distillFrom(options: DistillOptions, teacher: ModelState): Promise<Model> {
  const parsed = parseOptions('distill', distillSchema, options);
  return new Model(await distillState(teacher, parsed));
}
