import { join } from 'node:path';
import type { Addon, Handle, ObjectiveSpec } from './addon.js';
import type { Head } from './heads.js';
import type { Parameter } from './parameters.js';
import { disposeAll, Shared } from './shared.js';
import { type StoredTensor, TensorStore, writeTensors } from './tensor-store.js';
import type { Placement, Rates, RowScores, Tokens } from './types.js';

const WEIGHTS_FILE = 'weights.safetensors';
const BEST_FILE = 'best.safetensors';
const MOMENTS_FILE = 'optimizer.safetensors';
export const TRAINER_FILES = [WEIGHTS_FILE, BEST_FILE, MOMENTS_FILE];

/** The heads that are trained together, by name. */
export type Heads = Record<string, Head<unknown>>;

/** Phrases, and targets for any of the heads. One pass through the network serves them all. */
export interface Batch<H extends Heads> {
  tokens: Tokens;
  targets: { [Name in keyof H]?: H[Name] extends Head<infer Targets> ? Targets : never };
}

/** A batch's loss is the sum of its heads' losses, each times its weight here. The default weight is 1. */
export type LossWeights<H extends Heads> = { [Name in keyof H]?: number };

/** Where several heads have parameters, each one's are prefixed with its name, so that they stay apart. */
export function parametersOf(heads: Heads): Parameter[] {
  const owners = Object.entries(heads).filter(([, head]) => head.parameters().length > 0);
  return owners.flatMap(([owner, head]) =>
    head
      .parameters()
      .map((parameter) =>
        owners.length > 1 ? { ...parameter, name: `${owner}.${parameter.name}` } : parameter,
      ),
  );
}

/** A network and its heads under AdamW. This is all that the training loop knows of them. */
export abstract class Trainer<H extends Heads = Heads> extends Shared {
  /** Whether a resumed run must repeat its earlier batches through `warmFrozenCache` to give the same weights. */
  readonly needsWarmCache: boolean = false;
  readonly placement: Placement;
  readonly #addon: Addon;
  #best?: TensorStore;

  /** Takes a share of the network and of each head. */
  protected constructor(
    readonly handle: Handle<'trainer'>,
    private readonly network: Shared & { store: TensorStore },
    protected readonly parameters: Parameter[],
    protected readonly heads: H,
    private readonly lossWeights: LossWeights<H> = {},
  ) {
    super();
    this.placement = network.store.placement;
    this.#addon = network.store.addon;
    for (const part of [network, ...Object.values(heads)]) part.share();
  }

  /** Refuses a batch that cannot fit in memory. */
  requireMemoryFor(_batch: Batch<H>): void {}

  /** Queues one step, as three jobs so that predictions can run between them. `seed` decides the dropout. */
  async step(batch: Batch<H>, rates: Rates, seed: number): Promise<void> {
    await Promise.all([
      this.#addon.forward(this.handle, batch.tokens, this.objectivesOf(batch), seed),
      this.#addon.backward(this.handle),
      this.#addon.update(this.handle, rates),
    ]);
  }

  /** The loss of each step since the last call. This waits for a GPU, which `step` never does. */
  takeLosses(): Promise<Float32Array> {
    return this.#addon.takeLosses(this.handle);
  }

  /** Scores a batch without dropout, for each head that it has targets for. A head that does not classify gives only `losses`. */
  async score(batch: Batch<H>): Promise<Record<keyof H, RowScores>> {
    const objectives = this.objectivesOf(batch);
    const scores = await this.#addon.score(this.handle, batch.tokens, objectives);
    return Object.fromEntries(objectives.map(({ name }, index) => [name, scores[index]])) as Record<
      keyof H,
      RowScores
    >;
  }

  async warmFrozenCache(tokens: Tokens): Promise<void> {
    await this.score({ tokens, targets: {} });
  }

  objectivesOf({ targets }: Batch<H>): (ObjectiveSpec & { name: string; weight: number })[] {
    return Object.entries(this.heads)
      .filter(([name]) => targets[name] !== undefined)
      .map(([name, head]) => ({
        ...head.objective(targets[name]),
        name,
        weight: this.lossWeights[name] ?? 1,
      }));
  }

  get hasBest(): boolean {
    return this.#best !== undefined;
  }

  /** Keeps a copy of the parameters as they are now. */
  async saveBest(): Promise<void> {
    this.#best ??= await TensorStore.create(this.placement);
    for (const parameter of this.parameters) await this.#best.copy(parameter);
  }

  /** Sets the parameters back to the copy that `saveBest` kept, if there is one. */
  async restoreBest(): Promise<void> {
    if (this.#best) await this.#addon.loadWeights(this.handle, this.#best.handle);
  }

  async discardBest(): Promise<void> {
    await disposeAll(this.#best);
    this.#best = undefined;
  }

  /** Writes the parameters, their best copy and the optimizer's moments into a checkpoint's folder. */
  async write(folder: string): Promise<void> {
    await writeTensors(join(folder, WEIGHTS_FILE), this.parameters);
    if (this.#best) await writeTensors(join(folder, BEST_FILE), this.#best.tensors);
    await using store = await TensorStore.create(this.placement);
    await this.#addon.exportMoments(this.handle, store.handle);
    const moments = this.#momentLayout().map((moment) => ({ ...moment, store, tensor: moment.name }));
    await writeTensors(join(folder, MOMENTS_FILE), moments);
  }

  async readWeights(folder: string, { hasBest }: { hasBest: boolean }): Promise<void> {
    await using store = await TensorStore.create(this.placement);
    await store.readFile(join(folder, WEIGHTS_FILE), this.parameters);
    await this.#addon.loadWeights(this.handle, store.handle);
    if (!hasBest) return;
    this.#best ??= await TensorStore.create(this.placement);
    await this.#best.readFile(join(folder, BEST_FILE), this.parameters);
  }

  /** `steps` is how many steps the optimizer had taken. */
  async readMoments(folder: string, steps: number): Promise<void> {
    await using store = await TensorStore.create({ ...this.placement, device: 'cpu' });
    await store.readFile(join(folder, MOMENTS_FILE), this.#momentLayout());
    await this.#addon.importMoments(this.handle, store.handle, steps);
  }

  #momentLayout(): Pick<StoredTensor, 'name' | 'dtype' | 'shape'>[] {
    return this.parameters.flatMap(({ name, dtype, shape, sparseRows }) => [
      { name: `mean.${name}`, dtype, shape },
      { name: `square.${name}`, dtype, shape },
      ...(sparseRows ? [{ name: `order.${name}`, dtype, shape: [shape[0]] }] : []),
    ]);
  }

  protected async release(): Promise<void> {
    await this.#addon.release(this.handle);
    await disposeAll(this.#best, this.network, ...Object.values(this.heads));
  }
}
