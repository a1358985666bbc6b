import { FEATURES } from '../../../model/addon.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { Prediction, Status } from '../../prediction.js';
import { allNames, type Catalog } from '../catalog.js';
import type { HeadKind, Match, RankedCandidates } from '../head.js';
import { confidenceOf, evidence, isNoConcept, preferredTermShare, type Scoring } from './confidence.js';
import { type ExactHit, type ExactTables, findExact } from './exact.js';

/** What a model knows, apart from its tensors. */
export interface DecisionContext {
  kind: HeadKind;
  catalog: Catalog;
  exact: ExactTables;
  scoring: Scoring;
  /** The examples by fingerprint, with `keepExamples`. */
  exampleTexts?: Map<number, string>;
}

export interface Policy {
  exactMatch: boolean;
  minConfidence: number;
  /** The same for a MedDRA PT. */
  minTermConfidence: number;
  allowed?: Uint8Array;
}

interface Choice {
  concept: number;
  confidence: number;
  name?: string;
  key?: number;
}

export interface Decision {
  status: Status;
  /** The best first. */
  choices: Choice[];
  /** Whether the model decided, rather than a table or a name. */
  byModel: boolean;
  preferredTerm?: { confidence: number; sure: boolean };
}

export function isAnswer(status: Status): boolean {
  return status === 'exact' || status === 'predicted';
}

/** Concepts that share a name: those with more examples first, then by preferred name, then by id. */
function inStableOrder(
  { source, concepts }: ExactHit,
  matches: Match[],
  catalog: Catalog,
): ExactHit['concepts'] {
  if (source !== 'name') return concepts;
  const examples = (index: number) =>
    matches.find(({ concept }) => concept === index)?.features[FEATURES.examples] ?? 0;
  const isPreferred = ({ concept, name }: ExactHit['concepts'][number]) =>
    Number(catalog.concepts[concept].name === name);
  return concepts.toSorted(
    (a, b) =>
      examples(b.concept) - examples(a.concept) ||
      isPreferred(b) - isPreferred(a) ||
      (catalog.concepts[a.concept].id < catalog.concepts[b.concept].id ? -1 : 1),
  );
}

function decideExactly(hit: ExactHit, matches: Match[], catalog: Catalog): Decision {
  const concepts = inStableOrder(hit, matches, catalog);
  const others = matches.filter((match) => !concepts.some(({ concept }) => concept === match.concept));
  const term = catalog.preferredTermOf(concepts[0].concept);
  const termShare =
    concepts.filter(({ concept }) => catalog.preferredTermOf(concept) === term).length / concepts.length;
  return {
    status: concepts.length === 1 ? 'exact' : 'unsure',
    choices: [
      ...concepts.map((choice) => ({ ...choice, confidence: 1 / concepts.length })),
      ...others.map(({ concept, key }) => ({ concept, key, confidence: 0 })),
    ],
    byModel: false,
    preferredTerm: term === undefined ? undefined : { confidence: termShare, sure: termShare === 1 },
  };
}

/** From the head's ranking of one phrase to its status and confidences. */
export function decide(
  text: string,
  scored: RankedCandidates,
  knowledge: DecisionContext,
  policy: Policy,
): Decision {
  const { kind, catalog, scoring } = knowledge;
  const { matches } = scored;
  if (!/[^\s\p{Cf}\p{Cc}]/u.test(text)) return { status: 'empty', choices: [], byModel: false };

  const hit = findExact(text, fingerprint(text), knowledge.exact, catalog, policy.exactMatch);
  const inScope = hit?.concepts.filter(({ concept }) => policy.allowed?.[concept] !== 0) ?? [];
  if (hit && inScope.length > 0) return decideExactly({ ...hit, concepts: inScope }, matches, catalog);
  const needsReview = hit?.source === 'override' && hit.concepts.length === 0;
  if (matches.length === 0)
    return { status: needsReview ? 'unsure' : 'no-match', choices: [], byModel: false };

  const share = matches[0].probability;
  const confidence = confidenceOf(scoring.concept, evidence(kind, scored, share));
  // The others shrink as needed to stay below the first, and the sum below 1.
  const scale = Math.min(confidence / Math.max(share, 1e-12), (1 - confidence) / Math.max(1 - share, 1e-7));
  const choices = matches.map(({ concept, key, probability }, rank) => ({
    concept,
    key,
    confidence: rank === 0 ? confidence : probability * scale,
  }));
  let withheld: Status | undefined;
  if (hit?.concepts.length === 0) withheld = needsReview ? 'unsure' : 'no-match';
  else if (isNoConcept(kind, scored)) withheld = 'no-match';
  const status = withheld ?? (confidence >= policy.minConfidence ? 'predicted' : 'unsure');
  if (catalog.preferredTermOf(matches[0].concept) === undefined) return { status, choices, byModel: true };

  const clues = evidence(kind, scored, preferredTermShare(matches, catalog));
  const termConfidence = Math.max(confidence, confidenceOf(scoring.preferredTerm ?? scoring.concept, clues));
  const sure = !withheld && (status === 'predicted' || termConfidence >= policy.minTermConfidence);
  return { status, choices, byModel: true, preferredTerm: { confidence: termConfidence, sure } };
}

/** A decision as callers see it. */
export function present(
  { status, choices, preferredTerm }: Decision,
  { catalog, exampleTexts }: DecisionContext,
  { text, truncated, modelId, topK }: Pick<Prediction, 'text' | 'truncated' | 'modelId'> & { topK: number },
): Prediction {
  const candidates = choices.slice(0, topK).map(({ concept: index, confidence, name, key }) => {
    const concept = catalog.concepts[index];
    const matched =
      name ??
      (key === undefined
        ? undefined
        : (allNames(concept).find((known) => fingerprint(known) === key) ?? exampleTexts?.get(key)));
    return { concept: catalog.describe(concept), confidence, ...(matched !== undefined && { matched }) };
  });
  const [first] = candidates;
  const term = first?.concept.levels?.[0];
  return {
    text,
    status,
    concept: isAnswer(status) ? first.concept : null,
    confidence: first?.confidence ?? 0,
    candidates,
    ...(term &&
      preferredTerm && {
        preferredTerm: {
          concept: preferredTerm.sure ? catalog.describe(term) : null,
          confidence: preferredTerm.confidence,
        },
      }),
    truncated,
    modelId,
  };
}
