// The networks that the BertMCN paper compares with. native/baselines has their mathematics.

import type { ObjectiveSpec } from './addon.js';
import type { EmbeddingTable } from './embedding-table.js';
import { Head } from './heads.js';
import { headParameter, type Parameter, parameterSpecs } from './parameters.js';
import { disposeAll, Shared } from './shared.js';
import { TensorStore } from './tensor-store.js';
import { type Heads, parametersOf, Trainer } from './trainer.js';
import type { Placement, Tokens, WeightedLabels } from './types.js';

const WORD_CNN = { windows: [3, 4, 5], filters: 100 };
const CHAR_CNN = { width: 32, context: 9, contextFilters: 32, windows: [3, 5, 7], filters: 128 };
const GRU = { units: 100, attention: 100 };

export type BaselineArchitecture =
  | { kind: 'logistic' | 'cnn' | 'gru'; words: EmbeddingTable; maxWords: number }
  | { kind: 'char-cnn'; alphabetSize: number }
  /** `names` are the concepts' names as tf-idf vectors, in the concepts' order. */
  | {
      kind: 'dnorm';
      vocabularySize: number;
      names: Tokens & { weights: Float32Array };
      namesPerConcept: Int32Array;
    };

/** DNorm scores the concepts itself, so its head is only a loss. */
export class MarginRankingHead extends Head<WeightedLabels> {
  objective(targets: WeightedLabels): ObjectiveSpec {
    return { head: { kind: 'identity' }, loss: { kind: 'margin-ranking', targets } };
  }
}

/** The char-CNN's second task. The target of each character is 1 if it belongs to a name of the phrase's concept. */
export class CharacterMarksHead extends Head<Float32Array> {
  objective(targets: Float32Array): ObjectiveSpec {
    return {
      head: { kind: 'identity', positions: Int32Array.from(targets.keys()) },
      loss: { kind: 'binary', targets },
    };
  }
}

/** Initializes a baseline's tensors, and returns the width of the vector that it gives for a phrase. */
async function initNetwork(
  store: TensorStore,
  architecture: BaselineArchitecture,
  seedOf: (tensor: string) => number,
): Promise<number> {
  const init = (name: string, shape: number[], deviation: number) =>
    store.init(name, shape, seedOf(name), deviation);
  async function linear(name: string, inputs: number, outputs: number): Promise<void> {
    await init(`${name}.weight`, [outputs, inputs], inputs ** -0.5);
    await store.fill(`${name}.bias`, [outputs]);
  }
  async function convolutions(width: number, { windows, filters }: typeof WORD_CNN): Promise<number> {
    for (const [index, window] of windows.entries()) await linear(`conv.${index}`, window * width, filters);
    return windows.length * filters;
  }

  if (architecture.kind === 'dnorm') {
    const { vocabularySize, names, namesPerConcept } = architecture;
    const starts = new Int32Array(names.lengths.length);
    for (let name = 1; name < starts.length; name++)
      starts[name] = starts[name - 1] + names.lengths[name - 1];
    // With the identity as its similarity matrix, DNorm starts as the plain tf-idf cosine.
    await store.setIdentity('similarity', vocabularySize);
    const lists = { words: names.ids, weights: names.weights, starts, counts: namesPerConcept };
    for (const [name, values] of Object.entries(lists)) await store.set(`names.${name}`, values);
    return namesPerConcept.length;
  }
  if (architecture.kind === 'char-cnn') {
    const { width, context, contextFilters } = CHAR_CNN;
    await init('words', [architecture.alphabetSize, width], 1);
    await linear('context', context * width, contextFilters);
    await linear('mark', contextFilters, 1);
    return convolutions(width, CHAR_CNN);
  }
  const { kind, words, maxWords } = architecture;
  await store.copy({ ...words.tensor, name: 'words' });
  if (kind === 'logistic') return maxWords * words.width;
  if (kind === 'cnn') return convolutions(words.width, WORD_CNN);
  for (const direction of ['forward', 'backward']) {
    await linear(`${direction}.input`, words.width, 3 * GRU.units);
    await linear(`${direction}.state`, GRU.units, 3 * GRU.units);
  }
  await linear('attention', 2 * GRU.units, GRU.attention);
  await init('query', [1, GRU.attention], GRU.attention ** -0.5);
  return 2 * GRU.units;
}

/** A baseline's counterpart of `Encoder`. It runs only inside a `BaselineTrainer`. */
export class BaselineNetwork extends Shared {
  constructor(
    readonly kind: BaselineArchitecture['kind'],
    readonly store: TensorStore,
    readonly width: number,
  ) {
    super();
  }

  /** `seedOf` gives each tensor its own seed. */
  static async create(
    architecture: BaselineArchitecture,
    placement: Placement,
    seedOf: (tensor: string) => number,
  ): Promise<BaselineNetwork> {
    await using store = await TensorStore.create(placement);
    const width = await initNetwork(store, architecture, seedOf);
    return new BaselineNetwork(architecture.kind, store.share(), width);
  }

  /** The word vectors take the encoder's learning rate. They and DNorm's matrix get no weight decay. */
  parameters({ trainsWords }: { trainsWords: boolean }): Parameter[] {
    return this.store.tensors.map(headParameter).flatMap((parameter): Parameter | [] => {
      if (parameter.name.startsWith('names.')) return [];
      if (parameter.name === 'words')
        return trainsWords ? { ...parameter, group: 'encoder', decays: false } : [];
      return parameter.name === 'similarity' ? { ...parameter, decays: false } : parameter;
    });
  }

  protected release(): Promise<void> {
    return disposeAll(this.store);
  }
}

export class BaselineTrainer<H extends Heads> extends Trainer<H> {
  /** The trainer takes a share of the network and of each head. */
  static async create<H extends Heads>(
    network: BaselineNetwork,
    heads: H,
    options: { trainsWords: boolean; dropout: boolean },
  ): Promise<BaselineTrainer<H>> {
    const { kind, store, width } = network;
    const parameters = [...network.parameters(options), ...parametersOf(heads)];
    const config = { kind, width, dropout: options.dropout };
    const handle = await store.addon.createBaselineTrainer(store.handle, parameterSpecs(parameters), config);
    return new BaselineTrainer(handle, network, parameters, heads);
  }
}
