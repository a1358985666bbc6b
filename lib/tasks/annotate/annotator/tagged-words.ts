import type { Span } from '../../../data/annotated/types.js';
import type { Window } from '../../shared/labelling/windows.js';
import type { Pointer } from './heads.js';
import type { WindowOutput } from './network.js';
import type { WordRange } from './word-ranges.js';

const IS_WORD = /[\p{L}\p{N}]/u;

/** One text's words, with the outputs of the window that tags each. */
export class TaggedWords {
  readonly #owners: Int32Array;

  constructor(
    readonly text: string,
    readonly words: Span[],
    private readonly windows: Window[],
    private readonly outputs: WindowOutput[],
  ) {
    this.#owners = new Int32Array(words.length);
    for (const [index, { first, last }] of windows.entries()) this.#owners.fill(index, first, last);
  }

  at(head: Parameters<WindowOutput>[0], word: number): Float32Array {
    return this.outputs[this.#owners[word]](head, word);
  }

  /** The words that the window which tags `word` reads. */
  inSightOf(word: number): WordRange {
    const { from, to } = this.windows[this.#owners[word]];
    return { first: from, end: to };
  }

  /** The logit of a link, to a word that is in sight. */
  link(pointer: Pointer, word: number, other: number): number {
    return this.at(pointer, word)[other - this.inSightOf(word).first];
  }

  isWord = (word: number): boolean =>
    IS_WORD.test(this.text.slice(this.words[word].start, this.words[word].end));

  textOf(range: WordRange): string {
    const { start, end } = this.spanOf(range);
    return this.text.slice(start, end);
  }

  spanOf({ first, end }: WordRange): Span {
    return { start: this.words[first].start, end: this.words[end - 1].end };
  }
}

/** Without punctuation at either end, and with the whole of a word such as "can't". */
export function tidy(tagged: TaggedWords, { first, end }: WordRange): WordRange {
  const { text, words } = tagged;
  while (first < end && !tagged.isWord(first)) first++;
  while (first < end && !tagged.isWord(end - 1)) end--;
  if (first === end) return { first, end };
  const [{ start }, stop] = [words[first], words[end - 1].end];
  if (first > 1 && /^\p{L}'$/u.test(text.slice(start - 2, start))) first -= 2;
  if (end + 1 < words.length && /^'\p{L}$/u.test(text.slice(stop, stop + 2))) end += 2;
  return { first, end };
}
