import { invalidCall } from '../errors.js';
import { describe, isIterable } from '../options.js';
import { mapAhead } from './map-ahead.js';

/**
 * Implements `predictStream` for every kind of model: results come in order, each with its item's `id`, and at most
 * `window` items are read ahead. `predict` is given the item's number, from 1, and a signal that fires when the
 * consumer has left.
 */
export async function* streamResults<Id, Result>(
  items: unknown,
  { window, signal }: { window: number; signal?: AbortSignal },
  predict: (item: unknown, number: number, abandoned: AbortSignal) => Promise<Result>,
): AsyncGenerator<Result & { id?: Id }, void> {
  if (!isIterable(items))
    throw invalidCall('predictStream', `expected an iterable, but got ${describe(items)}.`);
  const abandoned = new AbortController();
  let count = 0;
  async function predictOne(item: unknown) {
    const { id }: { id?: Id } = Object(item);
    return { ...(id !== undefined && { id }), ...(await predict(item, ++count, abandoned.signal)) };
  }
  try {
    yield* mapAhead(items, predictOne, window, signal);
  } finally {
    abandoned.abort();
  }
}
