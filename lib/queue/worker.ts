import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';
import { loadAddon } from '../model/addon.js';
import { choosePlacement, type DeviceOptions, deviceOptionsShape } from '../model/device.js';
import { callbackSchema, parseOptions } from '../options.js';
import { PACKAGE } from '../package.js';
import type { Notice, Progress, ProgressOptions } from '../progress.js';
import { Model } from '../tasks/normalize/model.js';
import { Predictor } from '../tasks/normalize/predict/predictor.js';
import { PairClassifier } from '../tasks/pairs/classifier.js';
import { Tagger } from '../tasks/tag/tagger.js';
import { Consumer } from './consumer.js';
import { createKeyPair } from './encryption.js';
import { equipmentOf, tradesOf } from './handlers.js';
import { addressOf, type QueueOptions, redisSchema } from './options.js';
import { describeNeeds, unavailable } from './protocol.js';
import { causeOf, connect } from './redis.js';
import { announce, withdraw } from './registry.js';

/** `device` and `threads` are for experiments' runs. */
export interface WorkerOptions
  extends Pick<QueueOptions, 'redis'>,
    DeviceOptions,
    Pick<ProgressOptions, 'onProgress'> {
  /** Takes the shards of jobs for this model. Without one, it takes only experiments' runs. */
  model?: Predictor | Tagger | PairClassifier;
  /** Also takes those of jobs that annotate with this tagger. */
  tagger?: Tagger;
}

export interface Worker extends AsyncDisposable {
  /** Finishes its shard, hands back its run, and leaves. The models stay the caller's to dispose. */
  close(): Promise<void>;
}

const workerSchema = z.strictObject({
  redis: redisSchema,
  model: z
    .custom<WorkerOptions['model']>(
      (model) => [Predictor, Tagger, PairClassifier].some((kind) => model instanceof kind),
      'expected a model that load has opened',
    )
    .optional(),
  tagger: z.custom<Tagger>((tagger) => tagger instanceof Tagger, 'expected a tagger').optional(),
  ...deviceOptionsShape,
  onProgress: callbackSchema<Progress>().optional(),
});

/**
 * Starts to take work from Redis, until it is closed. It outlasts Redis's restarts.
 * Rejects with `WORKERS_UNAVAILABLE` where Redis cannot be used, and with `SETUP_REQUIRED` without bullmq and ioredis.
 *
 * @example
 * const worker = await startWorker({ redis: 'redis://queue.internal', model: await load('my-model') });
 * process.once('SIGTERM', () => worker.close());
 */
export async function startWorker(options?: WorkerOptions): Promise<Worker> {
  const parsed = parseOptions('startWorker', workerSchema, options);
  const { onProgress } = parsed;
  if (parsed.tagger && !(parsed.model instanceof Model)) {
    throw new BertmcnError(
      'INVALID_OPTION',
      'A tagger finds mentions for a model of concepts. Give one too.',
    );
  }
  const address = addressOf(parsed.redis);
  // A worker that could do no run fails now, and takes none.
  await loadAddon();
  await choosePlacement(parsed);
  const { publicKey, privateKey } = await createKeyPair();
  let leaveBy = Infinity;
  const persists = () => performance.now() < leaveBy;
  const connection = await connect(address, { maxRetriesPerRequest: null, persists }, { onProgress });
  const { redis } = connection;
  const tell = (level: Notice['level'], message: string) => onProgress?.({ type: 'notice', level, message });
  const self = { id: randomUUID(), name: `${hostname()}:${process.pid}` };
  const [equipment, trades] = [equipmentOf(parsed), tradesOf(parsed)];
  const queues = trades.map(({ queue }) => queue);
  const presence = { ...self, ...equipment, version: PACKAGE.version, queues, publicKey };

  let trouble: string | undefined;
  function note(error: unknown): void {
    trouble = `Cannot use Redis at ${address.name}: ${causeOf(error)}.`;
  }
  async function beat(): Promise<void> {
    const earlier = trouble;
    try {
      if (redis.status !== 'ready') throw new Error('the connection is lost');
      for (const reason of await announce(redis, presence))
        tell('warning', `A job refused this worker: ${reason}.`);
      trouble = undefined;
    } catch (error) {
      note(error);
    }
    if (earlier && !trouble) tell('info', 'Redis is back.');
  }
  const consumers = trades.map((trade) => new Consumer(trade, { ...self, privateKey, tell }, connection));
  const stop = (isCutOff: boolean) => Promise.all(consumers.map((consumer) => consumer.close(isCutOff)));
  await Promise.all(consumers.map((consumer) => consumer.ready())).then(beat, note);
  if (trouble) {
    await stop(true);
    redis.disconnect();
    throw unavailable(trouble);
  }
  const heartbeat = setInterval(async () => {
    const earlier = trouble;
    await beat();
    if (trouble && !earlier) tell('warning', `${trouble} Waiting for it.`);
  }, QUEUE_LIMITS.heartbeatMs);
  const work = equipment.model ? `shards for ${describeNeeds(equipment)}, and ` : '';
  tell('info', `Worker ${self.name} takes ${work}experiments' runs from ${address.name}.`);

  async function leave(): Promise<void> {
    leaveBy = performance.now() + QUEUE_LIMITS.leaseMs;
    await stop(redis.status !== 'ready');
    clearInterval(heartbeat);
    if (redis.status === 'ready') await withdraw(redis, presence).catch(() => {});
    redis.disconnect();
  }
  let left: Promise<void> | undefined;
  const close = () => (left ??= leave());
  return { close, [Symbol.asyncDispose]: close };
}
