// Which tensors are trained, and how. Native code trains exactly what these rules register.

import { isPooler, tensorShapes, WORD_EMBEDDINGS } from '../pretrained/keys.js';
import type { EncoderConfig } from '../pretrained/types.js';
import type { ParameterSpec } from './addon.js';
import type { Encoder } from './encoder.js';
import type { StoredTensor } from './tensor-store.js';

export interface Parameter extends StoredTensor {
  /** Which of the two learning rates it takes. */
  group: 'encoder' | 'head';
  decays: boolean;
  /** Whether only the rows that batches have used get gradients and moments. It is for embedding tables. */
  sparseRows: boolean;
}

/** How much of an encoder is trained. */
export interface TrainingScope {
  /** Freezes the embeddings and this many layers; `false` trains them all. */
  freeze: number | false;
  /** Whether a head multiplies by the word table, which gives every one of its rows a gradient. */
  tiedEmbeddings?: boolean;
  /** Whether the network uses BERT's pooler. If not, the pooler is only carried along for other tools. */
  pooler?: boolean;
}

/** The parameter of a new layer: it takes the head's learning rate, and weight decay if it is a matrix. */
export function headParameter(tensor: StoredTensor): Parameter {
  return { ...tensor, group: 'head', decays: tensor.shape.length === 2, sparseRows: false };
}

/** The pretrained tensors that are trained. It needs no weights, so memory can be checked before they are read. */
export function trainedTensors(config: EncoderConfig, { freeze, tiedEmbeddings, pooler }: TrainingScope) {
  const layerOf = (name: string) => /^encoder\.layer\.(\d+)/.exec(name)?.[1];
  function isTrained(name: string): boolean {
    if (isPooler(name)) return pooler === true;
    if (freeze === false) return true;
    // MPNet's attention bias has no layer of its own: it feeds them all, so it counts as part of the first.
    return name.startsWith('encoder.') && Number(layerOf(name) ?? 0) >= freeze;
  }
  return [...tensorShapes(config)]
    .filter(([name]) => isTrained(name))
    .map(([name, shape]) => ({
      name,
      shape,
      decays: shape.length === 2 && (isPooler(name) || layerOf(name) !== undefined),
      sparseRows: name === WORD_EMBEDDINGS && !tiedEmbeddings,
    }));
}

export function encoderParameters(
  { pretrained, store, highwayTensors }: Encoder,
  scope: TrainingScope,
): Parameter[] {
  const own = trainedTensors(pretrained.config, scope).map(
    (trained): Parameter => ({ ...trained, store, tensor: trained.name, dtype: 'float32', group: 'encoder' }),
  );
  return [...own, ...highwayTensors.map(headParameter)];
}

/** Sorts by name, because the order decides how the gradients' norm rounds, and so a seeded run's `modelId`. */
export function parameterSpecs(parameters: Parameter[]): ParameterSpec[] {
  return parameters
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map((parameter) => ({ ...parameter, store: parameter.store.handle }));
}
