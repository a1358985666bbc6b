import { createHash } from 'node:crypto';
import { throwIfAborted } from '../errors.js';
import { savePretrained } from '../pretrained/index.js';
import { isPooler, SEMANTIC_TYPES, tensorShapes } from '../pretrained/keys.js';
import { keepLayers } from '../pretrained/layers.js';
import { readSafetensors } from '../pretrained/safetensors.js';
import type { EncoderConfig, Pooling, PretrainedEncoder } from '../pretrained/types.js';
import type { ProgressOptions } from '../progress.js';
import { batchesOf } from '../tokenizer/batches.js';
import type { Encoded } from '../tokenizer/tokenizer.js';
import type { Handle, HeadSpec, Ranking, ReadoutSpec } from './addon.js';
import { precisionsOf, refusePrecision, SAMPLE_PHRASES } from './precision.js';
import { disposeAll, Shared } from './shared.js';
import { type StoredTensor, TensorStore, writeTensors } from './tensor-store.js';
import type { Placement, Precision, Tokens } from './types.js';

export type Highway = 'softmax' | 'sigmoid' | false;

export interface EncoderSettings {
  pooling: Pooling;
  highway: Highway;
  /** Whether BERT's dense layer and tanh follow the pooling. */
  pooler?: boolean;
  maxTokens: number;
  placement: Placement;
}

interface OpenOptions {
  highwayFile?: string;
  seed?: number;
  /** Leaves the layers' matrices in their file, as prediction uses packed copies. It must then never be trained. */
  isReadOnly?: boolean;
  signal?: AbortSignal;
}

/** Something to read from a pass through the encoder. Heads and scorers make these, and `predict` runs them. */
export interface Readout<Output> {
  spec: ReadoutSpec;
  decode(result: Float32Array | Ranking): Output;
}

export function headReadout(head: HeadSpec, { softmax = false } = {}): Readout<Float32Array> {
  return { spec: { head, softmax }, decode: (values: Float32Array) => values };
}

/** Each phrase's unit vector, end to end. */
export const EMBEDDINGS = headReadout({ kind: 'embedding' });

/** A nearly closed sigmoid gate makes a new highway layer start near the identity, as a softmax gate does. */
const SIGMOID_GATE_BIAS = -2;
/** One CPU thread's share of a batch, in multiplications: 768 tokens through MiniLM's 6 layers of 384. */
const BATCH_WORK = 768 * 6 * 384 ** 2;

export function longestInput({ maxPositions, positionOffset }: EncoderConfig): number {
  return maxPositions - positionOffset;
}

/** Each token's row in the table of semantic types, if the encoder has that table. */
export function semanticTypesOf({ config, tokenTable }: PretrainedEncoder): Int32Array | undefined {
  return config.semanticTypes > 0 ? tokenTable?.typeOfToken : undefined;
}

function highwayLayout(highway: Highway, width: number): { name: string; shape: number[] }[] {
  return (highway ? ['transform', 'gate'] : []).flatMap((part) => [
    { name: `highway.${part}.weight`, shape: [width, width] },
    { name: `highway.${part}.bias`, shape: [width] },
  ]);
}

async function initHighway(store: TensorStore, highway: Highway, width: number, seed: number): Promise<void> {
  for (const [index, { name, shape }] of highwayLayout(highway, width).entries())
    await store.init(name, shape, seed + index);
  if (highway === 'sigmoid') await store.fill('highway.gate.bias', [width], SIGMOID_GATE_BIAS);
}

/** An encoder that had no pooler is saved with one of zeros, through which nothing could be learnt. */
async function hasPooler(store: TensorStore, { tensors }: PretrainedEncoder): Promise<boolean> {
  const [weight, bias] = ['pooler.dense.weight', 'pooler.dense.bias'];
  return tensors.has(weight) && tensors.has(bias) && (await store.get(weight)).some((value) => value !== 0);
}

/** Initializes what the network needs and the pretrained weights lack: a pooler, or a table of semantic types. */
async function initMissing(
  store: TensorStore,
  pretrained: PretrainedEncoder,
  pooler: boolean,
  seed: number,
): Promise<void> {
  const { config, tensors } = pretrained;
  const needsPooler = pooler && !(await hasPooler(store, pretrained));
  const missing = [...tensorShapes(config)].filter(([name]) =>
    isPooler(name) ? needsPooler : !tensors.has(name),
  );
  for (const [index, [name, shape]] of missing.entries()) await store.init(name, shape, seed + 100 + index);
  if (config.semanticTypes === 0) return;
  // Row 0 stands for "no type". We never add it to a token, but UmlsBERT's own code does, so it must be zero.
  await using zeros = await TensorStore.create(store.placement);
  await zeros.fill(SEMANTIC_TYPES, [1, config.hiddenSize]);
  await store.copyRows(SEMANTIC_TYPES, zeros, [0]);
}

