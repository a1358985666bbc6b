import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileError, throwIfAborted } from '../errors.js';
import { replaceFile } from '../io/files.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import { POOLING_FILE, poolingDocument, readConfig, readPooling } from './config.js';
import { pretrainedError } from './errors.js';
import { canonicalName, standardKey, tensorShapes } from './keys.js';
import { writeSafetensors } from './safetensors.js';
import { resolveSemanticTypes, type SemanticTypeOptions, TOKEN_TABLE_FILE } from './semantic-types.js';
import { openSource } from './source.js';
import { readTokenizer, type TokenizerOptions } from './tokenizer-files.js';
import type { PretrainedEncoder, TensorWriter } from './types.js';
import { readWeights } from './weights.js';

export { listPresets } from './presets.js';

/** Every entry that `savePretrained` may write. */
export const PRETRAINED_FILES = [
  'config.json',
  'model.safetensors',
  'tokenizer.json',
  'tokenizer_config.json',
  '1_Pooling',
  TOKEN_TABLE_FILE,
];

/** Opens a folder, a preset or a hub id, in that order of preference. Tensors are located but not loaded. */
export async function openPretrained(
  encoder: string,
  options: TokenizerOptions & SemanticTypeOptions = {},
): Promise<PretrainedEncoder> {
  const { pretrained, source } = await openPretrainedWithoutTypes(encoder, options);
  return resolveSemanticTypes(pretrained, source, options);
}

/** Like `openPretrained`, but without loading the token table that semantic-type embeddings need in order to run. */
export async function openPretrainedWithoutTypes(encoder: string, options: TokenizerOptions) {
  throwIfAborted(options.signal);
  const source = await openSource(encoder, options);
  // The weights come last, so that an unusable model is refused before its largest download.
  const { config, document } = await readConfig(source);
  const { tokenizer, idCount, documents: tokenizerDocuments } = await readTokenizer(source, options);
  if (idCount > config.vocabSize) {
    const cause = `its tokenizer has ${idCount} tokens, but the model only ${config.vocabSize}. Use the model's own tokenizer`;
    throw pretrainedError(source.name, cause);
  }
  const pooling = (await readPooling(source, options)) ?? source.preset?.pooling;
  const weights = await readWeights(source, config, options);
  throwIfAborted(options.signal);
  const { name, revision } = source;
  const documents = { 'config.json': document, ...tokenizerDocuments };
  const pretrained: PretrainedEncoder = { name, revision, ...weights, pooling, tokenizer, documents };
  return { pretrained, source };
}

/** Opens a tokenizer alone. The folder needs no config and no weights. */
export async function openTokenizer(encoder: string, options: TokenizerOptions = {}): Promise<Tokenizer> {
  throwIfAborted(options.signal);
  return (await readTokenizer(await openSource(encoder, options), options)).tokenizer;
}

/**
 * Writes a folder that both transformers and `openPretrained` can read. It calls `write` for the float32
 * bytes of each tensor in `pretrained.tensors` and `more`. A missing pooler is saved as zeros, because
 * `AutoModel` expects one.
 */
export async function savePretrained(
  folder: string,
  pretrained: PretrainedEncoder,
  write: TensorWriter,
  more = new Map<string, number[]>(),
): Promise<void> {
  const { config, pooling, tensors } = pretrained;
  const documents = { ...pretrained.documents };
  if (pooling) documents[POOLING_FILE] = poolingDocument(pooling, config);
  try {
    await rm(join(folder, POOLING_FILE), { force: true });
    for (const [name, document] of Object.entries(documents)) {
      await mkdir(dirname(join(folder, name)), { recursive: true });
      const indent = name === 'tokenizer.json' ? 0 : 2;
      const content =
        document instanceof Uint8Array ? document : `${JSON.stringify(document, null, indent)}\n`;
      await writeFile(join(folder, name), content);
    }
  } catch (error) {
    throw fileError(error, 'write', folder);
  }

  const entries = [...new Map([...tensorShapes(config), ...more])].map(([name, shape]) => ({
    name: standardKey(name, config.architecture),
    dtype: 'float32' as const,
    shape,
  }));
  await replaceFile(join(folder, 'model.safetensors'), (temporary) =>
    writeSafetensors(temporary, entries, async (key, file, offset) => {
      const name = canonicalName(key);
      if (tensors.has(name) || more.has(name)) await write(name, file, offset);
    }),
  );
}
