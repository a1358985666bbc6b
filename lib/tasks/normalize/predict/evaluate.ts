import { forEachPaced } from '../../../io/pace.js';
import type { Prediction } from '../../shared/prediction.js';
import type { Catalog } from '../catalog.js';
import type { Phrase } from '../phrases.js';
import type { Evaluation, Scores } from '../types.js';
import { wilsonInterval } from './intervals.js';

const CONFIDENCE_BINS = 10;

function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null;
}

class ScoreTally {
  #rows = 0;
  #right = 0;
  #answers = 0;
  #wrongAnswers = 0;
  /** By bin: the sum of confidences, less the number that were right. */
  readonly #gaps = new Array<number>(CONFIDENCE_BINS).fill(0);

  /** `hit` is whether the first candidate is right. Text that is no concept is right with no hit. */
  add(outcome: { right: boolean; hit: boolean; answered: boolean; confidence: number }): void {
    const { right, hit, answered, confidence } = outcome;
    this.#rows++;
    this.#right += Number(right);
    this.#answers += Number(answered);
    this.#wrongAnswers += Number(answered && !hit);
    this.#gaps[Math.min(CONFIDENCE_BINS - 1, Math.floor(confidence * CONFIDENCE_BINS))] +=
      confidence - Number(hit);
  }

  scores(): Scores {
    const [accuracy, coverage] = [this.#right / this.#rows, this.#answers / this.#rows];
    const errorRate = ratio(this.#wrongAnswers, this.#answers);
    return {
      accuracy,
      coverage,
      errorRate,
      calibrationError: this.#gaps.reduce((sum, gap) => sum + Math.abs(gap), 0) / this.#rows,
      intervals: {
        accuracy: wilsonInterval(accuracy, this.#rows),
        coverage: wilsonInterval(coverage, this.#rows),
        errorRate: errorRate === null ? null : wilsonInterval(errorRate, this.#answers),
      },
    };
  }
}

class F1Tally {
  /** By label: the rows that are right, and how often it was expected or given. */
  readonly #counts = new Map<string | null, { right: number; named: number }>();

  add(expected: string | null, given: string | null): void {
    for (const label of [expected, given]) {
      const counts = this.#counts.get(label) ?? { right: 0, named: 0 };
      this.#counts.set(label, { right: counts.right + Number(expected === given), named: counts.named + 1 });
    }
  }

  macro(): number {
    return (
      [...this.#counts.values()].reduce((sum, { right, named }) => sum + right / named, 0) / this.#counts.size
    );
  }
}

/** Labelled phrases, and a model's prediction for each. */
export interface EvaluationRun {
  phrases: Phrase[];
  predictions: Prediction[];
  catalog: Catalog;
  topK: number;
  hasSeen?: (key: number) => boolean;
}

/** `hit` is whether the first candidate is expected. A phrase of no concept is right when it gets no answer. */
export function judgePrediction(
  phrase: Phrase,
  { concept, candidates }: Prediction,
  catalog: Catalog,
): { expected: string[]; hit: boolean; right: boolean } {
  const expected = expectedIds(phrase, catalog);
  const hit = candidates.length > 0 && expected.includes(candidates[0].concept.id);
  return { expected, hit, right: expected.length > 0 ? hit : concept === null };
}

export function expectedIds({ concepts, unknown }: Phrase, catalog: Catalog): string[] {
  return [...concepts.map((concept) => catalog.concepts[concept].id), ...unknown];
}

export async function scorePredictions(run: EvaluationRun): Promise<Evaluation> {
  const { phrases, predictions, catalog, topK, hasSeen } = run;
  const [concepts, terms, f1] = [new ScoreTally(), new ScoreTally(), new F1Tally()];
  const [unseen, seen] = [0, 1].map(() => ({ examples: 0, right: 0 }));
  const unknown = new Set<string>();
  const errors: Evaluation['errors'] = [];
  let inTopK = 0;
  await forEachPaced(phrases, (phrase, index) => {
    const prediction = predictions[index];
    const { candidates, confidence, preferredTerm } = prediction;
    const { expected, hit, right } = judgePrediction(phrase, prediction, catalog);
    const first = candidates.at(0)?.concept;
    const answered = prediction.concept !== null;

    concepts.add({ right, hit, answered, confidence });
    inTopK += Number(right || candidates.some(({ concept }) => expected.includes(concept.id)));
    const given = right && !hit ? null : (first?.id ?? null);
    f1.add(right ? given : (expected[0] ?? null), given);
    const group = hasSeen?.(phrase.key) ? seen : unseen;
    group.examples++;
    group.right += Number(right);
    for (const id of phrase.unknown) unknown.add(id);
    if (!right) errors.push({ line: phrase.line, expected: phrase.ids, prediction });

    const term = first?.levels?.[0].id;
    const termHit =
      term !== undefined && phrase.concepts.some((concept) => catalog.preferredTermOf(concept) === term);
    const termAnswered = Boolean(preferredTerm?.concept);
    terms.add({
      right: expected.length > 0 ? termHit : !termAnswered,
      hit: termHit,
      answered: termAnswered,
      confidence: preferredTerm?.confidence ?? 0,
    });
  });
  const summary = ({ examples, right }: typeof seen) => ({ examples, accuracy: ratio(right, examples) });
  return {
    examples: phrases.length,
    ...concepts.scores(),
    topK,
    topKAccuracy: inTopK / phrases.length,
    macroF1: f1.macro(),
    ...(hasSeen && { seen: summary(seen), unseen: summary(unseen) }),
    ...(catalog.preferredTermOf(0) !== undefined && { preferredTerm: terms.scores() }),
    unknownConcepts: [...unknown],
    errors,
  };
}
