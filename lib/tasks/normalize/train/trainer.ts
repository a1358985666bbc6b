import { throwIfAborted } from '../../../errors.js';
import type { Trainer } from '../../../model/addon.js';
import type { Encoder } from '../../../model/encoder.js';
import { WEIGHT_DEVIATION } from '../../../model/init-weights.js';
import { Resources } from '../../../model/resources.js';
import type { EpochRecord, ProgressOptions } from '../../../progress.js';
import { evenBatches } from '../../../training/batches.js';
import type { Checkpointer } from '../../../training/checkpointer.js';
import { trainerSettings } from '../../../training/defaults.js';
import { headShapes } from '../../../training/footprint.js';
import { type Batch, type TrainingTask, trainLoop, type Validation } from '../../../training/loop.js';
import { addNoise } from '../../../training/noise.js';
import { Random } from '../../../training/random.js';
import { Trainee } from '../../../training/trainee.js';
import { type Catalog, exactNames } from '../catalog.js';
import { LEARNT } from '../head.js';
import type { HeadPlan } from '../head-builder.js';
import { labelsOf, mergePhrases, NO_CONCEPT, type Phrase } from '../phrases.js';
import type { TrainSettings } from './options.js';
import { planSynonyms } from './synonyms.js';
import { type Lesson, targetsOf } from './targets.js';

/** The concept head's logits are cosines times this. */
const COSINE_SCALE = 12;
/** The last pass sees each held-out example this often, among as many others, at this share of the rates. */
const HELD_OUT_REPEATS = 2;
const HELD_OUT_RATE = 0.5;

/** Fine-tunes an encoder, with a learnt row for each concept that has examples. */
export class Learner implements AsyncDisposable {
  /** By concept, or `NO_CONCEPT`. */
  readonly #rows = new Map<number, number>();
  #lessons: Lesson[] = [];
  #trainee?: Trainee;

  constructor(
    private readonly encoder: Encoder,
    private readonly catalog: Catalog,
    private readonly settings: TrainSettings & ProgressOptions & { fold?: number; journal?: Checkpointer },
  ) {}

