import { z } from 'zod';
import { limitError } from '../io/bounds.js';
import { readJson } from '../io/files.js';
import { warn } from '../io/notices.js';
import { LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { pretrainedError } from './errors.js';
import type { ModelSource } from './source.js';
import type { Architecture, EncoderConfig, Pooling } from './types.js';

/** The supported values of `model_type`, each with the prefix of its class names in transformers. */
const MODEL_TYPES = new Map<string, { architecture: Architecture; className: string }>([
  ['bert', { architecture: 'bert', className: 'Bert' }],
  ['roberta', { architecture: 'roberta', className: 'Roberta' }],
  ['xlm-roberta', { architecture: 'roberta', className: 'XLMRoberta' }],
  ['mpnet', { architecture: 'mpnet', className: 'MPNet' }],
]);

const ACTIVATIONS = new Map<string, EncoderConfig['activation']>([
  ['gelu', 'gelu'],
  ['gelu_python', 'gelu'],
  ['gelu_new', 'gelu_tanh'],
  ['gelu_fast', 'gelu_tanh'],
  ['gelu_pytorch_tanh', 'gelu_tanh'],
  ['relu', 'relu'],
]);

/** transformers hard-codes these for MPNet, whatever its config says. */
const MPNET = { padId: 1, relativeBuckets: 32 };

export const POOLING_FILE = '1_Pooling/config.json';

const kindSchema = z.looseObject({
  model_type: z.string().nullish(),
  architectures: z.array(z.string()).nullish(),
});

const size = z.int().positive();
const dropout = z.number().min(0).lt(1).default(0.1);
const configSchema = z.looseObject({
  vocab_size: size,
  hidden_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  intermediate_size: size,
  max_position_embeddings: size.default(512),
  type_vocab_size: size.optional(),
  pad_token_id: z.int().nonnegative().nullish(),
  layer_norm_eps: z.number().positive().default(1e-12),
  hidden_act: z.string().default('gelu'),
  hidden_dropout_prob: dropout,
  attention_probs_dropout_prob: dropout,
  position_embedding_type: z.string().optional(),
  is_decoder: z.boolean().optional(),
});

/** Reads the encoder's config. `document` is the `config.json` to write when the encoder is saved. */
export async function readConfig(source: ModelSource): Promise<{ config: EncoderConfig; document: object }> {
  const file = (await source.file('config.json')) ?? (await source.file('bert_config.json'));
  if (!file) {
    const cause =
      'it has neither config.json nor bert_config.json. Name the folder that holds the config and the weights';
    throw pretrainedError(source.name, cause);
  }
  const [modelType, { architecture, className }] = await readModelType(file);
  const stated = await readJson(file, configSchema, 'BAD_CHECKPOINT');
  const { _name_or_path, auto_map, torch_dtype, ...kept } = stated;
  return {
    config: encoderConfig(file, architecture, stated),
    document: { ...kept, model_type: modelType, architectures: [`${className}Model`], dtype: 'float32' },
  };
}

async function readModelType(file: string) {
  const { model_type, architectures } = await readJson(file, kindSchema, 'BAD_CHECKPOINT');
  // The oldest configs state neither field, because BERT was the only architecture.
  const pythonClass = architectures?.[0] ?? 'BertModel';
  const found = [...MODEL_TYPES].find(([name, { className }]) =>
    model_type ? name === model_type : pythonClass.startsWith(className),
  );
  if (found) return found;
  throw unsupported(file, 'architecture', model_type ?? pythonClass, MODEL_TYPES.keys());
}

function encoderConfig(
  file: string,
  architecture: Architecture,
  stated: z.output<typeof configSchema>,
): EncoderConfig {
  const { hidden_size, num_attention_heads, hidden_act, position_embedding_type = 'absolute' } = stated;
  const activation = ACTIVATIONS.get(hidden_act);
  if (!activation) throw unsupported(file, 'activation', hidden_act, ACTIVATIONS.keys());
  if (position_embedding_type !== 'absolute') {
    throw unsupported(file, 'position embedding', position_embedding_type, ['absolute']);
  }
  if (stated.num_hidden_layers > LIMITS.encoderLayers)
    throw limitError(file, `it states more than ${LIMITS.encoderLayers} layers. Choose a smaller model`);
  if (stated.is_decoder) throw pretrainedError(file, 'is_decoder is set. Choose a model that is an encoder');
  if (hidden_size % num_attention_heads !== 0) {
    const cause = `${num_attention_heads} heads do not divide hidden_size ${hidden_size}. Correct it`;
    throw pretrainedError(file, cause);
  }
  const padId = architecture === 'mpnet' ? MPNET.padId : (stated.pad_token_id ?? 1);
  const positionOffset = architecture === 'bert' ? 0 : padId + 1;
  if (stated.max_position_embeddings - positionOffset < 3) {
    throw pretrainedError(file, 'max_position_embeddings leaves no room for a phrase. Correct it');
  }
  return {
    architecture,
    vocabSize: stated.vocab_size,
    hiddenSize: hidden_size,
    layers: stated.num_hidden_layers,
    heads: num_attention_heads,
    intermediateSize: stated.intermediate_size,
    maxPositions: stated.max_position_embeddings,
    positionOffset,
    typeVocabSize: architecture === 'mpnet' ? 0 : (stated.type_vocab_size ?? 2),
    relativeBuckets: architecture === 'mpnet' ? MPNET.relativeBuckets : 0,
    semanticTypes: 0,
    layerNormEps: stated.layer_norm_eps,
    activation,
    hiddenDropout: stated.hidden_dropout_prob,
    attentionDropout: stated.attention_probs_dropout_prob,
  };
}

function unsupported(file: string, what: string, name: string, supported: Iterable<string>) {
  const choices = [...supported].join(', ');
  return pretrainedError(file, `the ${what} '${name}' is not supported. Choose a model with: ${choices}`);
}

/** Reads a sentence-transformers model's pooling mode, which is stated either by name or as one flag per mode. */
export async function readPooling(source: ModelSource, options: ProgressOptions) {
  const file = await source.file(POOLING_FILE);
  if (!file) return undefined;
  const stated = await readJson(file, z.record(z.string(), z.unknown()), 'BAD_CHECKPOINT');
  const flags = Object.keys(stated).filter((key) => key.startsWith('pooling_mode_') && stated[key] === true);
  const flagged = flags.map((key) => key.replace(/^pooling_mode_|_tokens?$/g, ''));
  const mode = String(stated.pooling_mode ?? flagged);
  if (mode === 'cls' || mode === 'mean') return mode;
  const message = `${source.name} pools by '${mode}', which is not supported, so its vectors will differ from Python's.`;
  warn(options, message);
  return undefined;
}

export function poolingDocument(pooling: Pooling, { hiddenSize }: EncoderConfig): object {
  return {
    word_embedding_dimension: hiddenSize,
    pooling_mode_cls_token: pooling === 'cls',
    pooling_mode_mean_tokens: pooling === 'mean',
  };
}
