import { z } from 'zod';
import type { ProgressOptions } from '../../progress.js';
import { CONCEPT_NAMES, NAME_NAMES, TEXT_NAMES } from './column-names.js';
import { headerKey } from './header.js';
import type { TableOptions } from './table.js';

/** How to read a table. Options that are left out are detected from the file. */
export interface ColumnOptions {
  /** The column of phrases: its header name, or its number from 1. */
  textColumn?: string | number;
  /** The column of concept ids or labels: its header name, or its number from 1. */
  conceptColumn?: string | number;
  /** The column of the concepts' names: its header name, or its number from 1. */
  nameColumn?: string | number;
  /** What separates cells, such as `;` or `tab`. */
  delimiter?: string;
  /** The text encoding, such as `shift_jis`. UTF-8, UTF-16 and Windows-1252 are detected. */
  encoding?: string;
  /** The sheet of a workbook: its name, or its number from 1. */
  sheet?: string | number;
  /** Whether the table has a header row. */
  header?: boolean;
}

export const nameOrNumber = z
  .union([z.string().min(1), z.int().min(1)], { error: 'expected a name, or a number from 1' })
  .optional();

/** The options that say how a table's file is laid out, whatever its columns hold. */
export const fileOptionsShape = {
  delimiter: z
    .string()
    .regex(/^[^"\r\n]+$/, "expected a separator such as ';' or 'tab'")
    .optional(),
  encoding: z.string().min(1).optional(),
  sheet: nameOrNumber,
  header: z.boolean().optional(),
};

export const tableOptionsShape = {
  textColumn: nameOrNumber,
  conceptColumn: nameOrNumber,
  nameColumn: nameOrNumber,
  ...fileOptionsShape,
} satisfies Record<keyof ColumnOptions, z.ZodType>;

/** The column options that are header names. A string of digits is taken as a column number instead. */
export function chosenNames(chosen: (string | number | undefined)[]): string[] {
  return chosen.filter((column) => typeof column === 'string').filter((name) => !/^\d+$/.test(name));
}

/** The indices of the columns named `wanted`. If there are none, `wanted` is read as a column number from 1. */
export function columnsCalled(columns: string[], wanted: string | number): number[] {
  if (typeof wanted === 'string') {
    for (const key of [(name: string) => name.trim(), headerKey]) {
      const matches = [...columns.keys()].filter((at) => key(columns[at]) === key(wanted));
      if (matches.length > 0) return matches;
    }
  }
  const column = Number(wanted) - 1;
  return column in columns ? [column] : [];
}

/** The options for `openTable` that open a table of phrases. */
export function phraseTableOptions(options: ColumnOptions & ProgressOptions): TableOptions {
  const { delimiter, encoding, sheet, header, signal, onProgress } = options;
  const chosen = [options.textColumn, options.conceptColumn, options.nameColumn];
  const headerNames = [...chosenNames(chosen), ...[TEXT_NAMES, CONCEPT_NAMES, NAME_NAMES].flat(2)];
  const severalColumns = Number(options.textColumn) > 1;
  const phraseList = options.textColumn === undefined;
  return { delimiter, encoding, sheet, header, signal, onProgress, headerNames, severalColumns, phraseList };
}
