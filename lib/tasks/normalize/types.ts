import type { Highway } from '../../model/encoder.js';
import type { Precision } from '../../model/types.js';
import type { EpochRecord } from '../../progress.js';
import type { TerminologyInfo } from '../../terminology/types.js';
import type { Prediction } from '../shared/prediction.js';
import type { Derivation } from './lineage.js';
import type { PostCalibration } from './posts/calibration.js';
import type { Interval } from './predict/intervals.js';

/** Fractions, from 0 to 1. One with nothing to count is `null`. */
export interface Scores {
  /**
   * How often the first candidate is right, whether or not it was given as the answer. A phrase labelled `none` is
   * right when it gets no answer.
   */
  accuracy: number;
  /** The share of phrases that got an answer: `exact` or `predicted`. */
  coverage: number;
  /** The share of those answers that are wrong. */
  errorRate: number | null;
  /** The mean gap between confidence and accuracy, over ten bins of confidence. */
  calibrationError: number;
  /** Wilson's 95% intervals, which take the rows for a random sample. `evaluate` always gives them. */
  intervals?: { accuracy: Interval; coverage: Interval; errorRate: Interval | null };
}

/** A model's scores on labelled phrases, as fractions. */
export interface Evaluation extends Scores {
  examples: number;
  topK: number;
  /** How often one of the first `topK` candidates is right. */
  topKAccuracy: number;
  /** Over the concepts that are expected or ranked first. */
  macroF1: number;
  /** The training phrases, ignoring case and spacing; `unseen` is the others. Unknown for a TorchScript model. */
  seen?: { examples: number; accuracy: number | null };
  unseen?: { examples: number; accuracy: number | null };
  /** MedDRA: the same scores at PT. */
  preferredTerm?: Scores;
  /** Expected ids that the model does not have. Their phrases count as wrong. */
  unknownConcepts: string[];
  /** Every phrase whose first candidate is wrong. */
  errors: { line: number; expected: string[]; prediction: Prediction }[];
}

export interface CalibrationInfo {
  /** Where the measured phrases came from. */
  source: 'validation' | 'held-out' | 'out-of-fold';
  examples: number;
  /** The bound that `minConfidence` was chosen for. */
  maxErrorRate?: number;
  /** On those phrases, at the model's `minConfidence`. */
  coverage: number;
  errorRate: number | null;
  /** Whether it was measured before an `update` or `distill`, or at another precision. Call `calibrate` again. */
  stale: boolean;
}

export interface PredictorInfo {
  task: 'normalize';
  modelId: string;
  head: 'concept' | 'classifier' | 'torchscript';
  concepts: number;
  device: string;
  threads: number;
  maxTokens: number;
  /** Below this, a prediction is `unsure`. */
  minConfidence: number;
  /** Whether confidences were fitted on held-out phrases, and nothing has changed since. */
  calibrated: boolean;
}

export interface ModelInfo extends PredictorInfo {
  head: 'concept' | 'classifier';
  /** The encoder that training started from. */
  encoder: string;
  pooling: 'cls' | 'mean';
  highway: Highway;
  precision: Precision;
  layers: number;
  /** The small encoder that ranks first, where `distill` made one that hands phrases on. */
  student?: { layers: number; handOffBelow: number };
  /** The length of `embed`'s vectors. */
  dimensions: number;
  terminology: TerminologyInfo;
  overrides: number;
  /** Whether `annotate` uses the shipped annotator by default. If not, it searches for the model's names. */
  annotator?: boolean;
  exactMatch: boolean;
  calibration?: CalibrationInfo;
  /** The bound on `annotate`'s errors, where the model was calibrated on annotated posts. */
  postCalibration?: PostCalibration;
  /** The id of the model that `update`, `calibrate` or `distill` made this one from. */
  parent?: string;
  /** Every such step since training, the latest first, and what it changed. */
  lineage?: Derivation[];
  /** How the model was trained: the options that were in force, the data's size and hash, the epoch kept. */
  training: Record<string, string | number | boolean>;
  /** Each epoch's mean training loss and validation scores. A student has its teacher's. */
  history: EpochRecord[];
}
