import { CLASSIFIER_HEAD } from './classifier.js';
import { CONCEPT_HEAD } from './concept.js';
import type { HeadKind, HeadName } from './head-kind.js';

const HEAD_KINDS: Record<HeadName, HeadKind> = { concept: CONCEPT_HEAD, classifier: CLASSIFIER_HEAD };

export function headKindOf({ head = 'concept' }: { head?: HeadName }): HeadKind {
  return HEAD_KINDS[head];
}
