import { createHash } from 'node:crypto';
import { BertmcnError, throwIfAborted } from '../errors.js';
import { savePretrained } from '../pretrained/index.js';
import { isPooler } from '../pretrained/keys.js';
import { keepLayers } from '../pretrained/layers.js';
import type { EncoderConfig, Pooling, PretrainedEncoder, TensorSource } from '../pretrained/types.js';
import { batchesOf } from '../tokenizer/batches.js';
import type { Encoded } from '../tokenizer/tokenizer.js';
import {
  type Addon,
  loadAddon,
  type Network,
  type Placement,
  type Precision,
  type Tensors,
  type Trainer,
} from './addon.js';
import { completeWeights, WEIGHT_DEVIATION } from './init-weights.js';
import { precisionsOf, refusePrecision, SAMPLE_PHRASES } from './precision.js';
import { Resources, Shared } from './resources.js';

export type Highway = 'softmax' | 'sigmoid' | false;

export interface EncoderSettings {
  pooling: Pooling;
  highway: Highway;
  /** Whether BERT's dense layer and tanh follow the pooling. */
  pooler?: boolean;
  maxTokens: number;
  placement: Placement;
}

/** A closed sigmoid gate, so that a new highway layer starts near the identity, as the softmax one does. */
const SIGMOID_GATE_BIAS = -2;
/** A CPU thread's share of a batch: 768 tokens through MiniLM's 6 layers of 384. */
const BATCH_WORK = 768 * 6 * 384 ** 2;

export function highwayShapes(highway: Highway, hiddenSize: number): [string, number[]][] {
  if (!highway) return [];
  return ['transform', 'gate'].flatMap((part): [string, number[]][] => [
    [`highway.${part}.weight`, [hiddenSize, hiddenSize]],
    [`highway.${part}.bias`, [hiddenSize]],
  ]);
}

export function longestInput({ maxPositions, positionOffset }: EncoderConfig): number {
  return maxPositions - positionOffset;
}

/** Refuses options that ask for more layers or tokens than the encoder has. */
export function requireRoom(
  caller: string,
  { config, name }: Pick<PretrainedEncoder, 'config' | 'name'>,
  { freeze, maxTokens }: { freeze?: number | false; maxTokens?: number },
): void {
  const refuse = (cause: string) => new BertmcnError('INVALID_OPTION', `${caller}: ${cause}.`);
  if (freeze && freeze > config.layers)
    throw refuse(`option 'freeze': ${name} has ${config.layers} layers, but got ${freeze}`);
  if (maxTokens && maxTokens > longestInput(config)) {
    throw refuse(
      `option 'maxTokens': ${name} reads at most ${longestInput(config)} tokens, but got ${maxTokens}`,
    );
  }
}

/** A tokenizer and a network with its weights: everything from text to one vector a phrase. */
export class Encoder extends Shared {
  readonly addon: Addon;
  /** Tokens in a batch. On a CPU that is a fraction of a second, so that other callers soon get a turn. */
  readonly batchTokens: number;
  /** Those that it can run at on its device, fp32 first. */
  readonly precisions: Precision[];

  private constructor(
    resources: Resources,
    readonly checkpoint: PretrainedEncoder,
    readonly settings: EncoderSettings,
    readonly tensors: Tensors,
    readonly network: Network,
    /** The shapes of the encoder's tensors that did not come from the checkpoint. */
    private readonly drawn = new Map<string, number[]>(),
  ) {
    super(resources);
    this.addon = resources.addon;
    const { device, threads } = settings.placement;
    const { layers, hiddenSize } = checkpoint.config;
    const perThread = Math.min(2048, Math.max(192, Math.round(BATCH_WORK / (layers * hiddenSize ** 2))));
    this.batchTokens = device === 'cpu' ? perThread * threads : 16_384;
    this.precisions = precisionsOf(device, this.addon.hasKernels(network));
  }

  /** The highway layer is read from `saved`, or else drawn from `seed`. */
  static async open(
    checkpoint: PretrainedEncoder,
    settings: EncoderSettings,
    { saved, seed = 0, signal }: { saved?: Map<string, TensorSource>; seed?: number; signal?: AbortSignal },
  ): Promise<Encoder> {
    const addon = await loadAddon();
    await using resources = new Resources(addon);
    const tensors = resources.hold(addon.createTensors(settings.placement));
    throwIfAborted(signal);
    await Promise.all(
      [...checkpoint.tensors].map(([name, source]) => addon.readTensor(tensors, name, source, 'float32')),
    );
    throwIfAborted(signal);
    for (const [index, [name, shape]] of highwayShapes(
      settings.highway,
      checkpoint.config.hiddenSize,
    ).entries()) {
      const source = saved?.get(name);
      if (source) await addon.readTensor(tensors, name, source, 'float32');
      if (saved) continue;
      const mean = name === 'highway.gate.bias' && settings.highway === 'sigmoid' ? SIGMOID_GATE_BIAS : 0;
      const deviation = shape.length === 2 ? WEIGHT_DEVIATION : 0;
      await addon.fillTensor(tensors, name, { shape, dtype: 'float32', mean, deviation, seed: seed + index });
    }
    const drawn = await completeWeights(addon, tensors, checkpoint, { ...settings, seed });
    return await Encoder.#over(resources, tensors, checkpoint, settings, drawn);
  }

