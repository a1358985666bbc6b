import { setImmediate } from 'node:timers/promises';
import { UMAP } from 'umap-js';
import { throwIfAborted } from '../../errors.js';
import { Random } from '../../training/random.js';

/** UMAP's default number of neighbours. */
export const PROJECTION_NEIGHBOURS = 15;

/**
 * Projects unit vectors to two dimensions with a seeded UMAP. `nearest` lists each vector's exact nearest neighbours,
 * so that UMAP can skip its approximate search.
 */
export async function project(
  vectors: number[][],
  nearest: number[][],
  signal?: AbortSignal,
): Promise<number[][]> {
  const random = new Random(1, 'projection');
  const places = nearest.map((others, row) => [row, ...others]);
  const distances = places.map((others, row) =>
    others.map((other) => Math.hypot(...vectors[row].map((value, at) => value - vectors[other][at]))),
  );
  const umap = new UMAP({ nNeighbors: places[0].length, random: () => random.integer() / 2 ** 32 });
  umap.setPrecomputedKNN(places, distances);
  const epochs = umap.initializeFit(vectors);
  for (let epoch = 0; epoch < epochs; epoch++) {
    umap.step();
    await setImmediate();
    throwIfAborted(signal);
  }
  return umap.getEmbedding();
}
