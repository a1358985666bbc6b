import { BertmcnError, messageOf, systemCode } from '../../errors.js';
import { FEATURE_COUNT, type Handle, type Precision, type Query, type Tensors } from '../../model/addon.js';
import type { Encoder } from '../../model/encoder.js';
import { Resources, Shared } from '../../model/resources.js';
import type { DType, TensorSource } from '../../pretrained/types.js';
import { TrigramSets, trigrams, wordKey, wordsOf } from '../../tokenizer/keys.js';

export type HeadKind = 'concept' | 'classifier';

/** A concept that the head ranked for a phrase. */
export interface Match {
  concept: number;
  /** Its share of the softmax over all concepts. */
  probability: number;
  /** The fingerprint of its name or example that came closest. */
  key?: number;
  /** See `FEATURES`. A TorchScript model has none. */
  features: Float32Array;
}

export interface RankedCandidates {
  /** The best first. */
  matches: Match[];
  /** The best score among the texts that are known to be no concept. */
  background: number;
  truncated: boolean;
}

export interface RankOptions {
  count: number;
  weights: Float32Array;
  allowed?: Uint8Array;
}

export interface TensorEntry {
  name: string;
  dtype: DType;
  shape: number[];
}

/** In `row_counts`, marks a learnt row. */
export const LEARNT = -1;

/** A length that holds one token between the two special ones. */
const ONE_TOKEN = 3;

/** The tensors of each kind of head, as docs/saved-models.md describes them. */
const COMMON: Record<string, DType> = {
  row_concepts: 'int32',
  row_counts: 'int32',
  row_keys: 'float64',
  seen_keys: 'float64',
};
export const HEAD_TENSORS: Record<HeadKind, Record<string, DType>> = {
  concept: {
    ...COMMON,
    rows: 'float16',
    concept_norms: 'float32',
    grams: 'int32',
    gram_offsets: 'int32',
    word_keys: 'int32',
  },
  classifier: { ...COMMON, rows: 'float32', bias: 'float32' },
};

const BY_ROW = ['row_concepts', 'row_counts', 'row_keys', 'bias'];

function includes(sorted: ArrayLike<number>, key: number): boolean {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === key;
}

/** A matrix whose rows belong to concepts, ready to rank them for an encoder's vectors. */
export class Head extends Shared {
  private constructor(
    resources: Resources,
    readonly kind: HeadKind,
    readonly tensors: Tensors,
    readonly entries: TensorEntry[],
    readonly rowKeys: Float64Array,
    /** The fingerprints of all the phrases that it was trained on, sorted. */
    readonly seenKeys: Float64Array,
    /** The keys of the words of its names and examples, sorted. */
    readonly wordKeys: Int32Array,
    private readonly handle: Handle<'head'>,
  ) {
    super(resources);
  }

  /** Takes over `resources`, which hold the filled `tensors`. */
  static async from(
    resources: Resources,
    tensors: Tensors,
    {
      kind,
      entries,
      concepts,
      encoder,
    }: { kind: HeadKind; entries: TensorEntry[]; concepts: number; encoder: Encoder },
  ): Promise<Head> {
    const { addon } = resources;
    const rowKeys = await addon.getTensor<Float64Array>(tensors, 'row_keys');
    const seenKeys = await addon.getTensor<Float64Array>(tensors, 'seen_keys');
    const wordKeys =
      kind === 'concept' ? await addon.getTensor<Int32Array>(tensors, 'word_keys') : new Int32Array();
    const config = { concepts, cosine: kind === 'concept', placement: encoder.settings.placement };
    const handle = resources.hold(await addon.createHead(tensors, config));
    return new Head(resources.keep(), kind, tensors, entries, rowKeys, seenKeys, wordKeys, handle);
  }

