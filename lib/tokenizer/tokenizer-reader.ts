import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { failedTo, readJson } from '../io/files.js';
import { forEachPaced } from '../io/pace.js';
import type { Casing } from './tokenizer.js';
import {
  addedToken,
  boundaryIdsOf,
  byteLevelDefinition,
  type Definition,
  definitionSchema,
  forEachToken,
  idCount,
  idOf,
  type SpecialTokens,
  wordPieceDefinition,
} from './tokenizer-definition.js';

const BERT_TOKENS = {
  cls_token: '[CLS]',
  sep_token: '[SEP]',
  pad_token: '[PAD]',
  unk_token: '[UNK]',
  mask_token: '[MASK]',
};
const ROBERTA_TOKENS = {
  cls_token: '<s>',
  sep_token: '</s>',
  pad_token: '<pad>',
  unk_token: '<unk>',
  mask_token: '<mask>',
};
const MPNET_TOKENS = { ...ROBERTA_TOKENS, unk_token: '[UNK]' };

const token = z
  .union([z.string(), z.object({ content: z.string() }).transform(({ content }) => content)])
  .nullish();
export const settingsSchema = z.looseObject({
  tokenizer_class: z.string().nullish(),
  do_lower_case: z.boolean().nullish(),
  strip_accents: z.boolean().nullish(),
  tokenize_chinese_chars: z.boolean().nullish(),
  add_prefix_space: z.boolean().nullish(),
  cls_token: token,
  sep_token: token,
  pad_token: token,
  unk_token: token,
  mask_token: token,
});
const idsSchema = z.record(z.string(), z.int().nonnegative());

/** A `tokenizer_config.json`. */
type Settings = z.output<typeof settingsSchema>;

/** The paths of a tokenizer's files. `file` holds the vocabulary, and `added` is `added_tokens.json`. */
export type TokenizerFiles = { file: string; added?: string } & (
  | { form: 'tokenizer.json' | 'vocab.txt' }
  | { form: 'vocab.json'; merges: string }
);

interface TokenizerSpec {
  /** The `tokenizer.json` to save. */
  definition: Definition;
  /** The `tokenizer_config.json` that agrees with it. */
  settings: Settings;
  boundaryIds: number[];
  padId: number;
  idCount: number;
  /** Set if no file or option stated the casing, so that it was inferred from the vocabulary. */
  inferredCasing?: Casing;
}

/** Reads a tokenizer's files. If they are well formed but unusable, it throws a plain `Error` with the reason. */
export async function readTokenizerSpec(
  files: TokenizerFiles,
  stated: Settings,
  casing: Casing | undefined,
): Promise<TokenizerSpec> {
  const definition = { ...(await parseFiles(files, stated)), padding: null, truncation: null };
  const settings = { ...stated };
  const { normalizer } = definition;
  let inferredCasing: Casing | undefined;
  if (normalizer?.type === 'BertNormalizer') {
    let lowercase = casing ? casing === 'uncased' : (settings.do_lower_case ?? normalizer.lowercase);
    if (lowercase === undefined) {
      inferredCasing = await inferCasing(definition);
      lowercase = inferredCasing === 'uncased';
    }
    const strip_accents = settings.strip_accents ?? normalizer.strip_accents ?? null;
    const handle_chinese_chars = settings.tokenize_chinese_chars ?? normalizer.handle_chinese_chars;
    Object.assign(normalizer, { lowercase, strip_accents, handle_chinese_chars });
    // transformers rebuilds the normalizer from these settings, so they must agree with it.
    settings.do_lower_case = lowercase;
    settings.strip_accents = strip_accents;
    settings.tokenize_chinese_chars = handle_chinese_chars;
  }

  const padTokens = [settings.pad_token ?? [], ROBERTA_TOKENS.pad_token, BERT_TOKENS.pad_token].flat();
  const padId = padTokens.map((pad) => idOf(definition, pad)).find((id) => id !== undefined);
  if (padId === undefined) throw new Error('it has no padding token');
  const boundaryIds = boundaryIdsOf(definition);
  if (!boundaryIds) throw new Error('it does not put one known special token at each end of a phrase');
  return { definition, settings, boundaryIds, padId, idCount: await idCount(definition), inferredCasing };
}

async function parseFiles(files: TokenizerFiles, settings: Settings): Promise<Definition> {
  if (files.form === 'tokenizer.json') return readJson(files.file, definitionSchema, 'BAD_CHECKPOINT');
  const definition =
    files.form === 'vocab.json'
      ? await parseByteLevel(files.file, files.merges, settings)
      : await parseWordPiece(files.file, settings);
  const added = Object.entries(files.added ? await readJson(files.added, idsSchema, 'BAD_CHECKPOINT') : {});
  for (const [content, id] of added.sort(([, one], [, other]) => one - other)) {
    if (idOf(definition, content) === undefined) definition.added_tokens.push(addedToken(content, id, false));
  }
  return definition;
}

async function parseWordPiece(file: string, settings: Settings): Promise<Definition> {
  const vocab: Record<string, number> = Object.create(null);
  await forEachPaced(await readLines(file), (line, id) => {
    vocab[line] = id;
  });
  // MPNet's vocabulary has BERT's special tokens too, after its own.
  const usual = vocab[MPNET_TOKENS.cls_token] === 0 ? MPNET_TOKENS : BERT_TOKENS;
  return wordPieceDefinition(vocab, specialTokens(settings, usual));
}

async function parseByteLevel(file: string, mergesFile: string, settings: Settings): Promise<Definition> {
  const vocab = await readJson(file, idsSchema, 'BAD_CHECKPOINT');
  const merges = (await readLines(mergesFile)).filter((line) => line && !line.startsWith('#version'));
  const tokens = specialTokens(settings, ROBERTA_TOKENS);
  return byteLevelDefinition(vocab, merges, tokens, settings.add_prefix_space ?? false);
}

function specialTokens(settings: Settings, usual: SpecialTokens): SpecialTokens {
  const tokens = { ...usual };
  for (const role of Object.keys(usual) as (keyof SpecialTokens)[])
    tokens[role] = settings[role] ?? usual[role];
  return tokens;
}

async function readLines(file: string): Promise<string[]> {
  const text = await readFile(file, 'utf8').catch(failedTo('read', file));
  return text.replace(/^\uFEFF|[\r\n]+$/g, '').split(/\r?\n/);
}

/** An uncased vocabulary has capitals only in its special tokens, and perhaps a few strays. */
async function inferCasing({ model }: Definition): Promise<Casing> {
  let [tokens, capitalized] = [0, 0];
  await forEachToken(model.vocab, (piece) => {
    tokens++;
    if (/^(##)?[A-Z]/.test(piece)) capitalized++;
  });
  return capitalized > tokens / 100 ? 'cased' : 'uncased';
}
