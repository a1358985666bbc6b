import { throwIfAborted } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { Precision } from '../model/types.js';
import { mapAhead } from '../serving/map-ahead.js';
import type { Task } from '../tasks/index.js';
import { Job } from './job.js';
import { modelIdOf } from './model-id.js';
import type { QueueOptions } from './options.js';
import type { Shard } from './protocol.js';

export interface BulkJob<Item> extends QueueOptions, Pick<Shard, 'verb' | 'options'> {
  /** A saved model's folder or its id. `tagger` and `annotator` take the same forms. */
  model: string;
  task: Task;
  tagger?: string;
  /** `true` and `false` mean what they do for `annotate`, and any worker can follow them. */
  annotator?: string | boolean;
  precision?: Precision;
  /** The part of an item that is sent to a worker. The rest never leaves this process. */
  inputOf(item: Item): string | { first: string; second: string };
  /** Describes a shard's place in the input, as in `in.csv, lines 2 to 501`. */
  placeOf(first: Item, last: Item): string;
}

/** Formats a range, such as `lines 2 to 501` or `line 2`. */
export function rangeOf(noun: string, first: number | string, last: number | string): string {
  return first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`;
}

async function* shardsOf<Item>(
  items: Iterable<Item> | AsyncIterable<Item>,
  { inputOf }: BulkJob<Item>,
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

/** Sends any number of items to workers in shards, in bounded memory, and yields each with its result, in order. */
export async function* inShards<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  bulkJob: BulkJob<Item>,
): AsyncGenerator<[Item, Result], void> {
  const { task, tagger, annotator, verb, signal } = bulkJob;
  const options = typeof annotator === 'boolean' ? { ...bulkJob.options, annotator } : bulkJob.options;
  const model = { task, modelId: await modelIdOf(bulkJob.model, task, bulkJob) };
  const taggerId = tagger && (await modelIdOf(tagger, 'tag', bulkJob));
  const annotatorId =
    typeof annotator === 'string' ? await modelIdOf(annotator, 'annotate', bulkJob) : undefined;
  await using job = await Job.open({ model, taggerId, annotatorId }, bulkJob);
  const submit = async (shard: Item[]) => ({
    shard,
    readResult: await job.submit<Result[]>({
      name: bulkJob.placeOf(shard[0], shard[shard.length - 1]),
      input: (): Shard => ({ verb, options, items: shard.map(bulkJob.inputOf) }),
    }),
  });
  const finished = mapAhead(shardsOf(items, bulkJob), submit, QUEUE_LIMITS.shardsAhead, signal);
  for await (const { shard, readResult } of finished) {
    for (const [at, result] of (await readResult()).entries()) {
      throwIfAborted(signal);
      yield [shard[at], result];
    }
  }
}
