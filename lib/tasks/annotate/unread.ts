// A passage in another language is not read, and comes back as one flagged mention.
import { countWhile } from '../../data/sorted.js';
import { findForeignPassages } from '../shared/language.js';
import type { CleanText } from './clean.js';
import type { FoundMention, Linker } from './types.js';

/** Takes the foreign passages out of `clean`, and returns a mention for each. */
export async function omitForeignPassages(
  clean: CleanText,
  { knowsWord, modelId }: Linker,
  signal?: AbortSignal,
): Promise<FoundMention[]> {
  const passages = await findForeignPassages(clean.text, knowsWord, signal);
  const spans = passages.map((passage) => clean.toOriginal(passage));
  if (passages.length > 0) clean.omitLines(passages);
  return spans.map(({ start, end }) => ({
    text: clean.original.slice(start, end),
    ...{ status: 'unsure', concept: null, confidence: 0, candidates: [], truncated: false },
    ...{ unsupportedLanguage: true, modelId, start, end, kind: 'finding', spanConfidence: 0 },
    ...{ negated: false, uncertain: false, historical: false, hypothetical: false, subject: 'patient' },
    ...{ role: null, drugs: [], severity: null, outcome: null, watched: false },
  }));
}

/** Puts the unread passages in their places among the mentions, and renumbers the links to drugs. */
export function mergeUnread(mentions: FoundMention[], unread: FoundMention[]): FoundMention[] {
  if (unread.length === 0) return mentions;
  const passagesBefore = (mention: FoundMention) => countWhile(unread, ({ end }) => end <= mention.start);
  // The sort is stable, so each passage stays behind the mentions that lead up to it.
  const merged = [...mentions, ...unread].sort((a, b) => passagesBefore(a) - passagesBefore(b));
  const places = new Map(merged.map((mention, place) => [mention, place]));
  const moved = (drug: number) => places.get(mentions[drug]) ?? [];
  return merged.map((mention) => ({ ...mention, drugs: mention.drugs.flatMap(moved) }));
}
