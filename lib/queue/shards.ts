import { throwIfAborted } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { Precision } from '../model/addon.js';
import { mapAhead } from '../serving/map-ahead.js';
import type { Task } from '../tasks/saved.js';
import { modelIdOf } from './identity.js';
import { Job } from './job.js';
import type { QueueOptions } from './options.js';
import type { Shard } from './protocol.js';

/** A bulk job. */
export interface Order<Item> extends QueueOptions, Pick<Shard, 'verb' | 'options'> {
  /** A saved model's folder, or its id. So is `tagger`. */
  model: string;
  task: Task;
  tagger?: string;
  precision?: Precision;
  /** What a worker gets of an item. The rest of it never leaves this process. */
  inputOf(item: Item): string | { first: string; second: string };
  /** Where a shard is in the input: `in.csv, lines 2 to 501`. */
  placeOf(first: Item, last: Item): string;
}

/** Such as `lines 2 to 501`, or `line 2`. */
export function rangeOf(noun: string, first: number | string, last: number | string): string {
  return first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`;
}

async function* shardsOf<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  { inputOf }: Order<Item>,
): AsyncIterable<Item[]> {
  let [shard, characters]: [Item[], number] = [[], 0];
  for await (const item of items) {
    const input = inputOf(item);
    characters += typeof input === 'string' ? input.length : input.first.length + input.second.length;
    if (shard.push(item) < QUEUE_LIMITS.shardRows && characters < QUEUE_LIMITS.shardCharacters) continue;
    yield shard;
    [shard, characters] = [[], 0];
  }
  if (shard.length > 0) yield shard;
}

/** Has workers do any number of items in bounded memory, and yields each with its result, in their order. */
export async function* inShards<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  order: Order<Item>,
): AsyncGenerator<[Item, Result], void> {
  const { task, tagger, verb, options, signal } = order;
  const model = { task, modelId: await modelIdOf(order.model, task, order) };
  const taggerId = tagger && (await modelIdOf(tagger, 'tag', order));
  await using job = await Job.open({ model, taggerId }, order);
  const submit = async (shard: Item[]) => ({
    shard,
    open: await job.submit<Result[]>({
      name: order.placeOf(shard[0], shard[shard.length - 1]),
      input: (): Shard => ({ verb, options, items: shard.map(order.inputOf) }),
    }),
  });
  for await (const { shard, open } of mapAhead(
    shardsOf(items, order),
    submit,
    QUEUE_LIMITS.shardsAhead,
    signal,
  )) {
    for (const [at, result] of (await open()).entries()) {
      throwIfAborted(signal);
      yield [shard[at], result];
    }
  }
}
