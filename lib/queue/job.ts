import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { abortError, BertmcnError, throwIfAborted } from '../errors.js';
import { inform, warn } from '../io/notices.js';
import { QUEUE_LIMITS } from '../limits.js';
import { JobKey } from './encryption.js';
import { type Address, addressOf, type QueueOptions } from './options.js';
import {
  describeRequirements,
  errorOf,
  type Failure,
  FIELDS,
  jobKey,
  PERMANENT_ERRORS,
  queueName,
  type Requirements,
  type Ticket,
  unavailable,
} from './protocol.js';
import { type Connection, causeOf, connect } from './redis.js';
import { listWorkers, refuseWorker, type WorkerRecord } from './registry.js';

/** A unit of work for one worker: a shard of a bulk job, or a run of an experiment. */
export interface Part {
  /** Names the part in messages, as in `in.csv, lines 2 to 501`. */
  name: string;
  /** Builds the payload. It is called each time the part is sent, so a waiting part holds no copy. */
  input(): unknown;
  onSent?(): void;
}

interface Pending extends Part {
  number: number;
  sendCount: number;
  /** Whether the part is in Redis, as far as the submitter knows. */
  isSent: boolean;
  resolve(encrypted: Buffer): void;
  reject(error: BertmcnError): void;
}

const POLL_MS = 20;
/** Sets a field and the hash's expiry in one atomic step. */
const SET_WITH_EXPIRY =
  "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) return redis.call('PEXPIRE', KEYS[1], ARGV[3])";

/**
 * The submitter's side of a job. The submitter is the source of truth for which parts are done, and a polling loop
 * reconciles Redis with it. So each part gets exactly one result, even if Redis loses data or restarts from a snapshot.
 */
export class Job implements AsyncDisposable {
  readonly #id = randomUUID();
  readonly #hash = jobKey(this.#id);
  readonly #key = new JobKey();
  readonly #pending = new Map<number, Pending>();
  readonly #redis: Redis;
  readonly #queue: Queue<Ticket>;
  readonly #running: Promise<void>;
  /** The workers that can do the job. `#refused` has the reason for each of the others, by id. */
  #workers: WorkerRecord[] = [];
  readonly #refused = new Map<string, string>();
  /** What is blocking the job, and since when. */
  #outage?: { of: 'redis' | 'workers'; since: number };
  #superviseAt = 0;
  #partCount = 0;
  #stopReason?: unknown;
  readonly #onAbort = () => this.options.signal && this.#stop(abortError(this.options.signal));

