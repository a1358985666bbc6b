import type { Redis, RedisOptions } from 'ioredis';
import { BertmcnError, messageOf, systemCode, throwIfAborted } from '../errors.js';
import { warn } from '../io/notices.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import type { Address } from './options.js';
import { unavailable } from './protocol.js';

export interface Connection {
  bullmq: typeof import('bullmq');
  redis: Redis;
  /** The options that every BullMQ queue and worker is created with. */
  shared: { connection: Redis; prefix: string; skipVersionCheck: true };
}

async function importPeers() {
  try {
    return await Promise.all([import('bullmq'), import('ioredis')]);
  } catch (error) {
    if (!systemCode(error)?.endsWith('MODULE_NOT_FOUND')) throw error;
    const message = 'Workers need two more packages. Run "npm install bullmq@6 ioredis@6".';
    throw new BertmcnError('SETUP_REQUIRED', message, { cause: error });
  }
}

/** An error's message alone. ioredis's error objects also hold the command's arguments, such as the password. */
export function causeOf(error: unknown): string {
  return (messageOf(error) || systemCode(error) || 'no answer').replace(/\.$/, '');
}

/** Connects, and fails at once if Redis is not there. A lost connection is retried while `shouldReconnect` allows. */
export async function connect(
  address: Address,
  settings: RedisOptions & { shouldReconnect?: () => boolean },
  { signal, onProgress }: ProgressOptions,
): Promise<Connection> {
  const [bullmq, { Redis }] = await importPeers();
  throwIfAborted(signal);
  const { shouldReconnect = () => true, ...rest } = settings;
  let isOpen = false;
  let failure: unknown;
  const redis = new Redis({
    ...address.connection,
    ...rest,
    lazyConnect: true,
    retryStrategy: () => (isOpen && shouldReconnect() ? QUEUE_LIMITS.heartbeatMs / 2 : null),
  });
  redis.on('error', (error) => (failure ??= error));
  const giveUp = () => redis.disconnect();
  const timer = setTimeout(giveUp, QUEUE_LIMITS.leaseMs);
  signal?.addEventListener('abort', giveUp);
  try {
    await redis.connect();
    // Selecting a database that does not exist is reported only as an `error` event.
    if (failure) throw failure;
    const policy = /^maxmemory_policy:(\S+)/m.exec(await redis.info('memory'))?.[1] ?? 'noeviction';
    if (policy !== 'noeviction') {
      const message = `Redis may evict the queue, as its maxmemory-policy is ${policy}. Set it to noeviction.`;
      warn({ onProgress }, message);
    }
  } catch (error) {
    if (redis.status !== 'end') redis.disconnect();
    throwIfAborted(signal);
    const cause = `Cannot use Redis at ${address.name}: ${causeOf(failure ?? error)}`;
    throw unavailable(`${cause}. Check the address, and that it is running.`);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
  isOpen = true;
  // BullMQ's own check of the server prints to the console.
  return { bullmq, redis, shared: { connection: redis, prefix: 'bertmcn:queue', skipVersionCheck: true } };
}
