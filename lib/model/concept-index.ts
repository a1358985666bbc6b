// The first step of ranking: finding a phrase's candidate concepts. scorer.ts has the second.

import { messageOf, msg, option, systemCode, throwIfAborted } from '../errors.js';
import { readSafetensors } from '../pretrained/safetensors.js';
import { ELEMENT_BYTES, elementCount } from '../pretrained/weight-file.js';
import type { ProgressOptions } from '../progress.js';
import { TrigramSets, type Trigrams, trigrams, wordKey, wordsOf } from '../tokenizer/keys.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Handle, SearchSpec, TensorLayout, TensorValues } from './addon.js';
import type { Encoder } from './encoder.js';
import { measureFreeMemory, requireMemory } from './memory.js';
import { disposeAll, Shared } from './shared.js';
import { damagedModel, type StoredTensor, TensorStore } from './tensor-store.js';
import type { Precision } from './types.js';

/** A row's count if it was learnt by a head, and so stands for no name or example. */
export const LEARNT = -1;

/** The tensors of each kind of index, as docs/saved-models.md describes them. Their order goes into `modelId`. */
const COMMON_TENSORS = {
  row_concepts: 'int32',
  row_counts: 'int32',
  row_keys: 'float64',
  seen_keys: 'float64',
} as const;
const COSINE_TENSORS = {
  ...COMMON_TENSORS,
  rows: 'float16',
  concept_norms: 'float32',
  grams: 'int32',
  gram_offsets: 'int32',
  word_keys: 'int32',
} as const;
const LINEAR_TENSORS = { ...COMMON_TENSORS, rows: 'float32', bias: 'float32' } as const;

/** A cosine index of format 2 may have this tensor too. */
const PRIORS = 'concept_priors';

/** An index of so many concepts also has the tables for a shortlist, which are of format 2 as well. */
const MIN_CONCEPTS_TO_SHORTLIST = 5000;
const SHORTLIST_TENSORS = {
  codes: 'int8',
  code_scales: 'float32',
  code_offsets: 'float32',
  code_axes: 'float32',
  gram_ids: 'int32',
  gram_frequencies: 'int32',
  gram_starts: 'int32',
  gram_postings: 'int32',
  row_gram_scales: 'float32',
} as const;
/** A shortlist reads little of these tensors, so one that has more bytes than this stays in its file. */
const SELDOM_READ = ['rows', 'grams', 'gram_postings'];
const MAX_BYTES_IN_MEMORY = 48 * 2 ** 20;

/** Rows that one job copies, so that predictions can run in between. */
const ROWS_PER_COPY = 65_536;
/** Room for a single token between the two special ones. */
const ONE_TOKEN = 3;

interface IndexConfig {
  /** A cosine index has rows for names and examples too. Any other holds only a linear classifier's rows. */
  cosine: boolean;
  concepts: number;
  /** Whether to compare every row, even if there are tables for a shortlist. */
  exact?: boolean;
}

/** What is known about each row. Rows are in their concepts' order, and those of no concept come last. */
export interface RowFacts {
  /** The row's concept, or the number of concepts for a row of no concept. */
  concepts: Int32Array;
  /** How many examples the row stands for: 0 for a name, or `LEARNT`. */
  counts: Int32Array;
  /** The fingerprint of the row's text. */
  keys: Float64Array;
  trigrams?: Trigrams;
}

/** Something whose rows an index can copy: an earlier index, or a trained head. */
export interface RowSource {
  store: TensorStore;
}

interface IndexContents extends Required<RowFacts>, Pick<ConceptIndex, 'seenKeys' | 'wordKeys' | 'priors'> {
  /** Each row's vector is that of a text, a copy of a row of `source`, or a copy of one of the texts' rows. */
  texts: { text: string; row: number }[];
  copies: { source?: RowSource; from: number[]; to: number[] };
  aliases: { from: number[]; to: number[] };
  /** The precision that the texts are encoded at. Default fp32. */
  precision?: Precision;
}

