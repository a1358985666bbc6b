import type { EpochRecord } from '../progress.js';

/** How far one training loop has come. Checkpoints store it as it is, so its fields' names are a saved format. */
export interface TrainerState {
  /** Steps taken, out of `total`. */
  done: number;
  total: number;
  /** The sum of the losses in the current epoch. */
  lossSum: number;
  /** The epochs that have ended. */
  history: EpochRecord[];
  /** The loss curve, at about fifty points. Each is the mean since the point before it. */
  curve: { step: number; loss: number }[];
  /** The losses since the curve's last point. */
  stretch: { sum: number; steps: number };
  /** The epoch that was kept. It is set once the loop has ended. */
  bestEpoch?: number;
}

const CURVE_POINTS = 50;

export function initialState(total: number): TrainerState {
  return { done: 0, total, lossSum: 0, history: [], curve: [], stretch: { sum: 0, steps: 0 } };
}

/** Steps count from 1. */
export function recordLoss(state: TrainerState, step: number, loss: number): void {
  state.lossSum += loss;
  state.stretch = { sum: state.stretch.sum + loss, steps: state.stretch.steps + 1 };
  if (step % Math.ceil(state.total / CURVE_POINTS) !== 0 && step < state.total) return;
  state.curve.push({ step, loss: state.stretch.sum / state.stretch.steps });
  state.stretch = { sum: 0, steps: 0 };
}