  static async read(
    file: string,
    sources: Map<string, TensorSource>,
    { kind, concepts, encoder }: { kind: HeadKind; concepts: number; encoder: Encoder },
  ): Promise<Head> {
    const { addon } = encoder;
    await using resources = new Resources(addon);
    const tensors = resources.hold(addon.createTensors({ ...encoder.settings.placement, device: 'cpu' }));
    const entries: TensorEntry[] = [];
    const { shape: [rows] = [] } = sources.get('rows') ?? {};
    const shapes: Record<string, number[]> = {
      rows: [rows, encoder.width],
      concept_norms: [concepts],
      gram_offsets: [rows + 1],
      ...Object.fromEntries(BY_ROW.map((name) => [name, [rows]])),
    };
    const refuse = (cause: string) =>
      new BertmcnError('BAD_MODEL', `${file}: ${cause}. Get a fresh copy of the model.`);
    const reads = Object.entries(HEAD_TENSORS[kind]).map(async ([name, dtype]) => {
      const source = sources.get(name);
      if (source?.dtype !== dtype || String(source.shape) !== String(shapes[name] ?? source.shape[0]))
        throw refuse(`${name} is missing or misshapen`);
      entries.push({ name, dtype, shape: source.shape });
      await addon.readTensor(tensors, name, source, dtype);
    });
    await Promise.all(reads);
    return await Head.from(resources, tensors, { kind, entries, concepts, encoder }).catch(
      (error: unknown) => {
        if (systemCode(error) !== 'BAD_MODEL') throw error;
        throw refuse(messageOf(error).replace(/\.$/, ''));
      },
    );
  }

  hasSeen(key: number): boolean {
    return includes(this.seenKeys, key);
  }

  /** A word is strange if it is in no name or example and is no token either. Most such words are misspelt. */
  async #spell(encoder: Encoder, texts: string[]): Promise<Pick<Query, 'whole' | 'strange'>> {
    const phrases = texts.map((text) => (this.kind === 'concept' ? wordsOf(text) : []));
    const unknown = [
      ...new Set(phrases.flatMap((words) => words.filter((word) => !includes(this.wordKeys, wordKey(word))))),
    ];
    const { truncated: isSplit } = await encoder.checkpoint.tokenizer.encode(
      unknown.map((word) => ` ${word}`),
      ONE_TOKEN,
    );
    const strangeWords = new Set(unknown.filter((_, index) => isSplit[index]));
    const [whole, strange] = [new TrigramSets(), new TrigramSets()];
    for (const words of phrases) {
      whole.add(trigrams(words));
      strange.add(trigrams(words.filter((word) => strangeWords.has(word))));
    }
    return { whole: whole.pack(), strange: strange.pack() };
  }

  async rank(
    encoder: Encoder,
    texts: string[],
    options: RankOptions,
    precision: Precision,
  ): Promise<RankedCandidates[]> {
    const spelling = await this.#spell(encoder, texts);
    const tokens = await encoder.tokenize(texts);
    const ranking = await encoder.addon.rank(
      encoder.network,
      tokens,
      this.handle,
      {
        ...options,
        ...spelling,
      },
      precision,
    );
    return texts.map((_, phrase) => {
      const matches: Match[] = [];
      const end = (phrase + 1) * options.count;
      // A copy, so that a cached phrase does not keep its whole batch alive.
      const features = ranking.features.slice((end - options.count) * FEATURE_COUNT, end * FEATURE_COUNT);
      for (let place = end - options.count; place < end && ranking.concepts[place] >= 0; place++) {
        matches.push({
          concept: ranking.concepts[place],
          probability: ranking.probabilities[place],
          key: ranking.rows[place] < 0 ? undefined : this.rowKeys[ranking.rows[place]],
          features: features.subarray(matches.length * FEATURE_COUNT, (matches.length + 1) * FEATURE_COUNT),
        });
      }
      return { matches, background: ranking.background[phrase], truncated: tokens.truncated[phrase] };
    });
  }

  async hash(): Promise<string[]> {
    const names = Object.keys(HEAD_TENSORS[this.kind]);
    return await Promise.all(names.map((name) => this.resources.addon.hashTensor(this.tensors, name)));
  }
}
