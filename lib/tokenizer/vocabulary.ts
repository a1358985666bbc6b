import { forEachPaced } from '../io/pace.js';
import type { Tokenizer } from './tokenizer.js';
import { type DefinitionOrBytes, forEachToken, idOf, parseDefinition } from './tokenizer-definition.js';
import { settingsSchema } from './tokenizer-reader.js';

/** What BPE and SentencePiece put in front of a word's first piece. */
const WORD_START = /^[Ġ▁]/;
const UNUSED = /^\[unused\d+\]$/;

/** Looks up a tokenizer's tokens by id and by spelling. */
export class Vocabulary {
  private constructor(
    readonly tokenizer: Tokenizer,
    /** The tokens, indexed by id. */
    readonly tokens: readonly string[],
    private readonly special: Set<number>,
    readonly maskId: number | undefined,
    private readonly continuation: string | undefined,
  ) {}

  static async of(encoder: { tokenizer: Tokenizer; documents: Record<string, object> }): Promise<Vocabulary> {
    const { tokenizer, documents } = encoder;
    const definition = parseDefinition(documents['tokenizer.json'] as DefinitionOrBytes);
    const { model, added_tokens } = definition;
    const tokens: string[] = [];
    await forEachToken(model.vocab, (token, id) => {
      tokens[id] = token;
    });
    for (const { id, content } of added_tokens) tokens[id] = content;
    const stated = settingsSchema.parse(documents['tokenizer_config.json']);
    const idsOf = (names: (string | null | undefined)[]) =>
      names.flatMap((name) => (name ? (idOf(definition, name) ?? []) : []));
    const masks = idsOf([stated.mask_token, '<mask>', '[MASK]']);
    const marked = added_tokens.filter(({ special }) => special).map(({ id }) => id);
    const unknown = idsOf([model.unk_token]);
    const special = [...marked, ...masks, ...unknown, ...tokenizer.boundaryIds, tokenizer.padId];
    const isWordPiece = model.max_input_chars_per_word !== undefined;
    const continuation = isWordPiece ? (model.continuing_subword_prefix ?? '##') : undefined;
    return new Vocabulary(tokenizer, tokens, new Set(special), masks[0], continuation);
  }

  /** Whether tokenizing text can produce this token: it is neither special nor unused. */
  isOrdinary(id: number): boolean {
    return this.tokens[id] !== undefined && !this.special.has(id) && !UNUSED.test(this.tokens[id]);
  }

  /** The text of a token that starts a word, or `undefined` for a token that continues one. */
  wordOf(id: number): string | undefined {
    if (!this.isOrdinary(id)) return undefined;
    const token = this.tokens[id];
    if (this.continuation) return token.startsWith(this.continuation) ? undefined : token;
    return WORD_START.test(token) ? token.slice(1) : undefined;
  }

  /** Each word's token id, or `undefined` if the word is not exactly one ordinary token. */
  async singleTokens(words: string[]): Promise<(number | undefined)[]> {
    const spaced = words.map((word) => ` ${word}`);
    const pieces = await this.tokenizer.split(spaced, 1);
    return pieces.map((ids) => (ids.length === 1 && this.isOrdinary(ids[0]) ? ids[0] : undefined));
  }

  async idsByToken(): Promise<Map<string, number>> {
    const ids = new Map<string, number>();
    await forEachPaced(this.tokens, (token, id) => this.isOrdinary(id) && ids.set(token, id));
    return ids;
  }
}
