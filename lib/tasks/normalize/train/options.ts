import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../../data/examples.js';
import { invalidCall, type Message, msg, option, quotedOption } from '../../../errors.js';
import { readJson } from '../../../io/files.js';
import { shippedFile } from '../../../io/shipped.js';
import { type Highway, longestInput } from '../../../model/encoder.js';
import { parseOptions } from '../../../options.js';
import { shippedEncoder } from '../../../pretrained/presets.js';
import type { SemanticTypeOptions } from '../../../pretrained/semantic-types.js';
import type { PretrainedEncoder } from '../../../pretrained/types.js';
import type { TerminologySource } from '../../../terminology/load.js';
import { resolveStepOptions, resumeShape, type StepOptions } from '../../../training/options.js';
import {
  checkEncoderLimits,
  type EncoderTrainingOptions,
  type Examples,
  encoderTrainingSchema,
  examplesSchema,
  fineTuningShape,
  maxErrorRateSchema,
  terminologySchema,
} from '../../shared/options.js';
import { headKindOf } from '../head-kinds/by-name.js';
import type { HeadKind } from '../head-kinds/head-kind.js';

/** The default encoder of a model of concepts. It is a path, so that a user's folder called `medical` cannot replace it. */
export const MEDICAL_ENCODER = shippedEncoder('medical');

/** The options that a recipe may set. */
export interface RecipeOptions extends StepOptions {
  /** A preset, a hub id or a folder. Default `'medical'`, which is all-MiniLM-L6-v2 trained further on medical text. */
  encoder?: string;
  /** `'concept'`, the default, scores names and examples by cosine. `'classifier'` is the paper's. */
  head?: 'concept' | 'classifier';
  /**
   * How token vectors become one. Default: what the encoder states, else `'mean'`, or `'cls'` for the classifier.
   */
  pooling?: 'cls' | 'mean';
  /**
   * The highway layer's gate: `'softmax'`, `'sigmoid'` or `false`. Default `false`, or `'softmax'` for the
   * classifier.
   */
  highway?: Highway;
  /**
   * Freezes the embeddings and this many layers: `0` is the embeddings alone, and `false` trains all. Frozen layers
   * have no dropout, and run once for each distinct text. Default: half of the layers, or `false` for the
   * classifier.
   */
  freeze?: number | false;
  /** `0` only indexes the names and examples. Default 6; for the classifier 10, or enough for 150 steps. */
  epochs?: number;
  /** The encoder's peak rate. Default 5e-5 for `'medical'`, else 2e-4, or 1e-4 for the classifier; half of that above 512 hidden units. */
  learningRate?: number;
  /** The peak rate of the head and the highway layer. Default 1e-3. */
  headLearningRate?: number;

  /**
   * The share of examples that get a typing slip each time they are seen, and the share that lose one of four or
   * more words. Default 0.25, or 0 for the classifier.
   */
  noise?: number;
  /** Trains on a repeated phrase once an epoch, with the weight 1 + ln(repeats). Default `true`. */
  mergeRepeats?: boolean;
  /**
   * With no `validation`, the share of `data` that stands in for it, and is learnt last: 20 to 2,000 rows, or none.
   * Default 0.1, or 0.2 for 150 to 299 rows, so that enough are held out to calibrate the model.
   */
  holdout?: number;
  /**
   * Training stops after this many epochs with no new best in validation accuracy or loss, and keeps the last epoch
   * that had one. Default 3.
   */
  patience?: number;
  /** How many names the concept head learns in each epoch, which bounds a large terminology's time. Default 500 for `'medical'`, else 4000. */
  synonymsPerEpoch?: number;
  /** Longer phrases are cut, and flagged `truncated`. Default 64. */
  maxTokens?: number;
  /** Whether a concept's own name is answered outright. Default `true`. */
  exactMatch?: boolean;
  /** Whether concepts that are also ours get our synonyms and lay phrases. `listMatches` lists them. Default `true`. */
  lend?: boolean;
  /** Whether the model's `annotate` uses the shipped annotator. Default: where the concepts are about health, in English. */
  annotator?: boolean;
  /**
   * Whether concepts with examples get a handicap, so that they do not take the phrases of those without. `false`
   * suits data whose examples already cover nearly all that is to come. Default `true`.
   */
  balance?: boolean;
}

/** The options of `train` for a model that maps phrases to concepts. */
export interface TrainOptions
  extends RecipeOptions,
    Omit<EncoderTrainingOptions, 'encoder'>,
    ColumnOptions,
    SemanticTypeOptions {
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
  /** The ids of concepts to which nothing is lent, because their match is wrong. */
  lendExcept?: string[];
  /** A named set of options. Those given here win. */
  recipe?: 'bertmcn' | 'accurate';

  /** Picks `minConfidence` so that at most this share of answers is wrong, from `validation` or out of fold. */
  maxErrorRate?: number;
  /** How many extra models give the out-of-fold predictions. Default 3. */
  foldCount?: number;
  /** A threshold with no guarantee, instead of `maxErrorRate`. Default 0.5, or 0 for the classifier. */
  minConfidence?: number;
  /** Saves the examples' text, and shows it as `matched`. Default `false`: only vectors and hashes are kept. */
  keepExamples?: boolean;
}

