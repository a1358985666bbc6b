import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import { semanticTypesOf } from '../../../model/encoder.js';
import type { Sequence, SequenceFormat } from './sequences.js';
import { splitWords } from './words.js';

/** A text as the encoder reads it. Each word is at exactly one of the windows' positions, in order. */
export interface Windowed {
  words: Span[];
  windows: Sequence[];
}

/** A window that is not the first or last gives this share of its room to context, on each side. */
const CONTEXT = 1 / 4;

/** For each window: the words that it reads, and among them those that it tags. */
export function planWindows(
  sizes: number[],
  room: number,
): { from: number; first: number; last: number; to: number }[] {
  const context = Math.floor(room * CONTEXT);
  const plans = [];
  for (let first = 0; first < sizes.length; ) {
    let [from, used] = [first, 0];
    while (from > 0 && used + sizes[from - 1] <= context) used += sizes[--from];
    let to = first;
    while (to < sizes.length && used + sizes[to] <= room) used += sizes[to++];
    let [last, after] = [to, 0];
    while (to < sizes.length && last > first + 1 && after + sizes[last - 1] <= context)
      after += sizes[--last];
    plans.push({ from, first, last, to });
    first = last;
  }
  return plans;
}

/** A word's tag goes on its first piece. Only a word that is one piece gets a semantic type. */
export async function windowsOf(
  text: string,
  { pretrained, maxTokens }: SequenceFormat,
  cuts?: Set<number>,
): Promise<Windowed> {
  const { tokenizer } = pretrained;
  const typeOfToken = semanticTypesOf(pretrained);
  const [open, close] = tokenizer.boundaryIds;
  const room = maxTokens - 2;
  const maxPieces = Math.floor(room / 2);
  const spans = await splitWords(text, cuts);
  const split = await tokenizer.split(
    spans.map(({ start, end }) => ` ${text.slice(start, end)}`),
    maxPieces,
  );
  const words = spans.filter((_, index) => split[index].length > 0);
  const pieces = split
    .filter(({ length }) => length > 0)
    .map((ids) => (ids.length > maxPieces ? ids.slice(0, maxPieces) : ids));
  const windows: Sequence[] = [];
  await forEachPaced(
    planWindows(
      pieces.map(({ length }) => length),
      room,
    ),
    ({ from, first, last, to }) => {
      const [ids, types, positions] = [[open], [0], [] as number[]];
      for (let word = from; word < to; word++) {
        if (word >= first && word < last) positions.push(ids.length);
        for (const id of pieces[word]) {
          ids.push(id);
          types.push(pieces[word].length === 1 ? (typeOfToken?.[id] ?? 0) : 0);
        }
      }
      windows.push({ ids: [...ids, close], positions, semanticTypes: typeOfToken && [...types, 0] });
    },
  );
  return { words, windows };
}
