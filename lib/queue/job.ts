import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { abortError, BertmcnError, throwIfAborted } from '../errors.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { Notice } from '../progress.js';
import { JobKey } from './encryption.js';
import { type Address, addressOf, type QueueOptions } from './options.js';
import {
  describeNeeds,
  type Fault,
  FIELDS,
  FINAL_FAULTS,
  jobKey,
  type Needs,
  queueName,
  type Ticket,
  unavailable,
} from './protocol.js';
import { type Connection, causeOf, connect } from './redis.js';
import { listWorkers, type Presence, refuse } from './registry.js';

/** A shard or a run. */
export interface Part {
  /** Starts its messages: `in.csv, lines 2 to 501`. */
  name: string;
  /** It is called at each sending, so a part that waits costs no memory. */
  input(): unknown;
  onSent?(): void;
}

interface Pending extends Part {
  number: number;
  sendings: number;
  /** Whether Redis is believed to have it. */
  isOut: boolean;
  resolve(sealed: Buffer): void;
  reject(error: BertmcnError): void;
}

const POLL_MS = 20;
/** Nothing is ever in the hash without an expiry. */
const STORE = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) return redis.call('PEXPIRE', KEYS[1], ARGV[3])";

/**
 * The submitter's side of a job. It alone knows which parts are done, and keeps making Redis agree: so whatever Redis
 * forgets or goes back to, each part has one result.
 */
export class Job implements AsyncDisposable {
  readonly #id = randomUUID();
  readonly #hash = jobKey(this.#id);
  readonly #key = new JobKey();
  readonly #pending = new Map<number, Pending>();
  readonly #redis: Redis;
  readonly #queue: Queue<Ticket>;
  readonly #running: Promise<void>;
  /** Those that can do the job, and by id, why each of the others cannot. */
  #workers: Presence[] = [];
  readonly #refused = new Map<string, string>();
  /** What has kept the job from going on, and since when. */
  #trouble?: { of: 'redis' | 'workers'; since: number };
  #superviseAt = 0;
  #parts = 0;
  #end?: unknown;
  readonly #onAbort = () => this.options.signal && this.#stop(abortError(this.options.signal));

