import { BertmcnError, throwIfAborted } from '../errors.js';
import type { Addon, Targets, Tokens, Trainer, VectorTargets } from '../model/addon.js';
import type { EpochProgress, ProgressOptions } from '../progress.js';
import type { Checkpointer } from './checkpointer.js';
import { Random } from './random.js';
import { Trainee } from './trainee.js';
import { addLoss, type Place, startingPlace } from './trainer-state.js';

export interface Batch<Wanted = Targets> {
  tokens: Tokens;
  targets: Wanted;
}

export type Validation = NonNullable<EpochProgress['validation']>;

/** Targets that take work to make can wait until they are needed: a resumed run passes over many batches. */
type AnyBatch = Batch<Targets | (() => Promise<VectorTargets>)>;

/** What a task gives the loop. */
export interface TrainingTask extends Pick<EpochProgress, 'stage' | 'fold' | 'epochs'> {
  stepsPerEpoch: number;
  /** `stepsPerEpoch` batches, the same ones whenever it is asked. Epochs count from 1. */
  batches(epoch: number): AsyncIterable<AnyBatch> | Iterable<Batch | Promise<Batch>>;
  /** The same without the first `taken`, for a course that need not make those to get past them. */
  batchesAfter?(taken: number): AsyncIterable<Batch>;
  validate?(): Promise<Validation>;
  /** A last change to the weights, which a resumed run must not make again. */
  finish?(): Promise<void>;
}

/** A trainer alone, such as a baseline's. Its runs are not resumed. */
export interface Pupil {
  addon: Addon;
  trainer: Trainer;
  device: string;
}

export interface LoopSettings extends ProgressOptions {
  learningRate: number;
  headLearningRate: number;
  warmup: number;
  weightDecay: number;
  maxGradientNorm: number;
  patience: number;
  seed: number;
  journal?: Checkpointer;
}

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
  const advice = "Lower learningRate and headLearningRate, or check that the encoder's weights are sound.";
  return new BertmcnError('DIVERGED', `The loss became ${loss} at step ${step}. ${advice}`);
}

async function* batchesOf(course: TrainingTask, epoch: number, taken = 0): AsyncIterable<AnyBatch> {
  if (course.batchesAfter) return yield* course.batchesAfter(taken);
  let passed = 0;
  for await (const batch of course.batches(epoch)) if (passed++ >= taken) yield batch;
}

/** Shows a resumed trainee what it had seen, in the same order. */
async function rehearse(
  trainee: Trainee,
  course: TrainingTask,
  place: Place,
  signal?: AbortSignal,
): Promise<void> {
  if (!trainee.needsRehearsal) return;
  for (let epoch = 1, left = place.done; left > 0; epoch++) {
    for await (const { tokens } of batchesOf(course, epoch)) {
      throwIfAborted(signal);
      await trainee.rehearse(tokens);
      if (--left === 0) break;
    }
    // Only the first validation brings phrases that it has not seen.
    if (epoch === 1 && place.history.length > 0) await course.validate?.();
  }
}

/** Takes the steps from `place` on, and keeps it up to date. */
class Stepper {
  readonly #stepsAhead: number;

  constructor(
    private readonly pupil: Pupil,
    private readonly course: TrainingTask,
    private readonly settings: LoopSettings,
    private readonly place: Place,
  ) {
    this.#stepsAhead = pupil.device === 'cpu' ? 1 : GPU_STEPS_AHEAD;
  }

  /** The rest of the epoch that is under way. When it is aborted, every loss so far has been counted. */
  async takeEpoch(): Promise<void> {
    const { pupil, course, place } = this;
    const ended = place.history.length;
    try {
      for await (const batch of batchesOf(course, ended + 1, place.done - ended * course.stepsPerEpoch))
        await this.#step(batch);
    } catch (error) {
      if (error instanceof BertmcnError && error.code === 'ABORTED')
        this.#report(await pupil.addon.takeLosses(pupil.trainer));
      throw error;
    }
  }

