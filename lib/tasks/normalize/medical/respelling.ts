// A misspelt word means little to the encoder. Where one edit makes it a word of the model's, that reading is tried too.
import { forEachPaced } from '../../../io/pace.js';
import { wordsOf } from '../../../tokenizer/keys.js';
import type { Catalog } from '../catalog.js';
import type { RankedCandidates } from '../predict/confidence.js';
import type { RankedPhrase } from '../predict/decide.js';
import type { RankingEngine } from '../predict/ranker.js';
import { isDrug } from './drugs.js';

/** A shorter word is one edit from too many others. */
const RESPELLABLE = /^[a-z]{5,24}$/;
const MAX_WORDS = 8;
const MAX_READINGS = 3;
/** How much closer to a name or example a respelt phrase must be. */
const MIN_GAIN = 0.1;
const ALPHABET = [...'abcdefghijklmnopqrstuvwxyz'];

/** The words that are one edit away, the likeliest slips first. The first letter is seldom the wrong one. */
function editsOf(word: string): string[] {
  const cuts = [...word].map((_, index) => [word.slice(0, index + 1), word.slice(index + 1)]);
  return [
    ...cuts.map(([start, end]) => start + [...end.slice(0, 2)].reverse().join('') + end.slice(2)),
    ...cuts.flatMap(([start, end]) => ALPHABET.map((letter) => start + letter + end)),
    ...cuts.map(([start, end]) => start + end.slice(1)),
    ...cuts.flatMap(([start, end]) => ALPHABET.map((letter) => start + letter + end.slice(1))),
  ];
}

function readingsOf({ text, ranked, policy }: RankedPhrase, knowsWord: (word: string) => boolean): string[] {
  if (policy.isSpan || !ranked.matches.some(({ features }) => features.oov > 0)) return [];
  const words = wordsOf(text);
  if (words.length > MAX_WORDS) return [];
  const options = words.map((word) =>
    RESPELLABLE.test(word) && !knowsWord(word) ? [...new Set(editsOf(word).filter(knowsWord))] : [],
  );
  const length = Math.min(MAX_READINGS, Math.max(...options.map((known) => known.length)));
  return Array.from({ length }, (_, choice) =>
    words.map((word, index) => options[index][choice] ?? options[index][0] ?? word).join(' '),
  );
}

/** Gives each phrase the ranking of its best reading. A drug's name has stricter rules, in drugs.ts. */
export async function respell(
  phrases: RankedPhrase[],
  catalog: Catalog,
  { knowsWord = () => true }: Pick<RankingEngine, 'knowsWord'>,
  rank: (texts: string[]) => Promise<RankedCandidates[]>,
): Promise<RankedPhrase[]> {
  const readings: string[][] = [];
  await forEachPaced(phrases, (phrase) => readings.push(readingsOf(phrase, knowsWord)));
  const ranked = await rank(readings.flat());
  const closeness = ({ matches, background }: RankedCandidates) =>
    Math.max(background, matches[0]?.features.nearest ?? 0);
  let next = 0;
  return phrases.map((phrase, index) => {
    const [best] = readings[index].map(() => ranked[next++]).sort((a, b) => closeness(b) - closeness(a));
    const isBetter = best && closeness(best) > closeness(phrase.ranked) + MIN_GAIN;
    return isBetter && !isDrug(best.matches[0]?.concept, catalog) ? { ...phrase, ranked: best } : phrase;
  });
}
