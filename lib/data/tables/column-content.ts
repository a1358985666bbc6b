import { forEachPaced } from '../../io/pace.js';
import { isCounter, isIdColumn, isMissing, meansNoConcept } from '../ids.js';
import { cellAt, type Row } from './row.js';
import type { Table } from './table.js';

const KIND_ROWS = 300;
/** Real tables spell the odd name in two ways. This is a share of the concepts that occur more than once. */
const RESPELT_SHARE = 0.05;

export function isEmptyColumn({ sample }: Table, column: number): boolean {
  return sample.every((row) => cellAt(row, column) === '');
}

/** Sorts columns into those of ids and those of words. Empty ones and row numbers are neither. */
export function byKind(table: Table, columns: number[]): { ids: number[]; words: number[] } {
  const rows = table.sample.slice(0, KIND_ROWS);
  const used = columns.filter((at) => !isEmptyColumn(table, at) && !isCounter(table.sample, at));
  const ids = used.filter((at) => isIdColumn(rows, at));
  return { ids, words: used.filter((at) => !ids.includes(at)) };
}

/** Whether `column` is a function of the concept, and tells concepts apart, as their names do. */
export async function followsConcept(rows: Row[], column: number, concept: number): Promise<boolean> {
  const values = new Map<string, string>();
  const distinct = new Set<string>();
  const repeated = new Set<string>();
  const conflicting = new Set<string>();
  await forEachPaced(rows, (row) => {
    const id = cellAt(row, concept);
    const value = cellAt(row, column).normalize('NFKC').toLowerCase();
    if (value === '' || isMissing(id) || meansNoConcept(id)) return;
    const earlier = values.get(id);
    if (earlier === undefined) values.set(id, value);
    else repeated.add(id);
    if (earlier !== undefined && earlier !== value) conflicting.add(id);
    distinct.add(value);
  });
  return conflicting.size <= RESPELT_SHARE * repeated.size && distinct.size * 2 > values.size;
}

export async function countValues(rows: Row[], column: number): Promise<number> {
  const values = new Set<string>();
  await forEachPaced(rows, (row) => values.add(cellAt(row, column)));
  return values.size;
}
