// The concept head's numbers for the `medical` encoder and model. docs/results/medical.md says what they were fitted on.

import type { ScoredCandidates } from '../../../model/scorer.js';
import type { TerminologyConcept } from '../../../terminology/types.js';
import { CONCEPT_HEAD, isBackground } from './concept.js';
import type { ConceptRows, HeadKind } from './head-kind.js';

/** For any terminology on the `medical` encoder, whose ranking deserves more trust than MiniLM's. */
export const MEDICAL_ENCODER_HEAD: HeadKind = {
  ...CONCEPT_HEAD,
  profile: 'medical-encoder',
  // It has learnt most synonyms already, and would forget what it knows at MiniLM's rate.
  defaults: (run) => ({ ...CONCEPT_HEAD.defaults(run), learningRate: 5e-5, synonymsPerEpoch: 500 }),
  scoring: {
    weights: CONCEPT_HEAD.scoring.weights,
    concept: { weights: { bias: -1.5, logOdds: 0.9, nearest: 2, spelling: 0, margin: 1 } },
  },
};

/** A phrase must say so to mean one of these: one urine infection is not a recurrent one. */
const QUALIFIED =
  /\b(recurrent|chronic|congenital|familial|hereditary|juvenile|neonatal|infantile|progressive|episodic|age-related)\b/i;
const PRIORS = { examples: -0.7, notFinding: -0.7, rareDisease: -1.6, qualified: -1.9, heading: -1.9 };
/** Our near misses are spelt much like the concepts that they resemble, so spelling counts for little against them. */
const SPELLING_CREDIT = 0.1;

function priorOf({ examples }: ConceptRows, { name, types = [] }: TerminologyConcept): number {
  const holds: Record<keyof typeof PRIORS, boolean> = {
    examples: examples > 0,
    notFinding: ['disease', 'event', 'drug'].some((type) => types.includes(type)),
    rareDisease: examples === 0 && types.includes('disease'),
    qualified: QUALIFIED.test(name),
    heading: name.startsWith('Abnormality of'),
  };
  const reasons = Object.keys(PRIORS) as (keyof typeof PRIORS)[];
  return reasons.reduce((sum, reason) => sum + (holds[reason] ? PRIORS[reason] : 0), 0);
}

/** For the `medical` model, in which the concepts that have examples are the ones that people often report. */
export const MEDICAL_MODEL_HEAD: HeadKind = {
  ...CONCEPT_HEAD,
  profile: 'medical-model',
  priorOf,
  scoring: {
    weights: { centroid: 15, nearest: 13.5, spelling: 6, learnt: 1, examples: 0.2, votes: 0.6, oov: 10 },
    concept: { weights: { bias: -5.3, logOdds: 0.66, nearest: 5.1, spelling: 0.7, margin: 0 } },
  },
  isNoConcept: (ranked: ScoredCandidates) => isBackground(ranked, SPELLING_CREDIT),
};
