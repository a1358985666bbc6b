import { Random } from './random.js';

/** Batches of at most `size` and of about equal size, because a small last one would take a full step on little evidence. */
export function evenBatches<Item>(items: Item[], size: number): Item[][] {
  const count = Math.ceil(items.length / size);
  const boundary = (batch: number) => Math.floor((batch * items.length) / count);
  return Array.from({ length: count }, (_, batch) => items.slice(boundary(batch), boundary(batch + 1)));
}

/** One epoch's batches, in an order that depends only on the seed and the epoch. */
export function shuffledBatches<Item>(
  items: Item[],
  { batchSize, seed }: { batchSize: number; seed: number },
  epoch: number,
): Item[][] {
  return evenBatches(new Random(seed, `epoch ${epoch}`).sample(items), batchSize);
}
