// Options that several tasks take. The schemas check only a source's kind; its reader checks the items.

import { z } from 'zod';
import type { Example } from '../../data/examples.js';
import { invalidOption } from '../../errors.js';
import { type DeviceOptions, deviceOptionsShape } from '../../model/device.js';
import { longestInput } from '../../model/encoder.js';
import type { Precision } from '../../model/types.js';
import { isIterable, progressOptionsShape, signalSchema } from '../../options.js';
import { semanticTypeShape } from '../../pretrained/semantic-types.js';
import type { PretrainedEncoder } from '../../pretrained/types.js';
import type { ProgressOptions } from '../../progress.js';
import type { TerminologySource } from '../../terminology/load.js';
import { Terminology } from '../../terminology/terminology.js';
import type { ResumeOptions, StepOptions } from '../../training/options.js';

/** The encoder that tagging, pairs, pre-training and the baselines start from unless they are given one. */
export const DEFAULT_ENCODER = 'minilm';

export type Examples = string | Iterable<Example> | AsyncIterable<Example>;

function isSource(value: unknown): boolean {
  return (typeof value === 'string' && value !== '') || isIterable(value);
}

export function sourceSchema<Source>(items: string): z.ZodType<Source> {
  return z.custom<Source>(isSource, `expected a path, or an iterable of ${items}`);
}

export const examplesSchema = sourceSchema<Examples>('{ text, concept }').optional();

export const terminologySchema = z
  .custom<TerminologySource>(
    (value) => value instanceof Terminology || isSource(value),
    "expected a path, 'hpo', 'mondo', 'medical', a Terminology or an iterable of { id, name }",
  )
  .optional();

export const maxErrorRateSchema = z.number().gt(0).lt(1).optional();

export const seedSchema = z
  .int()
  .min(0)
  .max(2 ** 32 - 1);

/** The least `maxTokens` of a task that reads running text: room for the special tokens and a few words. */
export const MIN_SEQUENCE_TOKENS = 8;

export const signalOnlySchema = z.strictObject({ signal: signalSchema.optional() });

/** The options of every task that trains a pretrained encoder. */
export interface EncoderTrainingOptions extends StepOptions, DeviceOptions, ResumeOptions, ProgressOptions {
  /** A preset, a hub id or a folder. Default `'minilm'`, which is all-MiniLM-L6-v2. */
  encoder?: string;
  /** Whether the encoder's text is lower-cased. Default: as its files say or its vocabulary shows. */
  casing?: 'cased' | 'uncased';
  /** Trains in bf16 on CUDA. Default `true`. */
  mixedPrecision?: boolean;
  /** The same seed, CPU and thread count give the same model. Default 1. */
  seed?: number;
  /** The folder to save the result in. It is checked before training starts, and an unfinished run for it is carried on. */
  output?: string;
}

/** Without `resumeShape`, because an experiment's runs take these options but cannot be resumed. */
export const encoderTrainingSchema = z
  .strictObject({
    encoder: z.string().min(1),
    casing: z.enum(['cased', 'uncased']),
    batchSize: z.int().min(1).max(16_384),
    learningRate: z.number().min(0),
    headLearningRate: z.number().min(0),
    warmup: z.number().min(0).lt(1),
    weightDecay: z.number().min(0),
    maxGradientNorm: z.number().positive(),
    dropout: z.boolean(),
    mixedPrecision: z.boolean(),
    seed: seedSchema,
    output: z.string().min(1),
  })
  .partial()
  .extend({ ...semanticTypeShape, ...deviceOptionsShape, ...progressOptionsShape });

/** The further options of the tasks that train in epochs on labelled data. */
export const fineTuningShape = {
  freeze: z
    .custom<number | false>(
      (value) => value === false || (Number.isInteger(value) && Number(value) >= 0),
      'expected a number of layers, or false',
    )
    .optional(),
  holdout: z.number().min(0).max(0.5).optional(),
  patience: z.int().min(1).optional(),
};

/** Refuses options that ask for more layers or tokens than the encoder has. */
export function checkEncoderLimits(
  caller: string,
  { config, name }: PretrainedEncoder,
  { freeze, maxTokens }: { freeze?: number | false; maxTokens?: number },
): void {
  if (freeze && freeze > config.layers)
    throw invalidOption(caller, 'freeze', `${name} has ${config.layers} layers, but got ${freeze}.`);
  const longest = longestInput(config);
  if (maxTokens && maxTokens > longest)
    throw invalidOption(
      caller,
      'maxTokens',
      `${name} reads at most ${longest} tokens, but got ${maxTokens}.`,
    );
}

export interface LoadOptions extends DeviceOptions, ProgressOptions {
  /** `'int8'` on a CPU and `'fp16'` on CUDA are faster, and very nearly as accurate. Default `'fp32'`. */
  precision?: Precision;
  /**
   * How many recent phrases a model of concepts ranks from memory when they repeat, at about 4 kB each. Calls with
   * `types`, `subtree`, a `topK` above 20 or a phrase of over 256 characters bypass it. `0` is none. Default 10,000.
   */
  cache?: number;
  /**
   * Compares each phrase with every name and example. By default, a model of 5,000 concepts or more scores only a
   * shortlist on a CPU, which is many times faster and nearly always gives the same answer.
   */
  exactSearch?: boolean;
}
