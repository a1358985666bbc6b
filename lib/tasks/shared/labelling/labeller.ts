import { disposeAll } from '../../../model/shared.js';
import { parseOptions, requirePath } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import type { SubmitOptions } from '../../../serving/batcher.js';
import { WeightedSemaphore } from '../../../serving/semaphore.js';
import { BaseModel, predictInSteps } from '../base-model.js';
import { signalOnlySchema } from '../options.js';
import { batchedClassifiers, type SequenceClassifier } from './sequences.js';
import { type LabellerInfo, type LabellerState, labellerInfo } from './state.js';
import { saveLabeller } from './store.js';

/** Items that `predictStream` reads ahead. */
const STREAM_WINDOW = 256;
/** Items between two of `evaluate`'s progress events. */
const EVALUATION_STEP = 128;

/** What a tagger and a classifier of pairs have in common: an encoder with a linear head. */
export abstract class Labeller<Task extends 'tag' | 'pairs', Item, Result> extends BaseModel<
  LabellerInfo<Task>
> {
  readonly #state: LabellerState;
  readonly #classifierFor: (submit: SubmitOptions) => SequenceClassifier;
  readonly #semaphore = new WeightedSemaphore();

  /** Takes over one share of the encoder and of the head. @internal */
  constructor(task: Task, state: LabellerState) {
    super(
      { ...labellerInfo(state), task },
      { [Symbol.asyncDispose]: () => disposeAll(state.head, state.encoder) },
    );
    this.#state = state;
    this.#classifierFor = batchedClassifiers(state);
  }

  /** Writes the model as a folder that `load` reads. An earlier model there is replaced in one step. */
  save(folder: string): Promise<void> {
    return this.guard(() => saveLabeller(requirePath('save', folder), this.#state));
  }

  /** Returns `item` if it is valid, and otherwise throws an error that starts with `where`. @internal */
  protected abstract check(item: unknown, where: string): Item;

  /** @internal */
  protected abstract label(items: Item[], classifier: SequenceClassifier): Promise<Result[]>;

  /** The body of `predict`. @internal */
  protected labelInput(input: unknown, options: unknown): Promise<Result | Result[]> {
    const method = { name: 'predict', noun: 'input', schema: signalOnlySchema, check: this.check };
    return this.oneOrMany(method, input, options, (items, parsed) => this.#label(items, parsed));
  }

  /** The body of `predictStream`. @internal */
  protected async *labelStream<Id>(
    items: unknown,
    options: unknown,
  ): AsyncGenerator<Result & { id?: Id }, void> {
    const { signal } = parseOptions('predictStream', signalOnlySchema, options);
    yield* this.stream<Id, Result>(items, { window: STREAM_WINDOW, signal }, (item, number, submit) =>
      this.#label([this.check(item, `predictStream: item ${number}`)], submit),
    );
  }

  /** Labels the items of `evaluate`, which must call this within `guard`. @internal */
  protected labelAll(items: Item[], progress: ProgressOptions): Promise<Result[]> {
    return predictInSteps(items, EVALUATION_STEP, progress, (some) =>
      this.#label(some, { signal: progress.signal }),
    );
  }

  #label(items: Item[], submit: SubmitOptions): Promise<Result[]> {
    return this.#semaphore.map(items, (some) => this.label(some, this.#classifierFor(submit)), submit.signal);
  }
}
