import { z } from 'zod';

/** A run with an `output` keeps a checkpoint beside it, in `OUTPUT.checkpoint`, until the result is saved. */
export interface ResumeOptions {
  /** Steps between two checkpoints. Default: one every two minutes or so. An aborted run saves one too. */
  saveEvery?: number;
  /** `false` deletes the checkpoint of an unfinished run and starts afresh. By default it is carried on. */
  resume?: boolean;
}

export const resumeShape = {
  saveEvery: z.int().min(1).optional(),
  resume: z.boolean().optional(),
};

/** The options whose meaning and defaults every kind of training shares. */
export interface StepOptions {
  /** Default 32. */
  batchSize?: number;
  /** The share of steps over which the rates rise; they then fall to zero. Default 0.1. */
  warmup?: number;
  /** On the linear layers' weights. Default 0.01. */
  weightDecay?: number;
  /** Gradients are clipped to this norm. Default 1. */
  maxGradientNorm?: number;
  /** `false` switches off the dropout that the encoder's configuration asks for. */
  dropout?: boolean;
}

export function resolveStepOptions(options: StepOptions): Required<StepOptions> {
  const { batchSize = 32, warmup = 0.1, weightDecay = 0.01, maxGradientNorm = 1, dropout = true } = options;
  return { batchSize, warmup, weightDecay, maxGradientNorm, dropout };
}
