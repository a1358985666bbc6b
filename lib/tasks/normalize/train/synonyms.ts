import { forEachPaced } from '../../../io/pace.js';
import type { Encoder } from '../../../model/encoder.js';
import { packLabels, type WeightedLabels } from '../../../model/types.js';
import type { ProgressOptions } from '../../../progress.js';
import { exactNames } from '../../../terminology/names.js';
import { bagOfWords, fingerprint } from '../../../tokenizer/keys.js';
import { Random } from '../../../training/random.js';
import type { Catalog } from '../catalog.js';
import { CONCEPT_HEAD } from '../head-kinds/concept.js';
import { buildIndex } from '../index-builder.js';
import { rank } from '../predict/ranker.js';
import type { TrainSettings } from './options.js';

/** Concepts that resemble each other go into a batch together, so that they are each other's hard negatives. */
const GROUP = 8;
const NEIGHBOURS = 24;
/** The most concepts to learn names of, which bounds the time that finding their neighbours takes. */
const MAX_POOL = 20_000;

/** A concept's names, less those that only reorder another's words: there is nothing to learn from them. */
function distinctNames(catalog: Catalog, concept: number): string[] {
  return [
    ...new Map(
      exactNames(catalog.concepts[concept])
        .toReversed()
        .map((name) => [bagOfWords(name), name]),
    ).values(),
  ];
}

/** Groups of concepts that the untrained encoder confuses. Concepts that are in no group yet come first. */
async function findGroups(
  encoder: Encoder,
  catalog: Catalog,
  pool: number[],
  count: number,
  progress: ProgressOptions,
): Promise<number[][]> {
  const kind = CONCEPT_HEAD;
  await using index = await buildIndex(encoder, { kind, catalog, only: new Set(pool) }, progress);
  const options = { count: NEIGHBOURS, weights: kind.scoring.weights };
  const groups: number[][] = [];
  const used = new Set<number>();
  for (let start = 0; start < pool.length && groups.length < count; start += 32) {
    const seeds = pool.slice(start, start + 32).filter((concept) => !used.has(concept));
    if (seeds.length === 0) continue;
    const names = seeds.map((concept) => exactNames(catalog.concepts[concept])[0]);
    const ranked = await rank({ kind, encoder, index, precision: 'fp32' }, names, options);
    for (const [place, seed] of seeds.entries()) {
      if (used.has(seed)) continue;
      const others = ranked[place].matches
        .map(({ concept }) => concept)
        .filter((concept) => concept !== seed);
      const group = [seed, ...others.sort((a, b) => Number(used.has(a)) - Number(used.has(b)))].slice(
        0,
        GROUP,
      );
      for (const concept of group) used.add(concept);
      groups.push(group);
    }
  }
  return groups.slice(0, count);
}

/** Two names of each concept, each of which should pick the other out of the batch. */
function pairBatch(
  catalog: Catalog,
  concepts: number[],
  random: Random,
): { texts: string[]; targets: WeightedLabels } {
  const texts = concepts.flatMap((concept) => random.sample(distinctNames(catalog, concept), 2));
  const keys = texts.map(fingerprint);
  // A name that two of the concepts share is right for both.
  const labels = texts.flatMap((_, row) =>
    [...texts.keys()]
      .filter((column) => column !== row && keys[column] === keys[row ^ 1])
      .map((column) => ({ row, column })),
  );
  return { texts, targets: packLabels(labels) };
}

interface SynonymSchedule {
  stepsPerEpoch: number;
  /** Steps count from 0 through all epochs. */
  batch(step: number): { texts: string[]; targets: WeightedLabels };
}

/** Plans contrastive learning from the terminology's synonyms, or nothing where it has too few. */
export async function planSynonyms(
  encoder: Encoder,
  catalog: Catalog,
  { synonymsPerEpoch, batchSize, epochs, seed }: TrainSettings,
  progress: ProgressOptions,
): Promise<SynonymSchedule | undefined> {
  const random = new Random(seed, 'synonyms');
  const wanted = Math.min(MAX_POOL, Math.floor((synonymsPerEpoch * epochs) / 2));
  const pool: number[] = [];
  await forEachPaced(
    random.sample([...catalog.concepts.keys()]),
    (concept) => {
      if (
        pool.length < wanted &&
        catalog.concepts[concept].synonyms &&
        distinctNames(catalog, concept).length > 1
      )
        pool.push(concept);
    },
    progress.signal,
  );
  if (pool.length < 2) return undefined;
  const groupsInBatch = Math.max(1, Math.round(batchSize / GROUP / 2));
  const stepsPerEpoch = Math.ceil(Math.min(synonymsPerEpoch / 2, pool.length) / (groupsInBatch * GROUP));
  const groups = await findGroups(encoder, catalog, pool, stepsPerEpoch * epochs * groupsInBatch, progress);
  return {
    stepsPerEpoch,
    batch(step) {
      const chosen = Array.from({ length: groupsInBatch }, (_, index) => {
        const place = step * groupsInBatch + index;
        const round = Math.floor(place / groups.length);
        return new Random(seed, `groups ${round}`).sample(groups)[place % groups.length];
      });
      return pairBatch(catalog, [...new Set(chosen.flat())], new Random(seed, `names ${step}`));
    },
  };
}
