// Looks the annotator's mentions up, with the words that the text adds to them.
import type { Span } from '../../../data/annotated/types.js';
import type { Draft, Post } from '../types.js';
import type { Annotator } from './annotator.js';
import { describeReadings } from './describe.js';
import type { Reading } from './read.js';
import { chooseSense } from './senses.js';

/** Words that complete a mention are among its `parts` if they are this near, in characters, and in its sentence. */
const MAX_PART_GAP = 60;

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

async function phraseOf(post: Post, reading: Reading): Promise<Pick<Draft, 'phrase' | 'parts'>> {
  const { clean, abbreviations, linker } = post;
  const { start, end } = reading;
  const own = clean.phrase([reading]);
  const bare = { phrase: abbreviations.expand(own), parts: [{ start, end }] };
  // The user's decision on these very words holds in any context.
  if (linker.isOverridden(own)) return { ...bare, phrase: own };
  if (reading.type !== 'finding') return bare;
  const sense = bare.phrase === own && (await chooseSense(post, reading));
  if (sense) return { ...bare, phrase: sense };

  const pieces = joinPieces(clean.text, [reading, ...reading.context]);
  const gaps = pieces.slice(1).map((piece, index) => clean.text.slice(pieces[index].end, piece.start));
  const areNear = gaps.every((gap) => gap.length <= MAX_PART_GAP && !/[.!?\n]/.test(gap));
  return { phrase: abbreviations.expand(clean.phrase(pieces)), parts: areNear ? pieces : bare.parts };
}

export async function readMentions(post: Post, annotator: Annotator): Promise<Draft[]> {
  const { clean, cues, linker, signal } = post;
  const readings = await annotator.read(clean.text, { signal });
  const phrases = await Promise.all(readings.map((reading) => phraseOf(post, reading)));
  const [lookups, descriptions] = await Promise.all([
    linker.lookUp(phrases.map(({ phrase }) => phrase)),
    describeReadings(clean.text, readings, cues),
  ]);
  return readings.map(({ spanConfidence }, index) => ({
    ...phrases[index],
    ...lookups[index],
    ...descriptions[index],
    spanConfidence,
  }));
}

/** Gives mentions that a tagger found the annotator's attributes and links. */
export async function describeMentions(
  { clean, cues, signal }: Post,
  annotator: Annotator,
  drafts: Draft[],
): Promise<Draft[]> {
  const readings = await annotator.read(clean.text, { spans: drafts.map(({ parts }) => parts[0]), signal });
  if (readings.length < drafts.length) return drafts;
  const descriptions = await describeReadings(clean.text, readings, cues);
  return drafts.map(({ relative: _, ...draft }, index) => ({
    ...draft,
    ...descriptions[index],
    ...(draft.kind === 'drug' && { kind: draft.kind }),
  }));
}
