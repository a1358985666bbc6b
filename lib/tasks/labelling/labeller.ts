import { z } from 'zod';
import type { Encoder } from '../../model/encoder.js';
import { parseOptions, requirePath, signalSchema } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Batcher, type SubmitOptions } from '../../serving/batcher.js';
import { Lifetime } from '../../serving/lifetime.js';
import { WeightedSemaphore } from '../../serving/semaphore.js';
import { streamResults } from '../../serving/stream.js';
import { type LabellerInfo, type LabellerParts, labellerInfo } from './parts.js';
import { classify, type Sequence } from './sequences.js';
import { saveLabeller } from './store.js';

/** Gives each sequence its probabilities. */
export type Classify = (sequences: Sequence[]) => Promise<Float32Array[]>;

export const signalOnly = z.strictObject({ signal: signalSchema.optional() });

/** Items that `predictStream` reads ahead, and items between two of `evaluate`'s progress events. */
const STREAM_WINDOW = 256;
const EVALUATION_STEP = 128;

export function batcherOf({
  encoder,
  precision,
}: Pick<LabellerParts, 'encoder' | 'precision'>): Batcher<undefined, Float32Array, Sequence> {
  return new Batcher({
    batchTokens: encoder.batchTokens,
    tokensOf: ({ ids }) => ids.length,
    run: (requests) =>
      classify(
        encoder,
        requests.map(({ item }) => item),
        precision,
      ),
  });
}

/** What a tagger and a classifier of pairs have in common. Calls may overlap freely: they are merged into batches. */
export abstract class Labeller<Task extends 'tag' | 'pairs', Item, Result> extends Lifetime {
  readonly info: Readonly<LabellerInfo<Task>>;
  readonly #parts: LabellerParts;
  readonly #batcher: Batcher<undefined, Float32Array, Sequence>;
  readonly #turns = new WeightedSemaphore();

  /** Takes over one share of the encoder. @internal */
  constructor(task: Task, parts: LabellerParts) {
    super(parts.encoder);
    this.info = Object.freeze({ ...labellerInfo(parts), task });
    this.#parts = parts;
    this.#batcher = batcherOf(parts);
  }

  /** Writes the model as a folder that `load` reads. An earlier model there is replaced in one step. */
  save(folder: string): Promise<void> {
    return this.guard(() => saveLabeller(requirePath('save', folder), this.#parts));
  }

  /** Throws where `item` is not one. `where` starts the message. @internal */
  protected abstract check(item: unknown, where: string): Item;

  /** @internal */
  protected abstract label(items: Item[], encoder: Encoder, classify: Classify): Promise<Result[]>;

  /** `predict`, for one item or an array of them. @internal */
  protected predictSome(input: unknown, options: unknown): Promise<Result | Result[]> {
    return this.admit(input, async () => {
      const { signal } = parseOptions('predict', signalOnly, options);
      if (!Array.isArray(input))
        return (await this.#label([this.check(input, 'predict: the input')], { signal }))[0];
      return this.#label(
        Array.from(input, (item, index) => this.check(item, `predict: the input at index ${index}`)),
        { signal },
      );
    });
  }

  /** `predictStream`. An item's `id` comes back on its result. @internal */
  protected async *stream<Id>(items: unknown, options: unknown): AsyncGenerator<Result & { id?: Id }, void> {
    const { signal } = parseOptions('predictStream', signalOnly, options);
    yield* streamResults<Id, Result>(items, { window: STREAM_WINDOW, signal }, (item, number, abandoned) =>
      this.guard(async () => {
        const checked = this.check(item, `predictStream: item ${number}`);
        return (await this.#label([checked], { signal: abandoned, isBulk: true }))[0];
      }),
    );
  }

  /** For `evaluate`, within its `guard`. @internal */
  protected async labelAll(items: Item[], { signal, onProgress }: ProgressOptions): Promise<Result[]> {
    const results: Result[] = [];
    while (results.length < items.length) {
      results.push(
        ...(await this.#label(items.slice(results.length, results.length + EVALUATION_STEP), { signal })),
      );
      onProgress?.({ type: 'encode', stage: 'evaluate', done: results.length, total: items.length });
    }
    return results;
  }

  #label(items: Item[], urgency: SubmitOptions): Promise<Result[]> {
    const classifyAll: Classify = (sequences) => this.#batcher.submit(sequences, undefined, urgency);
    return this.#turns.map(
      items,
      (some) => this.label(some, this.#parts.encoder, classifyAll),
      urgency.signal,
    );
  }
}
