import { createRequire } from 'node:module';
import { BertmcnError, type ErrorCode, messageOf, systemCode } from '../errors.js';
import { packagePath } from '../io/paths.js';
import type { DType, EncoderConfig, Pooling, TensorSource } from '../pretrained/types.js';
import { openLibtorch } from '../setup/open.js';

declare const kind: unique symbol;
/** A native object. It lives until `release`, or until it is collected, and while any job uses it. */
export type Handle<Kind extends string> = { readonly [kind]: Kind };
export type Tensors = Handle<'tensors'>;
export type Network = Handle<'network'>;
export type Trainer = Handle<'trainer'>;

export interface Placement {
  /** `cpu` or `cuda:N` */
  device: string;
  threads: number;
}

/** `int8` is for CPUs and `fp16` for CUDA. */
export type Precision = 'fp32' | 'int8' | 'fp16';

/** Phrases' token ids, end to end. */
export interface Tokens {
  ids: Int32Array;
  lengths: Int32Array;
  /** For each token: 1 in the second text of a pair. */
  segments?: Int32Array;
  /** For each token: its row of UmlsBERT's table, or 0 for none. */
  semanticTypes?: Int32Array;
}

/** A sparse matrix: `phrases[i]` should give `weights[i]` to `columns[i]`. */
export interface Targets {
  phrases: Int32Array;
  columns: Int32Array;
  weights: Float32Array;
  /** Whether the columns are the batch's own phrases rather than the head's rows. */
  pairs?: boolean;
  /** The tokens to classify, instead of whole phrases. `phrases` then counts among these. */
  positions?: Int32Array;
  /** More inputs for the classifier, phrase by phrase. Its `feature_rows` weigh them. */
  features?: Float32Array;
  /** For each token: its tf-idf weight for DNorm, or the answer to the char-CNN's second task. */
  tokenValues?: Float32Array;
}

/** The unit vector that each phrase should have, end to end. */
export interface VectorTargets {
  vectors: Float32Array;
}

export interface Rates {
  encoder: number;
  head: number;
  weightDecay: number;
  maxGradientNorm: number;
}

/** Where each thing that is known of a phrase and a concept lies among a match's features. */
export const FEATURES = {
  /** The cosine to the concept's learnt row, else to the mean of its rows. For the classifier, the logit. */
  centre: 0,
  /** The best cosine among its names and examples. */
  nearest: 1,
  /** The best cosine of character trigrams among them. */
  spelling: 2,
  /** 1 if it has a learnt row. */
  learnt: 3,
  /** log(1 + its examples) */
  examples: 4,
  /** log(1 + its examples that are spelt like the phrase) */
  votes: 5,
  /** The same cosine as `spelling`, as far as it comes from words that neither the tokenizer nor the head knows. */
  strange: 6,
} as const;
export const FEATURE_COUNT = Object.keys(FEATURES).length;

/** Sets of trigrams end to end, and where each starts. */
export interface Trigrams {
  grams: Int32Array;
  gramOffsets: Int32Array;
}

export interface Query {
  /** Each phrase's trigrams, and those of its strange words. */
  whole: Trigrams;
  strange: Trigrams;
  /** One for each feature. */
  weights: Float32Array;
  /** 1 for each concept that may be ranked. */
  allowed?: Uint8Array;
  count: number;
}

/** `count` places for each phrase, the best first. An unfilled place has concept -1. */
export interface Ranking {
  concepts: Int32Array;
  probabilities: Float32Array;
  /** The name or example that came closest, or -1. */
  rows: Int32Array;
  features: Float32Array;
  /** For each phrase, the best score among the rows of no concept. */
  background: Float32Array;
}

/**
 * The addon's whole contract. Arguments are copied at the call; what returns a promise runs on the process's
 * one compute thread. Jobs run in the order of their calls, except that predictions go first.
 */
export interface Addon {
  describeRuntime(): Promise<{ torchVersion: string; kernels: string; cudaDevices: number }>;
  release(handle: Handle<string>): Promise<void>;
  /** Drops this thread's waiting jobs and blocks until its running one ends. */
  close(): void;

  createTensors(placement: Placement): Tensors;
  /** Refuses NaN, infinity, and integers where weights are wanted. */
  readTensor(tensors: Tensors, name: string, source: TensorSource, as: DType): Promise<void>;
  writeTensor(tensors: Tensors, name: string, file: string, offset: number): Promise<void>;
  setTensor(
    tensors: Tensors,
    name: string,
    values: Int32Array | Float32Array | Float64Array,
    shape: number[],
  ): Promise<void>;
  /** Draws from a normal distribution, or with no deviation fills with the mean. */
  fillTensor(
    tensors: Tensors,
    name: string,
    how: { shape: number[]; dtype: DType; mean: number; deviation: number; seed: number },
  ): Promise<void>;
  copyTensor(tensors: Tensors, name: string, source: Tensors, sourceName: string): Promise<void>;
  /** Copies rows of `source`'s tensor of the same name. */
  copyRows(tensors: Tensors, name: string, source: Tensors, from: Int32Array, to: Int32Array): Promise<void>;
  /** Adds to each row the mean of one bag of the source tensor's rows. */
  addMeanRows(
    tensors: Tensors,
    name: string,
    source: Tensors,
    sourceName: string,
    bags: Tokens,
  ): Promise<void>;
  setDiagonal(tensors: Tensors, name: string, value: number): Promise<void>;
  /** The cosine of each row of one tensor to every row of another. */
  cosines(tensors: Tensors, name: string, otherName: string): Promise<Float32Array>;
  normalizeRows(tensors: Tensors, name: string): Promise<void>;
  /** Flat: an `Int32Array` for integers, a `Float64Array` for float64, else a `Float32Array`. */
  getTensor<Values extends Int32Array | Float32Array | Float64Array>(
    tensors: Tensors,
    name: string,
  ): Promise<Values>;
  hashTensor(tensors: Tensors, name: string): Promise<string>;

