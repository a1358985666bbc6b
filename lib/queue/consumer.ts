import type { KeyObject } from 'node:crypto';
import type { Job as BullJob, Worker } from 'bullmq';
import { textOf } from '../errors.js';
import { inform, warn } from '../io/notices.js';
import { QUEUE_LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { JobKey } from './encryption.js';
import type { JobHandler } from './handlers.js';
import { FIELDS, failureOf, jobKey, PERMANENT_ERRORS, type Ticket } from './protocol.js';
import { type Connection, causeOf } from './redis.js';

interface WorkerContext extends ProgressOptions {
  id: string;
  name: string;
  privateKey: KeyObject;
}

/** Stores a reply only if its part is pending, so that an ended job's hash is not recreated without an expiry. */
const SET_IF_PENDING =
  "if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 1 then redis.call('HSET', KEYS[1], ARGV[2], ARGV[3]) end";

/**
 * Processes one queue's tickets, one at a time. A failure's message may quote the data, so it is kept out of the
 * worker's log and BullMQ's records.
 */
export class Consumer {
  readonly #worker: Worker<Ticket>;
  readonly #stopping = new AbortController();

  constructor(
    private readonly handler: JobHandler,
    private readonly context: WorkerContext,
    private readonly connection: Connection,
  ) {
    const { leaseMs, heartbeatMs, attempts } = QUEUE_LIMITS;
    this.#worker = new connection.bullmq.Worker<Ticket>(handler.queue, (ticket) => this.#process(ticket), {
      ...connection.shared,
      lockDuration: leaseMs,
      lockRenewTime: leaseMs / 3,
      stalledInterval: leaseMs / 3,
      maxStalledCount: attempts - 1,
      runRetryDelay: heartbeatMs,
    });
    // These are lost locks, which the submitter recovers from, and lost connections, which the heartbeat reports.
    this.#worker.on('error', () => {});
  }

  ready(): Promise<void> {
    return this.#worker.waitUntilReady();
  }

  /** Finishes a shard in progress, but requeues a run, which may take hours. Without Redis, both are abandoned. */
  async close(isDisconnected: boolean): Promise<void> {
    if (isDisconnected || this.handler.noun === 'run') this.#stopping.abort();
    await this.#worker.close(isDisconnected);
  }

  async #process(ticket: BullJob<Ticket>): Promise<void> {
    const { redis } = this.connection;
    const { id, name, privateKey } = this.context;
    const { job, part } = ticket.data;
    const [hash, inputField, refusalField] = [jobKey(job), FIELDS.input(part), FIELDS.refusal(part, id)];
    const fields = [FIELDS.key(id), refusalField, FIELDS.output(part)];
    const [grant, refusal, output] = await redis.hmgetBuffer(hash, ...fields);
    if (output || !(await redis.hexists(hash, inputField))) return;
    // The submitter has not sent this worker the job's key yet, or this worker has refused the part before.
    if (!grant || refusal) return this.#requeue(ticket);
    const encrypted = await redis.hgetBuffer(hash, inputField);
    if (!encrypted) return;

    const key = JobKey.from(grant, privateKey);
    const label = `${this.handler.noun} ${part} of job ${job.slice(0, 8)}`;
    using cancellation = this.#watchCancellation(hash, inputField);
    const { signal } = cancellation;
    let isRefusal = false;
    let field = FIELDS.output(part);
    let reply: Buffer;
    try {
      const input = await key.decrypt<never>(inputField, encrypted);
      await this.handler.accept?.(input, signal).catch((error: unknown) => {
        isRefusal = true;
        throw error;
      });
      if (this.handler.noun === 'run') inform(this.context, `Started ${label}.`);
      reply = await key.encrypt(field, await this.handler.handle(input, signal));
    } catch (error) {
      if (signal.aborted) return this.#requeue(ticket);
      const failure = failureOf(error, name);
      const { code, message } = failure;
      warn(
        this.context,
        isRefusal ? `Refused ${label}: ${textOf(message)}` : `Failed ${label}, with ${code}.`,
      );
      const isLastAttempt = ticket.attemptsMade + 1 >= (ticket.opts.attempts ?? 1);
      // Throwing makes BullMQ retry the ticket.
      if (!isRefusal && !isLastAttempt && !PERMANENT_ERRORS.includes(code)) throw new Error(code);
      field = isRefusal ? refusalField : FIELDS.failure(part);
      reply = await key.encrypt(field, failure);
    }
    await redis.eval(SET_IF_PENDING, 1, hash, inputField, field, reply).catch((error: unknown) => {
      throw new Error(`Redis did not take its result: ${causeOf(error)}`);
    });
    if (isRefusal) return this.#requeue(ticket);
    if (field === FIELDS.output(part)) inform(this.context, `Finished ${label}.`);
  }

  /** Puts the ticket back on the queue, without using up one of its attempts. */
  async #requeue(ticket: BullJob<Ticket>): Promise<never> {
    await ticket.moveToDelayed(Date.now() + QUEUE_LIMITS.heartbeatMs / 2, ticket.token);
    throw new this.connection.bullmq.DelayedError();
  }

  /**
   * Gives a signal that fires when the worker is closing, or when the part has been missing from Redis for a whole
   * lease. The delay gives the submitter time to resend the part after a restart of Redis.
   */
  #watchCancellation(hash: string, field: string): Disposable & { signal: AbortSignal } {
    const { heartbeatMs, leaseMs } = QUEUE_LIMITS;
    const { redis } = this.connection;
    const controller = new AbortController();
    const abort = () => controller.abort();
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
      signal: controller.signal,
      [Symbol.dispose]() {
        clearInterval(timer);
        stopping.removeEventListener('abort', abort);
      },
    };
  }
}
