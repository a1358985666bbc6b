import { BertmcnError, msg, option, systemCode, throwIfAborted } from '../errors.js';
import type { Batch, Heads, Trainer } from '../model/trainer.js';
import type { EpochProgress, ProgressOptions } from '../progress.js';
import type { Checkpointer } from './checkpointer.js';
import { Random } from './random.js';
import { initialState, recordLoss, type TrainerState } from './trainer-state.js';

export type Validation = NonNullable<EpochProgress['validation']>;

/** What a task gives the loop. */
export interface TrainingTask<H extends Heads> extends Pick<EpochProgress, 'stage' | 'fold' | 'epochs'> {
  stepsPerEpoch: number;
  /** An epoch's batches, without the first `skip`. They must be the same on every call. Epochs count from 1. */
  batches(epoch: number, skip: number): AsyncIterable<Batch<H>> | Iterable<Batch<H> | Promise<Batch<H>>>;
  validate?(): Promise<Validation>;
  /** A last change to the weights. The loop makes it, so that a resumed run does not make it twice. */
  finish?(): Promise<void>;
}

/** What a run passes down to each of its loops. */
export interface RunContext extends ProgressOptions {
  /** Absent where the run has no output, and so cannot be resumed. */
  checkpointer?: Checkpointer;
}

export interface LoopSettings extends RunContext {
  learningRate: number;
  headLearningRate: number;
  warmup: number;
  weightDecay: number;
  maxGradientNorm: number;
  /** The loop stops after this many epochs without progress on validation. By default it never stops early. */
  patience?: number;
  seed: number;
}

export type LoopResult = Pick<Required<TrainerState>, 'bestEpoch' | 'history' | 'curve'>;

/** The share of the full learning rate at `step`, from 0: it rises linearly, then falls linearly. */
export function schedule(step: number, total: number, warmup: number): number {
  const rising = Math.floor(total * warmup);
  return step < rising ? (step + 1) / rising : (total - step) / (total - rising);
}

/**
 * An epoch counts as progress if it sets a record in accuracy or in loss. Accuracy alone is too noisy on a few
 * hundred phrases, and loss alone turns up while accuracy still climbs.
 */
export class EarlyStopping {
  bestEpoch = 0;
  #accuracy = -Infinity;
  #loss = Infinity;

