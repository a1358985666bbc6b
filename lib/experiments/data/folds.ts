import { append } from '../../data/multimap.js';
import { dataError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { fingerprint } from '../../tokenizer/keys.js';
import { Random } from '../../training/random.js';
import type { RowSet } from './rows.js';

type Row = RowSet['examples'][number];

export interface Fold {
  number: number;
  train: RowSet;
  validation?: RowSet;
  test: RowSet;
}

/** Leakage from a fold's training rows to its test rows. Every field but `train` counts test rows. */
export interface Overlap {
  train: number;
  test: number;
  /** Rows whose phrase is also in the training rows, ignoring case and spacing. */
  seen: number;
  /** Rows whose phrase is in the training rows, but only with other concepts. */
  contradicted: number;
  /** Rows none of whose concepts has a training row. */
  unseenConcept: number;
}

/** Folds use a fixed seed, not the run's, so that seeds are compared on the same rows. */
const FOLD_SEED = 1;

/** A row's labels, where "no concept" is a label too. */
function labelsOf({ concepts }: Row): string[] {
  return concepts.length > 0 ? concepts : [''];
}

/** The rows of each distinct phrase, without repeats. */
async function groupByPhrase(rows: Row[]): Promise<Row[][]> {
  const groups = new Map<number, Map<string, Row>>();
  await forEachPaced(rows, (row) => {
    const [key, labels] = [fingerprint(row.text), row.concepts.toSorted().join('|')];
    const group = groups.get(key) ?? new Map<string, Row>();
    if (!group.has(labels)) groups.set(key, group.set(labels, row));
  });
  return [...groups.values()].map((group) => [...group.values()]);
}

/**
 * Makes folds stratified by concept. `random` assigns each row on its own. `disjoint` is the paper's "custom" split: it
 * drops repeated rows, and puts all rows of a phrase in one fold.
 */
export async function makeFolds(set: RowSet, count: number, split: 'random' | 'disjoint'): Promise<Fold[]> {
  const groups = split === 'random' ? set.examples.map((row) => [row]) : await groupByPhrase(set.examples);
  if (groups.length < count) {
    const what = split === 'random' ? 'rows' : 'distinct phrases';
    const cause = `${groups.length} ${what} cannot make ${count} folds`;
    throw dataError(set.source, undefined, `${cause}. Ask for fewer.`);
  }
  const byConcept = new Map<string, Row[][]>();
  await forEachPaced(new Random(FOLD_SEED, 'folds').sample(groups), (group) => {
    append(byConcept, labelsOf(group[0])[0], group);
  });
  const foldOf = new Map<Row, number>();
  await forEachPaced([...byConcept.values()].flat(), (group, place) => {
    for (const row of group) foldOf.set(row, place % count);
  });
  const kept = set.examples.filter((row) => foldOf.has(row));
  return Array.from({ length: count }, (_, number) => ({
    number,
    train: { ...set, examples: kept.filter((row) => foldOf.get(row) !== number) },
    test: { ...set, examples: kept.filter((row) => foldOf.get(row) === number) },
  }));
}

/** Samples a share of the rows, in order. With the same seed, a smaller sample is a subset of a larger one. */
export function subsample(set: RowSet, share: number, seed: number): RowSet {
  if (share === 1) return set;
  const count = Math.max(1, Math.round(share * set.examples.length));
  const kept = new Set(new Random(seed, 'share').sample(set.examples, count));
  return { ...set, examples: set.examples.filter((row) => kept.has(row)) };
}

export async function measureOverlap({ train, test }: Fold): Promise<Overlap> {
  const labelsByPhrase = new Map<number, Set<string>>();
  const trained = new Set<string>();
  await forEachPaced(train.examples, (row) => {
    const key = fingerprint(row.text);
    labelsByPhrase.set(key, new Set([...(labelsByPhrase.get(key) ?? []), ...labelsOf(row)]));
    for (const label of labelsOf(row)) trained.add(label);
  });
  const overlap = { seen: 0, contradicted: 0, unseenConcept: 0 };
  await forEachPaced(test.examples, (row) => {
    const known = labelsByPhrase.get(fingerprint(row.text));
    if (known) overlap.seen++;
    if (known && !labelsOf(row).some((label) => known.has(label))) overlap.contradicted++;
    if (!labelsOf(row).some((label) => trained.has(label))) overlap.unseenConcept++;
  });
  return { train: train.examples.length, test: test.examples.length, ...overlap };
}
