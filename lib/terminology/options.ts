import { z } from 'zod';
import { listFirst } from '../data/strings.js';
import { nameOrNumber } from '../data/tables/column-options.js';
import { type BertmcnError, invalidOption, sourceOf } from '../errors.js';
import { warn } from '../io/notices.js';
import { progressOptionsShape } from '../options.js';
import type { ProgressOptions } from '../progress.js';

const FORMATS = ['rrf', 'rf2', 'meddra', 'obo', 'obo-json', 'fhir', 'medic', 'json', 'table'] as const;

export type TerminologyFormat = (typeof FORMATS)[number];

export interface TerminologyOptions extends ProgressOptions {
  /** Default: found from the content. */
  format?: TerminologyFormat;
  /**
   * The language of the names, for UMLS (`'ENG'` or `'en'`), SNOMED CT (`'en-US'`, `'en-GB'`, `'es'`) and FHIR.
   * Default: English, in US spelling; for FHIR, the code system's own language.
   */
  language?: string;
  /**
   * SNOMED CT: the ids of the language reference sets that choose the concepts' names, in order of preference, such as
   * `['15551000146102']` for patient-friendly Dutch. Those of `language` fill the gaps.
   */
  languageRefsets?: string[];
  /**
   * UMLS: the source vocabularies (SABs) to keep, such as `['SNOMEDCT_US', 'MDR']`. Default: all.
   * OBO: the id prefixes to keep, such as `['EFO', 'MONDO']`. Default: the ontology's own.
   */
  sources?: string[];
  /** Keeps only concepts of these types: UMLS TUIs, SNOMED CT's semantic tags, OBO namespaces. Default: all. */
  types?: string[];
  /** Keeps only these concepts and their descendants, such as `['HP:0000118']`. Default: all. */
  subtree?: string[];
  /** OBO: the types of synonym to leave out, such as `['layperson']`. Default: none. */
  excludeSynonymTypes?: string[];
  /** The FHIR `Coding.system` URI to report. Default: what the source says, if anything. */
  system?: string;
  /** The version to report. Default: what the source says, if anything. */
  version?: string;
  /** The files' text encoding, such as `'shift_jis'`. Default: detected. */
  encoding?: string;
  /** Tables: whether the first row names the columns. Default: detected. */
  header?: boolean;
  /** Tables: the character between columns. Default: detected. */
  delimiter?: string;
  /** Workbooks: the sheet, by its name or its number from 1. Default: the one with a fitting header. */
  sheet?: string | number;
  /** Tables: the column of ids, by its name or its number from 1. Default: detected. */
  idColumn?: string | number;
  /** Tables: the column of names. Default: detected. */
  nameColumn?: string | number;
  /** Tables: a column of synonyms, separated by `|`. Default: detected. */
  synonymsColumn?: string | number;
  /** Tables: a column of parents' ids, separated by `|`. Default: found by its name. */
  parentsColumn?: string | number;
  /** Tables: a column of types, separated by `|`. Default: found by its name. */
  typesColumn?: string | number;
}

const text = z.string().trim().min(1).optional();
const list = z.array(z.string().trim().min(1)).min(1).optional();

export const terminologyOptionsSchema = z.strictObject({
  format: z.enum(FORMATS).optional(),
  language: text,
  languageRefsets: list,
  sources: list,
  types: list,
  subtree: list,
  excludeSynonymTypes: z.array(z.string()).optional(),
  system: text,
  version: text,
  encoding: text,
  header: z.boolean().optional(),
  delimiter: z.string().min(1).optional(),
  sheet: nameOrNumber,
  idColumn: nameOrNumber,
  nameColumn: nameOrNumber,
  synonymsColumn: nameOrNumber,
  parentsColumn: nameOrNumber,
  typesColumn: nameOrNumber,
  ...progressOptionsShape,
}) satisfies z.ZodType<TerminologyOptions>;

const APPLIES_ONLY_TO: { [Option in keyof TerminologyOptions]: TerminologyFormat[] } = {
  language: ['rrf', 'rf2', 'fhir'],
  languageRefsets: ['rf2'],
  sources: ['rrf', 'obo', 'obo-json'],
  excludeSynonymTypes: ['obo', 'obo-json'],
  header: ['table'],
  delimiter: ['table'],
  sheet: ['table'],
  idColumn: ['table'],
  nameColumn: ['table'],
  synonymsColumn: ['table'],
  parentsColumn: ['table'],
  typesColumn: ['table'],
};

export function optionError(option: keyof TerminologyOptions, cause: string): BertmcnError {
  return invalidOption('loadTerminology', option, cause);
}

/** Rejects an option that the format does not support, because ignoring a filter would look as if it had worked. */
export function rejectInapplicable(options: TerminologyOptions, format: TerminologyFormat | undefined): void {
  for (const [key, formats] of Object.entries(APPLIES_ONLY_TO)) {
    const option = key as keyof TerminologyOptions;
    if (options[option] === undefined || (format && formats.includes(format))) continue;
    const actual = format ? `this source is ${format}` : 'this source is not a file';
    throw optionError(option, `it applies only to ${formats.join(', ')}, and ${actual}. Leave it out.`);
  }
}

/** Warns of filter values that match nothing, and throws if none of them match. */
export function checkFilter(
  option: 'languageRefsets' | 'sources' | 'types' | 'excludeSynonymTypes',
  options: TerminologyOptions,
  present: Iterable<string>,
): void {
  const known = new Set(present);
  const wanted = options[option] ?? [];
  const missing = wanted.filter((value) => !known.has(value));
  if (missing.length === 0) return;
  const advice =
    known.size > 0 ? `Choose from ${listFirst([...known].sort(), 40)}.` : 'It has none: leave this out.';
  const cause = `nothing in this terminology has ${missing.join(' or ')}. ${advice}`;
  const error = optionError(option, cause);
  if (missing.length === wanted.length && option !== 'excludeSynonymTypes') throw error;
  warn(options, sourceOf(error));
}
