import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../../data/tables/column-options.js';
import { progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import type { TerminologySource } from '../../../terminology/load.js';
import { type Examples, examplesSchema, terminologySchema } from '../../shared/options.js';

/** The column options apply to `examples` and `codings`. */
export interface UpdateOptions extends ColumnOptions, ProgressOptions {
  /** The terminology's next release. Your own added concepts, synonyms and retirements carry over. */
  terminology?: TerminologySource;
  /** Concepts of your own, whose parents may be the model's. One that the model has gains only the names. */
  add?: TerminologySource;
  /** The ids of concepts that are never to be answered or offered again. Their children move up to their parents. */
  retire?: string[];
  /** More names, as a table or `{ text, concept }`. One for a retired or unknown concept is refused. */
  synonyms?: Examples;
  /**
   * New or corrected examples. Each replaces what was indexed for its phrase, draws similar phrases, and is answered
   * as `exact` from then on. Several tables' paths are read as one.
   */
  examples?: Examples | string[];
  /** More overrides. Each replaces an earlier one for its phrase. */
  overrides?: Examples;
  /** The phrases whose overrides end. */
  removeOverrides?: string[];
  /** Phrases that were coded earlier, such as the output of `bertmcn predict`, for the report to check. */
  codings?: Examples;
  /**
   * Moves a retired concept's examples, synonyms and overrides to its replacement, where it has just one. A merged
   * concept counts as replaced. Default `false`.
   */
  followReplacements?: boolean;
}

export const updateSchema = z.strictObject({
  terminology: terminologySchema,
  add: terminologySchema,
  retire: z.array(z.string().min(1)).optional(),
  synonyms: examplesSchema,
  examples: examplesSchema,
  overrides: examplesSchema,
  removeOverrides: z.array(z.string()).optional(),
  codings: examplesSchema,
  followReplacements: z.boolean().optional(),
  ...tableOptionsShape,
  ...progressOptionsShape,
});