  improves(epoch: number, { f1, accuracy: share, loss }: Validation): boolean {
    const accuracy = f1 ?? share;
    if (accuracy > this.#accuracy || loss < this.#loss) this.bestEpoch = epoch;
    this.#accuracy = Math.max(this.#accuracy, accuracy);
    this.#loss = Math.min(this.#loss, loss);
    return this.bestEpoch === epoch;
  }
}

/** On a GPU, the losses are read after this many steps, as reading them stalls its queue. */
const GPU_STEPS_AHEAD = 16;

function diverged(loss: number, step: number): BertmcnError {
  const advice = msg`Lower ${option('learningRate')} and ${option('headLearningRate')}, or check that the encoder's weights are sound.`;
  return new BertmcnError('DIVERGED', msg`The loss became ${loss} at step ${step}. ${advice}`);
}

/** Shows a resumed trainer the batches that it had seen, in the same order, to rebuild its frozen layers' cache. */
async function warmFrozenCache<H extends Heads>(
  trainer: Trainer<H>,
  task: TrainingTask<H>,
  state: TrainerState,
  signal?: AbortSignal,
): Promise<void> {
  if (!trainer.needsWarmCache) return;
  for (let epoch = 1, left = state.done; left > 0; epoch++) {
    for await (const { tokens } of task.batches(epoch, 0)) {
      throwIfAborted(signal);
      await trainer.warmFrozenCache(tokens);
      if (--left === 0) break;
    }
    // Only the first validation brought phrases that were not in the cache.
    if (epoch === 1 && state.history.length > 0) await task.validate?.();
  }
}

/** Takes the remaining steps of the current epoch, and keeps `state` up to date. */
async function trainEpoch<H extends Heads>(
  trainer: Trainer<H>,
  task: TrainingTask<H>,
  settings: LoopSettings,
  state: TrainerState,
): Promise<void> {
  const { stage, fold, epochs, stepsPerEpoch } = task;
  const { learningRate, headLearningRate, warmup, weightDecay, maxGradientNorm, checkpointer } = settings;
  const { total } = state;
  const epoch = state.history.length + 1;
  const stepsAhead = trainer.placement.device === 'cpu' ? 1 : GPU_STEPS_AHEAD;

  function report(losses: Float32Array): void {
    for (const [index, loss] of losses.entries()) {
      const done = state.done - losses.length + index + 1;
      if (!Number.isFinite(loss)) throw diverged(loss, done);
      recordLoss(state, done, loss);
      const rate = schedule(done - 1, total, warmup) * learningRate;
      settings.onProgress?.({
        type: 'step',
        stage,
        fold,
        epoch,
        epochs,
        done,
        total,
        loss,
        learningRate: rate,
      });
    }
  }

  try {
    for await (const batch of task.batches(epoch, state.done - (epoch - 1) * stepsPerEpoch)) {
      throwIfAborted(settings.signal);
      trainer.requireMemoryFor(batch);
      const share = schedule(state.done, total, warmup);
      const rates = {
        encoder: share * learningRate,
        head: share * headLearningRate,
        weightDecay,
        maxGradientNorm,
      };
      const seed = new Random(settings.seed, `${stage} step ${state.done++}`).integer();
      const saves = checkpointer?.isDue(state.done);
      const readsLosses = saves || state.done % stepsAhead === 0 || state.done % stepsPerEpoch === 0;
      const [, losses] = await Promise.all([
        trainer.step(batch, rates, seed),
        readsLosses && trainer.takeLosses(),
      ]);
      if (losses) report(losses);
      if (state.done === total) {
        // No later step would show whether the last update broke the weights.
        const scores = Object.values(await trainer.score(batch));
        if (scores.some((head) => head.losses.some(Number.isNaN))) throw diverged(Number.NaN, total);
      }
      if (saves) await checkpointer?.save();
    }
  } catch (error) {
    // An aborted run saves a checkpoint, which must count every loss so far.
    if (systemCode(error) === 'ABORTED') report(await trainer.takeLosses());
    throw error;
  }
}

/** Trains from the start or from the checkpoint, and leaves the weights at their best epoch. */
export async function trainLoop<H extends Heads>(
  trainer: Trainer<H>,
  task: TrainingTask<H>,
  settings: LoopSettings,
): Promise<LoopResult> {
  const { stage, fold, epochs, stepsPerEpoch } = task;
  const { patience = Infinity, checkpointer, signal, onProgress } = settings;
  const initial = initialState(epochs * stepsPerEpoch);
  const replay = (reached: TrainerState) => warmFrozenCache(trainer, task, reached, signal);
  const state = (await checkpointer?.track(trainer, stage, initial, replay)) ?? initial;
  const { history, curve } = state;
  if (state.bestEpoch !== undefined) return { bestEpoch: state.bestEpoch, history, curve };

  const stopping = new EarlyStopping();
  for (const { epoch, validation } of history) if (validation) stopping.improves(epoch, validation);
  const bestEpoch = () => (task.validate ? stopping.bestEpoch : history.length);
  while (history.length < epochs && history.length - bestEpoch() < patience) {
    await trainEpoch(trainer, task, settings, state);
    const validation = await task.validate?.();
    const [epoch, loss] = [history.length + 1, state.lossSum / stepsPerEpoch];
    history.push({ epoch, loss, ...(validation && { validation }) });
    state.lossSum = 0;
    if (validation && stopping.improves(epoch, validation) && epoch < epochs) await trainer.saveBest();
    onProgress?.({ type: 'epoch', stage, fold, epoch, epochs, loss, validation });
  }
  if (bestEpoch() < history.length) await trainer.restoreBest();
  await trainer.discardBest();
  await task.finish?.();
  state.bestEpoch = bestEpoch();
  return { bestEpoch: state.bestEpoch, history, curve };
}
