// A concept with examples scores higher on every phrase near it, its neighbours' phrases included, and so would take
// them from the concepts that have only names. A handicap on its score takes that advantage away.

import type { ConceptRows } from './head-kind.js';

// These are logits, like the score. docs/results/medical.md has the measurements.
const FOR_LEARNT_ROW = 2.5;
const FOR_EXAMPLES = 0.3;
/** For each time that the examples double the concept's rows. */
const PER_DOUBLING = 0.1;

export function handicapOf({ names, examples, isLearnt }: ConceptRows): number {
  if (isLearnt) return FOR_LEARNT_ROW;
  return examples === 0 ? 0 : FOR_EXAMPLES + PER_DOUBLING * Math.log2(1 + examples / Math.max(1, names));
}
