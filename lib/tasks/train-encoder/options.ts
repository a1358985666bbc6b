import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import type { TerminologySource } from '../../terminology/load.js';
import { resumeShape } from '../../training/options.js';
import {
  type EncoderTrainingOptions,
  type Examples,
  encoderTrainingSchema,
  examplesSchema,
  fineTuningShape,
  terminologySchema,
} from '../shared/options.js';

/** The column options apply to all three tables. */
export interface TrainEncoderOptions extends EncoderTrainingOptions, ColumnOptions {
  /** The concepts. Names of one concept are drawn together, and those of different concepts apart. */
  terminology: TerminologySource;
  /** The folder for the new encoder. It is checked before training starts. */
  output: string;
  /** Labelled phrases: a table's path, or any iterable of `{ text, concept }`. */
  data?: Examples;
  /** Definitions, in the same form. They are learnt for the concepts that have no phrases. */
  definitions?: Examples;
  /** In the same form, texts that resemble their concept and do not mean it, such as "blood pressure is fine". */
  nearMisses?: Examples;
  /** How many concepts with similar names join each one in its batch, as hard negatives. Default 3. */
  minedNegatives?: number;
  /** The share of a batch that is drawn around concepts with phrases. Default 0.7. */
  exampleShare?: number;
  /** Default 2400, which takes about 35 minutes for MiniLM on one core. */
  steps?: number;
  /** Texts in a step. Default 128. */
  batchSize?: number;
  /** The peak rate. Default 3e-4, and half of that above 512 hidden units. */
  learningRate?: number;
  /** The share of steps over which the rate rises; it then falls to zero. Default 0.06. */
  warmup?: number;
  /** Whether to use the dropout that the encoder's configuration asks for. Default `false`. */
  dropout?: boolean;
  /** Freezes the embeddings and this many layers. Default `false`: all are trained. */
  freeze?: number | false;
  /** The share of phrases that get a typing slip each time they are seen, and the share that lose a word. Default 0.1. */
  noise?: number;
  /** Longer texts are cut. Default 48. */
  maxTokens?: number;
}

export const trainEncoderSchema = encoderTrainingSchema
  .omit({ headLearningRate: true, semanticTypes: true, tokenTable: true })
  .extend({
    terminology: terminologySchema.unwrap(),
    output: z.string().min(1),
    data: examplesSchema,
    definitions: examplesSchema,
    nearMisses: examplesSchema,
    minedNegatives: z.int().min(0).max(16).default(3),
    exampleShare: z.number().min(0).max(1).default(0.7),
    steps: z.int().min(1).default(2400),
    batchSize: z.int().min(4).max(2048).default(128),
    warmup: z.number().min(0).lt(1).default(0.06),
    dropout: z.boolean().default(false),
    freeze: fineTuningShape.freeze,
    noise: z.number().min(0).max(1).default(0.1),
    maxTokens: z.int().min(3).optional(),
    ...resumeShape,
    ...tableOptionsShape,
  });
