import { type Definition, forEachToken } from './tokenizer-definition.js';
import { rustTokenizers } from './tokenizer-rust.js';

/** Splits text into chunks that no BERT word crosses: a CJK ideograph, an ASCII punctuation mark, or another run. */
const CHUNK = /[\u4e00-\u9fff!-/:-@[-`{-~]|[^ \t\n\r\u4e00-\u9fff!-/:-@[-`{-~]+/g;
const PRINTABLE_ASCII = /^[!-~]+$/;
const CACHED_CHUNKS = 50_000;
const CACHED_CHUNK_LENGTH = 40;
/** The most non-ASCII characters to handle per text. Each blocks the event loop for a few microseconds. */
const UNICODE_CHARACTERS = 1000;

/**
 * BERT's tokenizer, run on the calling thread. Non-ASCII chunks go through the Rust tokenizer's synchronous
 * normalizer and pre-tokenizer, because its Unicode tables differ from JavaScript's.
 */
export class WordPiece {
  readonly #unknown: number[];
  readonly #prefix: string;
  readonly #lowercase: boolean;
  readonly #stripAccents: boolean;
  readonly #cache = new Map<string, number[]>();
  #splitUnicode?: (chunk: string) => string[];

  /** Returns `undefined` unless the definition is BERT's standard pipeline with no added words. */
  static async from(definition: Definition): Promise<WordPiece | undefined> {
    const { normalizer, pre_tokenizer, added_tokens, model } = definition;
    const { vocab } = model;
    const usual =
      normalizer?.type === 'BertNormalizer' &&
      normalizer.clean_text &&
      normalizer.handle_chinese_chars &&
      pre_tokenizer?.type === 'BertPreTokenizer' &&
      added_tokens.every(({ special, content }) => special && Object.hasOwn(vocab, content));
    if (!usual || model.max_input_chars_per_word === undefined) return undefined;
    const vocabulary = new Map<string, number>();
    await forEachToken(vocab, (token, id) => vocabulary.set(token, id));
    return new WordPiece(definition, vocabulary, model.max_input_chars_per_word);
  }

  private constructor(
    { normalizer, model }: Definition,
    private readonly vocabulary: Map<string, number>,
    private readonly longestWord: number,
  ) {
    const unknown = vocabulary.get(model.unk_token ?? '[UNK]');
    if (unknown === undefined) throw new Error(`the vocabulary lacks ${model.unk_token}`);
    this.#unknown = [unknown];
    this.#prefix = model.continuing_subword_prefix ?? '##';
    this.#lowercase = normalizer?.lowercase ?? true;
    this.#stripAccents = normalizer?.strip_accents ?? this.#lowercase;
  }

  /**
   * Returns the text's ids without special tokens, stopping once there are more than `limit`. Returns
   * `undefined` for a text with too many non-ASCII characters.
   */
  split(text: string, limit: number): number[] | undefined {
    const ids: number[] = [];
    let unicodeCharacters = 0;
    CHUNK.lastIndex = 0;
    for (let match = CHUNK.exec(text); match && ids.length <= limit; match = CHUNK.exec(text)) {
      const [chunk] = match;
      let pieces = this.#cache.get(chunk);
      if (!pieces) {
        const isAscii = PRINTABLE_ASCII.test(chunk);
        if (!isAscii) unicodeCharacters += chunk.length;
        if (unicodeCharacters > UNICODE_CHARACTERS) return undefined;
        pieces = this.#words(chunk, isAscii).flatMap((word) => this.#pieces(word));
        this.#remember(chunk, pieces);
      }
      for (const id of pieces) ids.push(id);
    }
    return ids;
  }

  #remember(chunk: string, ids: number[]): void {
    if (chunk.length > CACHED_CHUNK_LENGTH) return;
    if (this.#cache.size >= CACHED_CHUNKS) this.#cache.clear();
    // The key is copied, because V8 keeps the whole text alive for as long as a substring of it is.
    this.#cache.set(structuredClone(chunk), ids);
  }

  #words(chunk: string, isAscii: boolean): string[] {
    if (isAscii) return [this.#lowercase ? chunk.toLowerCase() : chunk];
    this.#splitUnicode ??= unicodeSplitter(this.#lowercase, this.#stripAccents);
    return this.#splitUnicode(chunk);
  }

  /** Splits a word by greedy longest match. If any part of it has no match, the whole word is unknown. */
  #pieces(word: string): number[] {
    if (word.length > this.longestWord && [...word].length > this.longestWord) return this.#unknown;
    const ids: number[] = [];
    for (let start = 0, end = word.length; start < word.length; ) {
      const id = this.vocabulary.get((start > 0 ? this.#prefix : '') + word.slice(start, end));
      if (id !== undefined) {
        ids.push(id);
        [start, end] = [end, word.length];
      } else if (--end === start) {
        return this.#unknown;
      }
    }
    return ids;
  }
}

function unicodeSplitter(lowercase: boolean, stripAccents: boolean): (chunk: string) => string[] {
  const { bertNormalizer, bertPreTokenizer } = rustTokenizers();
  const normalizer = bertNormalizer({ cleanText: true, handleChineseChars: true, lowercase, stripAccents });
  const splitter = bertPreTokenizer();
  return (chunk) => splitter.preTokenizeString(normalizer.normalizeString(chunk)).map(([word]) => word);
}
