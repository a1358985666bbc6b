import type { Precision } from '../../../model/addon.js';
import type { Encoder } from '../../../model/encoder.js';
import { softmax } from '../calibrate/conditional-logit.js';
import type { Head, HeadKind, RankedCandidates, RankOptions } from '../head.js';
import { DEFAULT_SCORING, SHORTLIST } from './confidence.js';

/** A small encoder that ranks first. The model's own encoder gets the phrases that it is unsure of. */
export interface Student {
  encoder: Encoder;
  handOffBelow: number;
}

/** The tensors of a model: all that it takes to rank concepts for a phrase. */
export interface Ranker {
  encoder: Encoder;
  head: Head;
  student?: Student;
  precision: Precision;
}

function membersOf({ encoder, head, student }: Ranker): (Encoder | Head)[] {
  return student ? [head, encoder, student.encoder] : [head, encoder];
}

/** Takes a share of each member, which `releaseRanker` gives back. */
export function shareRanker<Owner extends Ranker>(ranker: Owner): Owner {
  for (const member of membersOf(ranker)) member.share();
  return ranker;
}

export async function releaseRanker(ranker: Ranker): Promise<void> {
  for (const member of membersOf(ranker)) await member[Symbol.asyncDispose]();
}

export async function prepareRanker({ encoder, student, precision }: Ranker): Promise<void> {
  await encoder.prepare(precision);
  await student?.encoder.prepare(precision);
}

/** By the default weights, so that calibrating a model does not change which phrases it hands off. */
function sureness(kind: HeadKind, { matches }: RankedCandidates): number {
  const shortlist = matches.slice(0, SHORTLIST).map(({ features }) => features);
  return Math.max(...softmax(shortlist, DEFAULT_SCORING[kind].weights));
}

export async function rank(
  { encoder, head, student, precision }: Ranker,
  texts: string[],
  options: RankOptions,
): Promise<RankedCandidates[]> {
  const ranked = await head.rank(student?.encoder ?? encoder, texts, options, precision);
  if (!student) return ranked;
  const unsure = [...texts.keys()].filter(
    (index) => sureness(head.kind, ranked[index]) < student.handOffBelow,
  );
  if (unsure.length === 0) return ranked;
  const again = await head.rank(
    encoder,
    unsure.map((index) => texts[index]),
    options,
    precision,
  );
  for (const [place, index] of unsure.entries()) ranked[index] = again[place];
  return ranked;
}
