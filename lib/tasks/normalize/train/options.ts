import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../../data/examples.js';
import { BertmcnError } from '../../../errors.js';
import { readJson } from '../../../io/files.js';
import { packagePath } from '../../../io/paths.js';
import { type DeviceOptions, deviceOptionsShape } from '../../../model/device.js';
import { type Highway, longestInput, requireRoom } from '../../../model/encoder.js';
import { parseOptions, progressOptionsShape } from '../../../options.js';
import { type SemanticTypeOptions, semanticTypeShape } from '../../../pretrained/semantic-types.js';
import type { PretrainedEncoder } from '../../../pretrained/types.js';
import type { ProgressOptions } from '../../../progress.js';
import type { TerminologySource } from '../../../terminology/load.js';
import { settleSteps } from '../../../training/defaults.js';
import { type ResumeOptions, resumeShape } from '../../../training/resume.js';
import type { Examples } from '../predict/exact.js';
import { examplesSchema, maxErrorRateSchema, seedSchema, terminologySchema } from '../sources.js';
import { DEFAULT_MIN_CONFIDENCE } from '../state.js';

/** The options that a recipe may set. Where two defaults are given, they are the concept head's and the classifier's. */
export interface RecipeOptions {
  /** A preset, a hub id or a folder. Default `'minilm'`, which is all-MiniLM-L6-v2. */
  encoder?: string;
  /** `'concept'`, the default, scores names and examples by cosine. `'classifier'` is the paper's. */
  head?: 'concept' | 'classifier';
  /** Default: what the encoder states, else `'mean'` or `'cls'`. */
  pooling?: 'cls' | 'mean';
  /** The highway layer's gate. Default `false` or `'softmax'`. */
  highway?: Highway;
  /** Freezes the embeddings and this many layers; `false` trains all. Default: half of the layers, or `false`. */
  freeze?: number | false;
  /** `0` only indexes the names and examples. Default 6, or 10 and at least 150 steps. */
  epochs?: number;
  /** Default 32. */
  batchSize?: number;
  /** The encoder's peak rate. Default 2e-4 or 1e-4, and half of that above 512 hidden units. */
  learningRate?: number;
  /** The peak rate of the head and the highway layer. Default 1e-3. */
  headLearningRate?: number;
  /** The share of steps over which the rates rise; they then fall to zero. Default 0.1. */
  warmup?: number;
  /** On the linear layers' weights. Default 0.01. */
  weightDecay?: number;
  /** Gradients are clipped to this norm. Default 1. */
  maxGradientNorm?: number;
  /** `false` switches off the dropout that the encoder's configuration asks for. */
  dropout?: boolean;
  /** The share of examples that get a typing slip each time they are seen, and the share that lose a word. Default 0.25 or 0. */
  noise?: number;
  /** Trains on a repeated phrase once an epoch, with the weight 1 + ln(repeats). Default `true`. */
  mergeRepeats?: boolean;
  /** With no `validation`, the share of `data` that stands in for it, and is learnt last. Default 0.1. */
  holdout?: number;
  /** Training stops after this many epochs without progress on validation. Default 3. */
  patience?: number;
  /** How many of the terminology's names the concept head learns from in each epoch. Default 4000. */
  synonymsPerEpoch?: number;
  /** Longer phrases are cut, and flagged `truncated`. Default 64. */
  maxTokens?: number;
  /** Whether a concept's own name is answered outright. Default `true`. */
  exactMatch?: boolean;
}

export interface TrainOptions
  extends RecipeOptions,
    DeviceOptions,
    ColumnOptions,
    SemanticTypeOptions,
    ResumeOptions,
    ProgressOptions {
  /** The default. */
  task?: 'normalize';
  /** Labelled phrases: a table's path, or any iterable of `{ text, concept }`. */
  data?: Examples;
  /** Other labelled phrases, for early stopping and calibration. They are never learnt. */
  validation?: Examples;
  /** All the concepts that the model may answer with. Default: those of `data`. */
  terminology?: TerminologySource;
  /** Phrases whose concept is fixed. One with no concept always goes to review. */
  overrides?: Examples;
  /** A named set of options. Those given here win. */
  recipe?: 'bertmcn' | 'accurate';
  /** Whether the encoder's text is lower-cased. Default: as its files say or its vocabulary shows. */
  casing?: 'cased' | 'uncased';
  /** Picks `minConfidence` so that at most this share of answers is wrong, from `validation` or out of fold. */
  maxErrorRate?: number;
  /** How many extra models give the out-of-fold predictions. Default 3. */
  foldCount?: number;
  /** A threshold with no guarantee, instead of `maxErrorRate`. Default 0.5 or 0. */
  minConfidence?: number;
  /** Saves the examples' text, and shows it as `matched`. Default `false`: only vectors and hashes are kept. */
  keepExamples?: boolean;
  /** Trains in bf16 on CUDA. Default `true`. */
  mixedPrecision?: boolean;
  /** The same seed, CPU and thread count give the same model. Default 1. */
  seed?: number;
  /** The folder to save the model in. It is checked before training starts, and an unfinished run for it is carried on. */
  output?: string;
}

