import { BertmcnError, invalidCall } from '../errors.js';
import { describe } from '../options.js';
import { Predictor } from '../tasks/normalize/index.js';

type Open = () => Promise<Predictor>;

/** Opens a model and runs one prediction, so that a broken model is found before it serves a request. */
async function openAndWarmUp(open: Open): Promise<Predictor> {
  const model: unknown = await open();
  if (!(model instanceof Predictor)) {
    await Object(model).dispose?.();
    throw invalidCall('serve', `expected a model of concepts, but got ${describe(model)}.`);
  }
  await model.predict('pain').catch(async (error: unknown) => {
    await model.dispose();
    throw error;
  });
  return model;
}

/** Owns the model that a server answers with, and swaps it on reload. */
export class ModelSlot {
  #running: Promise<unknown> = Promise.resolve();
  #waiting?: Promise<Predictor>;
  #isDisposed = false;

  private constructor(
    private readonly open: Open,
    public current: Predictor,
  ) {}

  static async of(open: Open): Promise<ModelSlot> {
    return new ModelSlot(open, await openAndWarmUp(open));
  }

  /** Reloads run one at a time. Calls made during a reload share the next one, so they see the latest files. */
  reload(): Promise<Predictor> {
    this.#waiting ??= this.#running.then(async () => {
      this.#waiting = undefined;
      if (this.#isDisposed) throw new BertmcnError('DISPOSED', 'The server is closed.');
      const [old, next] = [this.current, await openAndWarmUp(this.open)];
      this.current = next;
      // Disposal waits for the calls that the old model has accepted.
      if (old !== next) await old.dispose();
      return next;
    });
    this.#running = this.#waiting.catch(() => {});
    return this.#waiting;
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    await this.#running;
    await this.current.dispose();
  }
}
