import { FEATURES } from '../../../model/addon.js';
import type { Catalog } from '../catalog.js';
import type { HeadKind, Match, RankedCandidates } from '../head.js';
import type { CalibrationInfo } from '../types.js';

/** Turns `evidence` into the probability of being right. An answer needs `threshold`, if a bound has set one. */
export interface Gate {
  weights: number[];
  threshold?: number;
}

/** All that decides ranks and confidences, beside the encoder and the head. */
export interface Scoring {
  /** One for each of `FEATURES`. */
  weights: number[];
  concept: Gate;
  preferredTerm?: Gate;
}

export interface Calibration extends Scoring, CalibrationInfo {}

/** Concepts ranked for every phrase, however few are shown. Confidences rest on these alone. */
export const SHORTLIST = 20;

/** Only exact answers are certain. */
const MOST_CONFIDENT = 0.9999;

/**
 * What an uncalibrated model uses, and what calibration starts from. A classifier gives its own probabilities.
 * The concept head's weights are rounded from fits on validation data; docs/accuracy.md says which.
 */
export const DEFAULT_SCORING: Record<HeadKind, Scoring> = {
  concept: { weights: [12, 4, 1.5, 1, -0.1, 0.7, 8], concept: { weights: [-2, 0.8, 2, 0, 1] } },
  classifier: { weights: [1, 0, 0, 0, 0, 0, 0], concept: { weights: [0, 1, 0, 0, 0] } },
};

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index] * b[index];
  return sum;
}

/**
 * Why the first match may be right: a constant, the log-odds of `share` of the softmax, and for the concept head
 * how close it is in meaning, in spelling, and by how much it is closer than any text that is no concept.
 */
export function evidence(
  kind: HeadKind,
  { matches: [first], background }: RankedCandidates,
  share: number,
): number[] {
  const odds = Math.log(Math.max(share, 1e-12) / Math.max(1 - share, 1e-7));
  if (kind === 'classifier') return [1, odds, 0, 0, 0];
  const nearest = first.features[FEATURES.nearest];
  return [1, odds, nearest, first.features[FEATURES.spelling], nearest - Math.max(background, 0)];
}

export function confidenceOf({ weights }: Gate, clues: number[]): number {
  return Math.min(MOST_CONFIDENT, 1 / (1 + Math.exp(-dot(weights, clues))));
}

/** The softmax share of the matches that have the same MedDRA PT as the first. */
export function preferredTermShare(matches: Match[], catalog: Catalog): number {
  const term = catalog.preferredTermOf(matches[0].concept);
  const same = matches.slice(0, SHORTLIST).filter(({ concept }) => catalog.preferredTermOf(concept) === term);
  return same.reduce((sum, { probability }) => sum + probability, 0);
}

/** Below this cosine, nothing that the model knows resembles the phrase. */
const LEAST_RESEMBLANCE = 0.3;
/** A close spelling counts in a concept's favour, as a misspelt word has no meaning to the encoder. */
const SPELLING_CREDIT = 0.3;

/** One wrong letter costs a short word about this much of its trigrams' cosine beyond what a paraphrase loses. */
const SPELLING_SLACK = 0.1;

/** Whether the phrase is closer to the texts that are no concept than to its first match. */
export function isNoConcept(kind: HeadKind, { matches: [first], background }: RankedCandidates): boolean {
  if (kind === 'classifier') return background > first.features[FEATURES.centre];
  const nearest = first.features[FEATURES.nearest];
  const credit = SPELLING_CREDIT * Math.max(0, first.features[FEATURES.spelling] - 0.4);
  return nearest + credit < Math.max(background, LEAST_RESEMBLANCE);
}

/** How like its first match's names and examples a phrase is, short of being one. A classifier cannot tell. */
export function resemblanceOf(kind: HeadKind, scored: RankedCandidates): number {
  if (kind === 'classifier' || scored.matches.length === 0 || isNoConcept(kind, scored)) return 0;
  const { features } = scored.matches[0];
  // A misspelt word means nothing to the encoder, so there its spelling stands in.
  return Math.min(
    MOST_CONFIDENT,
    Math.max(
      features[FEATURES.nearest],
      features[FEATURES.strange] > 0 ? features[FEATURES.spelling] + SPELLING_SLACK : 0,
    ),
  );
}
