import type { Catalog } from '../catalog.js';
import type { DecidedPhrase, Decision } from '../predict/decide.js';

/** A concept further up than this says too little. */
const MAX_STEPS_UP = 2;
/** How probable a broader concept must itself be, as a share of the first candidate's probability. */
const MIN_SHARE = 0.25;

/** Whether `broader` is the concept itself, or at most `steps` above it. */
export function isWithin(concept: number, broader: number, catalog: Catalog, steps = MAX_STEPS_UP): boolean {
  if (concept === broader) return true;
  const parents = steps > 0 ? (catalog.concepts[concept].parents ?? []) : [];
  return parents.some((id) => isWithin(catalog.indexOf(id) ?? concept, broader, catalog, steps - 1));
}

/**
 * Where the model cannot choose among a concept and its kinds, it answers with that concept. The confidence is then
 * the probability that the phrase means the concept or one of those kinds.
 */
export function preferBroader(
  { decision, ranked: { matches }, policy }: DecidedPhrase,
  catalog: Catalog,
): Decision {
  if (decision.status !== 'unsure' || !decision.byModel) return decision;
  const { choices } = decision;
  for (const [rank, { concept, probability }] of matches.entries()) {
    if (probability < MIN_SHARE * matches[0].probability) break;
    if (!isWithin(matches[0].concept, concept, catalog)) continue;
    const kinds = choices.filter((other) => isWithin(other.concept, concept, catalog));
    const confidence = kinds.reduce((sum, other) => sum + other.confidence, 0);
    if (confidence < policy.minConfidence) continue;
    return {
      ...decision,
      status: 'predicted',
      choices: [{ ...choices[rank], confidence }, ...choices.toSpliced(rank, 1)],
    };
  }
  return decision;
}
