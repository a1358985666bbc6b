// Decides which rows an index has. lib/model/concept-index.ts stores and searches them.

import { append } from '../../data/multimap.js';
import { BertmcnError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { ConceptIndex, LEARNT, type RowSource } from '../../model/concept-index.js';
import type { Encoder } from '../../model/encoder.js';
import type { Precision } from '../../model/types.js';
import type { ProgressOptions } from '../../progress.js';
import { allNames } from '../../terminology/names.js';
import type { TerminologyConcept } from '../../terminology/types.js';
import { fingerprint, TrigramSets, trigrams, wordKey, wordsOf } from '../../tokenizer/keys.js';
import type { Catalog } from './catalog.js';
import type { HeadKind } from './head-kinds/head-kind.js';
import type { LentTexts } from './lending.js';
import { labelsOf, NO_CONCEPT, type Phrase } from './phrases.js';

/** A planned row of an index. Its vector is that of `text`, or a copy of the row `from` of `IndexPlan.source`. */
export interface Row {
  /** The fingerprint of its text. */
  key: number;
  /** How many examples it stands for: 0 for a name, or `LEARNT`. */
  count: number;
  text?: string;
  from?: number;
  grams?: ArrayLike<number>;
}

export interface IndexPlan {
  kind: HeadKind;
  catalog: Catalog;
  /** Holds the rows to copy. */
  source?: RowSource;
  /** The rows to copy, by concept or `NO_CONCEPT`. A name's row is dropped if the concept no longer has that name. */
  copies?: Map<number, Row[]>;
  examples?: Phrase[];
  /** Texts that are known to be no concept. */
  background?: string[];
  /** The index that this one replaces. Its training phrases and words stay known, and it is searched alike. */
  earlier?: ConceptIndex;
  /** Indexes only these concepts, and only their preferred names. */
  only?: Set<number>;
  lent?: LentTexts;
  /** Whether to give the concepts the priors of `kind`, if only some of them have examples. */
  balance?: boolean;
  /** How many of a concept's names to encode. The rest share its first name's vector, and are found by spelling. */
  namesToEncode?(concept: number): number;
  /** The precision that the texts are encoded at. Default fp32. */
  precision?: Precision;
}

/** One concept's rows: each distinct spelling once, whether it is a name, an example or both. */
function rowsOf(names: string[], copies: Row[], examples: Phrase[], keepAll: boolean): Row[] {
  const earlier = new Map<number, Row>();
  for (const row of copies) {
    if (row.count !== LEARNT)
      earlier.set(row.key, { ...row, count: row.count + (earlier.get(row.key)?.count ?? 0) });
  }
  const rows = new Map([...earlier].filter(([, { count }]) => keepAll || count > 0));
  const add = (text: string, key: number, count: number) => {
    const row = rows.get(key) ?? earlier.get(key) ?? { key, count: 0, text };
    rows.set(key, { ...row, count: row.count + count });
  };
  for (const name of names) add(name, fingerprint(name), 0);
  for (const { text, key } of examples) add(text, key, 1);
  return [...copies.filter(({ count }) => count === LEARNT), ...rows.values()];
}

/** Calls `visit` with each concept's rows, in the concepts' order. The rows of no concept come last. */
async function forEachConcept(
  plan: IndexPlan,
  visit: (rows: Row[], concept: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  const { catalog, kind, examples = [], background = [], only, lent } = plan;
  const examplesOf = new Map<number, Phrase[]>();
  await forEachPaced(kind.indexesTexts ? examples : [], (phrase) => {
    for (const label of labelsOf(phrase)) append(examplesOf, label, phrase);
  });
  function visitLabel(label: number, names: string[]): void {
    const isNone = label === NO_CONCEPT;
    const rows = rowsOf(
      kind.indexesTexts ? names : [],
      plan.copies?.get(label) ?? [],
      examplesOf.get(label) ?? [],
      isNone,
    );
    visit(rows, isNone ? catalog.concepts.length : label);
  }
  function visitConcept(concept: TerminologyConcept, label: number): void {
    if (!only) visitLabel(label, [...allNames(concept), ...(lent?.texts.get(label) ?? [])]);
    else if (only.has(label)) visitLabel(label, allNames(concept).slice(0, 1));
  }
  await forEachPaced(catalog.concepts, visitConcept, signal);
  visitLabel(NO_CONCEPT, [...background, ...(lent?.nearMisses ?? [])]);
}

/** Collects each concept's prior. Where every concept has the user's examples, there is nothing to balance. */
class Priors {
  readonly #values: Float32Array;
  #isNeeded = false;

  constructor(private readonly plan: IndexPlan) {
    this.#values = new Float32Array(plan.catalog.concepts.length);
  }

  add(rows: Row[], concept: number): void {
    const { kind, catalog, lent } = this.plan;
    if (concept === catalog.concepts.length) return;
    const isLearnt = rows[0]?.count === LEARNT;
    const labelled = rows.filter(({ count }) => count > 0).length;
    const examples = labelled + (lent?.texts.get(concept)?.length ?? 0);
    const names = rows.length - examples - Number(isLearnt);
    this.#values[concept] = kind.priorOf({ names, examples, isLearnt }, catalog.concepts[concept]);
    this.#isNeeded ||= labelled === 0 && rows.length > 0;
  }

  get values(): Float32Array | undefined {
    return this.#isNeeded && this.#values.some((prior) => prior !== 0) ? this.#values : undefined;
  }
}

/** Builds an index, and encodes only those names and examples that have no row to copy. */
export async function buildIndex(
  encoder: Encoder,
  plan: IndexPlan,
  progress: ProgressOptions,
): Promise<ConceptIndex> {
  const { kind, catalog, source, earlier, examples = [] } = plan;
  const [concepts, counts, keys, from, to]: number[][] = [[], [], [], [], []];
  const texts: { text: string; row: number }[] = [];
  const trigramSets = new TrigramSets();
  const wordKeys = new Set(earlier?.wordKeys);
  const aliases = { from: [] as number[], to: [] as number[] };
  const priors = plan.balance ? new Priors(plan) : undefined;
  function add(row: Row, concept: number, aliasOf?: number): void {
    if (aliasOf !== undefined) {
      aliases.from.push(aliasOf);
      aliases.to.push(keys.length);
    } else if (row.text !== undefined) texts.push({ text: row.text, row: keys.length });
    if (row.from !== undefined) {
      from.push(row.from);
      to.push(keys.length);
    }
    concepts.push(concept);
    counts.push(row.count);
    keys.push(row.key);
    const words = wordsOf(row.text ?? '');
    for (const word of words) wordKeys.add(wordKey(word));
    trigramSets.add(row.grams ?? trigrams(words));
  }
  function addConcept(rows: Row[], concept: number): void {
    const [first, encoded] = [keys.length, plan.namesToEncode?.(concept) ?? Infinity];
    for (const [at, row] of rows.entries()) add(row, concept, at >= encoded ? first : undefined);
    priors?.add(rows, concept);
  }
  await forEachConcept(plan, addConcept, progress.signal);
  if (!concepts.some((concept) => concept < catalog.concepts.length))
    throw new BertmcnError('BAD_DATA', 'No concept has a name or an example to be found by. Give some.');

  const seenKeys = new Set([...(earlier?.seenKeys ?? []), ...examples.map(({ key }) => key)]);
  const contents = {
    concepts: Int32Array.from(concepts),
    counts: Int32Array.from(counts),
    keys: Float64Array.from(keys),
    trigrams: trigramSets.pack(),
    seenKeys: Float64Array.from(seenKeys).sort(),
    wordKeys: Int32Array.from(wordKeys).sort(),
    texts,
    copies: { source, from, to },
    aliases,
    priors: priors?.values,
    precision: plan.precision,
  };
  return ConceptIndex.build(
    encoder,
    { cosine: kind.indexesTexts, concepts: catalog.concepts.length, exact: earlier?.config.exact },
    contents,
    progress,
  );
}

/** An index's rows by concept or `NO_CONCEPT`, in the form that the next index can copy. */
export async function rowsByConcept(index: ConceptIndex, catalog: Catalog): Promise<Map<number, Row[]>> {
  const { concepts, counts, keys, trigrams: sets } = await index.rowFacts();
  const rows = new Map<number, Row[]>();
  await forEachPaced(concepts, (concept, from) => {
    const grams = sets?.grams.subarray(sets.gramOffsets[from], sets.gramOffsets[from + 1]);
    append(rows, concept === catalog.concepts.length ? NO_CONCEPT : concept, {
      key: keys[from],
      count: counts[from],
      from,
      grams,
    });
  });
  return rows;
}
