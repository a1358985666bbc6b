// What a prediction is and the options that ask for one, shared by the tasks that link text to concepts.

import { z } from 'zod';
import { LIMITS } from '../../limits.js';
import { signalSchema } from '../../options.js';
import type { ConceptLevel } from '../../terminology/types.js';

export interface Concept {
  id: string;
  name: string;
  /** The terminology's FHIR URI, where known. */
  system?: string;
  version?: string;
  /** MedDRA: the PT, HLT, HLGT and SOC above this LLT, on the primary path. */
  levels?: ConceptLevel[];
}

export interface Candidate {
  concept: Concept;
  confidence: number;
  /** The concept's name that came closest. An example's text shows only with `keepExamples`. */
  matched?: string;
}

/**
 * - `exact`: an override, a correction or an unambiguous name
 * - `predicted`: the model is confident enough
 * - `unsure`: a person should choose among the candidates
 * - `no-match`: the text seems to name no concept
 * - `empty`: there is no text
 */
export type Status = 'exact' | 'predicted' | 'unsure' | 'no-match' | 'empty';

export const REASONS = [
  'override',
  'correction',
  'name',
  'nearest-name',
  'nearest-example',
  'nearest-phrase',
  'classifier',
  'no-concept',
  'ruled-out',
] as const;

/** What decided a prediction's status and first candidate. */
export interface Reason {
  /**
   * - `override`, `correction`, `name`: the phrase matches one
   * - `nearest-name`, `nearest-example`: of the concept's names and examples, this one came closest
   * - `nearest-phrase`: a synonym or lay phrase that ships with bertmcn came closest
   * - `classifier`: a learnt row decided, which stands for no one example
   * - `no-concept`: the phrase is closer to text that is no concept, or close to nothing
   * - `ruled-out`: `annotate` dropped the best concept, as it is of another kind or out of scope
   */
  by: (typeof REASONS)[number];
  /** The override, name or phrase. An example's text shows only with `keepExamples`. */
  text?: string;
  /** The example's own id, or else its file and line. The models of release 0.1.0 have none. */
  example?: string;
}

export interface Prediction {
  text: string;
  status: Status;
  /** `null` unless the status is `exact` or `predicted`. */
  concept: Concept | null;
  /** The probability that the first candidate is right. `model.info.calibrated` says whether it was measured. */
  confidence: number;
  candidates: Candidate[];
  /** MedDRA: the first candidate's PT, which can be sure when the LLT is not. `concept` is `null` if unsure. */
  preferredTerm?: { concept: Concept | null; confidence: number };
  /** Whether the phrase had more than `maxTokens` tokens, so that the model read only its start. */
  truncated: boolean;
  /** Set where the text is in a language that the model cannot read. It is then `unsure`, with no candidates. */
  unsupportedLanguage?: boolean;
  /** Only with `explain`, and not where the text is empty or in another language. */
  why?: Reason;
  /** A hash of weights, terminology, edits and calibration, for audit trails. It ends in the precision, unless that is fp32. */
  modelId: string;
}

/**
 * Whether a prediction or a mention is an answer. It narrows the type, so that `concept` is not `null`.
 *
 * @example
 * const ids = predictions.filter(isAnswered).map(({ concept }) => concept.id);
 */
export function isAnswered<Result extends Prediction>(
  prediction: Result,
): prediction is Result & { status: 'exact' | 'predicted'; concept: Concept } {
  return prediction.concept !== null;
}

/** Which concepts a call may answer with. Both together keep those that pass both. */
export interface Scope {
  /** Only concepts that have one of these semantic types. */
  types?: string[];
  /** Only these concepts and their descendants. The id of a MedDRA SOC, HLGT, HLT or PT works too. */
  subtree?: string[];
}

export interface PredictOptions extends Scope {
  /** Candidates to return, up to 100. Default 5. */
  topK?: number;
  /** Below this a prediction is `unsure`. Default: `info.minConfidence`. */
  minConfidence?: number;
  /** Whether a concept's own name is answered outright. Overrides always are. Default: as the model was trained. */
  exactMatch?: boolean;
  /** Adds `why`, which says what decided each answer. Default `false`. */
  explain?: boolean;
  /** Drops the phrases that have not started, and rejects with `ABORTED`. */
  signal?: AbortSignal;
}

const ids = z.array(z.string().min(1)).min(1).optional();
export const predictSchema = z.strictObject({
  topK: z.int().min(1).max(LIMITS.topK).default(5),
  minConfidence: z.number().min(0).max(1).optional(),
  exactMatch: z.boolean().optional(),
  explain: z.boolean().optional(),
  types: ids,
  subtree: ids,
  signal: signalSchema.optional(),
});
