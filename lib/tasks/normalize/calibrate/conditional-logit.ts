import { forEachPaced } from '../../../io/pace.js';
import { softmax } from '../../../model/scorer.js';

/** One choice among options, each with a few features. Some of the options are right. */
export interface Choice {
  options: ArrayLike<number>[];
  right: boolean[];
  /** Added to each option's score, with no weight to fit. */
  offsets?: number[];
}

/** An independent normal prior on each weight, which holds it near `mean` until the data says otherwise. */
export interface Prior {
  mean: number[];
  deviation: number[];
}

const MAX_STEPS = 20;
const TOLERANCE = 1e-3;

/** Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix. */
function solve(matrix: number[][], vector: number[]): number[] {
  const rows = matrix.map((row, at) => [...row, vector[at]]);
  for (const [at, pivot] of rows.entries()) {
    for (const row of rows) {
      const factor = row === pivot ? 0 : row[at] / pivot[at];
      for (const column of row.keys()) row[column] -= factor * pivot[column];
    }
  }
  return rows.map((row, at) => row[vector.length] / row[at]);
}

/** The negative log posterior at `weights`, and Newton's step from there. */
async function newtonStep(choices: Choice[], weights: number[], { mean, deviation }: Prior) {
  const size = weights.length;
  const gradient = weights.map((weight, at) => (weight - mean[at]) / deviation[at] ** 2);
  const hessian = weights.map((_, row) =>
    weights.map((_, column) => (row === column ? deviation[row] ** -2 : 0)),
  );
  let loss = gradient.reduce((sum, value, at) => sum + (value * (weights[at] - mean[at])) / 2, 0);
  await forEachPaced(choices, ({ options, right, offsets }) => {
    const shares = softmax(
      options.map((features, option) =>
        weights.reduce((sum, weight, at) => sum + weight * features[at], offsets?.[option] ?? 0),
      ),
    );
    const rightShare = Math.max(
      1e-300,
      shares.reduce((sum, share, at) => (right[at] ? sum + share : sum), 0),
    );
    loss -= Math.log(rightShare);
    const expected = weights.map((_, at) =>
      shares.reduce((sum, share, option) => sum + share * options[option][at], 0),
    );
    for (const [option, features] of options.entries()) {
      const share = shares[option];
      for (let row = 0; row < size; row++) {
        gradient[row] += (right[option] ? share - share / rightShare : share) * features[row];
        const spread = share * (features[row] - expected[row]);
        for (let column = 0; column < size; column++)
          hessian[row][column] += spread * (features[column] - expected[column]);
      }
    }
  });
  return { weights, loss, step: solve(hessian, gradient) };
}

/** The most probable weights of a softmax over options. With two options, one all zeros, it is logistic regression. */
export async function fitChoices(choices: Choice[], prior: Prior): Promise<number[]> {
  let best = await newtonStep(choices, prior.mean, prior);
  for (let steps = 0, length = 1; steps < MAX_STEPS; ) {
    if (!best.step.some((value) => Number.isFinite(value) && Math.abs(value * length) >= TOLERANCE)) break;
    const { weights, step } = best;
    const next = await newtonStep(
      choices,
      weights.map((weight, at) => weight - length * step[at]),
      prior,
    );
    if (next.loss < best.loss) [best, length, steps] = [next, 1, steps + 1];
    else length /= 4;
  }
  return best.weights;
}
