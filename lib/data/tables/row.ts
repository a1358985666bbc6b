import { requireExpansion } from '../../io/bounds.js';
import type { TypedCell } from './xlsx/typed-cell.js';

export interface Row {
  /** Where the row starts, from 1: a line of a text file or a row of a sheet. */
  line: number;
  /** As written, untrimmed. A row may have more or fewer cells than the table has columns. */
  cells: string[];
  /** JSON Lines only: each key with its value's JSON text, exactly as written. */
  json?: Map<string, string>;
  /** Workbooks only: the numbers, dates and booleans behind `cells`, by column. */
  typed?: Map<number, TypedCell>;
  /** Workbooks only: the columns whose cells are formulas with no stored result. */
  uncomputed?: number[];
}

/** A row's phrase, and where the row starts. */
export interface TextAt {
  text: string;
  line: number;
}

const CELL_BYTES = 8;

/** How many rows a loop handles before it lets the event loop run. */
export const ROWS_PER_TURN = 512;

/** Rejects a very sparse table. Rows store their empty cells too, so it would need far more memory than its file. */
export function requireDense(cells: number, characters: number, name: string): void {
  const advice = 'Nearly all its cells are empty: remove the stray columns';
  requireExpansion(cells * CELL_BYTES, characters, name, advice);
}

export function isBlank({ cells }: Row): boolean {
  return cells.every((cell) => cell.trim() === '');
}

/** The trimmed cell, or an empty string if the row is too short. */
export function cellAt({ cells }: Row, column: number): string {
  return cells[column]?.trim() ?? '';
}

/** Like `cellAt`, but undoes a number format that rounds or groups an id's digits. */
export function idAt(row: Row, column: number): string {
  return row.typed?.get(column)?.id ?? cellAt(row, column);
}

/** A cell to copy to an output: untrimmed, and with its type if it has one. */
export function originalCell({ cells, typed }: Row, column: number): string | TypedCell {
  return typed?.get(column) ?? cells[column] ?? '';
}

/** Sets a cell of a sheet's row, and fills any gap before it. */
export function setCell(row: Row, column: number, cell: string | TypedCell, isUncomputed = false): void {
  if (cell === '') return;
  while (row.cells.length < column) row.cells.push('');
  row.cells[column] = typeof cell === 'string' ? cell : cell.text;
  if (typeof cell === 'string') row.typed?.delete(column);
  else row.typed = (row.typed ?? new Map()).set(column, cell);
  if (!isUncomputed) return;
  row.uncomputed ??= [];
  row.uncomputed.push(column);
}

/** The name of a column that has none. */
export function numberedColumn(index: number): string {
  return `column ${index + 1}`;
}

/** The most frequent value. A tie goes to the larger one. */
export function mostCommon(counts: number[]): number {
  const tally = new Map<number, number>();
  for (const count of counts) tally.set(count, (tally.get(count) ?? 0) + 1);
  return [...tally].sort(([a, timesA], [b, timesB]) => timesB - timesA || b - a)[0]?.[0] ?? 0;
}
