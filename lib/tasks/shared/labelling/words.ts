import type { Span } from '../../../data/annotated/types.js';
import { forEachPaced } from '../../../io/pace.js';

/** A run of up to 100 letters and digits, or any other visible character. Scripts without spaces go a character at a time. */
const WORD =
  /(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}]\p{M}*){1,100}|[^\s\p{Cc}\p{Cf}\p{M}]\p{M}*/gu;

/** The units that get a tag. A word is also cut at each of `cuts`, for the entities that start or end inside one. */
export async function splitWords(text: string, cuts: Set<number> = new Set()): Promise<Span[]> {
  const words: Span[] = [];
  await forEachPaced(text.matchAll(WORD), ({ 0: word, index }) => {
    let start = index;
    const end = index + word.length;
    for (let place = start + 1; cuts.size > 0 && place < end; place++) {
      if (!cuts.has(place)) continue;
      words.push({ start, end: place });
      start = place;
    }
    words.push({ start, end });
  });
  return words;
}
