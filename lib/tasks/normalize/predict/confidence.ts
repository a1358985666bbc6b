import type { Features } from '../../../model/features.js';
import type { Match, ScoredCandidates } from '../../../model/scorer.js';
import type { Catalog } from '../catalog.js';
import type { CalibrationInfo } from '../types.js';

/** A phrase's best concepts, and whether the encoder read all of it. */
export interface RankedCandidates extends ScoredCandidates {
  truncated: boolean;
}

/** The reasons to believe that a phrase's first match is right. A calibrator's weights have the same shape. */
export interface Evidence {
  /** Always 1, so that its weight is the intercept. */
  bias: number;
  /** The log-odds of the match's share of the softmax. */
  logOdds: number;
  /** The match's features of these names. */
  nearest: number;
  spelling: number;
  /** How much closer the match is than any text that is known to be no concept. */
  margin: number;
}

/** The order of the evidence in saved files. */
export const EVIDENCE = ['bias', 'logOdds', 'nearest', 'spelling', 'margin'] as const;

export function evidenceArray(evidence: Evidence): number[] {
  return EVIDENCE.map((name) => evidence[name]);
}

export function evidenceFrom([bias, logOdds, nearest, spelling, margin]: number[]): Evidence {
  return { bias, logOdds, nearest, spelling, margin };
}

/** A logistic regression from `Evidence` to the probability of being right. */
export interface Calibrator {
  weights: Evidence;
  /** The confidence that an answer needs, where `maxErrorRate` has set one. */
  threshold?: number;
}

/** Everything that decides ranks and confidences, apart from the encoder and the index. */
export interface Scoring {
  weights: Features;
  concept: Calibrator;
  preferredTerm?: Calibrator;
}

export interface Calibration extends Scoring, CalibrationInfo {}

/** This many concepts are ranked for every phrase, however few are shown. Confidences depend on these alone. */
export const SHORTLIST = 20;

/** Only exact answers are certain. */
export const MAX_CONFIDENCE = 0.9999;

export function logOddsOf(share: number): number {
  return Math.log(Math.max(share, 1e-12) / Math.max(1 - share, 1e-7));
}

export function confidenceOf({ weights }: Calibrator, evidence: Evidence): number {
  const logit = EVIDENCE.reduce((sum, name) => sum + weights[name] * evidence[name], 0);
  return Math.min(MAX_CONFIDENCE, 1 / (1 + Math.exp(-logit)));
}

/** The softmax share of the matches that have the same MedDRA PT as the first. */
export function preferredTermShare(matches: Match[], catalog: Catalog): number {
  const term = catalog.preferredTermOf(matches[0].concept);
  const same = matches.slice(0, SHORTLIST).filter(({ concept }) => catalog.preferredTermOf(concept) === term);
  return same.reduce((sum, { probability }) => sum + probability, 0);
}