  private constructor(
    private readonly needs: Needs,
    private readonly options: QueueOptions,
    private readonly address: Address,
    { bullmq, redis, shared }: Connection,
  ) {
    this.#redis = redis;
    // Nobody reads BullMQ's events.
    this.#queue = new bullmq.Queue(queueName(needs), { ...shared, streams: { events: { maxLen: 1 } } });
    this.#queue.on('error', () => {});
    options.signal?.addEventListener('abort', this.#onAbort);
    this.#running = this.#run().catch((error: unknown) => this.#stop(error));
  }

  static async open(needs: Needs, options: QueueOptions): Promise<Job> {
    const address = addressOf(options.redis);
    // No command waits for Redis to come back: the next look at the job makes up for it.
    const impatient = {
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      socketTimeout: QUEUE_LIMITS.leaseMs,
    };
    return new Job(needs, options, address, await connect(address, impatient, options));
  }

  /** Resolves once a worker has done the part. The result stays packed until it is asked for. */
  async submit<Result>(part: Part): Promise<() => Promise<Result>> {
    throwIfAborted(this.options.signal);
    if (this.#end) throw this.#end;
    const number = ++this.#parts;
    const sealed = await new Promise<Buffer>((resolve, reject) => {
      this.#pending.set(number, { ...part, number, sendings: 0, isOut: false, resolve, reject });
    });
    return () => this.#key.open(FIELDS.output(number), sealed);
  }

  /** Where Redis cannot be reached, the hash expires, and workers drop the tickets. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.#onAbort);
    this.#stop(new BertmcnError('DISPOSED', 'The job has ended.'));
    await this.#running;
    const sent = [...this.#pending.values()].filter(({ sendings }) => sendings > 0);
    await Promise.allSettled([
      this.#redis.unlink(this.#hash),
      ...sent.map((part) => this.#queue.remove(this.#ticketId(part))),
    ]);
    await this.#queue.close();
    this.#redis.disconnect();
  }

  #stop(error: unknown): void {
    this.#end ??= error;
    for (const { reject } of this.#pending.values()) reject(this.#end as BertmcnError);
  }

  #tell(level: Notice['level'], message: string): void {
    this.options.onProgress?.({ type: 'notice', level, message });
  }

  #ticketId({ number }: Pending): string {
    return `${this.#id}-${number}`;
  }

  async #run(): Promise<void> {
    while (!this.#end) {
      try {
        if (this.#pending.size > 0) await this.#step();
        else this.#trouble = undefined;
      } catch (error) {
        if (error instanceof BertmcnError) throw error;
        this.#superviseAt = 0;
        const cause = this.#redis.status === 'ready' ? causeOf(error) : 'the connection is lost';
        this.#endure(
          'redis',
          `Cannot use Redis at ${this.address.name}: ${cause}.`,
          'Mend it, and run the job again.',
        );
      }
      await sleep(this.#trouble ? QUEUE_LIMITS.heartbeatMs / 4 : POLL_MS);
    }
  }

  /** Says what is wrong when it starts, and ends the job where it lasts. */
  #endure(of: 'redis' | 'workers', cause: string, remedy: string): void {
    const { wait = QUEUE_LIMITS.waitSeconds } = this.options;
    const isNew = this.#trouble?.of !== of;
    if (!this.#trouble || isNew) this.#trouble = { of, since: performance.now() };
    if (performance.now() - this.#trouble.since >= 1000 * wait) throw unavailable(`${cause} ${remedy}`);
    if (isNew) this.#tell('warning', `${cause} Waiting for up to ${wait} s.`);
  }

  async #step(): Promise<void> {
    const fields = new Set(await this.#redis.hkeys(this.#hash));
    for (const part of this.#out()) await this.#collect(part, fields);
    if (performance.now() >= this.#superviseAt) {
      await this.#muster(fields);
      for (const part of this.#out()) await this.#check(part, fields);
      await this.#redis.pexpire(this.#hash, QUEUE_LIMITS.expiryMs);
      this.#superviseAt = performance.now() + (this.#workers.length > 0 ? QUEUE_LIMITS.heartbeatMs : 0);
    }
    if (this.#workers.length === 0 && this.#pending.size > 0) return this.#lackWorkers();
    // Each worker finds its next part waiting, and Redis holds little more.
    let room = 2 * this.#workers.length + 1 - this.#out().length;
    for (const part of this.#pending.values()) {
      if (room <= 0 || this.#end) break;
      if (part.isOut) continue;
      await this.#send(part);
      room--;
    }
    this.#trouble = undefined;
  }

  #out(): Pending[] {
    return [...this.#pending.values()].filter(({ isOut }) => isOut);
  }

  #lackWorkers(): void {
    const { model, taggerId } = this.needs;
    const command = ['bertmcn worker', model ? 'MODEL' : [], taggerId ? '--tagger DIR' : []].flat().join(' ');
    const [example] = this.#refused.values();
    this.#endure(
      'workers',
      `No worker${model ? ` with ${describeNeeds(this.needs)}` : ''} is at ${this.address.name}.${example ? ` ${example}` : ''}`,
      `Start one with "${command}", and run the job again.`,
    );
  }

  #store(field: string, value: Buffer): Promise<unknown> {
    return this.#redis.eval(STORE, 1, this.#hash, field, value, QUEUE_LIMITS.expiryMs);
  }

  /** Gives the key to the workers that can do the job, and refuses the others. */
  async #muster(fields: Set<string>): Promise<void> {
    const all = await listWorkers(this.#redis);
    const able = all.filter(({ queues }) => queues.includes(this.#queue.name));
    for (const { id, publicKey } of able) {
      if (!fields.has(FIELDS.key(id))) await this.#store(FIELDS.key(id), this.#key.grantTo(publicKey));
    }
    for (const id of this.#refused.keys()) if (!all.some((one) => one.id === id)) this.#refused.delete(id);
    for (const worker of all.filter((one) => !able.includes(one) && !this.#refused.has(one.id))) {
      const message = `Worker ${worker.name} is refused: ${await refuse(this.#redis, worker, this.needs)}.`;
      this.#refused.set(worker.id, message);
      if (able.length > 0) this.#tell('warning', message);
    }
    if (able.length > 0 && able.length !== this.#workers.length)
      this.#tell(
        'info',
        `Using ${able.length} worker${able.length === 1 ? '' : 's'} at ${this.address.name}.`,
      );
    this.#workers = able;
  }

  async #send(part: Pending): Promise<void> {
    const field = FIELDS.input(part.number);
    await this.#store(field, await this.#key.seal(field, await part.input()));
    await this.#addTicket(part);
    part.isOut = true;
    if (part.sendings++ === 0) part.onSent?.();
  }

  async #addTicket(part: Pending): Promise<void> {
    const { attempts, heartbeatMs, expiryMs } = QUEUE_LIMITS;
    await this.#queue.add(
      'part',
      { job: this.#id, part: part.number },
      {
        jobId: this.#ticketId(part),
        attempts,
        backoff: heartbeatMs,
        stackTraceLimit: 0,
        removeOnComplete: true,
        removeOnFail: { age: expiryMs / 1000 },
      },
    );
  }

  async #read<Value>(field: string): Promise<Value | undefined> {
    const sealed = await this.#redis.hgetBuffer(this.#hash, field);
    return sealed ? this.#key.open(field, sealed) : undefined;
  }

  async #collect(part: Pending, fields: Set<string>): Promise<void> {
    const [output, faultField] = [FIELDS.output(part.number), FIELDS.fault(part.number)];
    const sealed = fields.has(output) && (await this.#redis.hgetBuffer(this.#hash, output));
    if (sealed) return this.#settle(part, sealed, fields);
    const fault = fields.has(faultField) && (await this.#read<Fault>(faultField));
    if (!fault) return;
    const tries = FINAL_FAULTS.includes(fault.code) ? '' : ` ${QUEUE_LIMITS.attempts} times, last`;
    // A wrong option, or a run's own fault, reads as it does without workers.
    const isOwn = fault.code === 'INVALID_OPTION' || (!tries && !this.needs.model);
    const where = isOwn ? '' : `${part.name}: failed${tries} on worker ${fault.worker}: `;
    await this.#settle(part, new BertmcnError(fault.code, where + fault.message), fields);
  }

  /** Looks after a part that has no result yet. */
  async #check(part: Pending, fields: Set<string>): Promise<void> {
    const refusals = this.#workers.map(({ id }) => FIELDS.refusal(part.number, id));
    const refusal =
      refusals.length > 0 &&
      refusals.every((one) => fields.has(one)) &&
      (await this.#read<Fault>(refusals[0]));
    if (refusal) {
      const message = `No worker can take it. Worker ${refusal.worker}: ${refusal.message}`;
      return this.#settle(part, new BertmcnError(refusal.code, message), fields);
    }
    const state = await this.#queue.getJobState(this.#ticketId(part));
    if (state === 'failed') {
      const reason = (await this.#queue.getJob(this.#ticketId(part)))?.failedReason ?? '';
      const cause = reason.includes('stalled')
        ? `its worker died or fell silent ${QUEUE_LIMITS.attempts} times. See the workers' logs, and check their memory`
        : causeOf(reason);
      return this.#settle(part, unavailable(`${part.name}: ${cause}.`), fields);
    }
    if (state !== 'unknown' && fields.has(FIELDS.input(part.number))) return;
    // A ticket also goes when its part is done, which may be since `fields` was read.
    const replies = [FIELDS.output(part.number), FIELDS.fault(part.number)];
    if ((await this.#redis.hmgetBuffer(this.#hash, ...replies)).some(Boolean)) return;
    if (part.sendings > QUEUE_LIMITS.resends) {
      const message = `${part.name}: Redis lost it ${part.sendings} times. Check its memory and its maxmemory-policy.`;
      return this.#settle(part, unavailable(message), fields);
    }
    this.#tell('info', `${part.name}: Redis has lost it, so it is sent again.`);
    part.isOut = false;
  }

  async #settle(part: Pending, outcome: Buffer | BertmcnError, fields: Set<string>): Promise<void> {
    this.#pending.delete(part.number);
    if (outcome instanceof BertmcnError) part.reject(outcome);
    else part.resolve(outcome);
    const own = [...fields].filter((field) => field.split(':')[1] === String(part.number));
    await this.#redis.hdel(this.#hash, FIELDS.input(part.number), ...own);
    if (outcome instanceof BertmcnError) await this.#queue.remove(this.#ticketId(part));
  }
}
