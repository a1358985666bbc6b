import { z } from 'zod';
import { type RecipeOptions, type TrainOptions, trainSchema } from '../../tasks/normalize/index.js';

const BASELINES = ['dnorm', 'logistic', 'cnn', 'char-cnn', 'gru', 'bert'] as const;
export type Baseline = (typeof BASELINES)[number];

/** What one run of a study may set: `train`'s options, and a few of its own. */
export interface RunOptions
  extends RecipeOptions,
    Pick<
      TrainOptions,
      | 'recipe'
      | 'semanticTypes'
      | 'tokenTable'
      | 'casing'
      | 'maxErrorRate'
      | 'foldCount'
      | 'minConfidence'
      | 'mixedPrecision'
    > {
  /** A terminology in place of the data set's, or `false` for none. */
  terminology?: string | false;
  /** The path of a table of overrides. */
  overrides?: string;
  /** Trains on this share of each fold's training rows. A smaller share is part of a larger one. Default 1. */
  trainShare?: number;
  /** One of the methods that the BertMCN paper compares with, in place of `train`. */
  baseline?: Baseline | false;
  /** Gives a baseline's classifier each concept's best tf-idf cosine to the phrase. Default `false`. */
  tfidf?: boolean;
  /** A word2vec or GloVe file for a baseline. Default `false`: the encoder's table of word pieces. */
  vectors?: string | false;
}

const pathOrOff = z.union([z.string().min(1), z.literal(false)], { error: 'expected a path, or false' });

export const runOptionsSchema = trainSchema
  // The experiment itself supplies each run's data, seed and hardware, and saves no model.
  .omit({ task: true, data: true, validation: true, keepExamples: true, seed: true, output: true })
  .omit({ device: true, threads: true, signal: true, onProgress: true })
  .omit({ textColumn: true, conceptColumn: true, nameColumn: true })
  .omit({ delimiter: true, encoding: true, sheet: true, header: true })
  .extend({
    terminology: pathOrOff.optional(),
    overrides: z.string().min(1).optional(),
    trainShare: z.number().gt(0).max(1).optional(),
    baseline: z.literal([...BASELINES, false]).optional(),
    tfidf: z.boolean().optional(),
    vectors: pathOrOff.optional(),
  });