  /** Learns from the examples and the terminology's synonyms together. Returns the epochs, and the one that it kept. */
  async learn(
    phrases: Phrase[],
    validation: Phrase[],
  ): Promise<{ bestEpoch: number; history: EpochRecord[] }> {
    const { encoder, catalog, settings } = this;
    const { head, epochs, batchSize, freeze, seed, fold } = settings;
    const untrained = { bestEpoch: 0, history: [] };
    if (epochs === 0) return untrained;
    const learnsNames = head === 'concept' && freeze !== encoder.checkpoint.config.layers;
    const synonyms = learnsNames ? await planSynonyms(encoder, catalog, settings, settings) : undefined;
    await this.#takeLessons(phrases);
    const exampleSteps = Math.ceil(this.#lessons.length / batchSize);
    const synonymSteps = synonyms?.stepsPerEpoch ?? 0;
    if (exampleSteps + synonymSteps === 0) return untrained;

    await this.#startRows();
    const trainee = await Trainee.of(
      encoder,
      { ...trainerSettings(settings), cosineScale: head === 'concept' ? COSINE_SCALE : undefined },
      headShapes(this.#rows.size, encoder.width, head === 'classifier'),
    );
    this.#trainee = trainee;
    const scorable = validation.filter(
      (phrase) => phrase.unknown.length === 0 && labelsOf(phrase).some((label) => this.#rows.has(label)),
    );
    const checks = await mergePhrases(scorable, 'line');
    const batchOf = (lessons: Lesson[], random: Random) => this.#batchOf(lessons, random);
    const lessons = this.#lessons;
    const course: TrainingTask = {
      stage: 'train',
      fold,
      epochs,
      stepsPerEpoch: exampleSteps + synonymSteps,
      async *batches(epoch) {
        const random = new Random(seed, `epoch ${epoch}`);
        const examples = evenBatches(random.sample(lessons), batchSize);
        for (const step of random.sample([...Array(exampleSteps + synonymSteps).keys()])) {
          if (synonyms && step >= exampleSteps) {
            const { texts, targets } = synonyms.batch((epoch - 1) * synonymSteps + step - exampleSteps);
            yield { tokens: await encoder.tokenize(texts), targets };
          } else yield batchOf(examples[step], random);
        }
      },
      validate: checks.length > 0 ? () => this.#validate(trainee.trainer, checks) : undefined,
      finish: () => this.#finish(),
    };
    return trainLoop(trainee, course, settings);
  }

  /** A short last pass over the examples that were held out, so that none of the data goes unused. */
  async learnHeldOut(phrases: Phrase[]): Promise<void> {
    if (!this.#trainee) return;
    const { batchSize, seed, learningRate, headLearningRate } = this.settings;
    const random = new Random(seed, 'held-out');
    const fresh = await mergePhrases(phrases, 'text');
    const repeated = Array.from({ length: HELD_OUT_REPEATS }, () => fresh).flat();
    const lessons = random.sample([...repeated, ...random.sample(this.#lessons, repeated.length)]);
    const stepsPerEpoch = Math.ceil(lessons.length / batchSize);
    // Made once, as their noise goes on drawing from the same stream.
    const made = await Promise.all(
      Array.from({ length: stepsPerEpoch }, (_, step) =>
        this.#batchOf(lessons.slice(step * batchSize, (step + 1) * batchSize), random),
      ),
    );
    const batches = () => made;
    const rates = {
      learningRate: HELD_OUT_RATE * learningRate,
      headLearningRate: HELD_OUT_RATE * headLearningRate,
    };
    await trainLoop(
      this.#trainee,
      { stage: 'held-out', epochs: 1, stepsPerEpoch, batches, finish: () => this.#finish() },
      { ...this.settings, ...rates },
    );
  }

  /** The learnt rows, for a head. */
  learntRows(): Pick<HeadPlan, 'source' | 'copies'> {
    if (!this.#trainee) return {};
    // Texts of no concept have no centre: the concept head knows them by their own rows.
    const kept = [...this.#rows].filter(
      ([label]) => label !== NO_CONCEPT || this.settings.head === 'classifier',
    );
    return {
      source: this.encoder.tensors,
      copies: new Map(kept.map(([label, from]) => [label, [{ key: 0, count: LEARNT, from }]])),
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#trainee?.[Symbol.asyncDispose]();
  }

  async #finish(): Promise<void> {
    const { addon, tensors } = this.encoder;
    if (this.settings.head === 'concept') await addon.normalizeRows(tensors, 'rows');
  }

  /** The examples, and for the concept head each of their concepts' names as one more. */
  async #takeLessons(phrases: Phrase[]): Promise<void> {
    const merged = await mergePhrases(phrases, this.settings.mergeRepeats ? 'text' : 'line');
    for (const { votes } of merged) {
      for (const label of votes.keys()) this.#rows.set(label, this.#rows.get(label) ?? this.#rows.size);
    }
    const texts = new Set(merged.map(({ text }) => text.toLowerCase()));
    const named =
      this.settings.head === 'concept' ? [...this.#rows.keys()].filter((label) => label !== NO_CONCEPT) : [];
    const names = named.flatMap((label) =>
      exactNames(this.catalog.concepts[label])
        .slice(0, 1)
        .filter((text) => !texts.has(text.toLowerCase()))
        .map((text) => ({ text, votes: new Map([[label, 1]]) })),
    );
    this.#lessons = [...merged, ...names];
  }

  /** The classifier's rows start at random, and the concept head's at the mean of their lessons. */
  async #startRows(): Promise<void> {
    const { encoder, settings } = this;
    const { addon } = encoder;
    const count = this.#rows.size;
    const zeros = {
      shape: [count, encoder.width],
      dtype: 'float32' as const,
      mean: 0,
      deviation: 0,
      seed: 0,
    };
    if (settings.head === 'classifier') {
      const seed = new Random(settings.seed, 'rows').integer();
      await addon.fillTensor(encoder.tensors, 'rows', { ...zeros, deviation: WEIGHT_DEVIATION, seed });
      await addon.fillTensor(encoder.tensors, 'bias', { ...zeros, shape: [count] });
      return;
    }
    await using resources = new Resources(addon);
    const sums = resources.hold(addon.createTensors({ ...encoder.settings.placement, device: 'cpu' }));
    for (const tensors of [sums, encoder.tensors]) await addon.fillTensor(tensors, 'rows', zeros);
    const items = this.#lessons.flatMap(({ text, votes }) =>
      [...votes.keys()].map((label) => ({ text, row: this.#rows.get(label) ?? 0 })),
    );
    await encoder.embedInto(sums, items, settings.signal, (done) =>
      settings.onProgress?.({ type: 'encode', stage: 'index', done, total: items.length }),
    );
    await addon.normalizeRows(sums, 'rows');
    const all = Int32Array.from(this.#rows.values());
    await addon.copyRows(encoder.tensors, 'rows', sums, all, all);
  }

  /** With `random`, some of the texts get noise. */
  async #batchOf(lessons: Lesson[], random?: Random): Promise<Batch> {
    const texts = lessons.map(({ text }) => (random ? addNoise(text, this.settings.noise, random) : text));
    return { tokens: await this.encoder.tokenize(texts), targets: targetsOf(lessons, this.#rows) };
  }

  /** By the learnt rows alone, which needs no new index. */
  async #validate(trainer: Trainer, checks: Lesson[]): Promise<Validation> {
    const labels = [...this.#rows.keys()];
    let [right, loss] = [0, 0];
    for (const lessons of this.encoder.batches(checks)) {
      throwIfAborted(this.settings.signal);
      const { tokens, targets } = await this.#batchOf(lessons);
      const { best, losses } = await this.encoder.addon.score(trainer, tokens, targets);
      right += lessons.filter(({ votes }, index) => votes.has(labels[best[index]])).length;
      loss += losses.reduce((sum, value) => sum + value);
    }
    return { accuracy: right / checks.length, loss: loss / checks.length };
  }
}
