// Saved models hold fingerprints, word keys and trigrams: changing what these functions return changes the format.

/** Sets of trigrams end to end, and where each starts. */
export interface Trigrams {
  grams: Int32Array;
  gramOffsets: Int32Array;
}

/** Lower-case words with single spaces, which need no work. Most names are so, once lower-cased. */
const PLAIN = /^[a-z0-9]+(?: [a-z0-9]+)*$/;

/** Normalizing sorts a run of marks in quadratic time. A joiner after every 30 ends the run, as in stream-safe text. */
const MANY_MARKS = /[\p{M}\p{Lm}]{30}(?=[\p{M}\p{Lm}])/gu;

/**
 * What two spellings of one phrase share: case, spacing, hyphens between words, and quotes or sentence
 * punctuation around it are ignored. Other signs stay, as "ER+" is not "ER-". So does a question mark in front.
 */
export function matchKey(text: string): string {
  const lower = text.toLowerCase();
  if (PLAIN.test(lower)) return lower;
  const key = text
    .replace(MANY_MARKS, '$&\u034f')
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replace(/[‘’`]/g, "'")
    .replace(/(?<=\p{L})[-‐‑–](?=\p{L})/gu, ' ')
    .replace(/\s+/g, ' ');
  let start = 0;
  let end = key.length;
  while (start < end && ' "\'“”'.includes(key[start])) start++;
  while (start < end && ' "\'“”.,;:!?'.includes(key[end - 1])) end--;
  return start < end ? key.slice(start, end) : key.trim();
}

function mix(hash: number): number {
  const spread = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  const again = Math.imul(spread ^ (spread >>> 13), 0xc2b2ae35);
  return (again ^ (again >>> 16)) >>> 0;
}

/** A 53-bit hash of a text's `matchKey`. A saved model knows its examples by these. */
export function fingerprint(text: string): number {
  const key = matchKey(text);
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let index = 0; index < key.length; index++) {
    const unit = key.charCodeAt(index);
    low = Math.imul(low ^ unit, 0x01000193);
    high = Math.imul(high ^ unit, 0x5bd1e995) ^ (high >>> 15);
  }
  return (mix(high) >>> 11) * 2 ** 32 + mix(low);
}

/** `kBuckets` in native/search/trigram_index.h. */
const GRAM_BUCKETS = 2 ** 18;
/** Spelling is compared on this many characters at most. */
const GRAM_CHARACTERS = 512;

/** A text's words as spelling is compared on them: in lower case, without accents and apostrophes. */
export function wordsOf(text: string): string[] {
  const start = text.slice(0, GRAM_CHARACTERS);
  if (PLAIN.test(start)) return start.split(' ');
  const letters = start
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\p{M}'’]/gu, '');
  return letters.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** What names share if they differ only in the order of their words, or in plurals. It is in no saved format. */
export function bagOfWords(text: string): string {
  return wordsOf(text)
    .map((word) => word.replace(/s$/, ''))
    .sort()
    .join(' ');
}

/** A 32-bit hash of one of those words. */
export function wordKey(word: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < word.length; index++)
    hash = Math.imul(hash ^ word.charCodeAt(index), 0x01000193);
  return hash | 0;
}

/** The distinct hashed character trigrams of words, each word with a space on both sides. */
export function trigrams(words: string[]): number[] {
  const spaced = ` ${words.join(' ')} `;
  const grams = new Set<number>();
  for (let index = 1; index + 1 < spaced.length; index++) {
    if (spaced[index] === ' ') continue;
    const pair = Math.imul((spaced.charCodeAt(index - 1) << 16) | spaced.charCodeAt(index), 0x9e3779b1);
    grams.add(mix(pair ^ spaced.charCodeAt(index + 1)) % GRAM_BUCKETS);
  }
  return [...grams].sort((a, b) => a - b);
}

/** Sets of trigrams end to end, as native code takes them. */
export class TrigramSets {
  #grams = new Int32Array(256);
  readonly #offsets = [0];

  add(grams: ArrayLike<number>): void {
    const start = this.#offsets[this.#offsets.length - 1];
    if (start + grams.length > this.#grams.length) {
      const larger = new Int32Array(2 * (start + grams.length));
      larger.set(this.#grams);
      this.#grams = larger;
    }
    this.#grams.set(grams, start);
    this.#offsets.push(start + grams.length);
  }

  pack(): Trigrams {
    const gramOffsets = Int32Array.from(this.#offsets);
    return { grams: this.#grams.subarray(0, gramOffsets.at(-1)), gramOffsets };
  }
}
