import { BertmcnError } from '../errors.js';
import { describe } from '../options.js';
import { Predictor } from '../tasks/normalize/predict/predictor.js';

type Open = () => Promise<Predictor>;

/** Opens a model and has it answer once, so that one that cannot is found before any request gets it. */
async function openWarm(open: Open): Promise<Predictor> {
  const model: unknown = await open();
  if (!(model instanceof Predictor)) {
    await Object(model).dispose?.();
    throw new BertmcnError(
      'INVALID_OPTION',
      `serve: expected a model of concepts, but got ${describe(model)}.`,
    );
  }
  await model.predict('pain').catch(async (error: unknown) => {
    await model.dispose();
    throw error;
  });
  return model;
}

/** The model that a server answers with, and owns. */
export class ModelSlot {
  #running: Promise<unknown> = Promise.resolve();
  #waiting?: Promise<Predictor>;
  #isDisposed = false;

  private constructor(
    private readonly open: Open,
    public current: Predictor,
  ) {}

  static async of(open: Open): Promise<ModelSlot> {
    return new ModelSlot(open, await openWarm(open));
  }

  /** One reload runs at a time. Those asked for meanwhile share the next, which sees the files as they are then. */
  reload(): Promise<Predictor> {
    this.#waiting ??= this.#running.then(async () => {
      this.#waiting = undefined;
      if (this.#isDisposed) throw new BertmcnError('DISPOSED', 'The server is closed.');
      const [old, next] = [this.current, await openWarm(this.open)];
      this.current = next;
      // It finishes the calls that it has taken.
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
