import { snapshot } from '../../options.js';
import type { SummarizeOptions } from './summarize.js';
import type { CodedData, Summary } from './types.js';

export type { SummarizeOptions };

/**
 * Counts the distinct posts in each group, with denominators, from what `predict`, `annotate` or the review page wrote.
 * It leaves out what is denied, hypothetical or somebody else's, and says how much. The data is streamed.
 * Rejects with `BAD_DATA`, `INVALID_OPTION`, `LIMIT_EXCEEDED`, `NOT_FOUND`, `OUTPUT_REFUSED` or `ABORTED`.
 *
 * @example
 * const { rows, leftOut } = await summarize('mentions.csv', { by: ['drug', 'reaction'], report: 'summary.html' });
 */
export async function summarize(data: CodedData, options?: SummarizeOptions): Promise<Summary> {
  const given = snapshot(options);
  return (await import('./summarize.js')).summarize(data, given);
}
