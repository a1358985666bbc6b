import type { EpochRecord } from '../../progress.js';
import type { LabellingOptions } from '../../tasks/index.js';
import type { Catalog, TrainOptions } from '../../tasks/normalize/index.js';
import type { BaselineSettings } from '../baselines/settings.js';
import type { Fold } from '../data/folds.js';
import type { RowSet } from '../data/rows.js';
import type { Outcome } from '../metrics/outcomes.js';

/** What a run trains, and its options with the recipe's defaults filled in. */
export type Method =
  | { kind: 'baseline'; options: BaselineSettings }
  | { kind: 'normalize'; options: TrainOptions & { encoder: string } }
  | { kind: 'tag' | 'pairs'; options: LabellingOptions & { encoder: string } };

/** One variant on one fold with one seed. */
export interface Run {
  /** A hash of `inputs`. Runs with the same key are the same run, in whatever study. */
  key: string;
  inputs: { options: Record<string, unknown> };
  method: Method;
  /** The fold, with its training rows already reduced by `trainShare`. */
  fold: Fold;
  catalog: Catalog;
  overrides?: RowSet;
  seed: number;
}

export interface RunResult {
  /** The training time, without downloads. */
  seconds: number;
  device: string;
  threads: number;
  history: EpochRecord[];
  /** Where a baseline's word vectors came from. */
  vectors?: string;
  /** A tagger's F1 over entities. */
  f1?: number;
  /** The number of parameters of a tagger or a pair classifier. */
  parameters?: number;
  /** The best epoch's F1 or accuracy on the validation data, for those two tasks. */
  validation?: number;
  outcomes: Outcome[];
}
