// 95% confidence intervals for shares of a test set's rows.

/** The lowest and the highest value. */
export type Interval = [number, number];

/** The standard normal's 97.5th percentile. */
export const Z = 1.959963984540054;

/** Wilson's interval for a share of `count`. */
export function wilsonInterval(share: number, count: number): Interval {
  const correction = Z ** 2 / count;
  const halfWidth = Z * Math.sqrt((share * (1 - share)) / count + correction / (4 * count));
  return [
    share === 0 ? 0 : (share + correction / 2 - halfWidth) / (1 + correction),
    share === 1 ? 1 : (share + correction / 2 + halfWidth) / (1 + correction),
  ];
}

/**
 * Agresti and Min's interval for the change in a share between two results on the same rows. It adds half a row to each
 * of the four outcomes, so it holds where few rows differ, or none.
 */
export function pairedInterval(gained: number, lost: number, rows: number): Interval {
  const count = rows + 2;
  const change = (gained - lost) / count;
  const halfWidth = (Z * Math.sqrt(gained + lost + 1 - count * change ** 2)) / count;
  return [Math.max(-1, change - halfWidth), Math.min(1, change + halfWidth)];
}
