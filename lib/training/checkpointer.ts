// Makes every kind of training resumable. A rerun takes the same path as the first run, and skips what the checkpoint
// has: the result of each finished part, and the steps of the trainer that was running.

import { deserialize, serialize } from 'node:v8';
import { BertmcnError } from '../errors.js';
import { warn } from '../io/notices.js';
import type { Trainer } from '../model/trainer.js';
import type { ProgressOptions } from '../progress.js';
import { type Checkpoint, type RunState, withCheckpointErrors, writeCheckpoint } from './checkpoint-store.js';
import type { TrainerState } from './trainer-state.js';

/** Without `saveEvery`, the next checkpoint waits this long, and at least `saves` times as long as the last one took. */
const SAVE_AFTER = { milliseconds: 120_000, saves: 30 };

interface CheckpointerSettings extends Pick<Checkpoint, 'run' | 'placement'>, ProgressOptions {
  /** The checkpoint's folder. */
  path: string;
  saveEvery?: number;
}

export class Checkpointer implements AsyncDisposable {
  readonly #state: RunState;
  readonly #began = performance.now();
  #trainer?: Trainer;
  /** The name of the part that is running, for messages. */
  #part?: string;
  #dueAt = this.#began + SAVE_AFTER.milliseconds;
  /** Describes the checkpoint on the disk, if there is one. */
  #saved?: { version: string; reached: string };
  #hasWarned = false;

  constructor(
    private readonly settings: CheckpointerSettings,
    private readonly earlier?: Checkpoint & { folder: string },
  ) {
    this.#state = earlier?.state ?? { results: new Map(), places: new Map(), hasBest: false, seconds: 0 };
    this.#saved = earlier && { version: this.#version(), reached: earlier.reached };
  }

  get seconds(): number {
    return this.#state.seconds + (performance.now() - this.#began) / 1000;
  }

  /** Where the checkpoint on the disk carries on from, if there is one. */
  get reached(): string | undefined {
    return this.#saved?.reached;
  }

  /**
   * Runs one part of the run, unless an earlier process has finished it. The result is saved, so it must hold no
   * patients' text. A trainer that `work` starts is no longer tracked once it ends.
   */
  async once<Result>(part: string, work: () => Promise<Result>): Promise<Result> {
    const known = this.#state.results.get(part);
    if (known) return deserialize(known);
    const before = this.#trainer;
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
   * Starts to track a loop of `trainer`, and returns the state that the loop must keep up to date. If an earlier process
   * had begun this stage, the trainer gets its weights and moments back, and `replay` runs between the two.
   */
  async track(
    trainer: Trainer,
    stage: string,
    initial: TrainerState,
    replay: (state: TrainerState) => Promise<void>,
  ): Promise<TrainerState> {
    const { places, hasBest } = this.#state;
    const isNew = !this.#trainer;
    this.#trainer ??= trainer.share();
    const state = places.get(stage);
    if (!state || !this.earlier) {
      places.set(stage, initial);
      return initial;
    }
    const { folder } = this.earlier;
    if (isNew) await withCheckpointErrors(this.settings.path, () => trainer.readWeights(folder, { hasBest }));
    await replay(state);
    const steps = [...places.values()].reduce((sum, { done }) => sum + done, 0);
    await withCheckpointErrors(this.settings.path, () => trainer.readMoments(folder, steps));
    return state;
  }

  /** `done` is the number of steps that the loop has taken, or 0 between two parts of the run. */
  isDue(done: number): boolean {
    const { saveEvery } = this.settings;
    return saveEvery === undefined ? performance.now() >= this.#dueAt : done % saveEvery === 0;
  }

  /** Call this only between two steps. A failure is only a warning, because the disk may still have room for the model. */
  async save(): Promise<void> {
    const { path, run, placement } = this.settings;
    const version = this.#version();
    if (version === this.#saved?.version || (this.#state.results.size === 0 && !this.#latest())) return;
    const trainer = this.#latest() && this.#trainer;
    const places = new Map([...this.#state.places].filter(([, { done }]) => done > 0));
    const state = { ...this.#state, places, hasBest: trainer?.hasBest ?? false, seconds: this.seconds };
    const reached = this.#describe();
    const began = performance.now();
    try {
      await writeCheckpoint(path, { run, placement, reached, state }, trainer);
      this.#saved = { version, reached };
      this.#hasWarned = false;
    } catch (error) {
      if (!(error instanceof BertmcnError)) throw error;
      const message = `No checkpoint was saved at ${reached}. ${error.message}`;
      if (!this.#hasWarned) warn(this.settings, message);
      this.#hasWarned = true;
    }
    const now = performance.now();
    this.#dueAt = now + Math.max(SAVE_AFTER.milliseconds, SAVE_AFTER.saves * (now - began));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const trainer = this.#trainer;
    this.#trainer = undefined;
    await trainer?.[Symbol.asyncDispose]();
  }

  /** The last loop that has taken a step. */
  #latest(): [stage: string, state: TrainerState] | undefined {
    return [...this.#state.places].findLast(([, { done }]) => done > 0);
  }

  /** A string that changes whenever there is something new to save. */
  #version(): string {
    const [stage, state] = this.#latest() ?? [];
    return [this.#state.results.size, stage, state?.done, state?.history.length, state?.bestEpoch].join();
  }

  #describe(): string {
    const [stage, state] = this.#latest() ?? [];
    if (!state) return `the end of ${[...this.#state.results.keys()].at(-1)}`;
    const part = stage === 'held-out' ? 'the held-out pass' : this.#part;
    return `step ${state.done} of ${state.total}${part ? ` of ${part}` : ''}`;
  }
}
