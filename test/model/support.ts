import { loadAddon } from '../../lib/model/addon.js';
import type { Encoder } from '../../lib/model/encoder.js';
import { LinearHead } from '../../lib/model/heads.js';
import type { TensorStore } from '../../lib/model/tensor-store.js';

/** Trains every layer, with nothing random and nothing rounded. */
export const EXACT = { freeze: false, dropout: false, mixedPrecision: false } as const;
export const NO_CHANGE = { encoder: 0, head: 0, weightDecay: 0, maxGradientNorm: 1 };

/** Sets tensors from a reference's nested lists. */
export async function setTensors(
  store: TensorStore,
  tensors: Record<string, number[] | number[][]>,
): Promise<void> {
  for (const [name, values] of Object.entries(tensors)) {
    const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
    await store.set(name, Float32Array.from(values.flat()), shape);
  }
}

export function linearHead({ width, settings }: Encoder, labels: number, seed = 1): Promise<LinearHead> {
  return LinearHead.create({ labels, width, placement: settings.placement }, seed);
}

/** Takes a step, and gives the gradients of the named parameters as they were before the update. */
export async function gradientsOf(trainer, batch, names: string[], { rates = NO_CHANGE, seed = 1 } = {}) {
  const addon = await loadAddon();
  await addon.forward(trainer.handle, batch.tokens, trainer.objectivesOf(batch), seed);
  await addon.backward(trainer.handle);
  const gradients: Record<string, Float32Array> = {};
  for (const name of names) gradients[name] = await addon.gradient(trainer.handle, name);
  await addon.update(trainer.handle, rates);
  return gradients;
}
