// Heads turn an encoder's output into scores. native/model/heads.cpp has their mathematics.

import { MASKED_LM_BIAS, maskedLmShapes } from '../pretrained/keys.js';
import type { ProgressOptions } from '../progress.js';
import type { ObjectiveSpec } from './addon.js';
import { type Encoder, headReadout, type Readout } from './encoder.js';
import { FLOAT_BYTES } from './memory.js';
import { headParameter, type Parameter } from './parameters.js';
import { disposeAll, Shared } from './shared.js';
import { type StoredTensor, TensorStore } from './tensor-store.js';
import type { Labels, Placement, WeightedLabels } from './types.js';

/** A head owns its tensors, and says which loss compares its output with one batch's `Targets`. */
export abstract class Head<Targets> extends Shared {
  /** Whether it multiplies by the encoder's word table. */
  readonly tiedEmbeddings: boolean = false;

  abstract objective(targets: Targets): ObjectiveSpec;

  parameters(): Parameter[] {
    return [];
  }

  /** The memory that a step takes for this head, where that is enough to matter. */
  activationBytes(_targets: Targets): number {
    return 0;
  }

  protected async release(): Promise<void> {}
}

abstract class HeadWithTensors<Targets> extends Head<Targets> {
  protected constructor(readonly store: TensorStore) {
    super();
  }

  get tensors(): StoredTensor[] {
    return this.store.tensors;
  }

  override parameters(): Parameter[] {
    return this.tensors.map(headParameter);
  }

  hash(): Promise<string[]> {
    return this.store.hash();
  }

  protected override release(): Promise<void> {
    return disposeAll(this.store);
  }
}

export interface LinearTargets extends WeightedLabels {
  /** The tokens to classify, instead of whole phrases. `rows` then counts among these. */
  positions?: Int32Array;
  /** For a head with label features: one number for each phrase and label. */
  features?: Float32Array;
}

interface LinearShape {
  labels: number;
  width: number;
  placement: Placement;
}

function linearLayout({ labels, width }: LinearShape): { name: string; shape: number[] }[] {
  return [
    { name: 'rows', shape: [labels, width] },
    { name: 'bias', shape: [labels] },
  ];
}

/** A linear classifier, over whole phrases or over chosen tokens. */
export class LinearHead extends HeadWithTensors<LinearTargets> {
  static async create(layout: LinearShape, seed: number): Promise<LinearHead> {
    await using store = await TensorStore.create(layout.placement);
    for (const { name, shape } of linearLayout(layout)) await store.init(name, shape, seed);
    return new LinearHead(store.share());
  }

  static async read(file: string, layout: LinearShape, prefix?: string): Promise<LinearHead> {
    await using store = await TensorStore.create(layout.placement);
    await store.readFile(file, linearLayout(layout), prefix);
    return new LinearHead(store.share());
  }

  /** Adds an input for each label. At first a label's own feature counts `weight` for it, and the others' nothing. */
  addLabelFeatures(weight: number): Promise<void> {
    return this.store.setIdentity('feature_rows', this.tensors[0].shape[0], weight);
  }

  /** The labels' probabilities for each phrase, or for each of the tokens at `positions`, end to end. */
  probabilities(positions?: Int32Array): Readout<Float32Array> {
    return headReadout({ kind: 'linear', tensors: this.store.handle, positions }, { softmax: true });
  }

  objective({ positions, features, ...targets }: LinearTargets): ObjectiveSpec {
    return {
      head: { kind: 'linear', tensors: this.store.handle, positions, features },
      loss: { kind: 'cross-entropy', targets },
    };
  }
}

/** The words of a batch: the token that each starts with, and how many each text has. */
export interface WordPositions {
  positions: Int32Array;
  counts: Int32Array;
}

/** `rows` counts among the batch's words, and `columns` among those of the row's own text. A weight is 1 for a link, or 0. */
export type PointerTargets = WordPositions & WeightedLabels;

/** The size of a pointer's queries and keys, and how many words away its bias still tells distances apart. */
const POINTER = { size: 48, reach: 24 };

function pointerLayout(width: number): { name: string; shape: number[] }[] {
  const projections = ['query', 'key'].flatMap((name) => [
    { name: `${name}.weight`, shape: [POINTER.size, width] },
    { name: `${name}.bias`, shape: [POINTER.size] },
  ]);
  return [...projections, { name: 'distance', shape: [2 * POINTER.reach + 1] }];
}

/** Scores a link from each word to each word of the same text. */
export class PointerHead extends HeadWithTensors<PointerTargets> {
  static async create({ width, placement }: Omit<LinearShape, 'labels'>, seed: number): Promise<PointerHead> {
    await using store = await TensorStore.create(placement);
    for (const [index, { name, shape }] of pointerLayout(width).entries())
      await store.init(name, shape, seed + index);
    return new PointerHead(store.share());
  }

  static async read(
    file: string,
    { width, placement }: Omit<LinearShape, 'labels'>,
    prefix?: string,
  ): Promise<PointerHead> {
    await using store = await TensorStore.create(placement);
    await store.readFile(file, pointerLayout(width), prefix);
    return new PointerHead(store.share());
  }

