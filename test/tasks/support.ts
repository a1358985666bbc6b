import { readFileSync } from 'node:fs';
import type { ExecutionContext } from 'ava';
import {
  BertmcnError,
  type ErrorCode,
  type Prediction,
  type TerminologyConcept,
  type TrainOptions,
  train,
} from '../../lib/index.js';
import { packagePath } from '../../lib/io/paths.js';
import { Random } from '../../lib/training/random.js';

export const fixture = (...parts: string[]) => packagePath('test', 'fixtures', ...parts);
export const reference = (name: string) => JSON.parse(readFileSync(fixture('reference', name), 'utf8'));

export const ONE_CORE = { device: 'cpu', threads: 1 } as const;
export const TINY_BERT = fixture('encoders', 'tiny-bert');

export const CONCEPTS: TerminologyConcept[] = [
  { id: 'S0', name: 'Pain', types: ['group'] },
  { id: 'S1', name: 'Headache', synonyms: ['Head pain'], parents: ['S0'], types: ['symptom'] },
  { id: 'S2', name: 'Stomach ache', synonyms: ['Stomach pain'], parents: ['S0'], types: ['symptom'] },
  { id: 'S3', name: 'Dizziness', synonyms: ['Head spinning'], types: ['symptom'] },
  { id: 'S4', name: 'Nausea', synonyms: ['Feeling sick'], types: ['symptom'] },
  { id: 'S5', name: 'Rash', synonyms: ['Red skin'], types: ['sign'] },
  { id: 'S6', name: 'Fatigue', synonyms: ['No energy'], types: ['symptom'] },
  { id: 'S7', name: 'Knee swelling', types: ['sign'] },
  { id: 'S8', name: 'Sharp headache', parents: ['S1'], types: ['symptom'] },
];

/** Each is one token of tiny-bert, whose weights are random: what they mean can only be learnt. */
const WORDS = {
  S1: ['migraine', 'pounding'],
  S2: ['tummy', 'belly'],
  S3: ['vertigo', 'faint'],
  S4: ['queasy', 'vomit'],
  S5: ['itchy', 'burning'],
  S6: ['tired', 'exhausted'],
};
const BEFORE = ['always', 'really', 'very', 'so', 'i get', 'a bit', 'mild', 'severe'];
const AFTER = ['at night', 'all day', 'in the morning', 'a lot', 'when up', 'too'];

const LABELLED = new Random(1, 'phrases').sample(
  Object.entries(WORDS).flatMap(([concept, words]) =>
    words.flatMap((word) =>
      BEFORE.flatMap((before) => AFTER.map((after) => ({ text: `${before} ${word} ${after}`, concept }))),
    ),
  ),
);

/** Three sets with no phrase in common. */
export const TRAINING = LABELLED.slice(0, 120);
export const VALIDATION = LABELLED.slice(120, 320);
export const TESTING = LABELLED.slice(320);

/** Rates at which the tiny encoder learns `TRAINING` in a few dozen steps. */
export const LEARNS = { epochs: 8, batchSize: 16, learningRate: 5e-3, headLearningRate: 2e-2 };

/** The tiny encoder cannot read the phrases that would be lent. Its tests search by names, unless they say otherwise. */
export function trainTiny(options: TrainOptions) {
  return train({ encoder: TINY_BERT, lend: false, annotator: false, ...ONE_CORE, ...options });
}

/** Indexes `CONCEPTS` without training. */
export function indexTiny(options: TrainOptions = {}) {
  return trainTiny({ terminology: CONCEPTS, epochs: 0, ...options });
}

export const textsOf = (rows: { text: string }[]) => rows.map(({ text }) => text);
export const ranked = ({ candidates }: Prediction) => candidates.map(({ concept }) => concept.id);
export const answerOf = ({ status, concept }: Prediction) => [status, concept?.id];

export function largestGap(a: ArrayLike<number>, b: ArrayLike<number>): number {
  if (a.length !== b.length) return Infinity;
  return Math.max(0, ...Array.from(a, (value, index) => Math.abs(value - b[index])));
}

/** Between the confidences that two predictions give to each concept. */
export function confidenceGap(a: Prediction, b: Prediction): number {
  const [left, right] = [a, b].map(({ candidates }) =>
    candidates.toSorted((x, y) => x.concept.id.localeCompare(y.concept.id)).map((one) => one.confidence),
  );
  return largestGap(left, right);
}

export function fails(t: ExecutionContext, work: Promise<unknown>, code: ErrorCode, message?: RegExp) {
  return t.throwsAsync(work, { instanceOf: BertmcnError, code, ...(message && { message }) });
}

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  return Array.from(a).reduce((sum, value, index) => sum + value * b[index], 0);
}
