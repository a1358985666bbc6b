import { CLASSIFIER_HEAD } from './classifier.js';
import { CONCEPT_HEAD } from './concept.js';
import type { HeadKind, HeadName, Profile } from './head-kind.js';
import { MEDICAL_ENCODER_HEAD, MEDICAL_MODEL_HEAD } from './medical.js';

const HEAD_KINDS: Record<HeadName | Profile, HeadKind> = {
  concept: CONCEPT_HEAD,
  classifier: CLASSIFIER_HEAD,
  'medical-encoder': MEDICAL_ENCODER_HEAD,
  'medical-model': MEDICAL_MODEL_HEAD,
};

export function headKindOf({ head = 'concept', profile }: { head?: HeadName; profile?: Profile }): HeadKind {
  return HEAD_KINDS[head === 'concept' ? (profile ?? head) : head];
}
