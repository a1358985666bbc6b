import { createRequire } from 'node:module';
import { BertmcnError, type ErrorCode, messageOf, msg, option, systemCode } from '../errors.js';
import { packagePath } from '../io/paths.js';
import type { DType, EncoderConfig, Pooling, TensorSource } from '../pretrained/types.js';
import { openLibtorch } from '../setup/open.js';
import type { Trigrams } from '../tokenizer/keys.js';
import type { Features } from './features.js';
import type { Labels, Placement, Precision, Rates, RowScores, Tokens, WeightedLabels } from './types.js';

declare const kind: unique symbol;
/** A native object. It lives until it is released or garbage-collected, and for as long as any job uses it. */
export type Handle<Kind extends string> = { readonly [kind]: Kind };
type Store = Handle<'store'>;
type Network = Handle<'network'>;
type Trainer = Handle<'trainer'>;

/** A head of native/model/heads.h. It reads the tokens at `positions`, or without them each whole phrase. */
export type HeadSpec = { positions?: Int32Array } & (
  | { kind: 'identity' | 'embedding' }
  | { kind: 'linear'; tensors: Store; features?: Float32Array }
  | { kind: 'cosine'; tensors: Store; scale: number }
  | { kind: 'contrastive'; scale: number }
  | { kind: 'pointer'; tensors: Store; counts: Int32Array }
  | { kind: 'masked-lm'; tensors: Store; network: Network }
);

/** A loss of native/train/losses.h, with one batch's targets. */
type LossSpec =
  | { kind: 'cross-entropy' | 'margin-ranking' | 'sparse-binary'; targets: WeightedLabels }
  | { kind: 'sparse-cross-entropy' | 'multi-label'; targets: Labels }
  | { kind: 'binary' | 'cosine-distance'; targets: Float32Array };

export interface ObjectiveSpec {
  head: HeadSpec;
  loss: LossSpec;
}
type WeightedObjective = ObjectiveSpec & { weight: number };

/** Registers the tensor `tensor` of `store` for training, under `name`. */
export interface ParameterSpec {
  name: string;
  store: Store;
  tensor: string;
  group: 'encoder' | 'head';
  decays: boolean;
  sparseRows: boolean;
}

export interface SearchSpec {
  index: Handle<'index'>;
  /** Each phrase's trigrams, and those of its out-of-vocabulary words alone. */
  trigrams: Trigrams;
  oovTrigrams: Trigrams;
  /** 1 for each concept that may be a candidate. */
  allowed?: Uint8Array;
}

export interface ScoringSpec {
  weights: Features;
  /** How many concepts to keep for each phrase. */
  count: number;
  /** Whether "no concept" takes a share of the softmax, as it does in a classifier. */
  backgroundIsClass: boolean;
}

/** Something to read from a pass: a head's output as a flat `Float32Array`, or a `Ranking`. */
export type ReadoutSpec = { head: HeadSpec; softmax: boolean } | { search: SearchSpec; scoring: ScoringSpec };

/** `count` places for each phrase, the best first. A place that no candidate fills has concept -1. */
export interface Ranking {
  concepts: Int32Array;
  probabilities: Float32Array;
  /** The row of the name or example that came closest, or -1. */
  rows: Int32Array;
  features: Float32Array;
  /** For each phrase, the best similarity among the rows of no concept. */
  background: Float32Array;
}

export interface TensorLayout {
  name: string;
  dtype: DType;
  shape: number[];
}

export type TensorValues = Int32Array | Float32Array | Float64Array;

/**
 * The addon's whole contract, which only lib/model calls. Arguments are copied at the call. A function that
 * returns a promise runs as a job on the process's one compute thread.
 * Jobs run in the order of their calls, except that predictions go first.
 */
