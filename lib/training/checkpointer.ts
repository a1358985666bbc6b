// How every kind of training resumes. A rerun takes the same path as the first run, and skips what the journal has:
// the result of each finished part, and the steps of the trainee that was at work.
import { deserialize, serialize } from 'node:v8';
import { BertmcnError } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { type Entry, reading, type State, writeEntry } from './checkpoint-store.js';
import type { Trainee } from './trainee.js';
import type { Place } from './trainer-state.js';

/** With no `saveEvery`, a checkpoint is due after this long, and after many times as long as the last one took. */
const SAVE_AFTER = { milliseconds: 120_000, saves: 30 };

export interface JournalSettings extends Pick<Entry, 'run' | 'placement'>, ProgressOptions {
  /** The checkpoint's folder. */
  path: string;
  saveEvery?: number;
}

export class Checkpointer implements AsyncDisposable {
  readonly #state: State;
  readonly #began = performance.now();
  #trainee?: Trainee;
  /** What a part of the run is called in messages, while it is at work. */
  #part?: string;
  #dueAt = this.#began + SAVE_AFTER.milliseconds;
  /** What the checkpoint on the disk has, if there is one. */
  #saved?: { mark: string; reached: string };
  #hasWarned = false;

  constructor(
    private readonly settings: JournalSettings,
    private readonly earlier?: Entry & { folder: string },
  ) {
    this.#state = earlier?.state ?? { results: new Map(), places: new Map(), hasBest: false, seconds: 0 };
    this.#saved = earlier && { mark: this.#mark(), reached: earlier.reached };
  }

  get seconds(): number {
    return this.#state.seconds + (performance.now() - this.#began) / 1000;
  }

  /** Where the checkpoint on the disk carries on from, if there is one. */
  get reached(): string | undefined {
    return this.#saved?.reached;
  }

  /** Runs `work`, unless an earlier process has. Its result must hold no text. A trainee that it starts ends with it. */
  async once<Result>(part: string, work: () => Promise<Result>): Promise<Result> {
    const known = this.#state.results.get(part);
    if (known) return deserialize(known);
    const before = this.#trainee;
    if (!before) this.#part = part;
    const result = await work();
    this.#state.results.set(part, serialize(result));
    this.#part = undefined;
    if (!before) {
      this.#state.places.clear();
      await this[Symbol.asyncDispose]();
    }
    if (this.isDue(0)) await this.save();
    return result;
  }

  /**
   * Follows a course of `trainee`, whose place the loop then keeps up to date. Where an earlier process had begun it,
   * the trainee gets that one's weights, and `catchUp` is to show it the batches that it had seen.
   */
  async follow(
    trainee: Trainee,
    stage: string,
    start: Place,
    catchUp: (place: Place) => Promise<void>,
  ): Promise<Place> {
    const { places, hasBest } = this.#state;
    const isNew = !this.#trainee;
    this.#trainee ??= trainee.share();
    const place = places.get(stage);
    if (!place || !this.earlier) {
      places.set(stage, start);
      return start;
    }
    const { folder } = this.earlier;
    if (isNew) await reading(this.settings.path, () => trainee.readWeights(folder, hasBest));
    await catchUp(place);
    const steps = [...places.values()].reduce((sum, { done }) => sum + done, 0);
    await reading(this.settings.path, () => trainee.readMoments(folder, steps));
    return place;
  }

  /** `done` is the steps that a course has taken, or 0 between two parts of the run. */
  isDue(done: number): boolean {
    const { saveEvery } = this.settings;
    return saveEvery === undefined ? performance.now() >= this.#dueAt : done % saveEvery === 0;
  }

  /** Only between two steps. A disk with no room for a checkpoint may have it for the model, so that is a warning. */
  async save(): Promise<void> {
    const { path, run, placement, onProgress } = this.settings;
    const mark = this.#mark();
    if (mark === this.#saved?.mark || (this.#state.results.size === 0 && !this.#latest())) return;
    const trainee = this.#latest() && this.#trainee;
    const places = new Map([...this.#state.places].filter(([, { done }]) => done > 0));
    const state = { ...this.#state, places, hasBest: trainee?.hasBest ?? false, seconds: this.seconds };
    const reached = this.#describe();
    const began = performance.now();
    try {
      await writeEntry(path, { run, placement, reached, state }, trainee);
      this.#saved = { mark, reached };
      this.#hasWarned = false;
    } catch (error) {
      if (!(error instanceof BertmcnError)) throw error;
      const message = `No checkpoint was saved at ${reached}. ${error.message}`;
      if (!this.#hasWarned) onProgress?.({ type: 'notice', level: 'warning', message });
      this.#hasWarned = true;
    }
    const now = performance.now();
    this.#dueAt = now + Math.max(SAVE_AFTER.milliseconds, SAVE_AFTER.saves * (now - began));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const trainee = this.#trainee;
    this.#trainee = undefined;
    await trainee?.[Symbol.asyncDispose]();
  }

  /** The last course that has taken a step. */
  #latest(): [stage: string, place: Place] | undefined {
    return [...this.#state.places].findLast(([, { done }]) => done > 0);
  }

  /** It changes whenever there is something new to save. */
  #mark(): string {
    const [stage, place] = this.#latest() ?? [];
    return [this.#state.results.size, stage, place?.done, place?.history.length, place?.bestEpoch].join();
  }

  #describe(): string {
    const [stage, place] = this.#latest() ?? [];
    if (!place) return `the end of ${[...this.#state.results.keys()].at(-1)}`;
    const part = stage === 'held-out' ? 'the held-out pass' : this.#part;
    return `step ${place.done} of ${place.total}${part ? ` of ${part}` : ''}`;
  }
}
