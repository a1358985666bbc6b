export type { Mention } from '../../tasks/annotate/index.js';
export type { PredictorInfo } from '../../tasks/normalize/index.js';
export type { Concept, Prediction } from '../../tasks/shared/prediction.js';

import type { Concept, Prediction } from '../../tasks/shared/prediction.js';

export type Cell = string | number | boolean | null;

/** A table, or a post with a row for each mention. It is stored once, and never changes. */
export interface Job {
  name: string;
  created: string;
  columns: string[];
  rows: Cell[][];
  /** For each row, the phrase to look up. Rows with the same phrase have the same entry in `keys`. */
  phrases: string[];
  keys: (string | number)[];
  delimiter?: string;
  notices: string[];
  post?: { text: string; marks: { start: number; end: number; label: string }[] };
}

/** One entry of the decision log, which is append-only. */
export interface Entry {
  job: number;
  group: string;
  time: string;
  reviewer: string;
  decision: 'accepted' | 'changed' | 'none' | 'undone';
  concept: Concept | null;
}

/** The rows that one decision codes. */
export interface Group {
  id: string;
  /** The prediction for the group's first row. */
  prediction: Prediction;
  rows: number;
  /** The decisions that have not been undone. The last one is in force. */
  decisions: Entry[];
}

export interface Sheet {
  columns: string[];
  added?: string[];
  rows: Cell[][];
}
