import { readdir } from 'node:fs/promises';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { readJson, statIfExists } from '../../io/files.js';
import { packagePath } from '../../io/paths.js';
import { shippedFile } from '../../io/shipped.js';
import { parseFileOptions, parseOptions } from '../../options.js';
import { seedSchema } from '../../tasks/index.js';
import { type DataSet, dataSetsSchema } from '../data/data-sets.js';
import type { RunOptions } from './run-options.js';

/** Values to try for some options. Every combination is run. */
export type Grid = { [Option in keyof RunOptions]?: RunOptions[Option][] };

/** What to train, on which data. A JSON file holds the same. */
export interface Study {
  title: string;
  description?: string;
  /** Built-in names, such as `'cadec-custom'`, or your own. */
  dataSets?: (string | DataSet)[];
  /** Options for every run. A variant's options override these, and the grid's override both. */
  options?: RunOptions;
  variants?: { name: string; options: RunOptions }[];
  grid?: Grid;
  /** Every fold is run once with each seed. Default `[1]`. */
  seeds?: number[];
  /** Figures to show beside ours, as fractions: accuracy, or a tagger's F1. `where` picks a point of the grid. */
  published?: { dataSet: string; variant?: string; where?: RunOptions; score: number }[];
}

/** All the tables and figures of the BertMCN paper. */
export const PAPER_STUDIES = ['table-2', 'table-3', 'figure-3', 'table-4', 'learning-rates'];

/** `listVariants` validates the options, once the study's, the variant's and the grid's are merged. */
const someOptions = z.record(z.string(), z.unknown());
export const gridSchema = z.record(z.string(), z.array(z.unknown()).min(1));
export const seedsSchema = z.array(seedSchema).min(1);

const studySchema = z.strictObject({
  title: z.string().min(1),
  description: z.string().optional(),
  dataSets: dataSetsSchema.optional(),
  options: someOptions.optional(),
  variants: z
    .array(z.strictObject({ name: z.string().min(1), options: someOptions }))
    .min(1)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'expected different names')
    .optional(),
  grid: gridSchema.optional(),
  seeds: seedsSchema.optional(),
  published: z
    .array(
      z.strictObject({
        dataSet: z.string(),
        variant: z.string().optional(),
        where: someOptions.optional(),
        score: z.number().min(0).max(1),
      }),
    )
    .optional(),
});

/** Opens a study from a built-in name, a file or an object. `file` is set if it is the user's own file, which errors then name. */
export async function openStudy(source: string | Study): Promise<{ study: Study; file?: string }> {
  if (typeof source !== 'string') return { study: parseOptions('experiment', studySchema, source) };
  const names = (await readdir(packagePath('models', 'studies'))).map((file) => file.replace(/\.json$/, ''));
  const isFile = (await statIfExists(source))?.isFile();
  if (!isFile && !names.includes(source)) {
    const advice = /[./]/.test(source) ? 'Check the path.' : `Did you mean '${closest(source, names)}'?`;
    throw new BertmcnError('NOT_FOUND', `'${source}' is not a file or one of ${names.join(', ')}. ${advice}`);
  }
  const file = isFile ? source : await shippedFile('studies', `${source}.json`);
  const content = await readJson(file, z.unknown(), 'BAD_DATA');
  return { study: parseFileOptions(source, studySchema, content), file: isFile ? source : undefined };
}
