import { abortError, throwIfAborted } from '../errors.js';
import { onAbort } from '../io/on-abort.js';

export interface Request<Settings, Item = string> {
  item: Item;
  settings: Settings;
}

const USUAL_TOKENS = 8;
/** A call of more items than this is bulk work. */
export const SMALL_CALL = 16;
/** For some batches after a small call, bulk work gets only a share of each, so that the next one waits less. */
const SHORTENED = { batches: 64, share: 1 / 8 };

/** Whether a call is still wanted, and which lane it waits in. */
export interface SubmitOptions {
  signal?: AbortSignal;
  /** By default its size decides. A stream submits an item at a time, and is bulk work all the same. */
  isBulk?: boolean;
}

interface BatcherOptions<Settings, Result, Item> {
  batchTokens: number;
  /** About how many tokens an item has. */
  tokensOf(item: Item): number;
  /** Gives a result for each request, in order. */
  run(requests: Request<Settings, Item>[]): Promise<Result[]>;
  /** Whether calls with these settings can share a batch. By default all can. */
  compatible?(a: Settings, b: Settings): boolean;
}

interface Call<Settings, Result, Item> {
  items: readonly Item[];
  settings: Settings;
  unwatch?(): void;
  isBulk: boolean;
  /** How many of the items have gone into batches, and how many have come back. */
  taken: number;
  finished: number;
  results: Result[];
  resolve(results: Result[]): void;
  reject(error: unknown): void;
}

/**
 * Merges concurrent calls into batches, with no timer: whatever arrives while one batch runs makes the next.
 * Small calls and bulk work wait in separate lanes, which lead a batch by turns, so neither can starve the other.
 * A call too large for one batch goes to the back of its lane after each.
 */
export class Batcher<Settings, Result, Item = string> {
  readonly #options: BatcherOptions<Settings, Result, Item>;
  readonly #small = new Set<Call<Settings, Result, Item>>();
  readonly #bulk = new Set<Call<Settings, Result, Item>>();
  #smallLed = false;
  #shortBatches = 0;
  #waitingTokens = 0;
  #running = 0;
  #scheduled = false;

  constructor(options: BatcherOptions<Settings, Result, Item>) {
    this.#options = options;
  }

  submit(
    items: readonly Item[],
    settings: Settings,
    { signal, isBulk = items.length > SMALL_CALL }: SubmitOptions = {},
  ): Promise<Result[]> {
    return new Promise((resolve, reject) => {
      throwIfAborted(signal);
      if (items.length === 0) return resolve([]);
      const call: Call<Settings, Result, Item> = {
        items,
        settings,
        isBulk,
        taken: 0,
        finished: 0,
        results: new Array(items.length),
        resolve,
        reject,
      };
      this.#enqueue(call);
      if (!isBulk) this.#shortBatches = SHORTENED.batches;
      if (signal) call.unwatch = onAbort(signal, () => this.#fail(call, abortError(signal)));
      this.#schedule();
    });
  }

  /** About how many tokens a waiting call still has, without reading all its items. */
  #tokensLeft({ items, taken }: Call<Settings, Result, Item>): number {
    return this.#options.tokensOf(items[taken]) + USUAL_TOKENS * (items.length - taken - 1);
  }

  #laneOf({ isBulk }: Call<Settings, Result, Item>): Set<Call<Settings, Result, Item>> {
    return isBulk ? this.#bulk : this.#small;
  }

  #enqueue(call: Call<Settings, Result, Item>): void {
    this.#laneOf(call).add(call);
    this.#waitingTokens += this.#tokensLeft(call);
  }

  #dequeue(call: Call<Settings, Result, Item>): void {
    if (!this.#laneOf(call).delete(call)) return;
    this.#waitingTokens -= this.#tokensLeft(call);
  }

  #fail(call: Call<Settings, Result, Item>, error: unknown): void {
    this.#dequeue(call);
    call.unwatch?.();
    call.reject(error);
  }

  /** After the pending promise callbacks, so that the callers whom one batch wakes all join the next. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() =>
      process.nextTick(() => {
        this.#scheduled = false;
        // A second batch is prepared while the first runs, but only a full one.
        const isFull = () => this.#waitingTokens >= this.#options.batchTokens;
        const hasWork = () => this.#small.size + this.#bulk.size > 0;
        while (hasWork() && (this.#running === 0 || (this.#running === 1 && isFull()))) {
          void this.#runBatch();
        }
      }),
    );
  }

  #takeBatch(): { call: Call<Settings, Result, Item>; index: number }[] {
    const { batchTokens, tokensOf, compatible = () => true } = this.#options;
    const batch: { call: Call<Settings, Result, Item>; index: number }[] = [];
    let tokens = 0;
    this.#smallLed = this.#small.size > 0 && (this.#bulk.size === 0 || !this.#smallLed);
    // Many small calls do not crowd bulk work out: it gets as much as they ask for.
    const shortened = Math.max(SHORTENED.share * batchTokens, USUAL_TOKENS * this.#small.size);
    const bulkTokens = this.#shortBatches-- > 0 ? shortened : batchTokens;
    for (const lane of this.#smallLed ? [this.#small, this.#bulk] : [this.#bulk, this.#small]) {
      const most = lane === this.#bulk ? Math.min(batchTokens, tokens + bulkTokens) : batchTokens;
      for (const call of lane) {
        if (tokens >= most || (batch.length > 0 && !compatible(batch[0].call.settings, call.settings))) break;
        this.#dequeue(call);
        while (call.taken < call.items.length && tokens < most) {
          tokens += tokensOf(call.items[call.taken]);
          batch.push({ call, index: call.taken++ });
        }
        if (call.taken < call.items.length) this.#enqueue(call);
      }
    }
    return batch;
  }

  async #runBatch(): Promise<void> {
    const batch = this.#takeBatch();
    this.#running++;
    try {
      const results = await this.#options.run(
        batch.map(({ call, index }) => ({ item: call.items[index], settings: call.settings })),
      );
      for (const [place, { call, index }] of batch.entries()) {
        call.results[index] = results[place];
        if (++call.finished < call.items.length) continue;
        call.unwatch?.();
        call.resolve(call.results);
      }
    } catch (error) {
      for (const { call } of batch) this.#fail(call, error);
    } finally {
      this.#running--;
      this.#schedule();
    }
  }
}
