import { BertmcnError, messageOf, msg, quotedOption } from '../errors.js';
import { readJson, statIfExists } from '../io/files.js';
import { inform } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { type Casing, createTokenizer, wordPieceSplitter } from '../tokenizer/tokenizer.js';
import { readTokenizerSpec, settingsSchema, type TokenizerFiles } from '../tokenizer/tokenizer-reader.js';
import { openOnThread, readSpecOnThread, splitOnThread } from '../tokenizer/tokenizer-thread.js';
import { pretrainedError } from './errors.js';
import type { ModelSource } from './source.js';

export interface TokenizerOptions extends ProgressOptions {
  /** Overrides what a WordPiece tokenizer's files state or imply. */
  casing?: Casing;
}

/** The largest files to parse on the event loop: a little over BERT's 30,000 tokens. */
const SMALL_BYTES = { 'tokenizer.json': 800_000, 'vocab.txt': 400_000, 'vocab.json': 0 };

/** Loads the tokenizer from any supported files. `documents` are the two files to write when it is saved. */
export async function readTokenizer(source: ModelSource, options: TokenizerOptions) {
  const settingsFile = await source.file('tokenizer_config.json');
  const settings = settingsFile ? await readJson(settingsFile, settingsSchema, 'BAD_CHECKPOINT') : {};
  const files = await findFiles(source);
  const casing = options.casing ?? source.preset?.casing;
  const { tokenizer, spec } = await load(files, settings, casing).catch((error: unknown) => {
    if (error instanceof BertmcnError) throw error;
    const cause = `this tokenizer cannot be used: ${messageOf(error)}. Get the files that came with the model`;
    throw pretrainedError(files.file, cause);
  });
  if (spec.inferredCasing) {
    const message = msg`${source.name} does not state its casing. Its vocabulary looks ${spec.inferredCasing}; set ${quotedOption('casing')} to override.`;
    inform(options, message);
  }
  if (options.casing && options.casing !== tokenizer.casing) {
    const message = msg`${source.name} is ${tokenizer.casing}, and only a WordPiece tokenizer's casing can be set. Leave ${quotedOption('casing')} out.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }

  const { name_or_path, special_tokens_map_file, tokenizer_file, auto_map, ...portable } = spec.settings;
  const documents = { 'tokenizer.json': spec.definition, 'tokenizer_config.json': portable };
  return { tokenizer, idCount: spec.idCount, documents };
}

/** Loads a small WordPiece tokenizer on this thread, and any other on the worker thread. */
async function load(...request: Parameters<typeof readTokenizerSpec>) {
  const [{ file, form }] = request;
  const isSmall = ((await statIfExists(file))?.size ?? 0) <= SMALL_BYTES[form];
  const spec = await (isSmall ? readTokenizerSpec(...request) : readSpecOnThread(...request));
  const { definition, boundaryIds, padId } = spec;
  const split = (texts: string[], limit: number) => splitOnThread(definition, texts, limit);
  const local = definition instanceof Uint8Array ? undefined : await wordPieceSplitter(definition, split);
  const splitter = local ?? { split, casing: await openOnThread(definition) };
  return { tokenizer: createTokenizer(splitter, boundaryIds, padId), spec };
}

async function findFiles(source: ModelSource): Promise<TokenizerFiles> {
  const whole = await source.file('tokenizer.json');
  if (whole) return { form: 'tokenizer.json', file: whole };
  const lines = await source.file('vocab.txt');
  if (lines) return { form: 'vocab.txt', file: lines, added: await source.file('added_tokens.json') };
  const [file, merges] = [await source.file('vocab.json'), await source.file('merges.txt')];
  if (file && merges)
    return { form: 'vocab.json', file, merges, added: await source.file('added_tokens.json') };
  const cause =
    'it has no tokenizer.json, no vocab.txt, and no vocab.json with merges.txt. Copy them from the base ' +
    'model, or write them in Python with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)';
  throw pretrainedError(source.name, cause);
}
