import type { KeyObject } from 'node:crypto';
import type { Job as Delivery, Worker } from 'bullmq';
import { QUEUE_LIMITS } from '../limits.js';
import type { Notice } from '../progress.js';
import { JobKey } from './encryption.js';
import { FIELDS, FINAL_FAULTS, faultOf, jobKey, type Ticket } from './protocol.js';
import { type Connection, causeOf } from './redis.js';

/** What a worker does with the parts of one queue. */
export interface Trade<Input = never> {
  queue: string;
  noun: 'shard' | 'run';
  /** Throws where this worker cannot take the part, though another might. */
  accept?(input: Input, signal: AbortSignal): Promise<void>;
  perform(input: Input, signal: AbortSignal): Promise<unknown>;
}

export interface Self {
  id: string;
  name: string;
  privateKey: KeyObject;
  tell(level: Notice['level'], message: string): void;
}

/** A reply must not bring back the hash of a job that has ended, which would then never expire. */
const REPLY =
  "if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[2], ARGV[3]) end";

/** Takes one queue's tickets, one at a time. Its notices and BullMQ's records never have a fault's words. */
export class Consumer {
  readonly #worker: Worker<Ticket>;
  readonly #stopping = new AbortController();

  constructor(
    private readonly trade: Trade,
    private readonly self: Self,
    private readonly connection: Connection,
  ) {
    const { leaseMs, heartbeatMs, attempts } = QUEUE_LIMITS;
    this.#worker = new connection.bullmq.Worker<Ticket>(trade.queue, (ticket) => this.#take(ticket), {
      ...connection.shared,
      lockDuration: leaseMs,
      lockRenewTime: leaseMs / 3,
      stalledInterval: leaseMs / 3,
      maxStalledCount: attempts - 1,
      runRetryDelay: heartbeatMs,
    });
    // These are lost locks and lost connections. The submitter makes up for the one, and the heartbeat reports the other.
    this.#worker.on('error', () => {});
  }

  ready(): Promise<void> {
    return this.#worker.waitUntilReady();
  }

  /** A shard is finished. A run, which may take hours, is handed back. Without Redis neither can be. */
  async close(isCutOff: boolean): Promise<void> {
    if (isCutOff || this.trade.noun === 'run') this.#stopping.abort();
    await this.#worker.close(isCutOff);
  }

  async #take(ticket: Delivery<Ticket>): Promise<void> {
    const { redis } = this.connection;
    const { id, name, privateKey, tell } = this.self;
    const { job, part } = ticket.data;
    const [hash, inputField, refusalField] = [jobKey(job), FIELDS.input(part), FIELDS.refusal(part, id)];
    const [grant, refusal, output] = await redis.hmgetBuffer(
      hash,
      FIELDS.key(id),
      refusalField,
      FIELDS.output(part),
    );
    if (output || !(await redis.hexists(hash, inputField))) return;
    // The submitter grants its key at its next heartbeat.
    if (!grant || refusal) return this.#handBack(ticket);
    const sealed = await redis.hgetBuffer(hash, inputField);
    if (!sealed) return;

    const key = JobKey.from(grant, privateKey);
    const label = `${this.trade.noun} ${part} of job ${job.slice(0, 8)}`;
    using wanted = this.#watch(hash, inputField);
    let [field, reply]: [string, Buffer?] = [FIELDS.fault(part)];
    try {
      const input = await key.open<never>(inputField, sealed);
      field = refusalField;
      await this.trade.accept?.(input, wanted.signal);
      field = FIELDS.fault(part);
      if (this.trade.noun === 'run') tell('info', `Started ${label}.`);
      reply = await key.seal(FIELDS.output(part), await this.trade.perform(input, wanted.signal));
      field = FIELDS.output(part);
    } catch (error) {
      if (wanted.signal.aborted) return this.#handBack(ticket);
      const fault = faultOf(error, name);
      const isRefusal = field === refusalField;
      tell(
        'warning',
        isRefusal ? `Refused ${label}: ${fault.message}` : `Failed ${label}, with ${fault.code}.`,
      );
      const isLast = ticket.attemptsMade + 1 >= (ticket.opts.attempts ?? 1);
      if (!isRefusal && !isLast && !FINAL_FAULTS.includes(fault.code)) throw new Error(fault.code);
      reply = await key.seal(field, fault);
    }
    await redis.eval(REPLY, 1, hash, inputField, field, reply).catch((error: unknown) => {
      throw new Error(`Redis did not take its result: ${causeOf(error)}`);
    });
    if (field === refusalField) return this.#handBack(ticket);
    if (field === FIELDS.output(part)) tell('info', `Finished ${label}.`);
  }

  /** It costs the part none of its attempts. */
  async #handBack(ticket: Delivery<Ticket>): Promise<never> {
    await ticket.moveToDelayed(Date.now() + QUEUE_LIMITS.heartbeatMs / 2, ticket.token);
    throw new this.connection.bullmq.DelayedError();
  }

  /** Aborts once nobody wants the part. After a restart of Redis, its submitter needs a while to send it again. */
  #watch(hash: string, field: string): Disposable & { signal: AbortSignal } {
    const { heartbeatMs, leaseMs } = QUEUE_LIMITS;
    const { redis } = this.connection;
    const unwanted = new AbortController();
    const abort = () => unwanted.abort();
    let missed = 0;
    const timer = setInterval(async () => {
      if (redis.status !== 'ready') return;
      missed = (await redis.hexists(hash, field).catch(() => 1)) ? 0 : missed + 1;
      if (missed * heartbeatMs >= leaseMs) abort();
    }, heartbeatMs).unref();
    const stopping = this.#stopping.signal;
    if (stopping.aborted) abort();
    stopping.addEventListener('abort', abort);
    return {
      signal: unwanted.signal,
      [Symbol.dispose]() {
        clearInterval(timer);
        stopping.removeEventListener('abort', abort);
      },
    };
  }
}
