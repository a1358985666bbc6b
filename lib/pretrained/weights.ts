import { z } from 'zod';
import { readJson } from '../io/files.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { CONVERT_TENSORFLOW, pretrainedError } from './errors.js';
import {
  canonicalName,
  isPooler,
  maskedLmShapes,
  SEMANTIC_TYPES,
  standardKey,
  tensorShapes,
  WORD_EMBEDDINGS,
} from './keys.js';
import { readSafetensors } from './safetensors.js';
import type { ModelSource } from './source.js';
import type { EncoderConfig, PretrainedEncoder, TensorSource } from './types.js';

type Tensors = Map<string, TensorSource>;
type Reader = (file: string) => Promise<Tensors>;

/** Weight files in order of preference. Each may instead be split into shards, listed in `NAME.index.json`. */
const WEIGHT_FILES: [name: string, read: Reader][] = [
  ['model.safetensors', readSafetensors],
  ['pytorch_model.bin', async (file) => (await import('./pytorch.js')).readPytorch(file)],
];

const indexSchema = z.object({
  weight_map: z.record(
    z.string(),
    z.string().regex(/^\w[^/\\]*$/, 'expected the name of a file beside the index'),
  ),
});

/** Locates the encoder's tensors and checks them against the config. It sets `semanticTypes` from the weights. */
export async function readWeights(
  source: ModelSource,
  stated: EncoderConfig,
  options: ProgressOptions,
): Promise<Pick<PretrainedEncoder, 'config' | 'tensors' | 'maskedLm'>> {
  for (const [name, read] of WEIGHT_FILES) {
    const whole = await source.file(name);
    const file = whole ?? (await source.file(`${name}.index.json`));
    if (!file) continue;
    const stored = withScales(await (whole ? read(whole) : readShards(source, file, read)));
    const found = encoderPart(file, stored, stated);
    const config = { ...stated, semanticTypes: found.get(SEMANTIC_TYPES)?.shape[0] ?? 0 };
    return {
      config,
      tensors: checkTensors(file, found, config, options),
      maskedLm: maskedLmPart(stored, config),
    };
  }
  throw pretrainedError(source.name, whyNoWeights(source.listing));
}

/** Joins each int8 matrix `NAME` with its rows' scales, `NAME_scale`, where it has them. */
function withScales(stored: Tensors): Tensors {
  for (const [key, tensor] of stored) {
    const scales = stored.get(`${key}_scale`);
    if (
      tensor.dtype !== 'int8' ||
      tensor.shape.length !== 2 ||
      String(scales?.shape) !== `${tensor.shape[0]},1`
    )
      continue;
    stored.set(key, { ...tensor, scales }).delete(`${key}_scale`);
  }
  return stored;
}

function whyNoWeights(listing: string[]): string {
  if (listing.some((name) => /\.ckpt\b.*\.index$/.test(name))) {
    return `this is a TensorFlow checkpoint. To use it, ${CONVERT_TENSORFLOW}`;
  }
  return (
    'it has neither model.safetensors nor pytorch_model.bin. If the weights are in tf_model.h5, convert them ' +
    'in Python with transformers 4: AutoModel.from_pretrained(MODEL, from_tf=True).save_pretrained(FOLDER)'
  );
}

async function readShards(source: ModelSource, index: string, read: Reader): Promise<Tensors> {
  const { weight_map } = await readJson(index, indexSchema, 'BAD_CHECKPOINT');
  const tensors: Tensors = new Map();
  for (const shard of new Set(Object.values(weight_map))) {
    const file = await source.file(shard);
    if (!file) throw pretrainedError(index, `it lists ${shard}, which is missing. Copy that file too`);
    for (const [key, tensor] of await read(file)) if (weight_map[key] === shard) tensors.set(key, tensor);
  }
  return tensors;
}

/** Selects the encoder's tensors and strips their prefix, such as `bert.`, which the word embeddings' key shows. */
function encoderPart(file: string, stored: Tensors, { architecture }: EncoderConfig): Tensors {
  const prefixes = [...stored.keys()]
    .filter((key) => `.${key}`.endsWith(`.${WORD_EMBEDDINGS}`))
    .map((key) => key.slice(0, -WORD_EMBEDDINGS.length));
  if (prefixes.length > 1) {
    const cause = `it holds several encoders ('${prefixes.join("', '")}'). Save one of them alone`;
    throw pretrainedError(file, cause);
  }
  const [prefix = ''] = prefixes;
  // RoBERTa's tensors fit BERT's shapes, but its positions start at 2.
  if (architecture === 'bert' && prefix.endsWith('roberta.')) {
    throw pretrainedError(file, `these are RoBERTa's weights. Set "model_type": "roberta" in config.json`);
  }
  const inside = [...stored].filter(([key]) => key.startsWith(prefix));
  return new Map(inside.map(([key, tensor]) => [canonicalName(key.slice(prefix.length)), tensor]));
}

function maskedLmPart(stored: Tensors, config: EncoderConfig): Tensors | undefined {
  const named = [...stored].map(([key, tensor]) => ({ key: `.${canonicalName(key)}`, tensor }));
  const head: Tensors = new Map();
  for (const [name, shape] of maskedLmShapes(config)) {
    const tensor = named.find(({ key }) => key.endsWith(`.${name}`))?.tensor;
    if (!tensor?.dtype.includes('float') || String(tensor.shape) !== String(shape)) return undefined;
    head.set(name, tensor);
  }
  return head;
}

function checkTensors(
  file: string,
  found: Tensors,
  config: EncoderConfig,
  options: ProgressOptions,
): Tensors {
  const tensors: Tensors = new Map();
  const remedy = 'Check that the config and the weights belong to the same model';
  for (const [name, shape] of tensorShapes(config)) {
    const tensor = found.get(name);
    const key = standardKey(name, config.architecture);
    if (!tensor && isPooler(name)) continue;
    if (!tensor?.dtype.includes('float') && !tensor?.scales) {
      const cause = `it has no floating-point tensor ${key}. ${remedy}, and that it is not quantized`;
      throw pretrainedError(file, cause);
    }
    if (String(tensor.shape) !== String(shape)) {
      const cause = `${key} has shape [${tensor.shape}], but the config implies [${shape}]. ${remedy}`;
      throw pretrainedError(file, cause);
    }
    tensors.set(name, tensor);
  }

  // Heads and cached indices are harmless extras. Any other unused tensor means that our output will differ.
  const unused = [...found.keys()].filter(
    (name) => /^(embeddings|encoder)\..*(?<!_ids)$/.test(name) && !tensors.has(name),
  );
  if (unused.length > 0) {
    warn(options, `${file}: ${unused.length} of the encoder's tensors are not used, such as ${unused[0]}.`);
  }
  return tensors;
}
