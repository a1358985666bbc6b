import { forEachPaced } from '../../io/pace.js';
import { isCounter, isIdColumn, isMissing, meansNoConcept } from '../ids.js';
import { cellAt, type Row } from './row.js';
import type { Table } from './table.js';

const KIND_ROWS = 300;
/** The share of repeated concepts whose name may vary, because real tables sometimes spell a name in two ways. */
const MAX_INCONSISTENT_SHARE = 0.05;

export function isEmptyColumn({ sample }: Table, column: number): boolean {
  return sample.every((row) => cellAt(row, column) === '');
}

/** Splits columns into those that hold ids and those that hold words. Empty columns and row numbers are left out. */
export function splitByContent(table: Table, columns: number[]): { ids: number[]; words: number[] } {
  const rows = table.sample.slice(0, KIND_ROWS);
  const used = columns.filter((at) => !isEmptyColumn(table, at) && !isCounter(table.sample, at));
  const ids = used.filter((at) => isIdColumn(rows, at));
  return { ids, words: used.filter((at) => !ids.includes(at)) };
}

/** Whether `column` could hold the concepts' names: it has one value per concept, and most values differ. */
export async function isDeterminedByConcept(rows: Row[], column: number, concept: number): Promise<boolean> {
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
  return conflicting.size <= MAX_INCONSISTENT_SHARE * repeated.size && distinct.size * 2 > values.size;
}

export async function countDistinct(rows: Row[], column: number): Promise<number> {
  const values = new Set<string>();
  await forEachPaced(rows, (row) => values.add(cellAt(row, column)));
  return values.size;
}
