import { throwIfAborted } from '../../errors.js';
import { allNames, type Catalog } from '../../tasks/normalize/catalog.js';
import {
  mergePhrases,
  NO_CONCEPT,
  resolveKnownPhrases,
  resolvePhrases,
} from '../../tasks/normalize/phrases.js';
import { expectedIds } from '../../tasks/normalize/predict/evaluate.js';
import { type Lesson, targetsOf } from '../../tasks/normalize/train/targets.js';
import { evenBatches } from '../../training/batches.js';
import { type Batch, type TrainingTask, trainLoop, type Validation } from '../../training/loop.js';
import { Random } from '../../training/random.js';
import type { Fold } from '../data/folds.js';
import type { Outcome } from '../metrics/outcomes.js';
import { createBaseline } from './model.js';
import { bestCosines, TfIdf } from './tfidf.js';
import type { Settings } from './types.js';

/** Trains a baseline on the shared loop, and scores the fold's test rows. It knows only the concepts of train. */
export async function runBaseline(
  fold: Fold,
  catalog: Catalog,
  settings: Settings,
): Promise<{ seconds: number; vectors?: string; outcomes: Outcome[] }> {
  const { epochs, batchSize, seed, signal } = settings;
  const phrases = await resolveKnownPhrases(fold.train, catalog);
  const lessons = await mergePhrases(phrases, settings.mergeRepeats ? 'text' : 'line');
  const labels = [...new Set(lessons.flatMap(({ votes }) => [...votes.keys()]))];
  const rows = new Map(labels.map((label, row) => [label, row]));
  const namesOf = (label: number) => (label === NO_CONCEPT ? [] : allNames(catalog.concepts[label]));
  const validation = fold.validation ? await resolvePhrases(fold.validation, catalog) : [];
  const checks = (
    await mergePhrases(
      validation.filter(({ unknown }) => unknown.length === 0),
      'line',
    )
  ).filter(({ votes }) => [...votes.keys()].some((label) => rows.has(label)));
  const tested = await resolvePhrases(fold.test, catalog);

  // A concept with no name, or "no concept", is known by its id, so that DNorm has a word to learn for it.
  const names = labels.map((label) =>
    namesOf(label).length > 0 ? namesOf(label) : [catalog.concepts[label]?.id ?? 'none'],
  );
  const learnt = lessons.map(({ text }) => text);
  const others = [...checks, ...tested].map(({ text }) => text);
  await using model = await createBaseline({ learnt, others, names }, settings);
  const start = performance.now();
  const featuresOf = settings.tfidf ? bestCosines(new TfIdf([...learnt, ...names.flat()]), names) : undefined;

  /** The model is told a phrase's concepts only to learn them. */
  async function batchOf(some: Lesson[], learns: boolean): Promise<Batch> {
    const items = some.map(({ text, votes }) => ({
      text,
      names: learns ? [...votes.keys()].flatMap(namesOf) : [],
    }));
    const { tokens, tokenValues } = await model.read(items);
    const features = featuresOf?.(some.map(({ text }) => text));
    return { tokens, targets: { ...targetsOf(some, rows), tokenValues, features } };
  }

  async function score(all: Lesson[]): Promise<{ label: number; confidence: number; loss: number }[]> {
    const scored = [];
    for (const some of evenBatches(all, batchSize)) {
      throwIfAborted(signal);
      const { tokens, targets } = await batchOf(some, false);
      const { best, probabilities, losses } = await model.addon.score(model.trainer, tokens, targets);
      scored.push(
        ...some.map((_, at) => ({
          label: labels[best[at]],
          confidence: probabilities[at],
          loss: losses[at],
        })),
      );
    }
    return scored;
  }

  async function validate(): Promise<Validation> {
    const scored = await score(checks);
    return {
      accuracy: scored.filter(({ label }, at) => checks[at].votes.has(label)).length / checks.length,
      loss: scored.reduce((sum, { loss }) => sum + loss, 0) / checks.length,
    };
  }

  const course: TrainingTask = {
    stage: 'train',
    epochs,
    stepsPerEpoch: Math.ceil(lessons.length / batchSize),
    async *batches(epoch) {
      const order = new Random(seed, `epoch ${epoch}`).sample(lessons);
      for (const some of evenBatches(order, batchSize)) yield batchOf(some, true);
    },
    validate: checks.length > 0 ? validate : undefined,
  };
  await trainLoop(model, course, settings);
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
