import { throwIfAborted } from '../../../errors.js';
import { LEARNT, type RowSource } from '../../../model/concept-index.js';
import type { Encoder } from '../../../model/encoder.js';
import { EncoderTrainer } from '../../../model/encoder-trainer.js';
import { ContrastiveHead, type Head } from '../../../model/heads.js';
import { disposeAll } from '../../../model/shared.js';
import type { Batch, Trainer } from '../../../model/trainer.js';
import type { WeightedLabels } from '../../../model/types.js';
import { exactNames } from '../../../terminology/names.js';
import { evenBatches } from '../../../training/batches.js';
import { type LoopResult, type RunContext, trainLoop, type Validation } from '../../../training/loop.js';
import { addNoise } from '../../../training/noise.js';
import { Random } from '../../../training/random.js';
import type { Catalog } from '../catalog.js';
import { headKindOf } from '../head-kinds/by-name.js';
import { COSINE_SCALE } from '../head-kinds/concept.js';
import type { HeadKind } from '../head-kinds/head-kind.js';
import type { IndexPlan } from '../index-builder.js';
import { labelsOf, mergePhrases, NO_CONCEPT, type Phrase } from '../phrases.js';
import type { TrainSettings } from './options.js';
import { planSynonyms } from './synonyms.js';
import { type TrainingExample, targetsOf } from './targets.js';

/** The last pass sees each held-out example this many times, mixed with as many others, at this share of the rates. */
const HELD_OUT_PASS = { repeats: 2, rate: 0.5 };

type NormalizerHeads = { labels: Head<WeightedLabels>; synonyms: ContrastiveHead };

/** Fine-tunes an encoder, with a learnt row for each concept that has examples. */
export class NormalizerTrainer implements AsyncDisposable {
  readonly #kind: HeadKind;
  /** The head's row for each concept, or for `NO_CONCEPT`. */
  readonly #rows = new Map<number, number>();
  #examples: TrainingExample[] = [];
  /** Set once `train` has found something to learn. */
  #active?: { trainer: EncoderTrainer<NormalizerHeads>; head: RowSource; finish?(): Promise<void> };

  constructor(
    private readonly encoder: Encoder,
    private readonly catalog: Catalog,
    private readonly settings: TrainSettings & RunContext & { fold?: number },
  ) {
    this.#kind = headKindOf(settings);
  }

