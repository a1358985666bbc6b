import { pMapIterable } from 'p-map';
import { throwIfAborted } from '../errors.js';
import { abortable } from './abortable.js';

/**
 * Maps a stream in order, working on up to `window` items at once. A result is yielded as soon as it is ready, even
 * while the source is idle. A failure is thrown after the results before it, and an abort is thrown at once.
 */
export async function* mapAhead<Item, Result>(
  source: Iterable<Item> | AsyncIterable<Item>,
  map: (item: Item) => Promise<Result>,
  window: number,
  signal?: AbortSignal,
): AsyncGenerator<Result, void> {
  let isStopped = false;
  // p-map asks for many items at once, and would go on taking them from the source after the consumer has left.
  async function* readUntilStopped() {
    for await (const item of source) {
      if (!isStopped) yield item;
      if (isStopped) return;
    }
  }
  const mapped: AsyncIterable<Result> = pMapIterable(readUntilStopped(), map, { concurrency: window });
  const results = mapped[Symbol.asyncIterator]();
  try {
    while (true) {
      throwIfAborted(signal);
      const { done, value } = await abortable(results.next(), signal);
      if (done) return;
      yield value;
    }
  } finally {
    isStopped = true;
    void results.return?.();
  }
}
