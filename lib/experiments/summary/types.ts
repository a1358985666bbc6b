import type { Readable } from 'node:stream';
import type { Mention } from '../../tasks/annotate/index.js';
import type { Prediction } from '../../tasks/shared/prediction.js';

/** A post with what `annotate` found in it. `fields` are its other columns, such as a month. */
interface CodedPost {
  mentions: readonly Mention[];
  fields?: Record<string, string | number | boolean | null>;
}

type Item = Prediction | CodedPost | readonly Mention[];

/** A file or a stream that `predict`, `annotate` or the review page wrote; or an iterable with an item for each post. */
export type CodedData = string | Readable | Iterable<Item> | AsyncIterable<Item>;

/** The attributes that can keep a mention out of the counts. `others` is a subject other than the patient. */
export const ATTRIBUTES = ['negated', 'hypothetical', 'others', 'uncertain', 'historical'] as const;

export type Attribute = (typeof ATTRIBUTES)[number];

/**
 * Why a mention was not counted, beside its attributes.
 * - `unread`: it is a passage in another language
 * - `drug`, `finding`: it is one, and the other kind is counted
 * - `notReaction`: reactions are counted, and the text does not make it one
 * - `noDrug`: it is tied to no drug
 * - `unsure`: it has only candidates
 * - `noConcept`: it names no concept
 */
export type Reason =
  Attribute | 'unread' | 'drug' | 'finding' | 'notReaction' | 'noDrug' | 'unsure' | 'noConcept';

/** A number of posts, out of a denominator. */
export interface Share {
  posts: number;
  ofPosts: number;
  share: number;
  /** Wilson's 95% interval. */
  interval: [number, number];
}

/** The distinct posts of one group. `ofPosts` is those with the same values in your own columns, and the same drug. */
export interface SummaryRow extends Share {
  /** The group's value in each of the summary's `columns`. */
  group: Record<string, string>;
  mentions: number;
}

/** The posts with an unsure mention; those in which nothing was found; those with a passage in another language. */
export type Measure = 'unsure' | 'empty' | 'unread';

export interface Quality extends Share {
  measure: Measure;
  baseline?: Share;
  /** The share less the baseline's, with Newcombe's 95% interval. It has `drifted` if that leaves out zero. */
  change?: { difference: number; interval: [number, number]; drifted: boolean };
}

/** The posts that have the same values in your own columns of `by`. */
interface Stratum extends Record<Measure, number> {
  group: Record<string, string>;
  posts: number;
}

export interface Summary {
  by: string[];
  /** The keys of each row's `group`. A code has two, as in `concept_id` and `concept_name`. */
  columns: string[];
  /** All the posts that were read. A row of `predict`'s table is a post with one mention. */
  posts: number;
  /** All their mentions: those `counted`, and those `leftOut`. */
  mentions: number;
  counted: { mentions: number; posts: number };
  /** A mention stands under the first reason that applies to it. */
  leftOut: { reason: Reason; mentions: number; posts: number }[];
  /** In the order of your own columns, then of the drugs by their posts, and then the most posts first. */
  rows: SummaryRow[];
  /** `empty` is absent where the table has no row for a post with no mention. */
  quality: Quality[];
  /** Empty unless `by` has a column of your own. */
  strata: Stratum[];
  /** The models that gave the codes: the first 20. */
  modelIds: string[];
  /** What may make the counts misleading. Each is sent as a notice too. */
  warnings: string[];
}
