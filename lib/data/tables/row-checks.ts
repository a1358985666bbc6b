// The faults of a row, which every command reports in the same words.
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import type { ProgressOptions } from '../../progress.js';
import { columnLetters } from './cell.js';
import { isBlank, type Row } from './row.js';
import type { Table } from './table.js';

/** Ragged rows after this many are only counted. */
const LISTED_ROWS = 5;

const RECALCULATE = 'Open the workbook in a spreadsheet program, and save it.';

function raggedCause({ columns, delimiter }: Table, { cells }: Row): string {
  const count = cells.length === 1 ? '1 cell' : `${cells.length} cells`;
  const advice =
    cells.length > columns.length
      ? `Put quotes around a cell that contains ${JSON.stringify(delimiter)}.`
      : 'Put quotes around a cell that contains a line break.';
  return `the row has ${count} but the table has ${columns.length} columns. ${advice}`;
}

function hasSurplus({ columns, delimiter }: Table, { cells }: Row): boolean {
  return delimiter !== undefined && cells.some((cell, at) => at >= columns.length && cell.trim() !== '');
}

/** Whether the row's length shows that its text, in one of `columns`, may be cut short or missing. */
function isRagged(table: Table, row: Row, columns: number[]): boolean {
  const { cells } = row;
  if (table.delimiter === undefined || cells.length === table.columns.length) return false;
  if (cells.length < table.columns.length) return !isBlank(row) && columns.some((at) => at >= cells.length);
  // Blank surplus cells are usually a trailing delimiter. But a space after the delimiter shows prose that was split.
  const isSplit = (at: number) => !cells[at].startsWith(' ') && /^ \S/.test(cells[at + 1]);
  return hasSurplus(table, row) || columns.some(isSplit);
}

function uncomputedCause(row: Row, column: number): string {
  return `cell ${columnLetters(column)}${row.line} is a formula with no stored result.`;
}

/** Rejects a row in which one of `columns` is a formula that no spreadsheet program has computed. */
export function requireResults({ name }: Table, row: Row, columns: (number | undefined)[]): void {
  const column = row.uncomputed?.find((at) => columns.includes(at));
  if (column !== undefined) throw dataError(name, row.line, `${uncomputedCause(row, column)} ${RECALCULATE}`);
}

/** Rejects a row to learn from if it has surplus cells, which usually mean a missing quote, or lacks results. */
export function requireSoundRow(table: Table, row: Row, columns: (number | undefined)[]): void {
  if (hasSurplus(table, row)) throw dataError(table.name, row.line, raggedCause(table, row));
  requireResults(table, row, columns);
}

/** The rows of a table whose texts, in `columns`, are to be coded. A ragged row is kept, with a warning. */
export async function* checkedRows(
  table: Table,
  columns: number[],
  options: ProgressOptions,
): AsyncIterable<Row> {
  let ragged = 0;
  let hasUncomputed = false;
  for await (const row of table.rows) {
    requireResults(table, row, columns);
    if (row.uncomputed && !hasUncomputed) {
      hasUncomputed = true;
      const cause = `${uncomputedCause(row, row.uncomputed[0])} Such cells are read as their formulas.`;
      warn(options, `${table.name}:${row.line}: ${cause} ${RECALCULATE}`);
    }
    if (isRagged(table, row, columns) && ++ragged <= LISTED_ROWS)
      warn(options, `${table.name}:${row.line}: ${raggedCause(table, row)} Its text may not be whole.`);
    yield row;
  }
  if (ragged > LISTED_ROWS)
    warn(options, `${table.name}: ${ragged} rows in all have too many or too few cells.`);
}
