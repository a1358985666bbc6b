// The ways to word a mention for the model of concepts: as it stands, with words from around it, or with fewer.
import type { Span } from '../../../data/annotated/types.js';
import type { Draft, Post } from '../types.js';
import type { Reading } from './read.js';
import { chooseSense } from './senses.js';

export type Wording = Pick<Draft, 'phrase' | 'parts'>;

/** Words that complete a mention are among its `parts` if they are this near, in characters, and in its sentence. */
const MAX_PART_GAP = 60;
const BETWEEN_ITEMS = /^(?:[ ,/&]|\b(?:and|or|my|the)\b){1,12}$/i;
const CONJUNCTION = /[,/&]|\b(and|or)\b/i;
/** How many items away a list's shared word is looked for. */
const MAX_ITEMS = 5;
/** A longer mention has too many runs of words to try. */
const MAX_WORDS = 10;

/** The pieces in order, with neighbouring words as one. */
function joinPieces(text: string, pieces: Span[]): Span[] {
  const joined: Span[] = [];
  for (const { start, end } of pieces.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && /^[ -]?$/.test(text.slice(last.end, start))) last.end = end;
    else joined.push({ start, end });
  }
  return joined;
}

function withWords({ clean, abbreviations }: Post, { start, end }: Span, words: Span[]): Wording {
  const pieces = joinPieces(clean.text, [{ start, end }, ...words]);
  const gaps = pieces.slice(1).map((piece, index) => clean.text.slice(pieces[index].end, piece.start));
  const areNear = gaps.every((gap) => gap.length <= MAX_PART_GAP && !/[.!?\n]/.test(gap));
  return { phrase: abbreviations.expand(clean.phrase(pieces)), parts: areNear ? pieces : [{ start, end }] };
}

function wordsOf({ clean }: Post, { start, end }: Span): Span[] {
  const words = clean.text.slice(start, end).matchAll(/\S+/g);
  return Array.from(words, ({ 0: word, index }) => ({
    start: start + index,
    end: start + index + word.length,
  }));
}

/** The mention's own wording, and then the one that the annotator completed it to, if it did. */
export async function wordingsOf(post: Post, readings: Reading[], index: number): Promise<Wording[]> {
  const reading = readings[index];
  const written = post.clean.phrase([reading]);
  const own = withWords(post, reading, []);
  // The user's decision on these very words holds in any context.
  if (post.linker.isOverridden(written)) return [{ ...own, phrase: written }];
  if (reading.type !== 'finding') return [own];
  // An abbreviation is the whole mention, or its last word in capitals: "severe MS".
  const capitals = /(?<= )\p{Lu}{2,}$/u.exec(written)?.[0].length;
  for (const start of own.phrase === written
    ? [reading.start, ...(capitals ? [reading.end - capitals] : [])]
    : []) {
    const sense = await chooseSense(
      post,
      { start, end: reading.end },
      readings.slice(Math.max(0, index - MAX_ITEMS), index + MAX_ITEMS),
    );
    if (sense) return [{ ...own, phrase: post.clean.phrase([{ start: reading.start, end: start }]) + sense }];
  }
  return reading.context.length > 0 ? [own, withWords(post, reading, reading.context)] : [own];
}

/** An item of a list with the first or the last word of the nearest longer items: "neck" and "pain" in "neck and back pain". */
export function withSharedWords(post: Post, readings: Reading[], index: number): Wording[] {
  return [1, -1].flatMap((step) => {
    for (
      let at = index + step;
      readings[at]?.type === 'finding' && Math.abs(at - index) <= MAX_ITEMS;
      at += step
    ) {
      const [first, second] = [readings[Math.min(at, at - step)], readings[Math.max(at, at - step)]];
      if (!BETWEEN_ITEMS.test(post.clean.text.slice(first.end, second.start))) break;
      const words = wordsOf(post, readings[at]);
      if (words.length > 1)
        return [withWords(post, readings[index], step > 0 ? words.slice(-1) : words.slice(0, -1))];
    }
    return [];
  });
}

/** The names and examples within a mention, the longest first: "neck pain" in "tremendous neck pain". */
export function knownCores(post: Post, reading: Reading): Wording[] {
  const words = wordsOf(post, reading);
  if (words.length > MAX_WORDS || CONJUNCTION.test(post.clean.phrase([reading]))) return [];
  const parts = [{ start: reading.start, end: reading.end }];
  return words
    .flatMap(({ start }, first) => words.slice(first).map(({ end }) => post.clean.phrase([{ start, end }])))
    .filter((phrase) => post.linker.isKnown(phrase))
    .sort((a, b) => b.length - a.length)
    .map((phrase) => ({ phrase, parts }));
}
