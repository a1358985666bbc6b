import type { TokenRange } from '../sentences.js';
import { CLAUSE_BREAKS, CONJUNCTIONS, NEGATORS, STOP_WORDS } from '../words.js';
import { conceptOf, lookUpEach, lookUpRanges, type Match, overlaps, type SentenceContext } from './find.js';

/** The resemblance to a name or an example that a phrase needs when it is put together from separate pieces. */
const MIN_JOINED_RESEMBLANCE = 0.85;
const MAX_CONJUNCTS = 6;

/** Splits a range at its conjunctions and commas. */
function conjunctsOf({ tokens }: SentenceContext, { first, end }: TokenRange): TokenRange[] {
  const ranges: TokenRange[] = [];
  for (let position = first; position < end; position++) {
    if (CONJUNCTIONS.has(tokens[position].word)) continue;
    if (ranges.at(-1)?.end === position) ranges[ranges.length - 1].end++;
    else ranges.push({ first: position, end: position + 1 });
  }
  return ranges;
}

/**
 * Splits a match at its conjunctions. A known name is split only if each side is a known name of a different concept:
 * so "nausea and vomiting" is two mentions, and "pins and needles" is one. Any other match, such as a tagger's, is
 * always split.
 */
async function cutAtConjunctions(context: SentenceContext, whole: Match): Promise<Match[]> {
  const conjuncts = conjunctsOf(context, whole.ranges[0]);
  if (conjuncts.length < 2) return [whole];
  const sides = await lookUpEach(context, conjuncts);
  const areApart = sides.every(({ known }) => known) && new Set(sides.map(conceptOf)).size === sides.length;
  return areApart || !whole.known ? sides : [whole];
}

/** The positions of the single words listed before a range (`step` -1) or after it (1), skipping possessives. */
function listedBeside({ tokens }: SentenceContext, { first, end }: TokenRange, step: number): number[] {
  const positions: number[] = [];
  const wordAt = (position: number) => tokens[position]?.word ?? '';
  let position = step < 0 ? first - 1 : end;
  for (; CONJUNCTIONS.has(wordAt(position)) && positions.length < MAX_CONJUNCTS; position += step) {
    while (CONJUNCTIONS.has(wordAt(position)) || (step > 0 && /^(my|his|her|the)$/.test(wordAt(position))))
      position += step;
    const isFunctionWord = [STOP_WORDS, CLAUSE_BREAKS, NEGATORS].some((words) => words.has(wordAt(position)));
    if (tokens[position]?.isPunctuation !== false || isFunctionWord) break;
    positions.push(position);
  }
  return positions;
}

/**
 * Pairs each listed word with every part of the mention that it might share: an ending ("neck" + "pain" in "neck and
 * back pain") or a beginning ("pain in my" + "back" in "pain in my neck and back").
 */
function ellipsisCandidates(context: SentenceContext, { ranges: [range] }: Match) {
  const cuts = Array.from({ length: range.end - range.first - 1 }, (_, index) => range.first + 1 + index);
  return [-1, 1].flatMap((step) =>
    listedBeside(context, range, step).flatMap((position) =>
      cuts.map((cut) => ({
        word: { first: position, end: position + 1 },
        shared: step < 0 ? { first: cut, end: range.end } : { first: range.first, end: cut },
      })),
    ),
  );
}

/** Splits lists into separate mentions, and completes elliptical ones, such as "neck" in "neck and back pain". */
export async function splitCoordinated(context: SentenceContext, found: Match[]): Promise<Match[]> {
  const cut = (await Promise.all(found.map((whole) => cutAtConjunctions(context, whole)))).flat();
  let mentions = cut;
  for (const anchor of cut) {
    const options = ellipsisCandidates(context, anchor);
    const phrases = options.map(({ word, shared }) => [word, shared].sort((a, b) => a.first - b.first));
    const shared = options.map((one) => one.shared);
    const [joined, halves] = await Promise.all([lookUpRanges(context, phrases), lookUpEach(context, shared)]);
    for (const [index, candidate] of joined.entries()) {
      const concept = conceptOf(candidate);
      // "Work and back pain" gives "work pain", which says no more than "pain" does.
      const addsNothing =
        concept === conceptOf(anchor) || (!candidate.known && concept === conceptOf(halves[index]));
      if (candidate.resemblance < MIN_JOINED_RESEMBLANCE || addsNothing) continue;
      const word = { ...candidate, ranges: [options[index].word] };
      const rivals = mentions.filter((other) => overlaps(other, word));
      const isWeaker = ({ ranges, resemblance }: Match) =>
        ranges.length > 1
          ? resemblance < candidate.resemblance
          : ranges[0].end - ranges[0].first === 1 && resemblance <= candidate.resemblance;
      if (rivals.every(isWeaker))
        mentions = [...mentions.filter((other) => !rivals.includes(other)), candidate];
    }
  }
  const lastOf = ({ ranges }: Match) => ranges[ranges.length - 1].end;
  return mentions.sort((a, b) => a.ranges[0].first - b.ranges[0].first || lastOf(a) - lastOf(b));
}
