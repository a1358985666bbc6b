import type { Redis, RedisOptions } from 'ioredis';
import { BertmcnError, messageOf, systemCode, throwIfAborted } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import type { Address } from './options.js';
import { unavailable } from './protocol.js';

export interface Connection {
  bullmq: typeof import('bullmq');
  redis: Redis;
  /** What every BullMQ queue and worker is made with. */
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

/** Only the words: ioredis's errors also hold their command's arguments, such as the password. */
export function causeOf(error: unknown): string {
  return (messageOf(error) || systemCode(error) || 'no answer').replace(/\.$/, '');
}

/** Fails at once where Redis is not there. Later the connection mends itself, while `persists` says so. */
export async function connect(
  address: Address,
  settings: RedisOptions & { persists?: () => boolean },
  { signal, onProgress }: ProgressOptions,
): Promise<Connection> {
  const [bullmq, { Redis }] = await importPeers();
  throwIfAborted(signal);
  const { persists = () => true, ...rest } = settings;
  let isOpen = false;
  let fault: unknown;
  const redis = new Redis({
    ...address.connection,
    ...rest,
    lazyConnect: true,
    retryStrategy: () => (isOpen && persists() ? QUEUE_LIMITS.heartbeatMs / 2 : null),
  });
  redis.on('error', (error) => (fault ??= error));
  const giveUp = () => redis.disconnect();
  const timer = setTimeout(giveUp, QUEUE_LIMITS.leaseMs);
  signal?.addEventListener('abort', giveUp);
  try {
    await redis.connect();
    // A database that is not there shows only as an event.
    if (fault) throw fault;
    const policy = /^maxmemory_policy:(\S+)/m.exec(await redis.info('memory'))?.[1] ?? 'noeviction';
    if (policy !== 'noeviction') {
      const message = `Redis may evict the queue, as its maxmemory-policy is ${policy}. Set it to noeviction.`;
      onProgress?.({ type: 'notice', level: 'warning', message });
    }
  } catch (error) {
    if (redis.status !== 'end') redis.disconnect();
    throwIfAborted(signal);
    throw unavailable(
      `Cannot use Redis at ${address.name}: ${causeOf(fault ?? error)}. Check the address, and that it is running.`,
    );
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
  isOpen = true;
  // BullMQ's own check of the server prints to the console.
  return { bullmq, redis, shared: { connection: redis, prefix: 'bertmcn:queue', skipVersionCheck: true } };
}