/** The network from token ids to vectors, with its tokenizer. It has no head: any number of them can read one pass. */
export class Encoder extends Shared {
  readonly width: number;
  /** Tokens in a batch. On a CPU a batch takes a fraction of a second, so that other callers soon get a turn. */
  readonly batchTokens: number;
  /** The precisions that it can run at on its device, fp32 first. */
  readonly precisions: Precision[];

  private constructor(
    readonly pretrained: PretrainedEncoder,
    readonly settings: EncoderSettings,
    readonly store: TensorStore,
    readonly network: Handle<'network'>,
  ) {
    super();
    const { device, threads } = settings.placement;
    const { layers, hiddenSize } = pretrained.config;
    const perThread = Math.min(2048, Math.max(192, Math.round(BATCH_WORK / (layers * hiddenSize ** 2))));
    this.width = hiddenSize;
    this.batchTokens = device === 'cpu' ? perThread * threads : 16_384;
    this.precisions = precisionsOf(device, store.addon.hasKernels(network));
  }

  /** Reads the weights. The highway layer comes from `highwayFile`; whatever has no source is initialized from `seed`. */
  static async open(
    pretrained: PretrainedEncoder,
    settings: EncoderSettings,
    { highwayFile, seed = 0, isReadOnly, signal }: OpenOptions = {},
  ): Promise<Encoder> {
    const { highway, pooler = false, placement } = settings;
    const { hiddenSize } = pretrained.config;
    await using store = await TensorStore.create(placement);
    throwIfAborted(signal);
    await Promise.all(
      [...pretrained.tensors].map(([name, source]) =>
        isReadOnly && name.startsWith('encoder.layer.') && source.shape.length === 2
          ? store.map(name, source)
          : store.read(name, source),
      ),
    );
    throwIfAborted(signal);
    if (highwayFile) await store.readFile(highwayFile, highwayLayout(highway, hiddenSize));
    else await initHighway(store, highway, hiddenSize, seed);
    await initMissing(store, pretrained, pooler, seed);
    return await Encoder.#over(store, pretrained, settings);
  }

