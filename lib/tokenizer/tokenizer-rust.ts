import { createRequire } from 'node:module';
import type * as Tokenizers from 'tokenizers';
import { BertmcnError, messageOf } from '../errors.js';
import type { Definition } from './tokenizer-definition.js';

/** Hugging Face's Rust tokenizers, loaded on first use: ASCII text on a BERT vocabulary never needs them. */
export function rustTokenizers(): typeof Tokenizers {
  try {
    return createRequire(import.meta.url)('tokenizers');
  } catch (error) {
    const message = `The tokenizers package does not load (${messageOf(error)}). Run npm install again.`;
    throw new BertmcnError('SETUP_REQUIRED', message, { cause: error });
  }
}

/** Builds a Rust tokenizer that does not pad, truncate or add special tokens, and reads a typed `</s>` as text. */
export function plainRustTokenizer(definition: Definition): Tokenizers.Tokenizer {
  const { added_tokens, model } = definition;
  const size = Array.isArray(model.vocab) ? model.vocab.length : Object.keys(model.vocab).length;
  // Added tokens beyond the vocabulary are kept, because dropping one would renumber the rest.
  const hidden = new Set(added_tokens.filter(({ special, id }) => special && id < size).map(({ id }) => id));
  // Unigram would still match special tokens. A leading space hides them, as its input has no spaces.
  const vocab = Array.isArray(model.vocab)
    ? model.vocab.map((entry, id) => (hidden.has(id) ? [` ${entry[0]}`, entry[1]] : entry))
    : model.vocab;
  return rustTokenizers().Tokenizer.fromString(
    JSON.stringify({
      ...definition,
      added_tokens: added_tokens.filter(({ id }) => !hidden.has(id)),
      model: { ...model, vocab, dropout: null },
      padding: null,
      truncation: null,
      post_processor: null,
    }),
  );
}