/** `lengthOf` gives the length of a list whose length does not follow from the number of rows. */
function layoutOf(
  { cosine, concepts }: IndexConfig,
  rows: number,
  width: number,
  lengthOf: (name: string) => number,
) {
  const shapes: Record<string, number[]> = {
    rows: [rows, width],
    concept_norms: [concepts],
    gram_offsets: [rows + 1],
  };
  const isByRow = (name: string) => name.startsWith('row_') || name === 'bias';
  return Object.entries(cosine ? COSINE_TENSORS : LINEAR_TENSORS).map(([name, dtype]) => ({
    name,
    dtype,
    shape: shapes[name] ?? [isByRow(name) ? rows : lengthOf(name)],
  }));
}

function sortedIncludes(sorted: ArrayLike<number>, key: number): boolean {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === key;
}

/** A row takes at least two bytes a dimension, and lies in the CPU's memory whatever the device. */
export async function requireMemoryForIndex(rows: number, width: number): Promise<void> {
  const advice = msg`Narrow the terminology with ${option('sources')} or ${option('types')}, use a narrower encoder`;
  requireMemory(
    await measureFreeMemory(),
    2 * rows * width,
    `An index of ${rows} names and examples`,
    advice,
  );
}

/** A search for one batch of phrases. It runs when a `Scorer`'s readout of it is given to `Encoder.predict`. */
export interface Search {
  spec: SearchSpec;
  rowKeys: Float64Array;
  priors?: Float32Array;
}

/** A matrix whose rows belong to concepts. It compares phrases with its rows, by vector and by spelling. */
export class ConceptIndex extends Shared {
  private constructor(
    readonly store: TensorStore,
    private readonly handle: Handle<'index'>,
    readonly config: IndexConfig,
    private readonly rowKeys: Float64Array,
    /** The fingerprints of all the phrases that the model was trained on, sorted. */
    readonly seenKeys: Float64Array,
    /** The keys of all the words in the names and examples, sorted. */
    readonly wordKeys: Int32Array,
    /** What is added to each concept's score, whatever the phrase. */
    readonly priors?: Float32Array,
  ) {
    super();
  }

  static async build(
    encoder: Encoder,
    config: IndexConfig,
    contents: IndexContents,
    progress: ProgressOptions,
  ): Promise<ConceptIndex> {
    const { source, from, to } = contents.copies;
    const rows = contents.keys.length;
    const lists: Record<string, TensorValues> = {
      row_concepts: contents.concepts,
      row_counts: contents.counts,
      row_keys: contents.keys,
      seen_keys: contents.seenKeys,
      grams: contents.trigrams.grams,
      gram_offsets: contents.trigrams.gramOffsets,
      word_keys: contents.wordKeys,
    };
    await requireMemoryForIndex(rows, encoder.width);
    await using store = await TensorStore.create({ ...encoder.settings.placement, device: 'cpu' });
    for (const { name, dtype, shape } of layoutOf(config, rows, encoder.width, (list) => lists[list].length))
      await (lists[name] ? store.set(name, lists[name]) : store.fill(name, shape, 0, dtype));
    for (let start = 0; source && start < from.length; start += ROWS_PER_COPY) {
      throwIfAborted(progress.signal);
      const end = start + ROWS_PER_COPY;
      for (const name of config.cosine ? ['rows'] : ['rows', 'bias'])
        await store.copyRows(name, source.store, from.slice(start, end), to.slice(start, end));
    }
    await encoder.embedInto(store, 'rows', contents.texts, progress, contents.precision);
    await store.copyRows('rows', store, contents.aliases.from, contents.aliases.to);
    if (contents.priors) await store.set(PRIORS, contents.priors);
    if (config.cosine) await store.addon.measureNorms(store.handle, config.concepts);
    if (config.cosine && config.concepts >= MIN_CONCEPTS_TO_SHORTLIST)
      store.adopt(await store.addon.addShortlistTables(store.handle, config.concepts));
    return await ConceptIndex.#over(store, encoder, config);
  }

