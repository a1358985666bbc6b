import { readFile } from 'node:fs/promises';
import { shippedFile } from '../../io/shipped.js';
import type { Draft, Linker } from './types.js';

/** Both are set for recall. The first is for the annotator's own judgement, the second for the listed concepts together. */
export const MIN_SERIOUSNESS = 0.1;
const MIN_WATCHED_CONFIDENCE = 0.15;

let defaults: Promise<string[]> | undefined;

/** The serious events, as the `medical` model's ids. */
export function readWatchlist(): Promise<string[]> {
  defaults ??= shippedFile('annotator', 'watchlist.tsv')
    .then((file) => readFile(file, 'utf8'))
    .then((table) => table.match(/^\w+:\w+/gm) ?? []);
  return defaults;
}

/** The annotator knows the default list's events by their words, and so needs no code for them. */
export function isWatched(
  { prediction, seriousness, isRuledOut }: Draft,
  linker: Linker,
  isDefault: boolean,
): boolean {
  if (isRuledOut) return false;
  const listed = prediction.candidates.filter(({ concept }) => linker.isWatched(concept.id));
  const confidence = listed.reduce((sum, candidate) => sum + candidate.confidence, 0);
  const isNearest =
    listed.length > 0 && listed[0] === prediction.candidates[0] && prediction.status !== 'no-match';
  return isNearest || confidence >= MIN_WATCHED_CONFIDENCE || (isDefault && seriousness >= MIN_SERIOUSNESS);
}
