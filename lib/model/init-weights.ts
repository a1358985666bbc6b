import { isPooler, SEMANTIC_TYPES, tensorShapes } from '../pretrained/keys.js';
import type { PretrainedEncoder } from '../pretrained/types.js';
import type { Addon, Placement, Tensors } from './addon.js';
import { Resources } from './resources.js';

/** Of a new matrix's entries, as in BERT. */
export const WEIGHT_DEVIATION = 0.02;

/** A new layer's tensor: a random matrix, or a bias of zeros. */
export function drawTensor(
  addon: Addon,
  tensors: Tensors,
  name: string,
  shape: number[],
  seed: number,
): Promise<void> {
  const deviation = shape.length === 2 ? WEIGHT_DEVIATION : 0;
  return addon.fillTensor(tensors, name, { shape, dtype: 'float32', mean: 0, deviation, seed });
}

/** A checkpoint that had no pooler is saved with one of zeros, through which nothing would be learnt. */
async function hasPooler(addon: Addon, tensors: Tensors, checkpoint: PretrainedEncoder): Promise<boolean> {
  const [weight, bias] = ['pooler.dense.weight', 'pooler.dense.bias'];
  if (!checkpoint.tensors.has(weight) || !checkpoint.tensors.has(bias)) return false;
  return (await addon.getTensor<Float32Array>(tensors, weight)).some((value) => value !== 0);
}

/** Draws what the network needs and the checkpoint lacks: a pooler, or a new table of semantic types. */
export async function completeWeights(
  addon: Addon,
  tensors: Tensors,
  checkpoint: PretrainedEncoder,
  { pooler, placement, seed }: { pooler?: boolean; placement: Placement; seed: number },
): Promise<Map<string, number[]>> {
  const { config } = checkpoint;
  const needsPooler = pooler && !(await hasPooler(addon, tensors, checkpoint));
  const drawn = [...tensorShapes(config)].filter(([name]) =>
    isPooler(name) ? needsPooler : !checkpoint.tensors.has(name),
  );
  for (const [index, [name, shape]] of drawn.entries())
    await drawTensor(addon, tensors, name, shape, seed + 100 + index);
  if (config.semanticTypes > 0) {
    // Row 0 is "no type". We never add it, but the authors' code does.
    await using resources = new Resources(addon);
    const zeros = resources.hold(addon.createTensors(placement));
    await addon.setTensor(zeros, SEMANTIC_TYPES, new Float32Array(config.hiddenSize), [1, config.hiddenSize]);
    await addon.copyRows(tensors, SEMANTIC_TYPES, zeros, Int32Array.of(0), Int32Array.of(0));
  }
  return new Map(drawn);
}
