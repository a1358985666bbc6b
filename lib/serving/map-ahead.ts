import { throwIfAborted } from '../errors.js';
import { onAbort } from '../io/on-abort.js';

/**
 * Maps a stream in order, working on up to `window` items at once. A result is yielded as soon as it is ready,
 * even while the source has nothing more to give. A failure surfaces after the results before it.
 */
export async function* mapAhead<Item, Result>(
  source: Iterable<Item> | AsyncIterable<Item>,
  map: (item: Item) => Promise<Result>,
  window: number,
  signal?: AbortSignal,
): AsyncGenerator<Result, void> {
  const pending: Promise<Result>[] = [];
  let ended = false;
  // The reader sleeps when `pending` is full and the consumer when it is empty, so never both.
  let wake = () => {};
  const sleep = () => new Promise<void>((resolve) => (wake = resolve));
  const push = (result: Promise<Result>) => {
    result.catch(() => {});
    pending.push(result);
    wake();
  };
  const read = async () => {
    try {
      for await (const item of source) {
        if (ended) break;
        push(map(item));
        while (pending.length >= window && !ended) await sleep();
        if (ended) break;
      }
    } catch (error) {
      push(Promise.reject(error));
    }
    ended = true;
    wake();
  };
  const stopListening = onAbort(signal, () => wake());
  try {
    throwIfAborted(signal);
    void read();
    while (!ended || pending.length > 0) {
      const next = pending.shift();
      if (next) {
        wake();
        yield await next;
      } else await sleep();
      throwIfAborted(signal);
    }
  } finally {
    stopListening();
    ended = true;
    wake();
  }
}
