import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from '../errors.js';

const SLICE_MS = 8;
const ITEMS_PER_CLOCK_READ = 64;

/** Visits every item, and lets the event loop run every few milliseconds. For loops over users' data. */
export async function forEachPaced<Item>(
  items: Iterable<Item>,
  visit: (item: Item, index: number) => void,
  signal?: AbortSignal,
): Promise<void> {
  let index = 0;
  let deadline = performance.now() + SLICE_MS;
  for (const item of items) {
    visit(item, index++);
    if (index % ITEMS_PER_CLOCK_READ === 0 && performance.now() > deadline) {
      await setImmediate();
      throwIfAborted(signal);
      deadline = performance.now() + SLICE_MS;
    }
  }
}

/**
 * Returns a function to await in each iteration of an async loop. It yields to the event loop every few
 * milliseconds, which awaiting already resolved promises does not.
 */
export function pacer(signal?: AbortSignal): () => Promise<void> {
  let deadline = performance.now() + SLICE_MS;
  return async () => {
    if (performance.now() < deadline) return;
    await setImmediate();
    throwIfAborted(signal);
    deadline = performance.now() + SLICE_MS;
  };
}

/** Yields a caller's items with their numbers from 1, and lets the event loop run in between. */
export async function* numbered<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  signal?: AbortSignal,
): AsyncIterable<[Item, number]> {
  const pace = pacer(signal);
  let count = 0;
  for await (const item of items) {
    throwIfAborted(signal);
    yield [item, ++count];
    await pace();
  }
}

/** Like `forEachPaced`, but also accepts an async iterable. */
export async function forEachItem<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  visit: (item: Item) => void,
  signal?: AbortSignal,
): Promise<void> {
  if (Symbol.iterator in items) return forEachPaced(items, visit, signal);
  for await (const [item] of numbered(items, signal)) visit(item);
}
