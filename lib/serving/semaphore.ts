import { Semaphore } from 'async-mutex';
import { throwIfAborted } from '../errors.js';
import { abortable } from './abortable.js';
import { charactersOf, LARGEST_SHARE } from './backlog.js';

/** Each text takes one permit, for the promises and tables around it, and one more for every so many characters. */
const CHARACTERS_PER_PERMIT = 400;
const PERMITS = 1000;
const MAX_CHUNK_PERMITS = PERMITS * LARGEST_SHARE;

/** Bounds work that takes far more memory than its text, such as tagging. Work that does not fit waits, in order. */
export class WeightedSemaphore {
  readonly #semaphore = new Semaphore(PERMITS);

  /** Runs `work` on one chunk of the items at a time, and returns all the results in order. */
  async map<Item, Result>(
    items: readonly Item[],
    work: (chunk: Item[]) => Promise<Result[]>,
    signal?: AbortSignal,
  ): Promise<Result[]> {
    throwIfAborted(signal);
    const results: Result[] = [];
    for (let start = 0, end = 0; start < items.length; start = end) {
      let permits = 0;
      while (end < items.length && permits < MAX_CHUNK_PERMITS)
        permits += 1 + charactersOf(items[end++]) / CHARACTERS_PER_PERMIT;
      const acquired = this.#semaphore.acquire(Math.min(Math.round(permits), MAX_CHUNK_PERMITS));
      try {
        await abortable(acquired, signal);
        results.push(...(await work(items.slice(start, end))));
      } finally {
        // A waiter cannot leave the queue, so an aborted one returns its permits as soon as it gets them.
        void acquired.then(([, release]) => release());
      }
    }
    return results;
  }
}