  static async read(file: string, encoder: Encoder, config: IndexConfig): Promise<ConceptIndex> {
    const sources = await readSafetensors(file);
    const lengthOf = (name: string) => sources.get(name)?.shape[0] ?? 0;
    await using store = await TensorStore.create({ ...encoder.settings.placement, device: 'cpu' });
    const wanted: TensorLayout[] = layoutOf(config, lengthOf('rows'), encoder.width, lengthOf);
    if (sources.has(PRIORS)) wanted.push({ name: PRIORS, dtype: 'float32', shape: [config.concepts] });
    for (const [name, dtype] of sources.has('codes') ? Object.entries(SHORTLIST_TENSORS) : [])
      wanted.push({ name, dtype, shape: sources.get(name)?.shape ?? [] });
    const staysInFile = ({ name, dtype, shape }: TensorLayout) =>
      sources.has('codes') &&
      SELDOM_READ.includes(name) &&
      elementCount(shape) * ELEMENT_BYTES[dtype] > MAX_BYTES_IN_MEMORY;
    await store.readFile(
      file,
      wanted.map((tensor) => ({ ...tensor, isMapped: staysInFile(tensor) })),
    );
    return await ConceptIndex.#over(store, encoder, config).catch((error: unknown) => {
      throw systemCode(error) === 'BAD_MODEL'
        ? damagedModel(file, messageOf(error).replace(/\.$/, ''))
        : error;
    });
  }

  static async #over(store: TensorStore, { settings }: Encoder, config: IndexConfig): Promise<ConceptIndex> {
    const rowKeys = await store.get<Float64Array>('row_keys');
    const seenKeys = await store.get<Float64Array>('seen_keys');
    const wordKeys = config.cosine ? await store.get<Int32Array>('word_keys') : new Int32Array();
    const priors = store.tensors.some(({ name }) => name === PRIORS) ? await store.get(PRIORS) : undefined;
    const handle = await store.addon.createIndex(store.handle, { ...config, placement: settings.placement });
    return new ConceptIndex(store.share(), handle, config, rowKeys, seenKeys, wordKeys, priors);
  }

  get tensors(): StoredTensor[] {
    return this.store.tensors;
  }

  /** Whether it has the tables for a shortlist. */
  get canShortlist(): boolean {
    return this.tensors.some(({ name }) => name === 'codes');
  }

  hash(): Promise<string[]> {
    return this.store.hash();
  }

  hasSeen(key: number): boolean {
    return sortedIncludes(this.seenKeys, key);
  }

  knowsWord(word: string): boolean {
    return sortedIncludes(this.wordKeys, wordKey(word));
  }

  async rowOwners(): Promise<Pick<RowFacts, 'concepts' | 'keys'>> {
    return { concepts: await this.store.get('row_concepts'), keys: this.rowKeys };
  }

  async rowFacts(): Promise<RowFacts> {
    const get = (name: string) => this.store.get<Int32Array>(name);
    const trigrams = this.config.cosine
      ? { grams: await get('grams'), gramOffsets: await get('gram_offsets') }
      : undefined;
    return { ...(await this.rowOwners()), counts: await get('row_counts'), trigrams };
  }

  /** Prepares a search for `texts` among the `allowed` concepts, by default all of them. */
  async search(texts: string[], tokenizer: Tokenizer, allowed?: Uint8Array): Promise<Search> {
    const phrases = texts.map((text) => (this.config.cosine ? wordsOf(text) : []));
    const oovWords = await this.#findOovWords(phrases, tokenizer);
    const [all, oov] = [new TrigramSets(), new TrigramSets()];
    for (const words of phrases) {
      all.add(trigrams(words));
      oov.add(trigrams(words.filter((word) => oovWords.has(word))));
    }
    return {
      spec: { index: this.handle, trigrams: all.pack(), oovTrigrams: oov.pack(), allowed },
      rowKeys: this.rowKeys,
      priors: this.priors,
    };
  }

  /** A word is out of vocabulary if it is in no name or example, and is not a single token either. */
  async #findOovWords(phrases: string[][], tokenizer: Tokenizer): Promise<Set<string>> {
    const unseen = [...new Set(phrases.flatMap((words) => words.filter((word) => !this.knowsWord(word))))];
    if (unseen.length === 0) return new Set();
    const { truncated } = await tokenizer.encode(
      unseen.map((word) => ` ${word}`),
      ONE_TOKEN,
    );
    return new Set(unseen.filter((_, index) => truncated[index]));
  }

  protected async release(): Promise<void> {
    await Promise.all([this.store.addon.release(this.handle), disposeAll(this.store)]);
  }
}
