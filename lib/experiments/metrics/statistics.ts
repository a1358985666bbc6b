import { binomialTail, Z } from '../../tasks/normalize/index.js';

export interface MeanAndDeviation {
  mean: number;
  /** The sample standard deviation, or `null` for a single value. */
  deviation: number | null;
}

export function meanOf(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function meanAndDeviation(values: number[]): MeanAndDeviation {
  const mean = meanOf(values);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: values.length > 1 ? Math.sqrt(squares / (values.length - 1)) : null };
}

export interface PairedTest {
  /** The number of test rows on which both variants were scored. */
  rows: number;
  /** The mean difference in accuracy. `interval` is its 95% interval, by the normal approximation. */
  difference: number;
  interval: [number, number];
  /** The rows where the second variant is right more often than the first. `lost` counts the opposite. */
  gained: number;
  lost: number;
  /** The two-sided p-value of the exact sign test. With one seed, that is McNemar's exact test. */
  p: number;
}

/** Compares two variants, given for each row the difference in the share of seeds that got it right. */
export function pairedTest(differences: number[]): PairedTest {
  const { mean, deviation } = meanAndDeviation(differences);
  const halfWidth = deviation === null ? 1 : (Z * deviation) / Math.sqrt(differences.length);
  const [gained, lost] = [1, -1].map(
    (sign) => differences.filter((value) => Math.sign(value) === sign).length,
  );
  const p = Math.min(1, 2 * binomialTail(Math.min(gained, lost), gained + lost, 0.5));
  const interval: [number, number] = [mean - halfWidth, mean + halfWidth];
  return { rows: differences.length, difference: mean, interval, gained, lost, p };
}

/** Adjusts p-values by the Holm-Bonferroni method, which controls the family-wise error rate. */
export function holm(values: number[]): number[] {
  const adjusted = [...values];
  let highest = 0;
  for (const [rank, index] of [...values.keys()].sort((a, b) => values[a] - values[b]).entries()) {
    highest = Math.max(highest, Math.min(1, (values.length - rank) * values[index]));
    adjusted[index] = highest;
  }
  return adjusted;
}
