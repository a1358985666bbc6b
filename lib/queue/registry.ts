// Which workers are there, and what they have.
import type { Redis } from 'ioredis';
import { QUEUE_LIMITS } from '../limits.js';
import { PACKAGE } from '../package.js';
import { describeNeeds, type Needs } from './protocol.js';

export interface Presence extends Needs {
  id: string;
  /** For people: its host and process. */
  name: string;
  version: string;
  queues: string[];
  publicKey: string;
}

const ROSTER = 'bertmcn:workers';
const presenceKey = (id: string) => `bertmcn:worker:${id}`;
const noticesKey = (id: string) => `bertmcn:worker:${id}:refused`;

/** Gives the reasons for which jobs have refused the worker since its last call. */
export async function announce(redis: Redis, presence: Presence): Promise<string[]> {
  const { id } = presence;
  const { leaseMs } = QUEUE_LIMITS;
  await redis.set(presenceKey(id), JSON.stringify(presence), 'PX', leaseMs);
  await redis.multi().sadd(ROSTER, id).pexpire(ROSTER, leaseMs).exec();
  return redis.spop(noticesKey(id), 100);
}

export async function withdraw(redis: Redis, { id }: Presence): Promise<void> {
  await redis.multi().del(presenceKey(id), noticesKey(id)).srem(ROSTER, id).exec();
}

export async function listWorkers(redis: Redis): Promise<Presence[]> {
  const ids = await redis.smembers(ROSTER);
  const found = ids.length > 0 ? await redis.mget(ids.map(presenceKey)) : [];
  const gone = ids.filter((_, at) => found[at] === null);
  if (gone.length > 0) await redis.srem(ROSTER, gone);
  return found.flatMap((json) => (json === null ? [] : JSON.parse(json)));
}

/** Tells a worker why a job will not use it, and gives the reason. */
export async function refuse(redis: Redis, worker: Presence, needs: Needs): Promise<string> {
  const reason =
    worker.version === PACKAGE.version
      ? `it has ${describeNeeds(worker)}, and the job needs ${describeNeeds(needs)}`
      : `it runs bertmcn ${worker.version}, and the job needs ${PACKAGE.version}`;
  const key = noticesKey(worker.id);
  await redis.multi().sadd(key, reason).pexpire(key, QUEUE_LIMITS.leaseMs).exec();
  return reason;
}
