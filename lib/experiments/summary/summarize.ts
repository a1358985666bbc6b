import { basename } from 'node:path';
import { z } from 'zod';
import { fileOptionsShape, nameOrNumber } from '../../data/tables/column-options.js';
import { refuseSameFile } from '../../data/tables/write.js';
import { invalidCall, invalidOption, msg, option } from '../../errors.js';
import { inform, warn } from '../../io/notices.js';
import { describe, isIterable, parseOptions } from '../../options.js';
import {
  type CrosswalkOptions,
  crosswalkSchema,
  loadCrosswalk,
} from '../../terminology/crosswalk/crosswalk.js';
import type { Crosswalk } from '../../terminology/crosswalk/types.js';
import { type FileOptions, isFile, openCoded } from './coded-table.js';
import { dimensionOf, requireColumn } from './dimensions.js';
import { resultsOf } from './results.js';
import { checkSummaryTable, writeSummaryTable } from './table.js';
import { Tally } from './tally.js';
import { ATTRIBUTES, type Attribute, type CodedData, type Summary } from './types.js';

export interface SummarizeOptions extends CrosswalkOptions, FileOptions {
  /**
   * What to count by: any of the table's columns, by name or by number from 1, or `concept`, `reaction`, `drug`, `pt`,
   * `ancestor`, `mapped` or `xrefs`. Default: `concept`, or else what `rollUp`, `map` or `xrefs` gives.
   */
  by?: (string | number)[];
  /** The mentions that are not counted. Default: `negated`, `hypothetical` and `others`. */
  leaveOut?: Attribute[];
  /** The column whose value is shared by the rows of one post or case. Default: `annotate`'s `source`, or each row alone. */
  postColumn?: string | number;
  /** Earlier coded data, whose shares of unsure and empty posts are compared with these. */
  baseline?: CodedData;
  /** A `.csv`, `.tsv`, `.xlsx` or `.jsonl` file for the counts. */
  output?: string;
  /** A `.html`, `.md` or `.json` file for the whole summary. The first two have plots. */
  report?: string;
}

const isData = (value: unknown) => (typeof value === 'string' && value !== '') || isIterable(value);
const EXPECTED = 'expected a path, or an iterable of predictions or posts';
const { header, ...readingShape } = fileOptionsShape;

export const summarizeSchema = crosswalkSchema.extend({
  by: z.array(nameOrNumber.unwrap()).min(1).max(10).optional(),
  leaveOut: z.array(z.enum(ATTRIBUTES)).default(['negated', 'hypothetical', 'others']),
  postColumn: nameOrNumber,
  baseline: z.custom<CodedData>(isData, EXPECTED).optional(),
  output: z.string().min(1).optional(),
  report: z.string().min(1).optional(),
  ...readingShape,
});

type Settings = z.output<typeof summarizeSchema>;

/** The options of a crosswalk, each with the dimension that it gives. */
const LINKS = { rollUp: 'ancestor', map: 'mapped', xrefs: 'xrefs' } as const;

/** The plotting library is slow to load, so it is imported only for a report. */
const loadPage = () => import('./page.js');

const fileName = (data?: CodedData) => (typeof data === 'string' ? basename(data) : undefined);

async function checkOutputs(
  data: CodedData,
  { output, report, baseline, map, terminology }: Settings,
): Promise<void> {
  for (const file of [output, report])
    for (const input of [data, baseline, map, terminology])
      if (file && isFile(input)) await refuseSameFile(input, file);
  if (output) await checkSummaryTable(output);
  if (report) await (await loadPage()).checkReportFile(report, 'summary');
}

