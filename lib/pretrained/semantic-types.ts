import { z } from 'zod';
import { readTokenEntries } from '../data/token-entries.js';
import { BertmcnError, dataError, msg, option } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { TokenTable } from '../tokenizer/token-table.js';
import { Vocabulary } from '../tokenizer/vocabulary.js';
import { SEMANTIC_TYPES } from './keys.js';
import type { ModelSource } from './source.js';
import type { PretrainedEncoder } from './types.js';

export interface SemanticTypeOptions {
  /** Whether to add UmlsBERT's semantic-type embeddings. Default: if the encoder has them. `true` fails if not. */
  semanticTypes?: boolean;
  /** The file of `token|CUI|TUI` lines that those were trained with. Default: the one in the encoder's folder. */
  tokenTable?: string;
}

export const semanticTypeShape = {
  semanticTypes: z.boolean().optional(),
  tokenTable: z.string().min(1).optional(),
};

export const TOKEN_TABLE_FILE = 'token-table.txt';
/** Where a token table is looked for: the file that we save, then the paths that UmlsBERT's authors use. */
const TABLE_FILES = [TOKEN_TABLE_FILE, 'vocab_updated.txt', 'voc/vocab_updated.txt'];

export async function readTokenTable(
  file: string,
  pretrained: PretrainedEncoder,
  signal?: AbortSignal,
): Promise<TokenTable> {
  const entries = await readTokenEntries(file, signal);
  const table = await TokenTable.over(entries, await Vocabulary.of(pretrained), pretrained.config.vocabSize);
  if (table.synonyms.size > 0) return table;
  const cause = `none of its tokens is one of ${pretrained.name}. Give a table for this vocabulary.`;
  throw dataError(file, undefined, cause);
}

export async function findTokenTable(source: ModelSource): Promise<string | undefined> {
  for (const name of TABLE_FILES) {
    const file = await source.file(name);
    if (file) return file;
  }
  return undefined;
}

/**
 * Returns a copy of the encoder with this token table and `rows` semantic-type embeddings (0 for none). With
 * `fresh`, the stored embeddings are dropped, so that the encoder initializes new ones.
 */
export function withTokenTable(
  pretrained: PretrainedEncoder,
  table: TokenTable | undefined,
  rows: number,
  fresh = false,
): PretrainedEncoder {
  const { [TOKEN_TABLE_FILE]: _, ...documents } = pretrained.documents;
  const { tui_size, ...config }: Record<string, unknown> = { ...documents['config.json'] };
  const tensors = new Map(pretrained.tensors);
  if (rows === 0 || fresh) tensors.delete(SEMANTIC_TYPES);
  return {
    ...pretrained,
    config: { ...pretrained.config, semanticTypes: rows },
    tensors,
    tokenTable: table,
    documents: {
      ...documents,
      'config.json': { ...config, ...(rows > 0 && { tui_size: rows }) },
      ...(table && { [TOKEN_TABLE_FILE]: new TextEncoder().encode(table.toText()) }),
    },
  };
}

/** Applies the semantic-type options, and loads the token table, which says which token has which type. */
export async function resolveSemanticTypes(
  pretrained: PretrainedEncoder,
  source: ModelSource,
  { semanticTypes, tokenTable, signal }: SemanticTypeOptions & ProgressOptions,
): Promise<PretrainedEncoder> {
  const { name, config } = pretrained;
  if (semanticTypes === false) return withTokenTable(pretrained, undefined, 0);
  if (config.semanticTypes === 0) {
    if (!semanticTypes && !tokenTable) return withTokenTable(pretrained, undefined, 0);
    const advice = msg`Give it some with pretrain, or leave out ${option('semanticTypes')} and ${option('tokenTable')}.`;
    throw new BertmcnError('INVALID_OPTION', msg`${name} has no semantic-type embeddings. ${advice}`);
  }
  const file = tokenTable ?? (await findTokenTable(source));
  if (!file) {
    const advice = msg`Put the authors' vocab_updated.txt in its folder or give it as ${option('tokenTable')}, or go without types with ${option('semanticTypes', false)}.`;
    const message = msg`${name} has semantic-type embeddings, but no table of the tokens' types. ${advice}`;
    throw new BertmcnError('BAD_CHECKPOINT', message);
  }
  const table = await readTokenTable(file, pretrained, signal);
  if (table.types.length >= config.semanticTypes) {
    const cause = `it has ${table.types.length} types, and ${name} has embeddings for ${config.semanticTypes - 1}`;
    throw dataError(file, undefined, `${cause}. Give the table that it was trained with.`);
  }
  return withTokenTable(pretrained, table, config.semanticTypes);
}