  async #step({ tokens, targets: given }: AnyBatch): Promise<void> {
    const { pupil, course, settings, place } = this;
    const { addon, trainer } = pupil;
    const { weightDecay, maxGradientNorm, journal } = settings;
    throwIfAborted(settings.signal);
    const targets = typeof given === 'function' ? await given() : given;
    if (pupil instanceof Trainee) pupil.admit(tokens, targets);
    const share = this.#shareAt(place.done);
    const seed = new Random(settings.seed, `${course.stage} step ${place.done++}`).integer();
    const rates = { encoder: share * settings.learningRate, head: share * settings.headLearningRate };
    const saves = journal?.isDue(place.done);
    const readsLosses =
      saves || [this.#stepsAhead, course.stepsPerEpoch].some((period) => place.done % period === 0);
    const [, , , losses] = await Promise.all([
      addon.forward(trainer, tokens, targets, seed),
      addon.backward(trainer),
      addon.update(trainer, { ...rates, weightDecay, maxGradientNorm }),
      readsLosses && addon.takeLosses(trainer),
    ]);
    if (losses) this.#report(losses);
    // No later step would show what the last update has done.
    if (place.done === place.total && (await addon.score(trainer, tokens, targets)).losses.some(Number.isNaN))
      throw diverged(Number.NaN, place.done);
    if (saves) await journal?.save();
  }

  #shareAt(step: number): number {
    return schedule(step, this.place.total, this.settings.warmup);
  }

  #report(losses: Float32Array): void {
    const { settings, place } = this;
    const { stage, fold, epochs } = this.course;
    const [epoch, total] = [place.history.length + 1, place.total];
    for (const [index, loss] of losses.entries()) {
      const done = place.done - losses.length + index + 1;
      if (!Number.isFinite(loss)) throw diverged(loss, done);
      addLoss(place, done, loss);
      const learningRate = this.#shareAt(done - 1) * settings.learningRate;
      settings.onProgress?.({ type: 'step', stage, fold, epoch, epochs, done, total, loss, learningRate });
    }
  }
}

/** Trains, from where the journal has it, and leaves the network at its best epoch. */
export async function trainLoop(
  pupil: Pupil,
  course: TrainingTask,
  settings: LoopSettings,
): Promise<Pick<Required<Place>, 'bestEpoch' | 'history' | 'curve'>> {
  const { stage, fold, epochs, stepsPerEpoch } = course;
  const { journal, signal, onProgress } = settings;
  const { addon, trainer } = pupil;
  const trainee = pupil instanceof Trainee ? pupil : undefined;
  const start = startingPlace(epochs * stepsPerEpoch);
  const place =
    trainee && journal
      ? await journal.follow(trainee, stage, start, (reached) => rehearse(trainee, course, reached, signal))
      : start;
  const { history, curve } = place;
  if (place.bestEpoch !== undefined) return { bestEpoch: place.bestEpoch, history, curve };

  const stepper = new Stepper(pupil, course, settings, place);
  const stopping = new EarlyStopping();
  for (const { epoch, validation } of history) if (validation) stopping.improves(epoch, validation);
  const bestEpoch = () => (course.validate ? stopping.bestEpoch : history.length);
  while (history.length < epochs && history.length - bestEpoch() < settings.patience) {
    await stepper.takeEpoch();
    const validation = await course.validate?.();
    const [epoch, loss] = [history.length + 1, place.lossSum / stepsPerEpoch];
    history.push({ epoch, loss, ...(validation && { validation }) });
    place.lossSum = 0;
    if (validation && stopping.improves(epoch, validation) && epoch < epochs)
      await (trainee ? trainee.remember() : addon.remember(trainer));
    onProgress?.({ type: 'epoch', stage, fold, epoch, epochs, loss, validation });
  }
  if (bestEpoch() < history.length) await (trainee ? trainee.recall() : addon.recall(trainer));
  await trainee?.forget();
  await course.finish?.();
  place.bestEpoch = bestEpoch();
  return { bestEpoch: place.bestEpoch, history, curve };
}