  private constructor(
    private readonly requirements: Requirements,
    private readonly options: QueueOptions,
    private readonly address: Address,
    { bullmq, redis, shared }: Connection,
  ) {
    this.#redis = redis;
    this.#queue = new bullmq.Queue(queueName(requirements), {
      ...shared,
      // Nobody reads BullMQ's events.
      streams: { events: { maxLen: 1 } },
      defaultJobOptions: {
        attempts: QUEUE_LIMITS.attempts,
        backoff: QUEUE_LIMITS.heartbeatMs,
        stackTraceLimit: 0,
        removeOnComplete: true,
        removeOnFail: { age: QUEUE_LIMITS.expiryMs / 1000 },
      },
    });
    this.#queue.on('error', () => {});
    options.signal?.addEventListener('abort', this.#onAbort);
    this.#running = this.#run().catch((error: unknown) => this.#stop(error));
  }

  static async open(requirements: Requirements, options: QueueOptions): Promise<Job> {
    const address = addressOf(options.redis);
    // Commands fail at once while Redis is away, because the polling loop repeats them anyway.
    const failFast = {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      socketTimeout: QUEUE_LIMITS.leaseMs,
    };
    return new Job(requirements, options, address, await connect(address, failFast, options));
  }

  /** Resolves when a worker has done the part. The result stays compressed until the returned function is called. */
  async submit<Result>(part: Part): Promise<() => Promise<Result>> {
    throwIfAborted(this.options.signal);
    if (this.#stopReason) throw this.#stopReason;
    const number = ++this.#partCount;
    const encrypted = await new Promise<Buffer>((resolve, reject) => {
      this.#pending.set(number, { ...part, number, sendCount: 0, isSent: false, resolve, reject });
    });
    return () => this.#key.decrypt(FIELDS.output(number), encrypted);
  }

  /** Removes the job from Redis. If Redis cannot be reached, the hash expires and workers drop the tickets. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.#onAbort);
    this.#stop(new BertmcnError('DISPOSED', 'The job has ended.'));
    await this.#running;
    const sent = [...this.#pending.values()].filter(({ sendCount }) => sendCount > 0);
    await Promise.allSettled([
      this.#redis.unlink(this.#hash),
      ...sent.map((part) => this.#queue.remove(this.#ticketId(part))),
    ]);
    await this.#queue.close();
    this.#redis.disconnect();
  }

  #stop(error: unknown): void {
    this.#stopReason ??= error;
    for (const { reject } of this.#pending.values()) reject(this.#stopReason as BertmcnError);
  }

  #ticketId({ number }: Pending): string {
    return `${this.#id}-${number}`;
  }

  async #run(): Promise<void> {
    while (!this.#stopReason) {
      try {
        if (this.#pending.size > 0) await this.#step();
        else this.#outage = undefined;
      } catch (error) {
        if (error instanceof BertmcnError) throw error;
        this.#superviseAt = 0;
        const cause = this.#redis.status === 'ready' ? causeOf(error) : 'the connection is lost';
        const message = `Cannot use Redis at ${this.address.name}: ${cause}.`;
        this.#tolerateOutage('redis', message, 'Mend it, and run the job again.');
      }
      await sleep(this.#outage ? QUEUE_LIMITS.heartbeatMs / 4 : POLL_MS);
    }
  }

  /** Warns when an outage starts, and throws once it has lasted for longer than the option `wait`. */
  #tolerateOutage(of: 'redis' | 'workers', cause: string, remedy: string): void {
    const { wait = QUEUE_LIMITS.waitSeconds } = this.options;
    const isNew = this.#outage?.of !== of;
    if (!this.#outage || isNew) this.#outage = { of, since: performance.now() };
    if (performance.now() - this.#outage.since >= 1000 * wait) throw unavailable(`${cause} ${remedy}`);
    if (isNew) warn(this.options, `${cause} Waiting for up to ${wait} s.`);
  }

  async #step(): Promise<void> {
    const fields = new Set(await this.#redis.hkeys(this.#hash));
    for (const part of this.#sentParts()) await this.#collect(part, fields);
    if (performance.now() >= this.#superviseAt) {
      await this.#refreshWorkers(fields);
      for (const part of this.#sentParts()) await this.#check(part, fields);
      await this.#redis.pexpire(this.#hash, QUEUE_LIMITS.expiryMs);
      this.#superviseAt = performance.now() + (this.#workers.length > 0 ? QUEUE_LIMITS.heartbeatMs : 0);
    }
    if (this.#workers.length === 0 && this.#pending.size > 0) return this.#waitForWorkers();
    // Two parts per worker keep each one busy, without filling Redis.
    let room = 2 * this.#workers.length + 1 - this.#sentParts().length;
    for (const part of this.#pending.values()) {
      if (room <= 0 || this.#stopReason) break;
      if (part.isSent) continue;
      await this.#send(part);
      room--;
    }
    this.#outage = undefined;
  }

  #sentParts(): Pending[] {
    return [...this.#pending.values()].filter(({ isSent }) => isSent);
  }

  #waitForWorkers(): void {
    const { model, taggerId, annotatorId } = this.requirements;
    const words = [model && 'MODEL', taggerId && '--tagger DIR', annotatorId && '--annotator DIR'];
    const command = ['bertmcn worker', ...words.filter(Boolean)].join(' ');
    const [example] = this.#refused.values();
    const wanted = model ? ` with ${describeRequirements(this.requirements)}` : '';
    const cause = `No worker${wanted} is at ${this.address.name}.${example ? ` ${example}` : ''}`;
    this.#tolerateOutage('workers', cause, `Start one with "${command}", and run the job again.`);
  }

  #store(field: string, value: Buffer): Promise<unknown> {
    return this.#redis.eval(SET_WITH_EXPIRY, 1, this.#hash, field, value, QUEUE_LIMITS.expiryMs);
  }

  /** Sends the job's key to the workers that can do the job, and tells the others why they are refused. */
  async #refreshWorkers(fields: Set<string>): Promise<void> {
    const all = await listWorkers(this.#redis);
    const eligible = all.filter(({ queues }) => queues.includes(this.#queue.name));
    for (const { id, publicKey } of eligible) {
      if (!fields.has(FIELDS.key(id))) await this.#store(FIELDS.key(id), this.#key.grantTo(publicKey));
    }
    for (const id of this.#refused.keys()) if (!all.some((one) => one.id === id)) this.#refused.delete(id);
    for (const worker of all.filter((one) => !eligible.includes(one) && !this.#refused.has(one.id))) {
      const message = `Worker ${worker.name} is refused: ${await refuseWorker(this.#redis, worker, this.requirements)}.`;
      this.#refused.set(worker.id, message);
      if (eligible.length > 0) warn(this.options, message);
    }
    const count = eligible.length;
    if (count > 0 && count !== this.#workers.length)
      inform(this.options, `Using ${count} worker${count === 1 ? '' : 's'} at ${this.address.name}.`);
    this.#workers = eligible;
  }

  async #send(part: Pending): Promise<void> {
    const field = FIELDS.input(part.number);
    await this.#store(field, await this.#key.encrypt(field, await part.input()));
    await this.#queue.add('part', { job: this.#id, part: part.number }, { jobId: this.#ticketId(part) });
    part.isSent = true;
    if (part.sendCount++ === 0) part.onSent?.();
  }

  async #read<Value>(field: string): Promise<Value | undefined> {
    const encrypted = await this.#redis.hgetBuffer(this.#hash, field);
    return encrypted ? this.#key.decrypt(field, encrypted) : undefined;
  }

  async #collect(part: Pending, fields: Set<string>): Promise<void> {
    const [output, failureField] = [FIELDS.output(part.number), FIELDS.failure(part.number)];
    const encrypted = fields.has(output) && (await this.#redis.hgetBuffer(this.#hash, output));
    if (encrypted) return this.#finish(part, encrypted, fields);
    const failure = fields.has(failureField) && (await this.#read<Failure>(failureField));
    if (!failure) return;
    const tries = PERMANENT_ERRORS.includes(failure.code) ? '' : ` ${QUEUE_LIMITS.attempts} times, last`;
    // An invalid option, or a run's permanent failure, gets the same message as it would without workers.
    const isOwn = failure.code === 'INVALID_OPTION' || (!tries && !this.requirements.model);
    const where = isOwn ? '' : `${part.name}: failed${tries} on worker ${failure.worker}: `;
    await this.#finish(part, errorOf(failure, where), fields);
  }

  /** Checks a part that has no result yet: fails it if no worker can do it, and resends it if Redis has lost it. */
  async #check(part: Pending, fields: Set<string>): Promise<void> {
    const refusals = this.#workers.map(({ id }) => FIELDS.refusal(part.number, id));
    const refusal =
      refusals.length > 0 &&
      refusals.every((one) => fields.has(one)) &&
      (await this.#read<Failure>(refusals[0]));
    if (refusal)
      return this.#finish(
        part,
        errorOf(refusal, `No worker can take it. Worker ${refusal.worker}: `),
        fields,
      );
    const state = await this.#queue.getJobState(this.#ticketId(part));
    if (state === 'failed') {
      const reason = (await this.#queue.getJob(this.#ticketId(part)))?.failedReason ?? '';
      const cause = reason.includes('stalled')
        ? `its worker died or fell silent ${QUEUE_LIMITS.attempts} times. See the workers' logs, and check their memory`
        : causeOf(reason);
      return this.#finish(part, unavailable(`${part.name}: ${cause}.`), fields);
    }
    if (state !== 'unknown' && fields.has(FIELDS.input(part.number))) return;
    // A ticket also disappears when its part is done, which may have happened since `fields` was read.
    const replies = [FIELDS.output(part.number), FIELDS.failure(part.number)];
    if ((await this.#redis.hmgetBuffer(this.#hash, ...replies)).some(Boolean)) return;
    if (part.sendCount > QUEUE_LIMITS.resends) {
      const message = `${part.name}: Redis lost it ${part.sendCount} times. Check its memory and its maxmemory-policy.`;
      return this.#finish(part, unavailable(message), fields);
    }
    inform(this.options, `${part.name}: Redis has lost it, so it is sent again.`);
    part.isSent = false;
  }

  async #finish(part: Pending, outcome: Buffer | BertmcnError, fields: Set<string>): Promise<void> {
    this.#pending.delete(part.number);
    if (outcome instanceof BertmcnError) part.reject(outcome);
    else part.resolve(outcome);
    const own = [...fields].filter((field) => field.split(':')[1] === String(part.number));
    await this.#redis.hdel(this.#hash, FIELDS.input(part.number), ...own);
    if (outcome instanceof BertmcnError) await this.#queue.remove(this.#ticketId(part));
  }
}
