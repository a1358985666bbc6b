// Matches the mentions that were found in a text with those that a person marked.

import type { LabelledMention } from '../../data/annotated/types.js';

export type Marked = Pick<LabelledMention, 'start' | 'end' | 'parts' | 'kind'>;

export interface Overlap<Expected, Found> {
  expected: Expected;
  found: Found;
  /** The characters that both have, over those that either has. It is 1 for the same span. */
  share: number;
}

export const kindOf = ({ kind = 'finding' }: Marked) => kind;

const partsOf = ({ start, end, parts }: Marked) => parts ?? [[start, end]];

/** A mention's words, without those between its pieces. */
export function wordsOf(text: string, mention: Marked): string {
  return partsOf(mention)
    .map(([start, end]) => text.slice(start, end))
    .join(' ');
}

function shareOf(a: Marked, b: Marked): number {
  let [shared, total] = [0, 0];
  for (const [start, end] of [...partsOf(a), ...partsOf(b)]) total += end - start;
  for (const [start, end] of partsOf(a))
    for (const [from, to] of partsOf(b)) shared += Math.max(0, Math.min(end, to) - Math.max(start, from));
  return shared / (total - shared);
}

/** Every expected and found mention of one kind that have a character in common, those with most in common first. */
export function overlapsOf<Expected extends Marked, Found extends Marked>(
  expectedMentions: Expected[],
  foundMentions: Found[],
): Overlap<Expected, Found>[] {
  const waiting = foundMentions.toSorted((a, b) => a.start - b.start);
  const overlaps: Overlap<Expected, Found>[] = [];
  let [near, next]: [Found[], number] = [[], 0];
  for (const expected of expectedMentions.toSorted((a, b) => a.start - b.start)) {
    while (next < waiting.length && waiting[next].start < expected.end) near.push(waiting[next++]);
    near = near.filter(({ end }) => end > expected.start);
    for (const found of near) {
      const share = kindOf(found) === kindOf(expected) ? shareOf(expected, found) : 0;
      if (share > 0) overlaps.push({ expected, found, share });
    }
  }
  return overlaps.sort((a, b) => b.share - a.share);
}

/** Takes the overlaps in their order, but no mention twice. */
export function oneToOne<Pair extends { expected: object; found: object }>(overlaps: Pair[]): Pair[] {
  const [expecteds, founds] = [new Set<object>(), new Set<object>()];
  return overlaps.filter(({ expected, found }) => {
    if (expecteds.has(expected) || founds.has(found)) return false;
    expecteds.add(expected);
    founds.add(found);
    return true;
  });
}