  /** A row of logits for each word, as long as the largest of the `counts`. */
  logits(words: WordPositions): Readout<Float32Array> {
    return headReadout({ kind: 'pointer', tensors: this.store.handle, ...words });
  }

  objective({ positions, counts, ...targets }: PointerTargets): ObjectiveSpec {
    return {
      head: { kind: 'pointer', tensors: this.store.handle, positions, counts },
      loss: { kind: 'sparse-binary', targets },
    };
  }
}

/** A classifier whose logits are `scale` times the cosines to a learnt row for each label. */
export class CosineHead extends HeadWithTensors<WeightedLabels> {
  private constructor(
    store: TensorStore,
    private readonly scale: number,
  ) {
    super(store);
  }

  /** Each row starts in the direction of the mean of its `examples`' vectors. */
  static async create(
    encoder: Encoder,
    { labels, scale, examples }: { labels: number; scale: number; examples: { text: string; row: number }[] },
    progress: ProgressOptions = {},
  ): Promise<CosineHead> {
    const { placement } = encoder.settings;
    await using sums = await TensorStore.create({ ...placement, device: 'cpu' });
    await sums.fill('rows', [labels, encoder.width]);
    await encoder.embedInto(sums, 'rows', examples, progress);
    await sums.normalizeRows('rows');
    await using store = await TensorStore.create(placement);
    await store.copy(sums.tensors[0]);
    return new CosineHead(store.share(), scale);
  }

  /** Weight decay would only shorten the rows, whose length does not matter. */
  override parameters(): Parameter[] {
    return super.parameters().map((parameter) => ({ ...parameter, decays: false }));
  }

  /** Scales the rows to unit length, as an index needs them. */
  normalize(): Promise<void> {
    return this.store.normalizeRows('rows');
  }

  objective(targets: WeightedLabels): ObjectiveSpec {
    return {
      head: { kind: 'cosine', tensors: this.store.handle, scale: this.scale },
      loss: { kind: 'cross-entropy', targets },
    };
  }
}

/**
 * Contrastive learning with in-batch negatives. A phrase's logits are `scale` times its cosines to the batch's other
 * phrases, so the targets' `rows` and `columns` both count phrases. A phrase that is in no row is only a negative.
 */
export class ContrastiveHead extends Head<WeightedLabels> {
  constructor(private readonly scale: number) {
    super();
  }

  objective(targets: WeightedLabels): ObjectiveSpec {
    return { head: { kind: 'contrastive', scale: this.scale }, loss: { kind: 'cross-entropy', targets } };
  }
}

/** Pulls each phrase's vector towards a teacher's. The targets are the teacher's unit vectors, end to end. */
export class DistillationHead extends Head<Float32Array> {
  objective(targets: Float32Array): ObjectiveSpec {
    return { head: { kind: 'embedding' }, loss: { kind: 'cosine-distance', targets } };
  }
}

/** `positions` are the masked tokens, `rows` counts among them, and `columns` are token ids. */
export interface MaskedLmTargets extends Labels {
  positions: Int32Array;
}

/** BERT's masked-LM head. With `multiLabel` its loss is UmlsBERT's, under which a position has several right tokens. */
export class MaskedLmHead extends HeadWithTensors<MaskedLmTargets> {
  override readonly tiedEmbeddings = true;

  private constructor(
    store: TensorStore,
    private readonly encoder: Encoder,
    private readonly multiLabel: boolean,
  ) {
    super(store);
  }

  /**
   * Reads the pretrained head, if there is one. A new head passes its input through, and its bias gives each token its
   * frequency in `tokenCounts`, so that the first steps do not wreck the encoder just to learn those frequencies.
   */
  static async create(
    encoder: Encoder,
    { tokenCounts, multiLabel }: { tokenCounts: Float64Array; multiLabel: boolean },
  ): Promise<MaskedLmHead> {
    const { config, maskedLm } = encoder.pretrained;
    const total = tokenCounts.reduce((sum, count) => sum + count + 1, 0);
    const logFrequency = (count: number) => Math.log((count + 1) / total);
    await using store = await TensorStore.create(encoder.settings.placement);
    for (const [name, shape] of maskedLmShapes(config)) {
      const source = maskedLm?.get(name);
      if (source) await store.read(name, source);
      else if (name === MASKED_LM_BIAS) await store.set(name, Float32Array.from(tokenCounts, logFrequency));
      else if (shape.length === 2) await store.setIdentity(name, shape[0]);
      else await store.fill(name, shape, name.endsWith('LayerNorm.weight') ? 1 : 0);
    }
    return new MaskedLmHead(store.share(), encoder, multiLabel);
  }

  objective({ positions, ...targets }: MaskedLmTargets): ObjectiveSpec {
    return {
      head: { kind: 'masked-lm', tensors: this.store.handle, network: this.encoder.network, positions },
      loss: { kind: this.multiLabel ? 'multi-label' : 'sparse-cross-entropy', targets },
    };
  }

  /** The logits over the whole vocabulary, and their gradients. */
  override activationBytes({ positions }: MaskedLmTargets): number {
    return 2 * FLOAT_BYTES * positions.length * this.encoder.pretrained.config.vocabSize;
  }
}
