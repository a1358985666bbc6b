// Corrects which spans are mentions, by what the whole text and the model of concepts know and a window does not.
import type { Span } from '../../../data/annotated/types.js';
import { keepDrafts } from '../select.js';
import type { Draft, Post } from '../types.js';
import type { Annotator } from './annotator.js';
import type { Reading } from './read.js';
import { wordsOver } from './word-ranges.js';

/** The annotator takes many an odd word for a drug. One that a model with drugs does not know needs a dose, or this confidence. */
const MIN_UNKNOWN_DRUG = 0.99;

/** Each use of an abbreviation that the text defines for a mention is one too. A cue of the user's is none. */
export async function reviseSpans(
  { clean, abbreviations, cues, signal }: Post,
  annotator: Annotator,
  readings: Reading[],
): Promise<Reading[]> {
  const kept = readings.filter((reading) => !cues.isOwnCue(clean.phrase([reading])));
  if (abbreviations.defined.size === 0 && kept.length === readings.length) return readings;
  const byPhrase = new Map(readings.map((reading) => [clean.phrase([reading]).toLowerCase(), reading]));
  const missed: (Span & Pick<Reading, 'type' | 'spanConfidence'>)[] = [];
  for (const { 0: word, index: start } of clean.text.matchAll(/[\p{L}\p{N}]+/gu)) {
    const long = byPhrase.get(abbreviations.defined.get(word)?.toLowerCase() ?? '');
    const span = { start, end: start + word.length };
    const covering = long && wordsOver(readings, span);
    if (long && covering?.first === covering?.end)
      missed.push({ ...span, type: long.type, spanConfidence: long.spanConfidence });
  }
  if (missed.length === 0 && kept.length === readings.length) return readings;
  const spans = [...kept, ...missed].sort((a, b) => a.start - b.start);
  const again = await annotator.read(clean.text, { spans, signal });
  return again.map((reading, index) => ({
    ...reading,
    type: spans[index].type,
    spanConfidence: spans[index].spanConfidence,
  }));
}

/** Where a text names its drugs, a class such as "statins" is mostly talk about them, unless a finding is tied to it alone. */
export function withoutStrayDrugs(
  drafts: Draft[],
  readings: Reading[],
  { hasDrugs, isDrug }: Post['linker'],
): Draft[] {
  function isStrayName({ spanConfidence, dose, prediction: { candidates } }: Draft): boolean {
    return (
      hasDrugs &&
      !dose &&
      spanConfidence < MIN_UNKNOWN_DRUG &&
      !(candidates[0] && isDrug(candidates[0].concept.id))
    );
  }
  const names = new Set(
    [...drafts.keys()].filter((index) => readings[index].type === 'drug' && !isStrayName(drafts[index])),
  );
  const blamed = new Set(drafts.flatMap(({ drugs }) => (drugs.some((drug) => names.has(drug)) ? [] : drugs)));
  const isKept = (index: number) =>
    readings[index].type === 'finding' ||
    names.has(index) ||
    blamed.has(index) ||
    (readings[index].type === 'drug-class' && names.size === 0 && !isStrayName(drafts[index]));
  return keepDrafts(drafts, [...drafts.keys()].filter(isKept));
}
