import { z } from 'zod';
import {
  type LabelledPairs,
  labelKey,
  type Pair,
  type PairColumnOptions,
  pairOptionsShape,
  readPairs,
} from '../../data/pairs.js';
import { BertmcnError } from '../../errors.js';
import { requireLength } from '../../limits.js';
import { describe, parseOptions, progressOptionsShape } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Labeller } from '../shared/labelling/labeller.js';
import { type F1Scores, LabelTally } from '../shared/labelling/scores.js';
import type { SequenceClassifier } from '../shared/labelling/sequences.js';
import type { LabellerState } from '../shared/labelling/state.js';
import { encodePairs } from './encode.js';

export interface PairPrediction extends Pair {
  label: string;
  /** The label's probability. It is not calibrated. */
  confidence: number;
  /** Every label, the most probable first. */
  candidates: { label: string; confidence: number }[];
  /** Whether the pair had more than `maxTokens` tokens. */
  truncated: boolean;
  modelId: string;
}

export interface PairEvaluation {
  examples: number;
  accuracy: number;
  macroF1: number;
  byLabel: Record<string, F1Scores>;
  /** Expected labels that the model does not have. Their pairs count as wrong. */
  unknownLabels: string[];
  errors: { line: number; expected: string; prediction: PairPrediction }[];
}

const evaluateSchema = z.strictObject({ ...pairOptionsShape, ...progressOptionsShape });

/** Gives a pair of texts one label, such as whether the first entails the second. */
export class PairClassifier extends Labeller<'pairs', Pair, PairPrediction> {
  /** @internal */
  constructor(state: LabellerState) {
    super('pairs', state);
  }

  /**
   * The label of a pair, or of each of many, in their order.
   *
   * @example
   * const { label } = await model.predict({ first: 'He is afebrile.', second: 'He has a fever.' });
   */
  predict(pair: Pair, options?: { signal?: AbortSignal }): Promise<PairPrediction>;
  predict(pairs: readonly Pair[], options?: { signal?: AbortSignal }): Promise<PairPrediction[]>;
  predict(
    input: Pair | readonly Pair[],
    options?: { signal?: AbortSignal },
  ): Promise<PairPrediction | PairPrediction[]> {
    return this.labelInput(input, options);
  }

  /** Labels any number of pairs in bounded memory, in their order. An item's `id` comes back on its result. */
  predictStream<Id = unknown>(
    items: Iterable<Pair & { id?: Id }> | AsyncIterable<Pair & { id?: Id }>,
    options?: { signal?: AbortSignal },
  ): AsyncGenerator<PairPrediction & { id?: Id }, void> {
    return this.labelStream(items, options);
  }

  /** Scores the model on labelled pairs: a file's path, or an iterable of `{ first, second, label }`. */
  evaluate(data: LabelledPairs, options?: PairColumnOptions & ProgressOptions): Promise<PairEvaluation> {
    return this.guard(async () => {
      const parsed = parseOptions('evaluate', evaluateSchema, options);
      const pairs = await readPairs(data, parsed);
      const predictions = await this.labelAll(pairs, parsed);
      const tally = new LabelTally();
      const errors: PairEvaluation['errors'] = [];
      for (const [index, { label: written, line }] of pairs.entries()) {
        const prediction = predictions[index];
        const expected = this.info.labels.find((label) => labelKey(label) === labelKey(written)) ?? written;
        tally.add(expected, 'expected');
        tally.add(prediction.label, 'given');
        if (expected === prediction.label) tally.add(expected, 'right');
        else errors.push({ line, expected, prediction });
      }
      const byLabel = tally.byLabel();
      const unknownLabels = Object.keys(byLabel).filter((label) => !this.info.labels.includes(label));
      return {
        examples: pairs.length,
        accuracy: tally.overall().recall,
        macroF1: tally.macroF1(),
        byLabel,
        unknownLabels,
        errors,
      };
    });
  }

  /** @internal */
  protected check(item: unknown, where: string): Pair {
    const { first, second }: { first?: unknown; second?: unknown } = Object(item);
    if (typeof first !== 'string' || typeof second !== 'string') {
      throw new BertmcnError(
        'INVALID_OPTION',
        `${where} must be { first, second }, two strings, but got ${describe(item)}.`,
      );
    }
    for (const text of [first, second]) requireLength(text, where);
    return { first, second };
  }

  /** @internal */
  protected async label(pairs: Pair[], classifier: SequenceClassifier): Promise<PairPrediction[]> {
    const { labels, modelId } = this.info;
    const sequences = await encodePairs(pairs, classifier);
    return (await classifier.classify(sequences)).map((probabilities, index) => {
      const candidates = labels
        .map((label, at) => ({ label, confidence: probabilities[at] }))
        .sort((a, b) => b.confidence - a.confidence);
      const { first, second } = pairs[index];
      return { first, second, ...candidates[0], candidates, truncated: sequences[index].truncated, modelId };
    });
  }
}
