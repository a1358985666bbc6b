import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';
import { semanticTypesOf } from '../../../model/encoder.js';
import type { Sequence, SequenceFormat } from './sequences.js';
import { splitWords } from './words.js';

/** A window reads the words `from` up to `to`, and tags those from `first` up to `last`. */
interface WindowPlan {
  from: number;
  first: number;
  last: number;
  to: number;
}

export interface Window extends Sequence, WindowPlan {
  /** The first token of each word that it tags. */
  positions: number[];
  /** The first token of each word that it reads. */
  starts: number[];
}

/** A text as the encoder reads it. Each word is at exactly one of the windows' positions, in order. */
export interface Windowed {
  words: Span[];
  windows: Window[];
}

/** A window that is not the first or last gives this share of its room to context, on each side. */
const CONTEXT = 1 / 4;

export function planWindows(sizes: number[], room: number): WindowPlan[] {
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
  const windows: Window[] = [];
  await forEachPaced(
    planWindows(
      pieces.map(({ length }) => length),
      room,
    ),
    ({ from, first, last, to }) => {
      const [ids, types, starts] = [[open], [0], [] as number[]];
      for (let word = from; word < to; word++) {
        starts.push(ids.length);
        for (const id of pieces[word]) {
          ids.push(id);
          types.push(pieces[word].length === 1 ? (typeOfToken?.[id] ?? 0) : 0);
        }
      }
      const positions = starts.slice(first - from, last - from);
      windows.push({
        from,
        first,
        last,
        to,
        ids: [...ids, close],
        starts,
        positions,
        semanticTypes: typeOfToken && [...types, 0],
      });
    },
  );
  return { words, windows };
}
