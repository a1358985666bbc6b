import type { Details, Span } from '../../data/annotated/types.js';
import type { F1Scores } from '../shared/labelling/scores.js';

/** One difference between the annotated posts and what `annotate` gave. `start` and `end` are in the post. */
export interface Miss extends Span {
  /** The post's file and line, or its number in an iterable. */
  source: string;
  line: number;
  /** The mention's words. */
  text: string;
  /** A span's words, a concept's id, an attribute's value or a drug's name. `null` is none. */
  expected: string | boolean | null;
  got: string | boolean | null;
}

export interface MentionScores extends F1Scores {
  misses: Miss[];
}

/** Fractions, from 0 to 1. One with nothing to count is `null`. */
export interface AnswerScores {
  mentions: number;
  /** The share of them that got a code. */
  coverage: number | null;
  /** The share of those codes that are wrong. */
  errorRate: number | null;
  misses: Miss[];
}

export type ScoredAttribute =
  | 'negated'
  | 'uncertain'
  | 'hypothetical'
  | 'historical'
  | 'subject'
  | 'role'
  | 'severity'
  | 'outcome'
  | 'dose';

/** A model's scores on annotated posts, as fractions. What the posts do not label is left out. */
export interface PostEvaluation {
  posts: number;
  /** `overlap` pairs each expected mention with at most one found mention that shares a character with it. */
  spans: Partial<Record<Details['kind'], { exact: MentionScores; overlap: MentionScores }>>;
  /**
   * On the paired mentions. `accuracy` is how often the first candidate is right, whether or not it was given as the
   * answer. A mention with no concept is right when it gets no code.
   */
  codes?: AnswerScores & { accuracy: number | null };
  /** On all that was found, so that a code for words that are no mention is wrong too. `calibrate` bounds this `errorRate`. */
  answers?: AnswerScores;
  /** On the paired mentions, for the values other than `false`, `null` and `'patient'`. */
  attributes: Partial<Record<ScoredAttribute, MentionScores>>;
  /** Each finding with each of its drugs, by name. A finding that was missed loses its links. */
  drugLinks?: MentionScores;
  /** Expected ids that the model does not have. Their mentions count as wrong. */
  unknownConcepts: string[];
}
