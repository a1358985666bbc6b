import { z } from 'zod';
import {
  type LabelledPairs,
  labelKey,
  type PairColumnOptions,
  type PairRow,
  pairOptionsShape,
  readPairs,
} from '../../data/pairs.js';
import { dataError, type Message, msg, option } from '../../errors.js';
import { parseOptions } from '../../options.js';
import { type LabellingOptions, labellingSchema } from '../shared/labelling/options.js';
import { LossTally } from '../shared/labelling/scores.js';
import { trainLabeller } from '../shared/labelling/train.js';
import { sourceSchema } from '../shared/options.js';
import { PairClassifier } from './classifier.js';
import { encodePairs } from './encode.js';

export interface PairsOptions extends LabellingOptions, PairColumnOptions {
  task: 'pairs';
  /** A table, MedNLI's JSON Lines or RQE's XML, or an iterable of `{ first, second, label }`. */
  data: LabelledPairs;
  /** More pairs, which pick the epoch and are never learnt. */
  validation?: LabelledPairs;
  /** Default: what the encoder states, else `'cls'`, which goes through BERT's pooler. */
  pooling?: 'cls' | 'mean';
}

const source = sourceSchema<LabelledPairs>('{ first, second, label }');
export const pairsSchema = labellingSchema.extend({
  task: z.literal('pairs'),
  data: source,
  validation: source.optional(),
  pooling: z.enum(['cls', 'mean']).optional(),
  ...pairOptionsShape,
});

function labelsOf(pairs: PairRow[]): string[] {
  const labels = [...new Set(pairs.map(({ label }) => label))].sort();
  const refuse = (cause: Message) => dataError(pairs[0].source, undefined, cause);
  if (labels.length === 1)
    throw refuse(`every pair has the label '${labels[0]}'. Give examples of at least two.`);
  if (labels.length > 20 && labels.length > pairs.length / 2) {
    throw refuse(
      msg`${pairs.length} pairs have ${labels.length} different labels. Name the labels' column with ${option('labelColumn')}.`,
    );
  }
  return labels;
}

function indexOfLabel(label: string, labels: string[]): number {
  return labels.findIndex((known) => labelKey(known) === labelKey(label));
}

export async function trainPairs(given: PairsOptions): Promise<PairClassifier> {
  const options = parseOptions('train', pairsSchema, given);
  const state = await trainLabeller<LabelledPairs, PairRow>(options, {
    task: 'pairs',
    pooling: options.pooling,
    usesPooler: true,
    read: (data) => readPairs(data, options),
    content: ({ first, second, label }) => [first, second, label],
    labelsIn: ({ label }) => [labelKey(label)],
    labelsOf,
    async sequencesOf(pairs, labels, format) {
      const sequences = await encodePairs(pairs, format);
      return sequences.map((sequence, index) => ({
        ...sequence,
        labels: [indexOfLabel(pairs[index].label, labels)],
      }));
    },
    async validate(pairs, classifier) {
      const { labels, classify } = classifier;
      const tally = new LossTally();
      const results = await classify(await encodePairs(pairs, classifier));
      for (const [index, probabilities] of results.entries())
        tally.add(probabilities, indexOfLabel(pairs[index].label, labels));
      return tally.means();
    },
  });
  return new PairClassifier(state);
}
