import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { BertmcnError } from '../errors.js';
import { inform, warn } from '../io/notices.js';
import { QUEUE_LIMITS } from '../limits.js';
import { choosePlacement, deviceOptionsShape, loadRuntime } from '../model/device.js';
import { parseOptions, progressOptionsShape } from '../options.js';
import { PACKAGE } from '../package.js';
import { Annotator } from '../tasks/annotate/index.js';
import { Model, Predictor } from '../tasks/normalize/index.js';
import { PairClassifier } from '../tasks/pairs/index.js';
import { Tagger } from '../tasks/tag/index.js';
import { Consumer } from './consumer.js';
import { createKeyPair } from './encryption.js';
import { capabilitiesOf, createHandlers } from './handlers.js';
import { addressOf, redisSchema, type WorkerOptions } from './options.js';
import { describeRequirements, unavailable } from './protocol.js';
import { causeOf, connect } from './redis.js';
import { deregister, register } from './registry.js';

export interface Worker extends AsyncDisposable {
  /** Finishes the current shard, requeues the current run, and disconnects. You must dispose the models yourself. */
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
  annotator: z
    .custom<Annotator>((annotator) => annotator instanceof Annotator, 'expected an annotator')
    .optional(),
  ...deviceOptionsShape,
  onProgress: progressOptionsShape.onProgress,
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
  if ((parsed.tagger || parsed.annotator) && !(parsed.model instanceof Model)) {
    const message = `${parsed.tagger ? 'A tagger' : 'An annotator'} finds mentions for a model of concepts. Give one too.`;
    throw new BertmcnError('INVALID_OPTION', message, { option: parsed.tagger ? 'tagger' : 'annotator' });
  }
  const address = addressOf(parsed.redis);
  // Check the addon and the device now, so that a broken worker fails before it takes any work.
  await loadRuntime();
  await choosePlacement(parsed);
  const { publicKey, privateKey } = await createKeyPair();
  let reconnectUntil = Infinity;
  const shouldReconnect = () => performance.now() < reconnectUntil;
  const connection = await connect(address, { maxRetriesPerRequest: null, shouldReconnect }, { onProgress });
  const { redis } = connection;
  const identity = { id: randomUUID(), name: `${hostname()}:${process.pid}` };
  const [capabilities, handlers] = [capabilitiesOf(parsed), createHandlers(parsed)];
  const queues = handlers.map(({ queue }) => queue);
  const record = { ...identity, ...capabilities, version: PACKAGE.version, queues, publicKey };

  let outage: string | undefined;
  function recordOutage(error: unknown): void {
    outage = `Cannot use Redis at ${address.name}: ${causeOf(error)}.`;
  }
  async function sendHeartbeat(): Promise<void> {
    const earlier = outage;
    try {
      if (redis.status !== 'ready') throw new Error('the connection is lost');
      for (const reason of await register(redis, record))
        warn(parsed, `A job refused this worker: ${reason}.`);
      outage = undefined;
    } catch (error) {
      recordOutage(error);
    }
    if (earlier && !outage) inform(parsed, 'Redis is back.');
  }
  const consumers = handlers.map(
    (handler) => new Consumer(handler, { ...identity, privateKey, onProgress }, connection),
  );
  const stop = (isDisconnected: boolean) =>
    Promise.all(consumers.map((consumer) => consumer.close(isDisconnected)));
  await Promise.all(consumers.map((consumer) => consumer.ready())).then(sendHeartbeat, recordOutage);
  if (outage) {
    await stop(true);
    redis.disconnect();
    throw unavailable(outage);
  }
  const heartbeat = setInterval(async () => {
    const earlier = outage;
    await sendHeartbeat();
    if (outage && !earlier) warn(parsed, `${outage} Waiting for it.`);
  }, QUEUE_LIMITS.heartbeatMs);
  const work = capabilities.model ? `shards for ${describeRequirements(capabilities)}, and ` : '';
  inform(parsed, `Worker ${identity.name} takes ${work}experiments' runs from ${address.name}.`);

  async function shutDown(): Promise<void> {
    reconnectUntil = performance.now() + QUEUE_LIMITS.leaseMs;
    await stop(redis.status !== 'ready');
    clearInterval(heartbeat);
    if (redis.status === 'ready') await deregister(redis, record).catch(() => {});
    redis.disconnect();
  }
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= shutDown());
  return { close, [Symbol.asyncDispose]: close };
}