  static async #over(
    store: TensorStore,
    pretrained: PretrainedEncoder,
    settings: EncoderSettings,
  ): Promise<Encoder> {
    const { pooling, highway, pooler } = settings;
    const config = { encoder: pretrained.config, pooling, gate: highway || 'none', pooler } as const;
    const network = await store.addon.createNetwork(store.handle, config);
    return new Encoder(pretrained, settings, store.share(), network);
  }

  /** A copy that has only these layers, numbered from 0. */
  async withLayers(layers: number[]): Promise<Encoder> {
    const { pretrained, origins } = keepLayers(this.pretrained, layers);
    const renamed = new Map([...origins].map(([name, origin]) => [origin, name]));
    const kept = this.store.tensors.flatMap((tensor) => {
      const name = renamed.get(tensor.name);
      return name ? { ...tensor, name } : [];
    });
    await using store = await TensorStore.create(this.settings.placement);
    for (const tensor of [...kept, ...this.highwayTensors]) await store.copy(tensor);
    return await Encoder.#over(store, pretrained, this.settings);
  }

  /** A Hugging Face folder has no place for these, so a model saves them with its head. */
  get highwayTensors(): StoredTensor[] {
    return this.store.tensors.filter(({ name }) => name.startsWith('highway.'));
  }

  /**
   * Readies the weights, as they are now, for fast prediction. Until then only fp32 runs, on libtorch's operations.
   * int8 is ready sooner with the file that `saveInt8` wrote.
   */
  async prepare(precision: Precision, int8File?: string): Promise<void> {
    const { addon, placement } = this.store;
    if (!this.precisions.includes(precision)) refusePrecision(precision, placement.device);
    if (precision !== 'int8') return addon.prepare(this.network, precision);
    if (await addon.isPrepared(this.network, precision)) return;
    await using quantized = await TensorStore.create(placement);
    if (int8File)
      for (const [name, source] of await readSafetensors(int8File))
        await quantized.map(name, source, source.dtype);
    else await this.#quantize(quantized);
    await addon.prepare(this.network, precision, quantized.handle);
  }

  /** Writes the layers' weights as int8 uses them, if it can run here. */
  async saveInt8(file: string): Promise<void> {
    if (!this.precisions.includes('int8')) return;
    await using quantized = await TensorStore.create(this.store.placement);
    await this.#quantize(quantized);
    await writeTensors(file, quantized.tensors);
  }

  async #quantize(into: TensorStore): Promise<void> {
    into.adopt(await into.addon.quantize(this.network, await this.tokenize(SAMPLE_PHRASES), into.handle));
  }

  async tokenize(texts: string[]): Promise<Encoded> {
    const encoded = await this.pretrained.tokenizer.encode(texts, this.settings.maxTokens);
    const types = semanticTypesOf(this.pretrained);
    return types ? { ...encoded, semanticTypes: encoded.ids.map((id) => types[id]) } : encoded;
  }

  /** Splits items into batches of this encoder's size. */
  batches<Item extends { text: string }>(items: Iterable<Item>): Iterable<Item[]> {
    return batchesOf(items, this.batchTokens, this.settings.maxTokens);
  }

  /**
   * Runs the network once, in one native call, and gives each readout's output under its name.
   *
   * @example
   * const { tags, topic } = await encoder.predict(tokens, 'fp32', {
   *   tags: tagHead.probabilities(positions),
   *   topic: topicHead.probabilities(),
   * });
   */
  async predict<Outputs extends object>(
    tokens: Tokens,
    precision: Precision,
    readouts: { [Name in keyof Outputs]: Readout<Outputs[Name]> },
  ): Promise<Outputs> {
    const named = Object.entries<Readout<unknown>>(readouts);
    const specs = named.map(([, { spec }]) => spec);
    const results = await this.store.addon.predict(this.network, tokens, precision, specs);
    return Object.fromEntries(
      named.map(([name, { decode }], index) => [name, decode(results[index])]),
    ) as Outputs;
  }

  async embed(texts: string[], precision: Precision): Promise<Float32Array[]> {
    const { vectors } = await this.predict(await this.tokenize(texts), precision, { vectors: EMBEDDINGS });
    return texts.map((_, index) => vectors.slice(index * this.width, (index + 1) * this.width));
  }

  /** Adds each text's unit vector to its row of a matrix on the CPU, without copying the vectors into JavaScript. */
  async embedInto(
    store: TensorStore,
    name: string,
    items: { text: string; row: number }[],
    { signal, onProgress }: ProgressOptions,
    precision: Precision = 'fp32',
  ): Promise<void> {
    if (items.length > 0) await this.prepare(precision);
    let done = 0;
    for (const batch of this.batches(items)) {
      throwIfAborted(signal);
      const tokens = await this.tokenize(batch.map(({ text }) => text));
      const rows = Int32Array.from(batch, ({ row }) => row);
      await store.addon.addEmbeddings(this.network, tokens, store.handle, name, rows, precision);
      done += batch.length;
      onProgress?.({ type: 'encode', stage: 'index', done, total: items.length });
    }
  }

  /** A hash of the weights and of everything else that decides a phrase's vector. */
  async hash(): Promise<string> {
    const { pooling, pooler, highway, maxTokens } = this.settings;
    const hash = createHash('sha256').update(
      JSON.stringify([pooling, highway, maxTokens, this.pretrained.tokenizer.casing]),
    );
    const types = semanticTypesOf(this.pretrained);
    if (types) hash.update(types);
    const names = this.store.tensors.map(({ name }) => name).filter((name) => pooler || !isPooler(name));
    return hash.update((await this.store.hash(names.sort())).join('')).digest('hex');
  }

  /** Writes a Hugging Face folder. `extra` tensors, such as a masked-LM head's, go into the same weight file. */
  save(folder: string, extra: StoredTensor[] = []): Promise<void> {
    const own = this.store.tensors.filter(({ name }) => !name.startsWith('highway.'));
    const stores = new Map([...own, ...extra].map(({ name, store }) => [name, store.handle]));
    return savePretrained(
      folder,
      { ...this.pretrained, pooling: this.settings.pooling },
      (name, file, offset) =>
        this.store.addon.writeTensor(stores.get(name) ?? this.store.handle, name, file, offset),
      new Map([...own, ...extra].map(({ name, shape }) => [name, shape])),
    );
  }

  protected async release(): Promise<void> {
    await Promise.all([this.store.addon.release(this.network), disposeAll(this.store)]);
  }
}
