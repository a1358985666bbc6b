import { forEachPaced } from '../io/pace.js';
import type { Vocabulary } from './vocabulary.js';

/** A line of UmlsBERT's table. `type` may be empty. */
export interface TokenEntry {
  token: string;
  concept: string;
  type: string;
}

/** Which tokens name which concepts, and of what semantic type. */
export class TokenTable {
  private constructor(
    readonly entries: TokenEntry[],
    /** In the order of their first entries. A type's row is its place here plus 1. */
    readonly types: string[],
    /** By token id. 0 is no type. */
    readonly typeOfToken: Int32Array,
    /** For each token that has a concept: all the tokens of that concept, itself too. */
    readonly kin: Map<number, number[]>,
  ) {}

  /**
   * An entry belongs to the token that is spelt like it. Failing that, it belongs to the one token that its word
   * becomes, so that a table written for a cased vocabulary also serves an uncased one, or BPE.
   */
  static async over(entries: TokenEntry[], vocabulary: Vocabulary, size: number): Promise<TokenTable> {
    const rows = new Map<string, number>();
    for (const { type } of entries) if (type !== '' && !rows.has(type)) rows.set(type, rows.size + 1);
    const spelt = await vocabulary.idsByToken();
    const split = await vocabulary.singleTokens(entries.map(({ token }) => token));
    const exact = entries.map(({ token }, index) => {
      const id = spelt.get(token);
      // In BPE, the bare spelling is a piece from the middle of a word.
      return id !== undefined && (split[index] === undefined || vocabulary.wordOf(id) !== undefined)
        ? id
        : undefined;
    });
    const chosen = new Map<number, TokenEntry>();
    for (const ids of [exact, split]) {
      await forEachPaced(
        ids,
        (id, index) => id !== undefined && !chosen.has(id) && chosen.set(id, entries[index]),
      );
    }
    const typeOfToken = new Int32Array(size);
    const byConcept = new Map<string, number[]>();
    const kin = new Map<number, number[]>();
    for (const [id, { concept, type }] of chosen) {
      typeOfToken[id] = rows.get(type) ?? 0;
      const tokens = byConcept.get(concept) ?? [];
      tokens.push(id);
      byConcept.set(concept, tokens);
      kin.set(id, tokens);
    }
    return new TokenTable(entries, [...rows.keys()], typeOfToken, kin);
  }

  /** In the authors' format, without the lines of the other tokens. */
  toText(): string {
    return this.entries.map(({ token, concept, type }) => `${token}|${concept}|${type}\n`).join('');
  }
}
