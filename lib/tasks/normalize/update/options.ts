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
  /** Concepts of your own. */
  add?: TerminologySource;
  /** The ids of concepts that are no longer to be answered. */
  retire?: string[];
  /** More names, as `{ text, concept }`. */
  synonyms?: Examples;
  /** New or corrected examples. Each replaces what was learnt for its phrase, which is answered so from now on. */
  examples?: Examples;
  /** More overrides. Each replaces an earlier one for its phrase. */
  overrides?: Examples;
  /** The phrases whose overrides end. */
  removeOverrides?: string[];
  /** Phrases that were coded earlier, such as the output of `bertmcn predict`, for the report to check. */
  codings?: Examples;
  /** Moves a retired concept's examples, synonyms and overrides to its replacement, where it has just one. Default `false`. */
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