export interface Addon {
  describeRuntime(): Promise<{ torchVersion: string; kernels: string; cudaDevices: number }>;
  /** Runs one small kernel on the device, and rejects if it cannot. */
  probeDevice(placement: Placement): Promise<void>;
  release(handle: Handle<string>): Promise<void>;
  /** Drops this thread's waiting jobs and blocks until its running one ends. */
  close(): void;

  createStore(placement: Placement): Store;
  /** Refuses NaN, infinity, and integers where weights are wanted. */
  readTensor(store: Store, name: string, source: TensorSource, as: DType): Promise<void>;
  /** Leaves the tensor in its file until it is used. It must never be changed, and is not checked for NaN. */
  mapTensor(store: Store, name: string, source: TensorSource, as: DType): Promise<void>;
  writeTensor(store: Store, name: string, file: string, offset: number): Promise<void>;
  setTensor(store: Store, name: string, values: TensorValues, shape: number[]): Promise<void>;
  /** Draws from a normal distribution, or with no deviation fills with the mean. */
  fillTensor(
    store: Store,
    name: string,
    how: { shape: number[]; dtype: DType; mean: number; deviation: number; seed: number },
  ): Promise<void>;
  copyTensor(store: Store, name: string, source: Store, sourceName: string): Promise<void>;
  copyRows(store: Store, name: string, source: Store, from: Int32Array, to: Int32Array): Promise<void>;
  addMeanRows(store: Store, name: string, source: Store, sourceName: string, bags: Tokens): Promise<void>;
  setDiagonal(store: Store, name: string, value: number): Promise<void>;
  cosines(store: Store, name: string, other: Store, otherName: string): Promise<Float32Array>;
  normalizeTensor(store: Store, name: string): Promise<void>;
  getTensor<Values extends TensorValues>(store: Store, name: string): Promise<Values>;
  hashTensor(store: Store, name: string): Promise<string>;

  /** The network shares the store's tensors, so it sees what training changes in them. */
  createNetwork(
    store: Store,
    config: {
      encoder: EncoderConfig;
      pooling: Pooling;
      gate: 'none' | 'softmax' | 'sigmoid';
      pooler?: boolean;
    },
  ): Promise<Network>;
  /** Whether our own CPU kernels can run the network, which int8 needs. */
  hasKernels(network: Network): boolean;
  /** Rounds the layers' weights to int8, into `store`. The sample of phrases shows each layer's usual inputs. */
  quantize(network: Network, sample: Tokens, store: Store): Promise<TensorLayout[]>;
  /** Lays the weights out for a precision, until the next training step. int8 needs what `quantize` made. */
  prepare(network: Network, precision: Precision, quantized?: Store): Promise<void>;
  isPrepared(network: Network, precision: Precision): Promise<0 | 1>;
  /** Runs the network once, and gives the result of each readout. */
  predict(
    network: Network,
    tokens: Tokens,
    precision: Precision,
    readouts: ReadoutSpec[],
  ): Promise<(Float32Array | Ranking)[]>;
  /** Adds each phrase's unit vector to one of the `rows` of a tensor on the CPU. */
  addEmbeddings(
    network: Network,
    tokens: Tokens,
    store: Store,
    name: string,
    rows: Int32Array,
    precision: Precision,
  ): Promise<void>;
  /** Sets an index's `concept_norms` from its rows. */
  measureNorms(store: Store, concepts: number): Promise<void>;
  /** Adds the tables with which a search reads only a few concepts' rows, if the rows' width suits them. */
  addShortlistTables(store: Store, concepts: number): Promise<TensorLayout[]>;
  /** `exact` ignores those tables. */
  createIndex(
    store: Store,
    config: { concepts: number; cosine: boolean; exact?: boolean; placement: Placement },
  ): Promise<Handle<'index'>>;
  loadScript(path: string, placement: Placement): Promise<Handle<'script'>>;
  runScript(
    script: Handle<'script'>,
    tokens: Tokens,
    padId: number,
    count: number,
  ): Promise<Pick<Ranking, 'concepts' | 'probabilities'> & { labels: number }>;

