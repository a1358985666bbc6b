import type { Encoder, Highway } from '../../../model/encoder.js';
import type { Features } from '../../../model/features.js';
import type { CosineHead, LinearHead } from '../../../model/heads.js';
import type { ScoredCandidates } from '../../../model/scorer.js';
import type { Pooling } from '../../../pretrained/types.js';
import type { ProgressOptions } from '../../../progress.js';
import type { TerminologyConcept } from '../../../terminology/types.js';
import type { Evidence, Scoring } from '../predict/confidence.js';
import type { ModelInfo } from '../types.js';

export type HeadName = ModelInfo['head'];

/** What a head starts from: the number of its rows, and the training texts of each row. */
interface HeadInit extends ProgressOptions {
  labels: number;
  examples: { text: string; row: number }[];
  seed: number;
}

/** What an index has of one concept. `examples` counts the distinct ones, and those that we lent. */
export interface ConceptRows {
  names: number;
  examples: number;
  isLearnt: boolean;
}

/** The variants of the concept head. A saved model names its own, so a released one's numbers never change. */
export const PROFILES = ['medical-encoder', 'medical-model'] as const;
export type Profile = (typeof PROFILES)[number];

/** Everything that differs between the concept head and the paper's classifier. */
export interface HeadKind {
  name: HeadName;
  profile?: Profile;
  /**
   * Whether its index has a row for each name and example, beside the learnt rows. Such a model can answer with
   * concepts that it has no examples of, and can take new ones without training. Any other has one learnt row for each
   * label that it was trained on, and "no concept" is one of those labels.
   */
  indexesTexts: boolean;
  /** The defaults of the options of `train` that depend on the head. */
  defaults(run: { layers: number; stepsPerEpoch: number }): {
    pooling: Pooling;
    highway: Highway;
    freeze: number | false;
    epochs: number;
    learningRate: number;
    noise: number;
    synonymsPerEpoch?: number;
    minConfidence: number;
  };
  /** The head to train, and a last change to make to it afterwards. */
  createHead(
    encoder: Encoder,
    init: HeadInit,
  ): Promise<{ head: CosineHead | LinearHead; finish?(): Promise<void> }>;

  /** What a balanced index adds to a concept's score. */
  priorOf(rows: ConceptRows, concept: TerminologyConcept): number;
  /** What an uncalibrated model uses, and what calibration starts from. */
  scoring: Scoring;
  /** The prior's standard deviation for each of the scoring's weights, which says how far calibration may move it. */
  weightDeviations: Features;
  /** The evidence that the first match is right, given its `share` of the softmax. */
  evidence(ranked: ScoredCandidates, share: number): Evidence;
  /** Whether the phrase is closer to the texts that are no concept than to its first match. */
  isNoConcept(ranked: ScoredCandidates): boolean;
  /** How like its first match's names and examples the phrase is, from 0 to just under 1. */
  resemblance(ranked: ScoredCandidates): number;
}
