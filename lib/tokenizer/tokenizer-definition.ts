import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { forEachPaced } from '../io/pace.js';

/** Token to id, or for Unigram models a list of tokens and scores in the order of their ids. */
type Vocabulary = Record<string, number> | [token: string, score: number][];

const namedId = z.tuple([z.string(), z.int().nonnegative()]);
const specialSlot = z.object({ SpecialToken: z.object({ id: z.string() }) });

/** Extracts the ids of the start and end tokens from a post-processor that adds exactly one of each. */
const boundaryIdsSchema = z.union([
  z.object({ cls: namedId, sep: namedId }).transform(({ cls, sep }) => [cls[1], sep[1]]),
  z
    .object({
      single: z.tuple([specialSlot, z.object({ Sequence: z.object({}) }), specialSlot]),
      special_tokens: z.record(z.string(), z.object({ ids: z.tuple([z.int().nonnegative()]) })),
    })
    .transform(({ single: [open, , close], special_tokens }) =>
      [open, close].map((slot) => special_tokens[slot.SpecialToken.id]?.ids[0]),
    )
    .pipe(z.array(z.number())),
]);

/** The parts of a `tokenizer.json` that we look at. The rest passes through. */
export const definitionSchema = z.looseObject({
  added_tokens: z
    .array(z.looseObject({ id: z.int().nonnegative(), content: z.string(), special: z.boolean() }))
    .default([]),
  normalizer: z
    .looseObject({
      type: z.string().optional(),
      clean_text: z.boolean().optional(),
      handle_chinese_chars: z.boolean().optional(),
      strip_accents: z.boolean().nullish(),
      lowercase: z.boolean().optional(),
    })
    .nullish(),
  pre_tokenizer: z.looseObject({ type: z.string().optional() }).nullish(),
  post_processor: z.looseObject({ processors: z.array(z.unknown()).optional() }).nullish(),
  model: z.looseObject({
    // Checking each of up to 250,000 entries here would stall the event loop.
    vocab: z.custom<Vocabulary>((value) => typeof value === 'object' && value !== null, 'expected tokens'),
    unk_token: z.string().nullish(),
    continuing_subword_prefix: z.string().nullish(),
    max_input_chars_per_word: z.int().optional(),
  }),
});

export type Definition = z.output<typeof definitionSchema>;

/** A parsed definition, or its JSON bytes. A large one stays as bytes, so that only the worker thread parses it. */
export type DefinitionOrBytes = Definition | Uint8Array;

export type SpecialTokens = Record<`${'cls' | 'sep' | 'pad' | 'unk' | 'mask'}_token`, string>;

export function parseDefinition(held: DefinitionOrBytes): Definition {
  return held instanceof Uint8Array ? JSON.parse(new TextDecoder().decode(held)) : held;
}

export function boundaryIdsOf({ post_processor }: Definition): number[] | undefined {
  const processors = post_processor?.processors ?? [post_processor];
  return processors.map((processor) => boundaryIdsSchema.safeParse(processor).data).find(Boolean);
}

export function idOf({ added_tokens, model: { vocab } }: Definition, token: string): number | undefined {
  const added = added_tokens.find(({ content }) => content === token);
  if (added) return added.id;
  if (!Array.isArray(vocab)) return Object.hasOwn(vocab, token) ? vocab[token] : undefined;
  const index = vocab.findIndex(([piece]) => piece === token);
  return index < 0 ? undefined : index;
}

/** Visits a vocabulary without holding up the event loop. */
export async function forEachToken(
  vocab: Vocabulary,
  visit: (token: string, id: number) => void,
): Promise<void> {
  if (Array.isArray(vocab)) return forEachPaced(vocab, ([token], id) => visit(token, id));
  // `Object.keys` on 30,000 tokens takes several milliseconds, so other work gets a turn first.
  await setImmediate();
  await forEachPaced(Object.keys(vocab), (token) => visit(token, vocab[token]));
}

/** One more than the highest id that the tokenizer can give. */
export async function idCount({ added_tokens, model }: Definition): Promise<number> {
  let count = added_tokens.reduce((most, { id }) => Math.max(most, id + 1), 0);
  await forEachToken(model.vocab, (_, id) => {
    count = Math.max(count, id + 1);
  });
  return count;
}

export function addedToken(content: string, id: number, special: boolean) {
  return { id, content, special, single_word: false, lstrip: false, rstrip: false, normalized: !special };
}

function specialTokenFields(vocab: Record<string, number>, tokens: SpecialTokens, type: string) {
  const present = [...new Set(Object.values(tokens))].filter((token) => Object.hasOwn(vocab, token));
  const [cls, sep] = [tokens.cls_token, tokens.sep_token].map((token) => [token, vocab[token]]);
  return {
    version: '1.0',
    added_tokens: present.map((token) => addedToken(token, vocab[token], true)),
    post_processor: { type, cls, sep },
  };
}

/** Builds the `tokenizer.json` equivalent of a `vocab.txt`. The caller sets its casing. */
export function wordPieceDefinition(vocab: Record<string, number>, tokens: SpecialTokens): Definition {
  return {
    ...specialTokenFields(vocab, tokens, 'BertProcessing'),
    normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, strip_accents: null },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: tokens.unk_token,
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab,
    },
  };
}

/** Builds the `tokenizer.json` equivalent of RoBERTa's `vocab.json` and `merges.txt`. */
export function byteLevelDefinition(
  vocab: Record<string, number>,
  merges: string[],
  tokens: SpecialTokens,
  addPrefixSpace: boolean,
): Definition {
  const spacing = { add_prefix_space: addPrefixSpace, trim_offsets: true };
  const fields = specialTokenFields(vocab, tokens, 'RobertaProcessing');
  return {
    ...fields,
    post_processor: { ...fields.post_processor, ...spacing },
    pre_tokenizer: { type: 'ByteLevel', ...spacing },
    decoder: { type: 'ByteLevel', ...spacing },
    model: { type: 'BPE', vocab, merges },
  };
}
