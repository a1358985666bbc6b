import { BertmcnError, messageOf } from '../errors.js';
import { readJson, statIfExists } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { type Casing, createTokenizer, type Tokenizer, wordPieceSplitter } from '../tokenizer/tokenizer.js';
import { describeTokenizer, settingsSchema, type TokenizerFiles } from '../tokenizer/tokenizer-reader.js';
import { describeOnThread, openOnThread, splitOnThread } from '../tokenizer/tokenizer-thread.js';
import { checkpointError } from './faults.js';
import type { Source } from './source.js';
import type { PretrainedEncoder } from './types.js';

export interface TokenizerOptions extends ProgressOptions {
  /** Overrides what a WordPiece tokenizer's files state or imply. */
  casing?: Casing;
}

/** The largest files to parse on the event loop: a little over BERT's 30,000 tokens. */
const SMALL_BYTES = { 'tokenizer.json': 800_000, 'vocab.txt': 400_000, 'vocab.json': 0 };

/** The tokenizer, and the two files that describe it once saved, whichever files it came from. */
export async function readTokenizer(
  source: Source,
  options: TokenizerOptions,
): Promise<{ tokenizer: Tokenizer; idCount: number; documents: PretrainedEncoder['documents'] }> {
  const settingsFile = await source.file('tokenizer_config.json');
  const settings = settingsFile ? await readJson(settingsFile, settingsSchema, 'BAD_CHECKPOINT') : {};
  const files = await findFiles(source);
  const casing = options.casing ?? source.preset?.casing;
  const { tokenizer, description } = await load(files, settings, casing).catch((error: unknown) => {
    if (error instanceof BertmcnError) throw error;
    throw checkpointError(
      files.file,
      `this tokenizer cannot be used: ${messageOf(error)}. Get the files that came with the model`,
    );
  });
  if (description.inferredCasing) {
    const message = `${source.name} does not state its casing. Its vocabulary looks ${description.inferredCasing}; set 'casing' to override.`;
    options.onProgress?.({ type: 'notice', level: 'info', message });
  }
  if (options.casing && options.casing !== tokenizer.casing) {
    throw new BertmcnError(
      'INVALID_OPTION',
      `${source.name} is ${tokenizer.casing}, and only a WordPiece tokenizer's casing can be set. Leave 'casing' out.`,
    );
  }

  const { name_or_path, special_tokens_map_file, tokenizer_file, auto_map, ...portable } =
    description.settings;
  const documents = { 'tokenizer.json': description.definition, 'tokenizer_config.json': portable };
  return { tokenizer, idCount: description.idCount, documents };
}

/** Only a small WordPiece tokenizer stays on this thread. */
async function load(...request: Parameters<typeof describeTokenizer>) {
  const [{ file, form }] = request;
  const isSmall = ((await statIfExists(file))?.size ?? 0) <= SMALL_BYTES[form];
  const description = await (isSmall ? describeTokenizer(...request) : describeOnThread(...request));
  const { definition, frame, padId } = description;
  const split = (texts: string[], limit: number) => splitOnThread(definition, texts, limit);
  const local = definition instanceof Uint8Array ? undefined : await wordPieceSplitter(definition, split);
  const splitter = local ?? { split, casing: await openOnThread(definition) };
  return { tokenizer: createTokenizer(splitter, frame, padId), description };
}

async function findFiles(source: Source): Promise<TokenizerFiles> {
  const whole = await source.file('tokenizer.json');
  if (whole) return { form: 'tokenizer.json', file: whole };
  const lines = await source.file('vocab.txt');
  if (lines) return { form: 'vocab.txt', file: lines, added: await source.file('added_tokens.json') };
  const [file, merges] = [await source.file('vocab.json'), await source.file('merges.txt')];
  if (file && merges)
    return { form: 'vocab.json', file, merges, added: await source.file('added_tokens.json') };
  throw checkpointError(
    source.name,
    'it has no tokenizer.json, no vocab.txt, and no vocab.json with merges.txt. Copy them from the base ' +
      'model, or write them in Python with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)',
  );
}
