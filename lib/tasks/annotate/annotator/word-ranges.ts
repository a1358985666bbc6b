import type { Span } from '../../../data/annotated/types.js';
import { countWhile } from '../../../data/sorted.js';

/** The words from `first` up to, but not including, `end`. */
export interface WordRange {
  first: number;
  end: number;
}

export function wordsIn({ first, end }: WordRange): number[] {
  return Array.from({ length: Math.max(0, end - first) }, (_, index) => first + index);
}

/** The words that a span overlaps. */
export function wordsOver(words: Span[], span: Span): WordRange {
  return {
    first: countWhile(words, ({ end }) => end <= span.start),
    end: countWhile(words, ({ start }) => start < span.end),
  };
}
