import type { EpochRecord } from '../progress.js';

/** How far a course has come. With the trainee's tensors, it is all that carrying on takes. */
export interface Place {
  /** Steps taken, of `total`. */
  done: number;
  total: number;
  /** Of the steps of the epoch that is under way. */
  lossSum: number;
  /** The epochs that have ended. */
  history: EpochRecord[];
  /** The mean loss of the steps up to each of some fifty, and the losses since the last of them. */
  curve: { step: number; loss: number }[];
  stretch: { sum: number; steps: number };
  /** The epoch that was kept, once the course is over. */
  bestEpoch?: number;
}

const CURVE_POINTS = 50;

export function startingPlace(total: number): Place {
  return { done: 0, total, lossSum: 0, history: [], curve: [], stretch: { sum: 0, steps: 0 } };
}

/** Steps count from 1. */
export function addLoss(place: Place, step: number, loss: number): void {
  place.lossSum += loss;
  place.stretch = { sum: place.stretch.sum + loss, steps: place.stretch.steps + 1 };
  if (step % Math.ceil(place.total / CURVE_POINTS) !== 0 && step < place.total) return;
  place.curve.push({ step, loss: place.stretch.sum / place.stretch.steps });
  place.stretch = { sum: 0, steps: 0 };
}