async function readTally(
  data: CodedData,
  by: (string | number)[],
  crosswalk: Crosswalk,
  settings: Settings,
): Promise<Tally> {
  const { delimiter, encoding, sheet, signal, onProgress, postColumn, leaveOut } = settings;
  await using table = await openCoded(data, { delimiter, encoding, sheet, signal, onProgress });
  const dimensions = by.map((name) => dimensionOf(name, table, crosswalk));
  const names = dimensions.map(({ of, name }) => `${of} ${name}`);
  const twice = dimensions.find((_, at) => names.indexOf(names[at]) < at);
  if (twice)
    throw invalidOption(
      'summarize',
      'by',
      `${twice.name} is there twice. A code has its id and its name already.`,
    );
  for (const [source, name] of Object.entries(LINKS)) {
    if (by.length > 0 && settings[source as keyof typeof LINKS] && !names.includes(`mention ${name}`))
      throw invalidCall(
        'summarize',
        msg`${option(source)} is for counting by ${name}. Add that to ${option('by')}.`,
      );
  }
  if (table.added.has('drug_ids') && names.some((name) => /^post drug$/i.test(name)))
    inform(
      settings,
      "Counting by the table's own column of drugs. For the drugs that the posts name, count by 'drugs'.",
    );
  const column = postColumn === undefined ? undefined : requireColumn(table, postColumn, 'postColumn');
  return await new Tally(table, dimensions, column).read(leaveOut);
}

function warningsOf(tally: Tally, baseline?: Tally): string[] {
  const partial = [tally, baseline].flatMap((one) =>
    one?.table.lacksEmptyPosts ? basename(one.table.name) : [],
  );
  const warnings = partial.map(
    (name) =>
      `${name} has no row for a post with no mention, so its denominators lack those posts. Summarize JSON Lines, or a table with the annotator's details.`,
  );
  if (tally.table.isOnePost && tally.posts === 1)
    warnings.push('The table has no source column, so all its mentions are taken for one post.');
  const groups = [...tally.counts];
  for (const [at, { name }] of tally.dimensions.entries()) {
    if (groups.length > 0 && groups.every(({ values }) => !values[at].id && !values[at].name))
      warnings.push(`No counted mention has a value for ${name}.`);
  }
  if (tally.modelIds.size > 1)
    warnings.push('The codes are from several models, so the groups may not be comparable.');
  return warnings;
}

function rulesOf({ dimensions }: Tally, { rollUp, rollUpRule }: Settings): string[] {
  const own = dimensions.filter(({ of }) => of === 'post').map(({ name }) => name);
  const isUnderDrug = ['drug', 'mention'].every((kind) => dimensions.some(({ of }) => of === kind));
  const conditions = [
    own.length > 0 && `have the same ${own.join(' and ')}`,
    isUnderDrug && 'name that drug',
  ].filter(Boolean);
  const rules = [
    `Its share is of all the posts${conditions.length > 0 ? ` that ${conditions.join(' and ')}` : ''}, with or without a code.`,
  ];
  if (rollUp && rollUpRule === 'nearest')
    rules.push('A concept under several ancestors counts under the nearest.');
  else if (dimensions.some(({ name }) => name === 'ancestor'))
    rules.push(`A concept counts under each of its ancestors${rollUp ? '' : ' in the table'}.`);
  return rules;
}

export async function summarize(data: CodedData, options?: SummarizeOptions): Promise<Summary> {
  const settings = parseOptions('summarize', summarizeSchema, options);
  if (!isData(data)) throw invalidCall('summarize', `${EXPECTED}, but got ${describe(data)}.`);
  const { terminology, xrefs, map, rollUp, rollUpRule, signal, onProgress, output, report } = settings;
  const linked = Object.entries(LINKS).flatMap(([source, name]) =>
    settings[source as keyof typeof LINKS] ? name : [],
  );
  if (terminology !== undefined && linked.length === 0)
    throw invalidCall(
      'summarize',
      msg`${option('terminology')} is for ${option('rollUp')} and ${option('xrefs')}. Give one, or leave it out.`,
    );
  await checkOutputs(data, settings);
  const crosswalk = await loadCrosswalk({ terminology, xrefs, map, rollUp, rollUpRule, signal, onProgress });
  const baseline =
    settings.baseline === undefined ? undefined : await readTally(settings.baseline, [], crosswalk, settings);
  const tally = await readTally(
    data,
    settings.by ?? (linked.length > 0 ? linked : ['concept']),
    crosswalk,
    settings,
  );
  const summary = { ...resultsOf(tally, baseline), warnings: warningsOf(tally, baseline) };
  for (const warning of summary.warnings) warn(settings, warning);
  if (output) await writeSummaryTable(output, summary, { signal });
  if (report) {
    const method = {
      data: fileName(data),
      baseline: fileName(settings.baseline),
      rules: rulesOf(tally, settings),
    };
    await (await loadPage()).writeSummaryPage(report, summary, method);
  }
  return summary;
}
