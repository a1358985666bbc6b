/** The scores are fractions. One whose denominator is 0 is 0, as in seqeval and scikit-learn. */
export interface F1Scores {
  precision: number;
  recall: number;
  f1: number;
  /** How many were expected. */
  support: number;
}

interface Counts {
  expected: number;
  given: number;
  right: number;
}

export function scoresOf({ expected, given, right }: Counts): F1Scores {
  const ratio = (part: number, whole: number) => (whole > 0 ? part / whole : 0);
  return {
    precision: ratio(right, given),
    recall: ratio(right, expected),
    f1: ratio(2 * right, expected + given),
    support: expected,
  };
}

/** Counts what was expected, given and right under each label. */
export class LabelTally {
  readonly #all: Counts = { expected: 0, given: 0, right: 0 };
  readonly #byLabel = new Map<string, Counts>();

  add(label: string, what: keyof Counts): void {
    const counts = this.#byLabel.get(label) ?? { expected: 0, given: 0, right: 0 };
    this.#byLabel.set(label, counts);
    counts[what]++;
    this.#all[what]++;
  }

  overall(): F1Scores {
    return scoresOf(this.#all);
  }

  byLabel(): Record<string, F1Scores> {
    const labels = [...this.#byLabel].sort(([a], [b]) => (a < b ? -1 : 1));
    return Object.fromEntries(labels.map(([label, counts]) => [label, scoresOf(counts)]));
  }

  macroF1(): number {
    const scores = Object.values(this.byLabel());
    return scores.reduce((sum, { f1 }) => sum + f1, 0) / Math.max(1, scores.length);
  }
}

/** Sums up the mean cross-entropy and the accuracy of a classifier's outputs. */
export class LossTally {
  #count = 0;
  #right = 0;
  #loss = 0;

  add(probabilities: Float32Array, label: number): void {
    const probability = probabilities[label] ?? 0;
    this.#count++;
    this.#right += Number(probabilities.every((other) => other <= probability));
    this.#loss -= Math.log(Math.max(probability, 1e-12));
  }

  means(): { accuracy: number; loss: number } {
    return { accuracy: this.#right / Math.max(1, this.#count), loss: this.#loss / Math.max(1, this.#count) };
  }
}
