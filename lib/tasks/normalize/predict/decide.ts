import type { Match } from '../../../model/scorer.js';
import { allNames } from '../../../terminology/names.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { Prediction, Status } from '../../shared/prediction.js';
import type { Catalog } from '../catalog.js';
import type { HeadKind } from '../head-kinds/head-kind.js';
import { confidenceOf, preferredTermShare, type RankedCandidates, type Scoring } from './confidence.js';
import { type ExactHit, type ExactTables, findExact } from './exact.js';

/** Everything about a model that `decide` needs. It has no tensors. */
export interface DecisionContext {
  kind: HeadKind;
  catalog: Catalog;
  exact: ExactTables;
  scoring: Scoring;
  /** The examples by fingerprint, with `keepExamples`. */
  exampleTexts?: Map<number, string>;
  /** The examples' ids by fingerprint. */
  exampleIds?: Map<number, string>;
  /** Whether the index has synonyms and lay phrases of ours. */
  hasShippedTexts?: boolean;
}

export interface Policy {
  exactMatch: boolean;
  minConfidence: number;
  /** The confidence that a MedDRA PT needs. */
  minTermConfidence: number;
  allowed?: Uint8Array;
  /** Whether the phrase is a run of words that `annotate` tries out. It splits lists itself. */
  isSpan?: boolean;
  /** Whether `annotate` has taken the phrase from a text, whose language it judges itself. */
  isInText?: boolean;
}

export interface Choice {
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
  unsupportedLanguage?: boolean;
  /** The table or name that decided, or that withheld the model's answer. */
  source?: ExactHit['source'];
  preferredTerm?: { confidence: number; sure: boolean };
}

export interface RankedPhrase {
  text: string;
  ranked: RankedCandidates;
  policy: Policy;
}

export interface DecidedPhrase extends RankedPhrase {
  decision: Decision;
}

export function isAnswer(status: Status): boolean {
  return status === 'exact' || status === 'predicted';
}

/** Orders the concepts that share a name: those with more examples first, then by preferred name, then by id. */
function inStableOrder(
  { source, concepts }: ExactHit,
  matches: Match[],
  catalog: Catalog,
): ExactHit['concepts'] {
  if (source !== 'name') return concepts;
  const examples = (index: number) =>
    matches.find(({ concept }) => concept === index)?.features.examples ?? 0;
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
    source: hit.source,
    preferredTerm: term === undefined ? undefined : { confidence: termShare, sure: termShare === 1 },
  };
}

/** Turns one phrase's ranked candidates into its status and confidences. Exact answers win over the model's. */
export function decide(
  text: string,
  ranked: RankedCandidates,
  context: DecisionContext,
  policy: Policy,
): Decision {
  const { kind, catalog, scoring } = context;
  const { matches } = ranked;
  if (!/[^\s\p{Cf}\p{Cc}]/u.test(text)) return { status: 'empty', choices: [], byModel: false };

  const hit = findExact(text, fingerprint(text), context.exact, catalog, policy.exactMatch);
  const inScope = hit?.concepts.filter(({ concept }) => policy.allowed?.[concept] !== 0) ?? [];
  if (hit && inScope.length > 0) return decideExactly({ ...hit, concepts: inScope }, matches, catalog);
  const needsReview = hit?.source === 'override' && hit.concepts.length === 0;
  const source = hit?.concepts.length === 0 ? hit.source : undefined;
  if (matches.length === 0)
    return { status: needsReview ? 'unsure' : 'no-match', choices: [], byModel: false, source };

  const share = matches[0].probability;
  const confidence = confidenceOf(scoring.concept, kind.evidence(ranked, share));
  // The other candidates' shares are scaled down so that they stay below the first's, and the sum stays below 1.
  const scale = Math.min(confidence / Math.max(share, 1e-12), (1 - confidence) / Math.max(1 - share, 1e-7));
  const choices = matches.map(({ concept, key, probability }, rank) => ({
    concept,
    key,
    confidence: rank === 0 ? confidence : probability * scale,
  }));
  let withheld: Status | undefined;
  if (source) withheld = needsReview ? 'unsure' : 'no-match';
  else if (kind.isNoConcept(ranked)) withheld = 'no-match';
  const status = withheld ?? (confidence >= policy.minConfidence ? 'predicted' : 'unsure');
  if (catalog.preferredTermOf(matches[0].concept) === undefined)
    return { status, choices, byModel: true, source };

  const evidence = kind.evidence(ranked, preferredTermShare(matches, catalog));
  const termConfidence = Math.max(
    confidence,
    confidenceOf(scoring.preferredTerm ?? scoring.concept, evidence),
  );
  const sure = !withheld && (status === 'predicted' || termConfidence >= policy.minTermConfidence);
  return { status, choices, byModel: true, source, preferredTerm: { confidence: termConfidence, sure } };
}

/** Turns a decision into the prediction that callers see. */
export function toPrediction(
  { status, choices, preferredTerm, unsupportedLanguage }: Decision,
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
    ...(unsupportedLanguage && { unsupportedLanguage }),
    modelId,
  };
}
