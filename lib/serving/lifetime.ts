import { BertmcnError } from '../errors.js';
import { Backlog } from './backlog.js';

/** A model's end: disposal waits for running work, and refuses new work. */
export class Lifetime {
  readonly #held: AsyncDisposable;
  readonly #backlog = new Backlog();
  #running = 0;
  #onIdle?: () => void;
  #disposal?: Promise<void>;

  /** @internal */
  constructor(held: AsyncDisposable) {
    this.#held = held;
  }

  /** Waits for the calls already made, refuses later ones with `DISPOSED`, and frees the model's memory. */
  dispose(): Promise<void> {
    this.#disposal ??= new Promise<void>((resolve) => {
      if (this.#running === 0) resolve();
      else this.#onIdle = resolve;
    }).then(() => this.#held[Symbol.asyncDispose]());
    return this.#disposal;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  /** Runs work that `dispose` must wait for. @internal */
  protected guard<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#track(work);
  }

  /** The same for a call that holds on to its caller's input, which is refused while too much is held. @internal */
  protected admit<Result>(input: unknown, work: () => Promise<Result>): Promise<Result> {
    return this.#track(work, { input });
  }

  async #track<Result>(work: () => Promise<Result>, holds?: { input: unknown }): Promise<Result> {
    if (this.#disposal) throw new BertmcnError('DISPOSED', 'The model was disposed. Load it again.');
    const leave = holds && this.#backlog.admit(holds.input);
    this.#running++;
    try {
      return await work();
    } finally {
      leave?.();
      if (--this.#running === 0) this.#onIdle?.();
    }
  }
}