  /** Learns from the phrases and from the terminology's synonyms together. `bestEpoch` is 0 if there is nothing to learn. */
  async train(phrases: Phrase[], validation: Phrase[]): Promise<Omit<LoopResult, 'curve'>> {
    const { encoder, catalog, settings } = this;
    const { epochs, batchSize, freeze, seed, fold } = settings;
    const untrained = { bestEpoch: 0, history: [] };
    if (epochs === 0) return untrained;
    const learnsNames = this.#kind.indexesTexts && freeze !== encoder.pretrained.config.layers;
    const synonyms = learnsNames ? await planSynonyms(encoder, catalog, settings, settings) : undefined;
    const examples = await this.#collectExamples(phrases);
    const exampleSteps = Math.ceil(examples.length / batchSize);
    const synonymSteps = synonyms?.stepsPerEpoch ?? 0;
    const stepsPerEpoch = exampleSteps + synonymSteps;
    if (stepsPerEpoch === 0) return untrained;

    const { trainer, finish } = await this.#start();
    const batchOf = this.#batchOf.bind(this);
    async function* batches(epoch: number, skip: number): AsyncIterable<Batch<NormalizerHeads>> {
      const random = new Random(seed, `epoch ${epoch}`);
      const labelled = evenBatches(random.sample(examples), batchSize);
      for (const [taken, step] of random.sample([...Array(stepsPerEpoch).keys()]).entries()) {
        if (step < exampleSteps) {
          // A skipped batch is made too, because its noise draws from the epoch's random stream.
          const batch = await batchOf(labelled[step], random);
          if (taken >= skip) yield batch;
        } else if (synonyms && taken >= skip) {
          const { texts, targets } = synonyms.batch((epoch - 1) * synonymSteps + step - exampleSteps);
          yield { tokens: await encoder.tokenize(texts), targets: { synonyms: targets } };
        }
      }
    }
    const hasRow = (phrase: Phrase) =>
      phrase.unknown.length === 0 && labelsOf(phrase).some((label) => this.#rows.has(label));
    const scorable = await mergePhrases(validation.filter(hasRow), 'line');
    const validate = scorable.length > 0 ? () => this.#validate(trainer, scorable) : undefined;
    return trainLoop(
      trainer,
      { stage: 'train', fold, epochs, stepsPerEpoch, batches, validate, finish },
      settings,
    );
  }

  /** A short last pass over the examples that were held out, so that none of the data goes unused. */
  async trainOnHeldOut(phrases: Phrase[]): Promise<void> {
    if (!this.#active) return;
    const { trainer, finish } = this.#active;
    const { batchSize, seed, learningRate, headLearningRate } = this.settings;
    const { repeats, rate } = HELD_OUT_PASS;
    const random = new Random(seed, 'held-out');
    const heldOut = await mergePhrases(phrases, 'text');
    const repeated = Array.from({ length: repeats }, () => heldOut).flat();
    const examples = random.sample([...repeated, ...random.sample(this.#examples, repeated.length)]);
    const stepsPerEpoch = Math.ceil(examples.length / batchSize);
    // The batches are made once, because making them again would draw other noise from the same stream.
    const all = await Promise.all(
      Array.from({ length: stepsPerEpoch }, (_, step) =>
        this.#batchOf(examples.slice(step * batchSize, (step + 1) * batchSize), random),
      ),
    );
    await trainLoop(
      trainer,
      { stage: 'held-out', epochs: 1, stepsPerEpoch, batches: (_, skip) => all.slice(skip), finish },
      { ...this.settings, learningRate: rate * learningRate, headLearningRate: rate * headLearningRate },
    );
  }

  /** The head's rows, in the form that an index can copy. */
  learntRows(): Pick<IndexPlan, 'source' | 'copies'> {
    if (!this.#active) return {};
    // Texts of no concept have no meaningful centroid, so an index of texts knows them only by their own rows.
    const kept = [...this.#rows].filter(([label]) => label !== NO_CONCEPT || !this.#kind.indexesTexts);
    return {
      source: this.#active.head,
      copies: new Map(kept.map(([label, from]) => [label, [{ key: 0, count: LEARNT, from }]])),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return disposeAll(this.#active?.trainer);
  }

  /** Gives each label a row. Where names are indexed, each concept's preferred name becomes one more example. */
  async #collectExamples(phrases: Phrase[]): Promise<TrainingExample[]> {
    const merged = await mergePhrases(phrases, this.settings.mergeRepeats ? 'text' : 'line');
    for (const { votes } of merged) {
      for (const label of votes.keys()) this.#rows.set(label, this.#rows.get(label) ?? this.#rows.size);
    }
    const texts = new Set(merged.map(({ text }) => text.toLowerCase()));
    const named = this.#kind.indexesTexts
      ? [...this.#rows.keys()].filter((label) => label !== NO_CONCEPT)
      : [];
    const names = named.flatMap((label) =>
      exactNames(this.catalog.concepts[label])
        .slice(0, 1)
        .filter((text) => !texts.has(text.toLowerCase()))
        .map((text) => ({ text, votes: new Map([[label, 1]]) })),
    );
    this.#examples = [...merged, ...names];
    return this.#examples;
  }

  async #start() {
    const { encoder, settings } = this;
    const examples = this.#examples.flatMap(({ text, votes }) =>
      [...votes.keys()].map((label) => ({ text, row: this.#rows.get(label) ?? 0 })),
    );
    const created = await this.#kind.createHead(encoder, { ...settings, labels: this.#rows.size, examples });
    await using head = created.head;
    const heads: NormalizerHeads = { labels: head, synonyms: new ContrastiveHead(COSINE_SCALE) };
    this.#active = { ...created, trainer: await EncoderTrainer.create(encoder, heads, settings) };
    return this.#active;
  }

  /** With `random`, some of the texts get noise. */
  async #batchOf(examples: TrainingExample[], random?: Random): Promise<Batch<NormalizerHeads>> {
    const texts = examples.map(({ text }) => (random ? addNoise(text, this.settings.noise, random) : text));
    return {
      tokens: await this.encoder.tokenize(texts),
      targets: { labels: targetsOf(examples, this.#rows) },
    };
  }

  /** Validates against the learnt rows alone, so that no index has to be built after each epoch. */
  async #validate(trainer: Trainer<NormalizerHeads>, examples: TrainingExample[]): Promise<Validation> {
    const labels = [...this.#rows.keys()];
    let [right, loss] = [0, 0];
    for (const batch of this.encoder.batches(examples)) {
      throwIfAborted(this.settings.signal);
      const { best, losses } = (await trainer.score(await this.#batchOf(batch))).labels;
      right += batch.filter(({ votes }, index) => votes.has(labels[best[index]])).length;
      loss += losses.reduce((sum, value) => sum + value);
    }
    return { accuracy: right / examples.length, loss: loss / examples.length };
  }
}
