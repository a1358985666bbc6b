import type { Phrases } from '../data/phrases.js';
import { snapshot } from '../options.js';
import type { CompareOptions, Comparison, Predictor } from './normalize/index.js';
import type { Examples } from './shared/options.js';

/**
 * Compares two models row by row, on labelled phrases or on phrases alone.
 * Rejects with `INVALID_OPTION`, `BAD_DATA`, `LIMIT_EXCEEDED`, `ABORTED` or `DISPOSED`.
 *
 * @example
 * const { fixed, broken, changed, interval } = await compare(before, after, 'test.csv');
 */
export async function compare(
  before: Predictor,
  after: Predictor,
  data: Examples | Phrases,
  options?: CompareOptions,
): Promise<Comparison> {
  const given = snapshot(options);
  return (await import('./normalize/labels/compare.js')).compare(before, after, data, given);
}