const recipeSchema = z
  .strictObject({
    encoder: z.string().min(1),
    head: z.enum(['concept', 'classifier']),
    pooling: z.enum(['cls', 'mean']),
    highway: z.literal(['softmax', 'sigmoid', false]),
    freeze: z.custom<number | false>(
      (value) => value === false || (Number.isInteger(value) && Number(value) >= 0),
      'expected a number of layers, or false',
    ),
    epochs: z.int().min(0).max(10_000),
    batchSize: z.int().min(1).max(16_384),
    learningRate: z.number().min(0),
    headLearningRate: z.number().min(0),
    warmup: z.number().min(0).lt(1),
    weightDecay: z.number().min(0),
    maxGradientNorm: z.number().positive(),
    dropout: z.boolean(),
    noise: z.number().min(0).max(1),
    mergeRepeats: z.boolean(),
    holdout: z.number().min(0).max(0.5),
    patience: z.int().min(1),
    synonymsPerEpoch: z.int().min(0),
    maxTokens: z.int().min(3),
    exactMatch: z.boolean(),
  })
  .partial();

export const trainSchema = recipeSchema.extend({
  task: z.literal('normalize', { error: "expected 'normalize', 'tag' or 'pairs'" }).optional(),
  ...semanticTypeShape,
  data: examplesSchema,
  validation: examplesSchema,
  terminology: terminologySchema,
  overrides: examplesSchema,
  recipe: z.enum(['bertmcn', 'accurate']).optional(),
  casing: z.enum(['cased', 'uncased']).optional(),
  maxErrorRate: maxErrorRateSchema,
  foldCount: z.int().min(2).max(20).optional(),
  minConfidence: z.number().min(0).max(1).optional(),
  keepExamples: z.boolean().optional(),
  mixedPrecision: z.boolean().optional(),
  seed: seedSchema.optional(),
  output: z.string().min(1).optional(),
  ...deviceOptionsShape,
  ...tableOptionsShape,
  ...progressOptionsShape,
});

export const resumableSchema = trainSchema.extend(resumeShape);

function refuse(cause: string): never {
  throw new BertmcnError('INVALID_OPTION', `train: ${cause}.`);
}

/** Checks the options, and fills in the recipe's. */
export async function parseTrainOptions(given: unknown): Promise<TrainOptions> {
  const parsed: TrainOptions = parseOptions('train', resumableSchema, given);
  const recipe =
    parsed.recipe &&
    (await readJson(packagePath('models', 'recipes', `${parsed.recipe}.json`), recipeSchema, 'BAD_DATA'));
  const options: TrainOptions = {
    ...recipe,
    ...Object.fromEntries(Object.entries(parsed).filter(([, value]) => value !== undefined)),
  };
  const { data, terminology, validation, head, epochs, maxErrorRate, minConfidence } = options;
  if (!data && !terminology) refuse("give 'data' (labelled phrases), 'terminology', or both");
  if (head === 'classifier' && (!data || epochs === 0)) {
    refuse(
      "the classifier knows only what it is trained on, so it needs 'data' and at least one epoch. Use head 'concept'",
    );
  }
  if (maxErrorRate !== undefined && minConfidence !== undefined)
    refuse("'maxErrorRate' picks 'minConfidence'. Give only one of them");
  if (maxErrorRate !== undefined && !data && !validation) {
    refuse(
      "'maxErrorRate' needs labelled phrases in 'data' or 'validation'. With none, set 'minConfidence', which carries no guarantee",
    );
  }
  return options;
}

export type TrainSettings = Required<
  Omit<RecipeOptions, 'encoder'> &
    Pick<TrainOptions, 'foldCount' | 'minConfidence' | 'mixedPrecision' | 'seed'>
>;

/** A classifier starts from random rows, which a few steps do not move far enough. */
const FEWEST_CLASSIFIER_STEPS = 150;

/** Every setting in force, now that the encoder and the number of examples are known. */
export function settle(
  options: TrainOptions,
  { config, pooling, name }: PretrainedEncoder,
  examples: number,
): TrainSettings {
  const { head = 'concept', freeze, maxTokens } = options;
  const { batchSize } = settleSteps(options);
  requireRoom('train', { config, name }, options);
  const isConcept = head === 'concept';
  return {
    head,
    pooling: options.pooling ?? pooling ?? (isConcept ? 'mean' : 'cls'),
    highway: options.highway ?? (isConcept ? false : 'softmax'),
    freeze: freeze ?? (isConcept ? Math.floor(config.layers / 2) : false),
    epochs:
      options.epochs ??
      (isConcept ? 6 : Math.max(10, Math.ceil(FEWEST_CLASSIFIER_STEPS / Math.ceil(examples / batchSize)))),
    learningRate: options.learningRate ?? (isConcept ? 2e-4 : 1e-4) / (config.hiddenSize > 512 ? 2 : 1),
    headLearningRate: options.headLearningRate ?? 1e-3,
    ...settleSteps(options),
    noise: options.noise ?? (isConcept ? 0.25 : 0),
    mergeRepeats: options.mergeRepeats ?? true,
    holdout: options.holdout ?? 0.1,
    patience: options.patience ?? 3,
    synonymsPerEpoch: options.synonymsPerEpoch ?? 4000,
    maxTokens: maxTokens ?? Math.min(64, longestInput(config)),
    exactMatch: options.exactMatch ?? true,
    foldCount: options.foldCount ?? 3,
    minConfidence: options.minConfidence ?? DEFAULT_MIN_CONFIDENCE[head],
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
}
