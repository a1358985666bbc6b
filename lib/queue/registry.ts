// The registry of live workers and their capabilities. An entry expires unless its worker renews it.
import type { Redis } from 'ioredis';
import { QUEUE_LIMITS } from '../limits.js';
import { PACKAGE } from '../package.js';
import { describeRequirements, type Requirements } from './protocol.js';

export interface WorkerRecord extends Requirements {
  id: string;
  /** The worker's host and process id, for messages. */
  name: string;
  version: string;
  queues: string[];
  publicKey: string;
}

const WORKERS_KEY = 'bertmcn:workers';
const workerKey = (id: string) => `bertmcn:worker:${id}`;
const refusalsKey = (id: string) => `bertmcn:worker:${id}:refused`;

/** Creates or renews a worker's entry. Returns the reasons for which jobs have refused it since its last call. */
export async function register(redis: Redis, record: WorkerRecord): Promise<string[]> {
  const { id } = record;
  const { leaseMs } = QUEUE_LIMITS;
  await redis.set(workerKey(id), JSON.stringify(record), 'PX', leaseMs);
  await redis.multi().sadd(WORKERS_KEY, id).pexpire(WORKERS_KEY, leaseMs).exec();
  return redis.spop(refusalsKey(id), 100);
}

export async function deregister(redis: Redis, { id }: WorkerRecord): Promise<void> {
  await redis.multi().del(workerKey(id), refusalsKey(id)).srem(WORKERS_KEY, id).exec();
}

export async function listWorkers(redis: Redis): Promise<WorkerRecord[]> {
  const ids = await redis.smembers(WORKERS_KEY);
  const found = ids.length > 0 ? await redis.mget(ids.map(workerKey)) : [];
  const gone = ids.filter((_, at) => found[at] === null);
  if (gone.length > 0) await redis.srem(WORKERS_KEY, gone);
  return found.flatMap((json) => (json === null ? [] : JSON.parse(json)));
}

/** Records why a job will not use a worker, for that worker's log, and returns the reason. */
export async function refuseWorker(
  redis: Redis,
  worker: WorkerRecord,
  requirements: Requirements,
): Promise<string> {
  const reason =
    worker.version === PACKAGE.version
      ? `it has ${describeRequirements(worker)}, and the job needs ${describeRequirements(requirements)}`
      : `it runs bertmcn ${worker.version}, and the job needs ${PACKAGE.version}`;
  const key = refusalsKey(worker.id);
  await redis.multi().sadd(key, reason).pexpire(key, QUEUE_LIMITS.leaseMs).exec();
  return reason;
}
