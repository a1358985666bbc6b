import { binomialTail } from '../tasks/normalize/calibrate/threshold.js';

/** The standard normal's 97.5th percentile. */
const Z = 1.959963984540054;

export interface Spread {
  mean: number;
  /** The sample standard deviation. One value has none. */
  deviation: number | null;
}

export function meanOf(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function spreadOf(values: number[]): Spread {
  const mean = meanOf(values);
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { mean, deviation: values.length > 1 ? Math.sqrt(squares / (values.length - 1)) : null };
}

/** Wilson's 95% interval for a share of `count`. */
export function wilsonInterval(share: number, count: number): [number, number] {
  const pull = Z ** 2 / count;
  const reach = Z * Math.sqrt((share * (1 - share)) / count + pull / (4 * count));
  return [(share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)];
}

export interface PairedTest {
  /** Test rows that both were scored on. */
  rows: number;
  /** The mean over those rows, and its 95% interval by the normal approximation. */
  difference: number;
  interval: [number, number];
  /** Rows where the second is right more often than the first, and less often. */
  gained: number;
  lost: number;
  /** Two-sided, from the exact sign test. With one seed that is McNemar's exact test. */
  p: number;
}

/** From each row's difference in the share of seeds that got it right. */
export function pairedTest(differences: number[]): PairedTest {
  const { mean, deviation } = spreadOf(differences);
  const reach = deviation === null ? 1 : (Z * deviation) / Math.sqrt(differences.length);
  const [gained, lost] = [1, -1].map(
    (sign) => differences.filter((value) => Math.sign(value) === sign).length,
  );
  const p = Math.min(1, 2 * binomialTail(Math.min(gained, lost), gained + lost, 0.5));
  return {
    rows: differences.length,
    difference: mean,
    interval: [mean - reach, mean + reach],
    gained,
    lost,
    p,
  };
}

/** Holm's correction: the chance of any false finding among these tests stays at the level that they are read at. */
export function holm(values: number[]): number[] {
  const adjusted = [...values];
  let highest = 0;
  for (const [rank, index] of [...values.keys()].sort((a, b) => values[a] - values[b]).entries()) {
    highest = Math.max(highest, Math.min(1, (values.length - rank) * values[index]));
    adjusted[index] = highest;
  }
  return adjusted;
}