  createEncoderTrainer(
    network: Network,
    parameters: ParameterSpec[],
    config: { frozenLayers?: number; dropout: boolean; mixedPrecision: boolean },
  ): Promise<Trainer>;
  createBaselineTrainer(
    store: Store,
    parameters: ParameterSpec[],
    config: { kind: 'dnorm' | 'logistic' | 'cnn' | 'char-cnn' | 'gru'; dropout: boolean; width: number },
  ): Promise<Trainer>;
  /** A step is `forward`, `backward` and `update`. Its loss is the weighted sum of the objectives' losses. */
  forward(trainer: Trainer, tokens: Tokens, objectives: WeightedObjective[], seed: number): Promise<void>;
  backward(trainer: Trainer): Promise<void>;
  update(trainer: Trainer, rates: Rates): Promise<void>;
  takeLosses(trainer: Trainer): Promise<Float32Array>;
  score(trainer: Trainer, tokens: Tokens, objectives: WeightedObjective[]): Promise<RowScores[]>;
  /** A parameter's gradient, between `backward` and `update`. The tests compare it with PyTorch's. */
  gradient(trainer: Trainer, name: string): Promise<Float32Array | undefined>;
  /** Overwrites each parameter with the tensor of its name in `store`. */
  loadWeights(trainer: Trainer, store: Store): Promise<void>;
  /**
   * Shares AdamW's moments with `store`, as `mean.NAME` and `square.NAME`, or copies them from it.
   * A parameter with sparse rows also has `order.NAME`.
   */
  exportMoments(trainer: Trainer, store: Store): Promise<void>;
  importMoments(trainer: Trainer, store: Store, steps: number): Promise<void>;
}

const MEMORY_ADVICE = msg` Use a smaller encoder, ${option('batchSize')} or ${option('maxTokens')}, or freeze more layers.`;

/** The functions that return no promise. */
const SYNCHRONOUS: string[] = ['close', 'createStore', 'hasKernels'] satisfies (keyof Addon)[];

function toCodedError(error: unknown): BertmcnError {
  const code = (systemCode(error) ?? 'NATIVE_FAILURE') as ErrorCode;
  return new BertmcnError(code, msg`${messageOf(error)}${code === 'OUT_OF_MEMORY' ? MEMORY_ADVICE : ''}`);
}

type NativeFunction = (...parameters: unknown[]) => unknown;

/** Wrong arguments and failed jobs alike become `BertmcnError`s, made after the `await` to keep the caller's stack. */
function withCodes(name: string, call: NativeFunction): NativeFunction {
  if (SYNCHRONOUS.includes(name)) {
    return (...parameters) => {
      try {
        return call(...parameters);
      } catch (error) {
        throw toCodedError(error);
      }
    };
  }
  return async (...parameters) => {
    try {
      return await call(...parameters);
    } catch (error) {
      throw toCodedError(error);
    }
  };
}

async function open(): Promise<Addon> {
  await openLibtorch();
  let functions: Record<string, NativeFunction>;
  try {
    functions = createRequire(import.meta.url)('node-gyp-build')(packagePath());
  } catch (error) {
    const [cause] = messageOf(error).split('\n');
    const message = `The native addon is not built, or does not load (${cause}). Run "bertmcn setup".`;
    throw new BertmcnError('SETUP_REQUIRED', message, { cause: error });
  }
  process.once('exit', () => functions.close());
  const wrapped = Object.entries(functions).map(([name, call]) => [name, withCodes(name, call)]);
  return Object.fromEntries(wrapped);
}

let opening: Promise<Addon> | undefined;

/** Opens libtorch and the addon on first use. It never downloads or builds either. */
export function loadAddon(): Promise<Addon> {
  opening ??= open().catch((error: unknown) => {
    opening = undefined;
    throw error;
  });
  return opening;
}
