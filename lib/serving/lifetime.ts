import { BertmcnError } from '../errors.js';
import { Backlog } from './backlog.js';

/** A model's end: disposal waits for running work, and refuses new work. */
export class Lifetime {
  readonly #held: AsyncDisposable;
  readonly #running = new Set<Promise<unknown>>();
  readonly #backlog = new Backlog();
  #disposal?: Promise<void>;

  /** @internal */
  constructor(held: AsyncDisposable) {
    this.#held = held;
  }

  /** Waits for the calls already made, refuses later ones with `DISPOSED`, and frees the model's memory. */
  dispose(): Promise<void> {
    this.#disposal ??= Promise.allSettled(this.#running).then(() => this.#held[Symbol.asyncDispose]());
    return this.#disposal;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  /** Runs work that `dispose` must wait for. @internal */
  protected async guard<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#disposal) throw new BertmcnError('DISPOSED', 'The model was disposed. Load it again.');
    const running = work();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  /** The same for a call that holds on to its caller's input, which is refused while too much is held. @internal */
  protected admit<Result>(input: unknown, work: () => Promise<Result>): Promise<Result> {
    return this.guard(async () => {
      const leave = this.#backlog.admit(input);
      try {
        return await work();
      } finally {
        leave();
      }
    });
  }
}
