import { throwIfAborted } from '../../../errors.js';
import type { Encoder } from '../../../model/encoder.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Catalog } from '../catalog.js';
import { CONCEPT_HEAD as kind } from '../head-kinds/concept.js';
import { buildIndex } from '../index-builder.js';
import { rank } from '../predict/ranker.js';

/** For each concept of `pool`, the `count` others in it whose names the encoder finds most like its own. */
export async function mineNeighbours(
  encoder: Encoder,
  catalog: Catalog,
  { pool, count }: { pool: number[]; count: number },
  progress: ProgressOptions,
): Promise<Map<number, number[]>> {
  await using index = await buildIndex(encoder, { kind, catalog, only: new Set(pool) }, progress);
  const precision = encoder.precisions[encoder.precisions.length - 1];
  await encoder.prepare(precision);
  const options = { count: count + 1, weights: kind.scoring.weights };
  const neighbours = new Map<number, number[]>();
  for (const batch of encoder.batches(
    pool.map((concept) => ({ concept, text: catalog.concepts[concept].name })),
  )) {
    throwIfAborted(progress.signal);
    const ranked = await rank(
      { kind, encoder, index, precision },
      batch.map(({ text }) => text),
      options,
    );
    for (const [place, { concept }] of batch.entries()) {
      const others = ranked[place].matches.map((match) => match.concept).filter((other) => other !== concept);
      neighbours.set(concept, others.slice(0, count));
    }
    progress.onProgress?.({ type: 'encode', stage: 'evaluate', done: neighbours.size, total: pool.length });
  }
  return neighbours;
}