export const trainSchema = encoderTrainingSchema.extend({
  task: z.literal('normalize', { error: "expected 'normalize', 'tag' or 'pairs'" }).optional(),
  data: examplesSchema,
  validation: examplesSchema,
  terminology: terminologySchema,
  overrides: examplesSchema,
  recipe: z.enum(['bertmcn', 'accurate']).optional(),
  head: z.enum(['concept', 'classifier']).optional(),
  pooling: z.enum(['cls', 'mean']).optional(),
  highway: z.literal(['softmax', 'sigmoid', false]).optional(),
  epochs: z.int().min(0).max(10_000).optional(),
  noise: z.number().min(0).max(1).optional(),
  mergeRepeats: z.boolean().optional(),
  synonymsPerEpoch: z.int().min(0).optional(),
  maxTokens: z.int().min(3).optional(),
  exactMatch: z.boolean().optional(),
  lend: z.boolean().optional(),
  annotator: z.boolean().optional(),
  lendExcept: z.array(z.string().min(1)).optional(),
  balance: z.boolean().optional(),
  maxErrorRate: maxErrorRateSchema,
  foldCount: z.int().min(2).max(20).optional(),
  minConfidence: z.number().min(0).max(1).optional(),
  keepExamples: z.boolean().optional(),
  ...fineTuningShape,
  ...tableOptionsShape,
});

export const resumableSchema = trainSchema.extend(resumeShape);

function refuse(cause: Message): never {
  throw invalidCall('train', msg`${cause}.`);
}

/** Checks the options, and fills in the recipe's. */
export async function parseTrainOptions(given: unknown): Promise<TrainOptions> {
  const parsed: TrainOptions = parseOptions('train', resumableSchema, given);
  const recipe =
    parsed.recipe &&
    (await readJson(await shippedFile('recipes', `${parsed.recipe}.json`), trainSchema, 'BAD_DATA'));
  const options: TrainOptions = {
    ...recipe,
    ...Object.fromEntries(Object.entries(parsed).filter(([, value]) => value !== undefined)),
  };
  const { data, terminology, validation, epochs, maxErrorRate, minConfidence } = options;
  if (!data && !terminology)
    refuse(msg`give ${quotedOption('data')} (labelled phrases), ${quotedOption('terminology')}, or both`);
  if (!headKindOf(options).indexesTexts && (!data || epochs === 0)) {
    refuse(
      msg`the classifier knows only what it is trained on, so it needs ${quotedOption('data')} and at least one epoch. Use ${option('head', 'concept')}`,
    );
  }
  if (maxErrorRate !== undefined && minConfidence !== undefined)
    refuse(
      msg`${quotedOption('maxErrorRate')} picks ${quotedOption('minConfidence')}. Give only one of them`,
    );
  if (maxErrorRate !== undefined && !data && !validation) {
    refuse(
      msg`${quotedOption('maxErrorRate')} needs labelled phrases in ${quotedOption('data')} or ${quotedOption('validation')}. With none, set ${quotedOption('minConfidence')}, which carries no guarantee`,
    );
  }
  return options;
}

export type TrainSettings = Required<
  Omit<RecipeOptions, 'encoder' | 'annotator'> &
    Pick<TrainOptions, 'foldCount' | 'minConfidence' | 'mixedPrecision' | 'seed'>
>;

export function headKindFor({ head }: Pick<TrainOptions, 'head'>, { name }: PretrainedEncoder): HeadKind {
  return headKindOf({ head, profile: name === MEDICAL_ENCODER ? 'medical-encoder' : undefined });
}

/** Every setting in force, now that the encoder and the number of examples are known. */
export function resolveTrainOptions(
  options: TrainOptions,
  pretrained: PretrainedEncoder,
  examples: number,
): TrainSettings {
  checkEncoderLimits('train', pretrained, options);
  const { config } = pretrained;
  const kind = headKindFor(options, pretrained);
  const step = resolveStepOptions(options);
  const defaults = kind.defaults({
    layers: config.layers,
    stepsPerEpoch: Math.ceil(examples / step.batchSize),
  });
  return {
    head: kind.name,
    pooling: options.pooling ?? pretrained.pooling ?? defaults.pooling,
    highway: options.highway ?? defaults.highway,
    freeze: options.freeze ?? defaults.freeze,
    epochs: options.epochs ?? defaults.epochs,
    learningRate: options.learningRate ?? defaults.learningRate / (config.hiddenSize > 512 ? 2 : 1),
    headLearningRate: options.headLearningRate ?? 1e-3,
    ...step,
    noise: options.noise ?? defaults.noise,
    mergeRepeats: options.mergeRepeats ?? true,
    holdout: options.holdout ?? (examples >= 150 && examples < 300 ? 0.2 : 0.1),
    patience: options.patience ?? 3,
    synonymsPerEpoch: options.synonymsPerEpoch ?? defaults.synonymsPerEpoch ?? 4000,
    maxTokens: options.maxTokens ?? Math.min(64, longestInput(config)),
    exactMatch: options.exactMatch ?? true,
    lend: kind.indexesTexts && (options.lend ?? true),
    balance: kind.indexesTexts && (options.balance ?? true),
    foldCount: options.foldCount ?? 3,
    minConfidence: options.minConfidence ?? defaults.minConfidence,
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
}
