import { z } from 'zod';
import type { SemanticTypeOptions } from '../../../pretrained/semantic-types.js';
import { resolveStepOptions, resumeShape } from '../../../training/options.js';
import {
  type EncoderTrainingOptions,
  encoderTrainingSchema,
  fineTuningShape,
  MIN_SEQUENCE_TOKENS,
} from '../options.js';

/** What tagging and pairs are both trained with. The defaults follow UmlsBERT's fine-tuning. */
export interface LabellingOptions extends EncoderTrainingOptions, SemanticTypeOptions {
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
  /** Training stops after this many epochs without progress on validation. Default 3. */
  patience?: number;
  /** The length of a tagger's windows, or of a pair. Default 128. */
  maxTokens?: number;
}

const MIN_STEPS = 100;

export const labellingSchema = encoderTrainingSchema.extend({
  epochs: z.int().min(1).max(10_000).optional(),
  maxTokens: z.int().min(MIN_SEQUENCE_TOKENS).optional(),
  ...fineTuningShape,
  ...resumeShape,
});

/** The settings in force, now that the number of sequences is known. */
export function resolveLabellingOptions(options: LabellingOptions, sequences: number) {
  const { batchSize } = resolveStepOptions(options);
  return {
    epochs: options.epochs ?? Math.max(3, Math.ceil(MIN_STEPS / Math.ceil(sequences / batchSize))),
    learningRate: options.learningRate ?? 1e-4,
    headLearningRate: options.headLearningRate ?? 1e-3,
    ...resolveStepOptions(options),
    freeze: options.freeze ?? false,
    holdout: options.holdout ?? 0,
    patience: options.patience ?? 3,
    mixedPrecision: options.mixedPrecision ?? true,
    seed: options.seed ?? 1,
  };
}
