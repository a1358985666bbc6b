import { forEachPaced } from '../io/pace.js';
import type { Definition } from './tokenizer-definition.js';
import { WordPiece } from './wordpiece.js';

export type Casing = 'cased' | 'uncased';

export interface Encoded {
  /** The token ids of all the phrases, concatenated, including special tokens. */
  ids: Int32Array;
  lengths: Int32Array;
  truncated: boolean[];
  semanticTypes?: Int32Array;
}

export interface Tokenizer extends Pick<Splitter, 'split'> {
  /** `maxTokens` counts the two special tokens, which truncation keeps. A typed `[SEP]` is ordinary text. */
  encode(texts: string[], maxTokens: number): Promise<Encoded>;
  /** The ids of the special tokens that start and end a phrase, such as `[CLS]` and `[SEP]`. */
  readonly boundaryIds: readonly number[];
  readonly padId: number;
  readonly casing: Casing;
}

export interface Splitter {
  /** Returns each text's token ids, without special tokens. It may stop after `limit` + 1 ids. */
  split(texts: string[], limit: number): Promise<number[][]>;
  casing: Casing;
}

export function createTokenizer(splitter: Splitter, [open, close]: number[], padId: number): Tokenizer {
  const { split, casing } = splitter;
  async function encode(texts: string[], maxTokens: number): Promise<Encoded> {
    const room = Math.max(0, maxTokens - 2);
    const phrases = await split(texts, room);
    const ids = new Int32Array(phrases.reduce((sum, pieces) => sum + Math.min(pieces.length, room) + 2, 0));
    const lengths = new Int32Array(texts.length);
    const truncated: boolean[] = [];
    let end = 0;
    await forEachPaced(phrases, (pieces, phrase) => {
      const kept = Math.min(pieces.length, room);
      ids[end++] = open;
      for (let index = 0; index < kept; index++) ids[end++] = pieces[index];
      ids[end++] = close;
      lengths[phrase] = kept + 2;
      truncated.push(kept < pieces.length);
    });
    return { ids, lengths, truncated };
  }

  return { encode, split, boundaryIds: [open, close], padId, casing };
}

/** A fast splitter for BERT's standard pipeline, or `undefined` for any other. Slow texts go to `fallback`. */
export async function wordPieceSplitter(
  definition: Definition,
  fallback: Splitter['split'],
): Promise<Splitter | undefined> {
  const wordPiece = await WordPiece.from(definition);
  if (!wordPiece) return undefined;
  return {
    casing: definition.normalizer?.lowercase === false ? 'cased' : 'uncased',
    async split(texts, limit) {
      const phrases: number[][] = [];
      const declined: number[] = [];
      await forEachPaced(texts, (text, index) => {
        const ids = wordPiece.split(text, limit);
        phrases.push(ids ?? []);
        if (!ids) declined.push(index);
      });
      for (const index of declined) [phrases[index]] = await fallback([texts[index]], limit);
      return phrases;
    },
  };
}
