// An example's id leads a person back to its row. Models save it, so it must never be the example's text.

import { basename } from 'node:path';
import { headerKey } from './tables/header.js';
import type { Table } from './tables/table.js';

/** The source's name where the examples are no file. */
export const ITERABLE = 'the examples';

const ID_NAMES = ['exampleid', 'sourceid', 'id', 'reportid', 'caseid', 'recordid', 'postid'];
const MAX_ID_LENGTH = 64;

/** The column of the rows' own ids, among those that are not `taken`. */
export function findIdColumn({ columns }: Table, taken: (number | undefined)[]): number | undefined {
  const keys = columns.map((name, column) => (taken.includes(column) ? '' : headerKey(name)));
  return ID_NAMES.map((name) => keys.indexOf(name)).find((column) => column >= 0);
}

/** Whether a value can serve as the id of `text`: it is short, has no spaces, and is not made from the text. */
export function isExampleId(value: unknown, text: string): boolean {
  if (typeof value === 'number' || typeof value === 'bigint') return true;
  if (typeof value !== 'string' || !/^\S+$/.test(value) || value.length > MAX_ID_LENGTH) return false;
  return !headerKey(value).includes(headerKey(text));
}

/** The example's own id, or else where it was read: `labels.csv:12`, or `item 12`. */
export function exampleIdOf(
  { source, ids }: { source: string; ids?: Map<number, string> },
  line: number,
): string {
  return ids?.get(line) ?? (source === ITERABLE ? `item ${line}` : `${basename(source)}:${line}`);
}
