import { z } from 'zod';
import type { DeviceOptions } from '../../model/device.js';
import { longestInput, requireRoom } from '../../model/encoder.js';
import { type SemanticTypeOptions, semanticTypeShape } from '../../pretrained/semantic-types.js';
import type { PretrainedEncoder } from '../../pretrained/types.js';
import type { ProgressOptions } from '../../progress.js';
import { settleSteps } from '../../training/defaults.js';
import { type ResumeOptions, resumeShape } from '../../training/resume.js';
import { type TrainOptions, trainSchema } from '../normalize/train/options.js';

/** What tagging and pairs are both trained with. The defaults follow UmlsBERT's fine-tuning. */
export interface LabellingOptions
  extends Pick<
      TrainOptions,
      | 'encoder'
      | 'casing'
      | 'batchSize'
      | 'warmup'
      | 'weightDecay'
      | 'maxGradientNorm'
      | 'dropout'
      | 'patience'
      | 'mixedPrecision'
      | 'seed'
      | 'output'
    >,
    SemanticTypeOptions,
    DeviceOptions,
    ResumeOptions,
    ProgressOptions {
  /** Default 3, or enough for 100 steps. */
  epochs?: number;
  /** The encoder's peak rate. Default 1e-4. */
  learningRate?: number;
  /** The classifier's peak rate. Default 1e-3. */
  headLearningRate?: number;
  /** Freezes the embeddings and this many layers. Default `false`: all are trained. */
  freeze?: number | false;
  /** With no `validation`, the share of `data` that stands in for it, and is never learnt. Default 0. */
  holdout?: number;
  /** The length of a tagger's windows, or of a pair. Default 128. */
  maxTokens?: number;
}

/** Room for the special tokens and a few words. */
const FEWEST_TOKENS = 8;
const FEWEST_STEPS = 100;

export const labellingSchema = trainSchema
  .pick({
    encoder: true,
    casing: true,
    batchSize: true,
    learningRate: true,
    headLearningRate: true,
    warmup: true,
    weightDecay: true,
    maxGradientNorm: true,
    dropout: true,
    patience: true,
    freeze: true,
    holdout: true,
    mixedPrecision: true,
    seed: true,
    output: true,
    device: true,
    threads: true,
    signal: true,
    onProgress: true,
  })
  .extend({
    epochs: z.int().min(1).max(10_000).optional(),
    maxTokens: z.int().min(FEWEST_TOKENS).optional(),
    ...semanticTypeShape,
    ...resumeShape,
  });

export function maxTokensOf(options: LabellingOptions, checkpoint: PretrainedEncoder): number {
  requireRoom('train', checkpoint, options);
  return options.maxTokens ?? Math.min(128, longestInput(checkpoint.config));
}

/** The settings in force, now that the number of sequences is known. */
export function settleLabelling(options: LabellingOptions, sequences: number) {
  const { batchSize } = settleSteps(options);
  return {
    epochs: options.epochs ?? Math.max(3, Math.ceil(FEWEST_STEPS / Math.ceil(sequences / batchSize))),
    learningRate: options.learningRate ?? 1e-4,
    headLearningRate: options.headLearningRate ?? 1e-3,
    ...settleSteps(options),
    freeze: options.freeze ?? false,
    holdout: options.holdout ?? 0,
    patience: options.patience ?? 3,
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
}
