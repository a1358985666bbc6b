import type { LabelledMention } from '../../data/annotated/types.js';
import type { Concept, Prediction } from '../../tasks/shared/prediction.js';
import type { Item } from './item.js';
import type { PostReview } from './post-review.js';
import type { TableReview } from './table-review.js';

export type { PredictorInfo } from '../../tasks/normalize/index.js';
export type { Concept, Prediction };

export type Cell = string | number | boolean | null;
type TypedCell = Cell | { value: number | boolean; format: string };

/** A column that could hold the text. */
export interface ColumnChoice {
  /** From 1. */
  number: number;
  name: string;
  example?: string;
}

/** A table of phrases, or of posts. It is stored once, and never changes. */
export interface Job {
  name: string;
  created: string;
  columns: string[];
  rows: Cell[][];
  /** A workbook's rows, with the numbers, dates and booleans behind their text. */
  typedRows?: TypedCell[][];
  /** For each row, its phrase or its post. */
  phrases: string[];
  textColumn?: number;
  /** Rows with the same key share their decision. */
  keys: (string | number)[];
  delimiter?: string;
  notices: string[];
  /** For each row, the decision that the file came with. A post's says that it was checked. */
  imported?: (Imported | undefined)[];
  /** The ids of the concepts that a person should always read. */
  watchlist?: string[];
  hasPosts?: boolean;
  /** Each post's mentions, where the file came with them. */
  mentions?: PostMention[][];
  /** How version 0.1 kept its one post. */
  post?: { text: string; marks: { start: number; end: number }[] };
}

/** A mention as `annotate` found it, or as a file gave it. */
export interface PostMention extends Prediction, Omit<LabelledMention, 'concept'> {
  expanded?: string;
  watched?: boolean;
  imported?: Imported;
}

/** What the model said of one phrase or post. */
export type Answer = Prediction | { text: string; mentions: PostMention[] };

/** A mention's place and attributes. `drugs` holds the ids of items, which do not shift when a mention is added. */
export interface Labels extends Omit<LabelledMention, 'concept' | 'drugs'> {
  drugs?: string[];
  expanded?: string;
}

/** All that people have said of an item so far. What is left out is as the model gave it. */
export interface Verdict {
  /** Empty for "no concept". */
  concepts?: Concept[];
  labels?: Labels;
  /** For the words of a mention that was added or moved. */
  prediction?: Prediction;
  removed?: boolean;
}

export interface Imported extends Pick<Verdict, 'concepts'> {
  reviewer: string;
}

/** One entry of the decision log, which is append-only. */
export interface Entry extends Verdict {
  /** The id of the item or the post. */
  group: string;
  time: string;
  reviewer: string;
  decision:
    | 'accepted'
    | 'changed'
    | 'none'
    | 'added'
    | 'edited'
    | 'removed'
    | 'checked'
    | 'imported'
    | 'undone';
  /** How version 0.1 kept `concepts`. */
  concept?: Concept | null;
}

/** An entry before it is signed and dated. */
export type Change = Verdict & Pick<Entry, 'decision'>;

/** A concept on the card: a candidate, or what a search found. */
export interface Choice {
  concept: Concept;
  confidence?: number;
  /** In a search: the name, the synonym or the id that matches. It is absent for a match by meaning. */
  matched?: string;
}

export interface Sheet {
  columns: string[];
  added?: string[];
  rows: TypedCell[][];
}

export interface Desk {
  /** It is absent while a job is being coded. */
  review?: TableReview | PostReview;
  listed: Item[];
  /** The index in `listed` of the selected item, or of the last one that was. */
  place: number;
  item?: Item;
  /** The selected item's revision, as the reviewer has seen it. */
  seen: number;
  /** The post that is shown. */
  row: number;
}
