import type { Outcome } from './outcomes.js';

const CURVE_POINTS = 100;
const MAX_CONFUSIONS = 10;

export interface SubsetAccuracy {
  examples: number;
  accuracy: number | null;
}

/** The error analysis of a set of test rows. */
export interface Analysis {
  seen: SubsetAccuracy;
  unseen: SubsetAccuracy;
  /** Each point is a threshold: `coverage` of the phrases reach `confidence`, and `risk` of those answers are wrong. */
  riskCoverage: { confidence: number; coverage: number; risk: number }[];
  /** The most frequent errors. `null` is no concept. */
  confusions: { expected: NamedConcept | null; given: NamedConcept | null; count: number }[];
}

interface NamedConcept {
  id: string;
  name: string;
}

export function accuracyOf(outcomes: Outcome[]): SubsetAccuracy {
  const right = outcomes.filter((outcome) => outcome.right).length;
  return { examples: outcomes.length, accuracy: outcomes.length > 0 ? right / outcomes.length : null };
}

/** The curve has no point between equal confidences, because no threshold could separate them. */
function riskCoverage(outcomes: Outcome[]): Analysis['riskCoverage'] {
  const answers = outcomes.filter(({ withheld }) => !withheld).sort((a, b) => b.confidence - a.confidence);
  const stride = Math.ceil(answers.length / CURVE_POINTS);
  const points: Analysis['riskCoverage'] = [];
  let [wrong, next] = [0, stride];
  for (const [index, { confidence, expected, given }] of answers.entries()) {
    const count = index + 1;
    wrong += Number(given === null || !expected.includes(given));
    if (count < next || answers[count]?.confidence === confidence) continue;
    points.push({ confidence, coverage: count / outcomes.length, risk: wrong / count });
    next = Math.min(count + stride, answers.length);
  }
  return points;
}

function confusions(outcomes: Outcome[], nameOf: (id: string) => string | undefined): Analysis['confusions'] {
  const named = (id: string | null) => (id === null ? null : { id, name: nameOf(id) ?? id });
  const found = new Map<string, Analysis['confusions'][number]>();
  for (const { expected, given } of outcomes.filter(({ right }) => !right)) {
    const key = JSON.stringify([expected[0], given]);
    const entry = found.get(key) ?? { expected: named(expected[0] ?? null), given: named(given), count: 0 };
    found.set(key, entry);
    entry.count++;
  }
  return [...found.values()].sort((a, b) => b.count - a.count).slice(0, MAX_CONFUSIONS);
}

export function analyse(outcomes: Outcome[], nameOf: (id: string) => string | undefined): Analysis {
  return {
    seen: accuracyOf(outcomes.filter(({ seen }) => seen === true)),
    unseen: accuracyOf(outcomes.filter(({ seen }) => seen === false)),
    riskCoverage: riskCoverage(outcomes),
    confusions: confusions(outcomes, nameOf),
  };
}
