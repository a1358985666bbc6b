import { throwIfAborted } from '../../errors.js';
import type { Batch } from '../../model/trainer.js';
import {
  type Catalog,
  expectedIds,
  mergePhrases,
  NO_CONCEPT,
  resolveKnownPhrases,
  resolvePhrases,
  type TrainingExample,
  targetsOf,
} from '../../tasks/normalize/index.js';
import { allNames } from '../../terminology/names.js';
import { evenBatches, shuffledBatches } from '../../training/batches.js';
import { type TrainingTask, trainLoop, type Validation } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import type { Fold } from '../data/folds.js';
import type { Outcome } from '../metrics/outcomes.js';
import { type BaselineHeads, createBaseline } from './model.js';
import { bestCosines, TfIdf } from './tfidf.js';
import type { BaselineRunSettings } from './types.js';

/** Trains a baseline on the shared loop, and scores the fold's test rows. It knows only the training rows' concepts. */
export async function runBaseline(
  fold: Fold,
  catalog: Catalog,
  settings: BaselineRunSettings,
): Promise<{ seconds: number; vectors?: string; outcomes: Outcome[] }> {
  const { epochs, batchSize, seed, signal } = settings;
  const phrases = await resolveKnownPhrases(fold.train, catalog);
  const examples = await mergePhrases(phrases, settings.mergeRepeats ? 'text' : 'line');
  const labels = [...new Set(examples.flatMap(({ votes }) => [...votes.keys()]))];
  const rows = new Map(labels.map((label, row) => [label, row]));
  const namesOf = (label: number) => (label === NO_CONCEPT ? [] : allNames(catalog.concepts[label]));
  const validation = fold.validation ? await resolvePhrases(fold.validation, catalog) : [];
  const resolved = validation.filter(({ unknown }) => unknown.length === 0);
  const hasKnownLabel = ({ votes }: TrainingExample) => [...votes.keys()].some((label) => rows.has(label));
  const scorable = (await mergePhrases(resolved, 'line')).filter(hasKnownLabel);
  const tested = await resolvePhrases(fold.test, catalog);

  // A concept with no name, or "no concept", is known by its id, so that DNorm has a word to learn for it.
  const names = labels.map((label) =>
    namesOf(label).length > 0 ? namesOf(label) : [catalog.concepts[label]?.id ?? 'none'],
  );
  const trainingTexts = examples.map(({ text }) => text);
  const otherTexts = [...scorable, ...tested].map(({ text }) => text);
  const seedOf = (tensor: string) => new Random(seed, tensor).integer();
  const model = await createBaseline({ settings, trainingTexts, otherTexts, names, seedOf });
  await using trainer = model.trainer;
  const start = performance.now();
  const featuresOf = settings.tfidf
    ? bestCosines(new TfIdf([...trainingTexts, ...names.flat()]), names)
    : undefined;

  /** The names of a phrase's concepts reach the model only if it `learns` from the batch. */
  async function batchOf(some: TrainingExample[], learns: boolean): Promise<Batch<BaselineHeads>> {
    const items = some.map(({ text, votes }) => ({
      text,
      names: learns ? [...votes.keys()].flatMap(namesOf) : [],
    }));
    const { tokens, marks } = await model.encode(items);
    const features = featuresOf?.(some.map(({ text }) => text));
    return { tokens, targets: { labels: { ...targetsOf(some, rows), features }, marks } };
  }

  async function score(all: TrainingExample[]) {
    const scored = [];
    for (const some of evenBatches(all, batchSize)) {
      throwIfAborted(signal);
      const { best, probabilities, losses } = (await trainer.score(await batchOf(some, false))).labels;
      for (const at of some.keys())
        scored.push({ label: labels[best[at]], confidence: probabilities[at], loss: losses[at] });
    }
    return scored;
  }

  async function validate(): Promise<Validation> {
    const scored = await score(scorable);
    return {
      accuracy: scored.filter(({ label }, at) => scorable[at].votes.has(label)).length / scorable.length,
      loss: scored.reduce((sum, { loss }) => sum + loss, 0) / scorable.length,
    };
  }

  const task: TrainingTask<BaselineHeads> = {
    stage: 'train',
    epochs,
    stepsPerEpoch: Math.ceil(examples.length / batchSize),
    *batches(epoch, skip) {
      for (const some of shuffledBatches(examples, settings, epoch).slice(skip)) yield batchOf(some, true);
    },
    validate: scorable.length > 0 ? validate : undefined,
  };
  await trainLoop(trainer, task, settings);
  const seconds = (performance.now() - start) / 1000;

  const known = new Set(phrases.map(({ key }) => key));
  const scored = await score(tested.map(({ text }) => ({ text, votes: new Map([[labels[0], 1]]) })));
  const outcomes = tested.map((phrase, at): Outcome => {
    const { label, confidence } = scored[at];
    const [expected, given] = [expectedIds(phrase, catalog), catalog.concepts[label]?.id ?? null];
    const right = given === null ? expected.length === 0 : expected.includes(given);
    return { expected, given, confidence, right, withheld: given === null, seen: known.has(phrase.key) };
  });
  return { seconds, vectors: model.vectors, outcomes };
}
