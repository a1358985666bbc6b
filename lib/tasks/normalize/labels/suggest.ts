// Chooses what to label: the phrases that stand for the most rows which the model is likely to get wrong.

import { z } from 'zod';
import { type Phrases, phraseRows } from '../../../data/phrases.js';
import { type ColumnOptions, fileOptionsShape, nameOrNumber } from '../../../data/tables/column-options.js';
import { dataError } from '../../../errors.js';
import { warn } from '../../../io/notices.js';
import { LIMITS, limitError } from '../../../limits.js';
import { progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import { Random } from '../../../training/random.js';
import { predictInSteps } from '../../shared/base-model.js';
import { seedSchema, sourceSchema } from '../../shared/options.js';
import { type BulkPredictor, EVALUATION_STEP } from '../predict/predictor.js';
import type { ModelState } from '../state.js';

export interface SuggestOptions extends Omit<ColumnOptions, 'conceptColumn' | 'nameColumn'>, ProgressOptions {
  /** How many phrases to label and learn, up to 10,000. Default 200. */
  budget?: number;
  /** How many more to label and test on. Default: half of `budget`, and at most a fifth of the distinct phrases. */
  testSize?: number;
  /** Phrases to leave out, such as the table of an earlier round, whose test phrases must never be learnt. */
  exclude?: Phrases;
  /** Decides the test sample. Default 1. */
  seed?: number;
}

export interface CountedPhrase {
  text: string;
  /** The rows that have this phrase, ignoring case, spacing and closing punctuation. */
  count: number;
}

/** Two lists with no phrase in common, and none that the model has learnt. */
export interface Suggestions {
  /** The phrases to learn, the most useful first. */
  label: CountedPhrase[];
  /** A random sample of the distinct phrases, apart from the most frequent. It is drawn before any prediction. */
  test: CountedPhrase[];
}

export const suggestSchema = z.strictObject({
  budget: z.int().min(1).max(LIMITS.suggestedPhrases).default(200),
  testSize: z.int().min(0).max(LIMITS.suggestedPhrases).optional(),
  exclude: sourceSchema<Phrases>('strings or { text }').optional(),
  seed: seedSchema.default(1),
  textColumn: nameOrNumber,
  ...fileOptionsShape,
  ...progressOptionsShape,
});

type Settings = z.output<typeof suggestSchema>;

/** A phrase recurs in new data less often than it was counted, by about this much: absolute discounting. */
const DISCOUNT = 0.7;

/** The distinct phrases that are still unlabelled, the most frequent first. */
async function readPool({ index }: ModelState, source: Phrases, options: Settings): Promise<CountedPhrase[]> {
  const { exclude = [], signal, onProgress } = options;
  const name = typeof source === 'string' ? source : 'the phrases';
  const pool = new Map<number, CountedPhrase>();
  for await (const text of phraseRows(source, options)) {
    const key = fingerprint(text);
    const phrase = pool.get(key) ?? { text, count: 0 };
    phrase.count++;
    if (pool.set(key, phrase).size > LIMITS.suggestedFrom)
      throw limitError(
        `${name} has too many distinct phrases`,
        LIMITS.suggestedFrom,
        'Give a sample of its rows.',
      );
  }
  if (pool.size === 0) throw dataError(name, undefined, 'found no phrases. Give at least one.');
  for await (const text of phraseRows(exclude, { signal, onProgress })) pool.delete(fingerprint(text));
  const unseen = [...pool].flatMap(([key, phrase]) => (index.hasSeen(key) ? [] : [phrase]));
  return unseen.sort((a, b) => b.count - a.count);
}

/** The most frequent of the repeated phrases are left for learning, where one label settles many rows. */
function sampleTest(pool: CountedPhrase[], { budget, testSize, seed }: Settings): CountedPhrase[] {
  const size = testSize ?? Math.floor(Math.min(budget / 2, pool.length / 5));
  const eligible = pool.filter(
    ({ count }, rank) => count === 1 || rank >= Math.min(budget, pool.length - size),
  );
  return new Random(seed, 'test').sample(eligible, size);
}

export async function suggest(
  state: ModelState,
  predict: BulkPredictor,
  source: Phrases,
  options: Settings,
): Promise<Suggestions> {
  const pool = await readPool(state, source, options);
  const test = sampleTest(pool, options);
  const isTested = new Set(test);
  const candidates = pool.filter((phrase) => !isTested.has(phrase));
  const scored = await predictInSteps(candidates, EVALUATION_STEP, options, async (some) =>
    (await predict(some)).map(({ status, confidence }, at) => ({
      phrase: some[at],
      expectedErrors:
        status === 'exact' || status === 'empty' ? 0 : (some[at].count - DISCOUNT) * (1 - confidence),
    })),
  );
  const label = scored
    .filter(({ expectedErrors }) => expectedErrors > 0)
    .sort((a, b) => b.expectedErrors - a.expectedErrors)
    .slice(0, options.budget)
    .map(({ phrase }) => phrase);
  if (label.length < options.budget)
    warn(
      options,
      `Only ${label.length} phrases are worth labelling. The others are exact matches, learnt, left out or set aside to test on.`,
    );
  return { label, test };
}
