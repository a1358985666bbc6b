import { setImmediate } from 'node:timers';
import { abortError, throwIfAborted } from '../errors.js';
import { onAbort } from '../io/on-abort.js';

export interface Request<Settings, Item = string> {
  item: Item;
  settings: Settings;
}

/** The tokens in a typical phrase, for estimating a queue's size without reading it. */
const TYPICAL_TOKENS = 8;
/** A call of more items than this is bulk work. */
export const SMALL_CALL = 16;
/** After a small call, bulk work fills only this share of the next batches, so that further small calls wait less. */
const BULK_THROTTLE = { batches: 64, share: 1 / 8 };

export interface SubmitOptions {
  signal?: AbortSignal;
  /** Whether the call waits in the bulk lane. By default its size decides, but a stream is bulk work too. */
  isBulk?: boolean;
}

interface BatcherOptions<Settings, Result, Item> {
  batchTokens: number;
  /** Estimates an item's token count. */
  tokensOf(item: Item): number;
  /** Gives a result for each request, in order. */
  run(requests: Request<Settings, Item>[]): Promise<Result[]>;
  /** Whether calls with these settings can share a batch. By default all can. */
  compatible?(a: Settings, b: Settings): boolean;
}

interface Call<Settings, Result, Item> {
  items: readonly Item[];
  settings: Settings;
  stopListening?(): void;
  isBulk: boolean;
  /** How many of the items have gone into batches, and how many have come back. */
  taken: number;
  finished: number;
  results: Result[];
  resolve(results: Result[]): void;
  reject(error: unknown): void;
}

/**
 * Merges concurrent calls into batches, with no timer: whatever arrives while one batch runs makes up the next. Small
 * calls and bulk work wait in separate lanes, which take turns to fill a batch first, so neither can starve the other.
 * A call that is too large for one batch goes to the back of its lane after each.
 */
export class Batcher<Settings, Result, Item = string> {
  readonly #small = new Set<Call<Settings, Result, Item>>();
  readonly #bulk = new Set<Call<Settings, Result, Item>>();
  #smallWentFirst = false;
  #throttledBatches = 0;
  #waitingTokens = 0;
  #running = 0;
  #scheduled = false;
  /** How many small calls the last batch answered. Most of their callers will call again. */
  #answered = 0;

  constructor(private readonly options: BatcherOptions<Settings, Result, Item>) {}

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
      if (!isBulk) this.#throttledBatches = BULK_THROTTLE.batches;
      if (signal) call.stopListening = onAbort(signal, () => this.#fail(call, abortError(signal)));
      // While a batch runs, nothing can start until it ends or the next is full.
      if (this.#canStart()) this.#schedule();
    });
  }

  /** Estimates the tokens that a waiting call has left, without reading all its items. */
  #tokensLeft({ items, taken }: Call<Settings, Result, Item>): number {
    return this.options.tokensOf(items[taken]) + TYPICAL_TOKENS * (items.length - taken - 1);
  }

  #laneOf({ isBulk }: Call<Settings, Result, Item>): Set<Call<Settings, Result, Item>> {
    return isBulk ? this.#bulk : this.#small;
  }

  #enqueue(call: Call<Settings, Result, Item>): void {
    this.#laneOf(call).add(call);
    this.#waitingTokens += this.#tokensLeft(call);
  }

  #dequeue(call: Call<Settings, Result, Item>): void {
    if (this.#laneOf(call).delete(call)) this.#waitingTokens -= this.#tokensLeft(call);
  }

  #fail(call: Call<Settings, Result, Item>, error: unknown): void {
    this.#dequeue(call);
    call.stopListening?.();
    call.reject(error);
  }

  /** Starts batches after the pending promise callbacks, so that all callers woken by one batch join the next. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => process.nextTick(this.#gather));
  }

  #isFull(): boolean {
    return this.#waitingTokens >= this.options.batchTokens;
  }

  /** A second batch may be prepared while the first runs, but only if it is full. */
  #canStart(): boolean {
    const hasWork = this.#small.size + this.#bulk.size > 0;
    return hasWork && (this.#running === 0 || (this.#running === 1 && this.#isFull()));
  }

  /**
   * Callers on sockets come back one by one, and the first would get a batch to itself, which costs as much as several
   * phrases. So while fewer calls wait than were just answered, the batch waits for each turn of the event loop that
   * brings more. `seen` is how many waited a turn ago.
   */
  readonly #gather = (seen = 0): void => {
    const waiting = this.#small.size;
    const expectsMore = seen < waiting && waiting < this.#answered;
    if (expectsMore && this.#running === 0 && this.#bulk.size === 0 && !this.#isFull()) {
      // The first turn may end before the sockets are read again, so it does not count.
      setImmediate(this.#gather, seen === 0 ? -1 : waiting);
      return;
    }
    this.#scheduled = false;
    while (this.#canStart()) void this.#runBatch();
  };

  #takeBatch() {
    const { batchTokens, tokensOf, compatible = () => true } = this.options;
    const batch: { call: Call<Settings, Result, Item>; index: number }[] = [];
    let tokens = 0;
    this.#smallWentFirst = this.#small.size > 0 && (this.#bulk.size === 0 || !this.#smallWentFirst);
    // Bulk work gets at least as many tokens as the small calls, so that a flood of those cannot starve it.
    const throttledTokens = Math.max(BULK_THROTTLE.share * batchTokens, TYPICAL_TOKENS * this.#small.size);
    const bulkTokens = this.#throttledBatches-- > 0 ? throttledTokens : batchTokens;
    for (const lane of this.#smallWentFirst ? [this.#small, this.#bulk] : [this.#bulk, this.#small]) {
      const limit = lane === this.#bulk ? Math.min(batchTokens, tokens + bulkTokens) : batchTokens;
      for (const call of lane) {
        if (tokens >= limit || (batch.length > 0 && !compatible(batch[0].call.settings, call.settings)))
          break;
        this.#dequeue(call);
        while (call.taken < call.items.length && tokens < limit) {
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
      const requests = batch.map(({ call, index }) => ({ item: call.items[index], settings: call.settings }));
      const results = await this.options.run(requests);
      this.#answered = 0;
      for (const [position, { call, index }] of batch.entries()) {
        call.results[index] = results[position];
        if (++call.finished < call.items.length) continue;
        if (!call.isBulk) this.#answered++;
        call.stopListening?.();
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
