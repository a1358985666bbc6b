import { abortError, throwIfAborted } from '../errors.js';
import { onAbort } from '../io/on-abort.js';
import { charactersOf, LARGEST_SHARE } from './backlog.js';

/** Characters that are worked on at once. A short text counts as more, for the promises and tables around it. */
const ROOM = 400_000;
const ITEM_OVERHEAD = 400;
const LARGEST_TURN = ROOM * LARGEST_SHARE;

const weightOf = (item: unknown) => ITEM_OVERHEAD + charactersOf(item);

interface Waiter {
  weight: number;
  start(): void;
}

/** For work that takes far more memory than its text, such as tagging. What does not fit waits, in order. */
export class WeightedSemaphore {
  readonly #waiting = new Set<Waiter>();
  #used = 0;

  /** Works through the items a turn at a time, and gives all their results in order. */
  async map<Item, Result>(
    items: readonly Item[],
    work: (some: Item[]) => Promise<Result[]>,
    signal?: AbortSignal,
  ): Promise<Result[]> {
    throwIfAborted(signal);
    const results: Result[] = [];
    for (let start = 0, end = 0; start < items.length; start = end) {
      let weight = 0;
      while (end < items.length && weight < LARGEST_TURN) weight += weightOf(items[end++]);
      weight = Math.min(weight, LARGEST_TURN);
      await this.#take(weight, signal);
      try {
        results.push(...(await work(items.slice(start, end))));
      } finally {
        this.#used -= weight;
        this.#startWaiting();
      }
    }
    return results;
  }

  #take(weight: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      throwIfAborted(signal);
      const leave = () => {
        this.#waiting.delete(waiter);
        stopListening();
      };
      const waiter = { weight, start: () => resolve(leave()) };
      const stopListening = onAbort(signal, () => {
        leave();
        reject(signal && abortError(signal));
      });
      this.#waiting.add(waiter);
      this.#startWaiting();
    });
  }

  #startWaiting(): void {
    if (this.#used >= ROOM) return;
    for (const { weight, start } of this.#waiting) {
      this.#used += weight;
      start();
      if (this.#used >= ROOM) return;
    }
  }
}