  /** A network over `tensors`, which it shares. */
  createNetwork(
    tensors: Tensors,
    config: {
      encoder: EncoderConfig;
      pooling: Pooling;
      gate: 'none' | 'softmax' | 'sigmoid';
      pooler?: boolean;
    },
  ): Promise<Network>;
  /** Whether our own CPU kernels can run it, which int8 needs. */
  hasKernels(network: Network): boolean;
  /** Lays the weights out for a precision, until the next training step. int8 needs a sample of phrases. */
  prepare(network: Network, precision: Precision, sample?: Tokens): Promise<void>;
  /** The last layer's output for every token. */
  hiddenStates(network: Network, tokens: Tokens, precision: Precision): Promise<Float32Array>;
  /** A unit vector for each phrase. */
  embed(network: Network, tokens: Tokens, precision: Precision): Promise<Float32Array>;
  /** The probabilities that the network's own `rows` and `bias` give each phrase, or each token at `positions`. */
  classify(
    network: Network,
    tokens: Tokens,
    precision: Precision,
    positions?: Int32Array,
  ): Promise<Float32Array>;
  /** Adds each phrase's unit vector to a row of `rows` among `tensors`, which are on the CPU. */
  embedInto(network: Network, tokens: Tokens, tensors: Tensors, rows: Int32Array): Promise<void>;
  /** Sets a head's `concept_norms` from its rows. */
  measureNorms(tensors: Tensors, concepts: number): Promise<void>;
  createHead(
    tensors: Tensors,
    config: { concepts: number; cosine: boolean; placement: Placement },
  ): Promise<Handle<'head'>>;
  rank(
    network: Network,
    tokens: Tokens,
    head: Handle<'head'>,
    query: Query,
    precision: Precision,
  ): Promise<Ranking>;
  loadScript(path: string, placement: Placement): Promise<Handle<'script'>>;
  /**
   * The best `min(count, labels)` labels of each phrase, all with probability 0 where its scores are not finite.
   * The first batch decides whether the model gives logits or probabilities.
   */
  runScript(
    script: Handle<'script'>,
    tokens: Tokens,
    padId: number,
    count: number,
  ): Promise<Pick<Ranking, 'concepts' | 'probabilities'> & { labels: number }>;

  /**
   * For `Targets`, the network's tensors must hold `rows`, and `bias` unless there is a `cosineScale`.
   * Masked LM needs BERT's `cls.predictions` instead.
   */
  createTrainer(
    network: Network,
    config: {
      frozenLayers?: number;
      cosineScale?: number;
      maskedLm?: 'one-label' | 'multi-label';
      dropout: boolean;
      mixedPrecision: boolean;
    },
  ): Promise<Trainer>;
  createBaseline(
    tensors: Tensors,
    config: {
      kind: 'dnorm' | 'logistic' | 'cnn' | 'char-cnn' | 'gru';
      trainsWords: boolean;
      dropout: boolean;
    },
  ): Promise<Trainer>;
  /** A step is `forward`, `backward` and `update`. */
  forward(trainer: Trainer, tokens: Tokens, targets: Targets | VectorTargets, seed: number): Promise<void>;
  backward(trainer: Trainer): Promise<void>;
  update(trainer: Trainer, rates: Rates): Promise<void>;
  /** The loss of each step since the last call. It waits for a GPU, which a step never does. */
  takeLosses(trainer: Trainer): Promise<Float32Array>;
  /** Each phrase's best row, its probability, and the loss. Against vectors there is only the loss. */
  score(
    trainer: Trainer,
    tokens: Tokens,
    targets: Targets | VectorTargets,
  ): Promise<{ best: Int32Array; probabilities: Float32Array; losses: Float32Array }>;
  /** After `backward`. A frozen tensor has none. */
  gradient(trainer: Trainer, name: string): Promise<Float32Array | undefined>;
  /** Keeps a copy of the trainable tensors, which `recall` goes back to. */
  remember(trainer: Trainer): Promise<void>;
  recall(trainer: Trainer): Promise<void>;
  /**
   * Shares AdamW's moments with `store`, as `mean.NAME` and `square.NAME`, or takes them from it.
   * A word table that is trained by rows also has `order.NAME`.
   */
  exportMoments(trainer: Trainer, store: Tensors): Promise<void>;
  importMoments(trainer: Trainer, store: Tensors, steps: number): Promise<void>;
}

const MEMORY_ADVICE = ' Use a smaller encoder, batchSize or maxTokens, or freeze more layers.';

/** The functions that return no promise. */
const IMMEDIATE: string[] = ['close', 'createTensors', 'hasKernels'] satisfies (keyof Addon)[];

function coded(error: unknown): BertmcnError {
  const code = (systemCode(error) ?? 'NATIVE_FAILURE') as ErrorCode;
  return new BertmcnError(code, messageOf(error) + (code === 'OUT_OF_MEMORY' ? MEMORY_ADVICE : ''));
}

type NativeFunction = (...parameters: unknown[]) => unknown;

/** Wrong arguments and failed jobs alike become `BertmcnError`s, made after the `await` to keep the caller's stack. */
function withCodes(name: string, call: NativeFunction): NativeFunction {
  if (IMMEDIATE.includes(name)) {
    return (...parameters) => {
      try {
        return call(...parameters);
      } catch (error) {
        throw coded(error);
      }
    };
  }
  return async (...parameters) => {
    try {
      return await call(...parameters);
    } catch (error) {
      throw coded(error);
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
