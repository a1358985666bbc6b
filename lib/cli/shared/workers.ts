// Shared by the commands that can hand their work to workers: `predict`, `annotate` and `experiment`.
import { type Source, sourceName } from '../../data/bytes.js';
import type { Precision } from '../../model/types.js';
import { warningOnce, warningsOnly } from '../../progress.js';
import { addressOf, type QueueOptions } from '../../queue/options.js';
import { type BulkJob, inShards, rangeOf } from '../../queue/shards.js';
import type { ModelTraits } from '../../queue/traits.js';
import type { Context } from '../context.js';
import { flagOf, split, usageError } from '../flags/values.js';
import { DEVICE_FLAGS, type PredictorFlags } from './models.js';

export interface QueueFlags {
  redis?: string | false;
  wait?: number;
}

/**
 * Splits off the flags that say where the work is done. `queue` is undefined if it is done in this process.
 * BERTMCN_REDIS_URL counts only for bulk work, so a phrase can still be tried by hand.
 */
export function takeQueue<Flags extends QueueFlags>(
  { progress, reporter }: Context,
  flags: Flags,
  isBulk: boolean,
): [queue: QueueOptions | undefined, rest: Omit<Flags, keyof QueueFlags>] {
  const [taken, rest] = split(flags, ['redis', 'wait']);
  const { redis = (isBulk && process.env.BERTMCN_REDIS_URL) || false, wait }: QueueFlags = taken;
  if (redis === false) {
    if (wait !== undefined) throw usageError('--wait is for workers. Give --redis too.');
    return [undefined, rest];
  }
  addressOf(redis);
  if (wait !== undefined && wait < 0)
    throw usageError(`--wait: expected 0 or more seconds, but got ${wait}.`);
  const [hardware, others] = split(rest as PredictorFlags, DEVICE_FLAGS);
  for (const name of Object.keys(hardware))
    reporter.notice('info', `${flagOf(name)} is ignored: each worker has its own.`);
  return [{ redis, wait, ...warningOnce(progress) }, others as typeof rest];
}

/** A model that the workers have. */
export type RemoteModel = QueueOptions & { model: string; precision?: Precision };

export function remoteModelOf(
  queue: QueueOptions,
  model: string,
  { precision, ...others }: PredictorFlags,
): RemoteModel {
  const [stray] = Object.keys(others);
  if (!stray) return { ...queue, model, precision };
  throw usageError(
    `Give ${flagOf(stray)} to the workers, and name the model here by the id that they print.`,
  );
}

/** Names a shard by its rows' lines, or by its arguments' numbers. */
export function placeIn(source: Source | undefined, first: number | string, last: number | string): string {
  return source ? `${sourceName(source)}, ${rangeOf('line', first, last)}` : rangeOf('Argument', first, last);
}

/** Asks a worker about the model, ahead of the real job. Of its notices, only warnings are shown. */
export async function remoteTraits(remote: RemoteModel): Promise<ModelTraits> {
  const job: BulkJob<string> = {
    ...{ ...remote, ...warningsOnly(remote), options: {} },
    task: 'normalize',
    verb: 'traits',
    inputOf: (text) => text,
    placeOf: () => 'A question about the model',
  };
  const answers = [];
  for await (const [, traits] of inShards<string, ModelTraits>([''], job)) answers.push(traits);
  return answers[0];
}