  static async #over(
    resources: Resources,
    tensors: Tensors,
    checkpoint: PretrainedEncoder,
    settings: EncoderSettings,
    drawn?: Map<string, number[]>,
  ): Promise<Encoder> {
    const config = {
      encoder: checkpoint.config,
      pooling: settings.pooling,
      gate: settings.highway || 'none',
      pooler: settings.pooler,
    } as const;
    const network = resources.hold(await resources.addon.createNetwork(tensors, config));
    return new Encoder(resources.keep(), checkpoint, settings, tensors, network, drawn);
  }

  /** A copy that has only these layers, numbered from 0. */
  async withLayers(layers: number[]): Promise<Encoder> {
    const { addon, settings } = this;
    const { pretrained: checkpoint, origins } = keepLayers(this.checkpoint, layers);
    await using resources = new Resources(addon);
    const tensors = resources.hold(addon.createTensors(settings.placement));
    for (const name of [...origins.keys(), ...this.highwayNames]) {
      await addon.copyTensor(tensors, name, this.tensors, origins.get(name) ?? name);
    }
    return await Encoder.#over(resources, tensors, checkpoint, settings);
  }

  get highwayNames(): string[] {
    return highwayShapes(this.settings.highway, this.width).map(([name]) => name);
  }

  /** Readies the weights as they are now for prediction. Unprepared, only fp32 runs, on the plain operations. */
  async prepare(precision: Precision): Promise<void> {
    if (!this.precisions.includes(precision)) refusePrecision(precision, this.settings.placement.device);
    const sample = precision === 'int8' ? await this.tokenize(SAMPLE_PHRASES) : undefined;
    await this.addon.prepare(this.network, precision, sample);
  }

  /** One of its network's trainers, for the training loop. */
  pupil(trainer: Trainer): { addon: Addon; trainer: Trainer; device: string } {
    return { addon: this.addon, trainer, device: this.settings.placement.device };
  }

  get width(): number {
    return this.checkpoint.config.hiddenSize;
  }

  async tokenize(texts: string[]): Promise<Encoded> {
    const encoded = await this.checkpoint.tokenizer.encode(texts, this.settings.maxTokens);
    return this.typeOfToken ? { ...encoded, semanticTypes: this.typesOf(encoded.ids) } : encoded;
  }

  get typeOfToken(): Int32Array | undefined {
    return this.checkpoint.config.semanticTypes > 0 ? this.checkpoint.tokenTable?.typeOfToken : undefined;
  }

  /** Each token's row of the table of semantic types, if the encoder has one. */
  typesOf(ids: Int32Array): Int32Array | undefined {
    const { typeOfToken } = this;
    return typeOfToken && ids.map((id) => typeOfToken[id]);
  }

  /** Splits items into batches of this encoder's size. */
  batches<Item extends { text: string }>(items: Iterable<Item>): Iterable<Item[]> {
    return batchesOf(items, this.batchTokens, this.settings.maxTokens);
  }

  async embed(texts: string[], precision: Precision): Promise<Float32Array[]> {
    const flat = await this.addon.embed(this.network, await this.tokenize(texts), precision);
    return texts.map((_, index) => flat.slice(index * this.width, (index + 1) * this.width));
  }

  /** Adds each text's unit vector to its row of `target`'s `rows`. */
  async embedInto(
    target: Tensors,
    items: { text: string; row: number }[],
    signal?: AbortSignal,
    onDone?: (count: number) => void,
  ): Promise<void> {
    if (items.length > 0) await this.prepare('fp32');
    let done = 0;
    for (const batch of this.batches(items)) {
      throwIfAborted(signal);
      const tokens = await this.tokenize(batch.map(({ text }) => text));
      await this.addon.embedInto(
        this.network,
        tokens,
        target,
        Int32Array.from(batch, ({ row }) => row),
      );
      done += batch.length;
      onDone?.(done);
    }
  }

  /** Of the weights and of all else that decides a phrase's vector. */
  async hash(): Promise<string> {
    const { pooling, highway, maxTokens } = this.settings;
    const hash = createHash('sha256').update(
      JSON.stringify([pooling, highway, maxTokens, this.checkpoint.tokenizer.casing]),
    );
    if (this.typeOfToken) hash.update(this.typeOfToken);
    const names = new Set([...this.checkpoint.tensors.keys(), ...this.drawn.keys(), ...this.highwayNames]);
    for (const name of [...names].filter((name) => this.settings.pooler || !isPooler(name)).sort()) {
      hash.update(await this.addon.hashTensor(this.tensors, name));
    }
    return hash.digest('hex');
  }

  /** Writes the Hugging Face folder, which has all but the highway layer, and `more` of its tensors. */
  save(folder: string, more: Iterable<[string, number[]]> = []): Promise<void> {
    return savePretrained(
      folder,
      { ...this.checkpoint, pooling: this.settings.pooling },
      (name, file, offset) => this.addon.writeTensor(this.tensors, name, file, offset),
      new Map([...this.drawn, ...more]),
    );
  }
}
