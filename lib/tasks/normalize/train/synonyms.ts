import { forEachPaced } from '../../../io/pace.js';
import type { Targets } from '../../../model/addon.js';
import type { Encoder } from '../../../model/encoder.js';
import type { ProgressOptions } from '../../../progress.js';
import { fingerprint, wordsOf } from '../../../tokenizer/keys.js';
import { Random } from '../../../training/random.js';
import { type Catalog, exactNames } from '../catalog.js';
import { buildHead } from '../head-builder.js';
import { DEFAULT_SCORING } from '../predict/confidence.js';
import type { TrainSettings } from './options.js';

/** Concepts that resemble each other go into a batch together, so that they are each other's hard negatives. */
const GROUP = 8;
const NEIGHBOURS = 24;
/** Bounds the time that finding neighbours takes. */
const LARGEST_POOL = 20_000;

/** A concept's names, less those that only reorder another's words: there is nothing to learn from them. */
function distinctNames(catalog: Catalog, concept: number): string[] {
  const bagOf = (name: string) =>
    wordsOf(name)
      .map((word) => word.replace(/s$/, ''))
      .sort()
      .join(' ');
  return [
    ...new Map(
      exactNames(catalog.concepts[concept])
        .toReversed()
        .map((name) => [bagOf(name), name]),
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
  await using head = await buildHead(encoder, { kind: 'concept', catalog, only: new Set(pool) }, progress);
  const options = { count: NEIGHBOURS, weights: Float32Array.from(DEFAULT_SCORING.concept.weights) };
  const groups: number[][] = [];
  const used = new Set<number>();
  for (let start = 0; start < pool.length && groups.length < count; start += 32) {
    const seeds = pool.slice(start, start + 32).filter((concept) => !used.has(concept));
    if (seeds.length === 0) continue;
    const ranked = await head.rank(
      encoder,
      seeds.map((concept) => exactNames(catalog.concepts[concept])[0]),
      options,
      'fp32',
    );
    for (const [index, seed] of seeds.entries()) {
      if (used.has(seed)) continue;
      const others = ranked[index].matches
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
): { texts: string[]; targets: Targets } {
  const texts = concepts.flatMap((concept) => random.sample(distinctNames(catalog, concept), 2));
  const keys = texts.map(fingerprint);
  // A name that two of the concepts share is right for both.
  const pairs = texts.flatMap((_, phrase) =>
    [...texts.keys()]
      .filter((column) => column !== phrase && keys[column] === keys[phrase ^ 1])
      .map((column) => [phrase, column]),
  );
  return {
    texts,
    targets: {
      phrases: Int32Array.from(pairs, ([phrase]) => phrase),
      columns: Int32Array.from(pairs, ([, column]) => column),
      weights: new Float32Array(pairs.length).fill(1),
      pairs: true,
    },
  };
}

export interface SynonymLessons {
  stepsPerEpoch: number;
  /** Steps count from 0 through all epochs. */
  batch(step: number): { texts: string[]; targets: Targets };
}

/** Plans contrastive learning from the terminology's synonyms, or nothing where it has too few. */
export async function planSynonyms(
  encoder: Encoder,
  catalog: Catalog,
  { synonymsPerEpoch, batchSize, epochs, seed }: TrainSettings,
  progress: ProgressOptions,
): Promise<SynonymLessons | undefined> {
  const random = new Random(seed, 'synonyms');
  const wanted = Math.min(LARGEST_POOL, Math.floor((synonymsPerEpoch * epochs) / 2));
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
