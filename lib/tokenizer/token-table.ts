import type { TokenEntry } from '../data/token-entries.js';
import { forEachPaced } from '../io/pace.js';
import type { Vocabulary } from './vocabulary.js';

/** Maps a vocabulary's tokens to their concepts and semantic types, as UmlsBERT needs. */
export class TokenTable {
  private constructor(
    readonly entries: TokenEntry[],
    /** The semantic types in order of first appearance. A type's embedding row is its index here plus 1. */
    readonly types: string[],
    /** Each token id's embedding row, or 0 if it has no type. */
    readonly typeOfToken: Int32Array,
    /** Maps each token id that has a concept to all the token ids of that concept, including itself. */
    readonly synonyms: Map<number, number[]>,
  ) {}

  /**
   * Matches entries to tokens by exact spelling, or else by the single token that the entry's word is split
   * into. The second rule lets a table written for a cased vocabulary serve an uncased or BPE one.
   */
  static async over(entries: TokenEntry[], vocabulary: Vocabulary, size: number): Promise<TokenTable> {
    const rows = new Map<string, number>();
    for (const { type } of entries) if (type !== '' && !rows.has(type)) rows.set(type, rows.size + 1);
    const spelt = await vocabulary.idsByToken();
    const split = await vocabulary.singleTokens(entries.map(({ token }) => token));
    const exact = entries.map(({ token }, index) => {
      const id = spelt.get(token);
      // In BPE, a token without the word-start marker is from the middle of a word, so it is no match.
      const isMatch = id !== undefined && (split[index] === undefined || vocabulary.wordOf(id) !== undefined);
      return isMatch ? id : undefined;
    });
    const chosen = new Map<number, TokenEntry>();
    const choose = (id: number | undefined, index: number) =>
      id !== undefined && !chosen.has(id) && chosen.set(id, entries[index]);
    for (const ids of [exact, split]) await forEachPaced(ids, choose);
    const typeOfToken = new Int32Array(size);
    const byConcept = new Map<string, number[]>();
    const synonyms = new Map<number, number[]>();
    for (const [id, { concept, type }] of chosen) {
      typeOfToken[id] = rows.get(type) ?? 0;
      const tokens = byConcept.get(concept) ?? [];
      tokens.push(id);
      byConcept.set(concept, tokens);
      synonyms.set(id, tokens);
    }
    return new TokenTable(entries, [...rows.keys()], typeOfToken, synonyms);
  }

  /** Serializes the entries as `token|CUI|TUI` lines. */
  toText(): string {
    return this.entries.map(({ token, concept, type }) => `${token}|${concept}|${type}\n`).join('');
  }
}
