// The table that `suggest` writes. Its `set` column keeps the phrases to learn apart from those to test on.

import { inform, warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { type ColumnOptions, columnsCalled } from './tables/column-options.js';
import { headerKey } from './tables/header.js';
import { cellAt, type Row } from './tables/row.js';
import type { Table } from './tables/table.js';

export const LABEL_SHEET_COLUMNS = ['text', 'count', 'set', 'concept'];

export type LabelSet = 'label' | 'test';

type Options = ColumnOptions & ProgressOptions & { set?: LabelSet };

/** In the review page's download, a row that nobody decided has the model's own answer, and "no concept" is blank. */
function reviewedRows({ name, columns }: Table, rows: Row[], options: Options): Row[] {
  const [status, concept] = ['status', 'conceptid'].map((key) => columns.map(headerKey).indexOf(key));
  const [chosen] = columnsCalled(columns, options.conceptColumn ?? concept + 1);
  if (status < 0 || chosen !== concept) return rows;
  const reviewed = rows.filter((row) => cellAt(row, status) === 'reviewed');
  const first = rows.find((row) => cellAt(row, status) !== 'reviewed');
  if (first) {
    const count = `${rows.length - reviewed.length} of ${rows.length}`;
    warn(options, `${name}:${first.line}: nobody has reviewed this row. Such rows are skipped: ${count}.`);
  }
  return reviewed.map((row) =>
    cellAt(row, concept) ? row : { ...row, cells: row.cells.with(concept, 'none') },
  );
}

/** The labelled rows of a label sheet's `set`, by default of both. Any other table keeps all its rows. */
export function rowsOfSet(table: Table, rows: Row[], options: Options): Row[] {
  const column = table.columns.map(headerKey).indexOf('set');
  const setOf = (row: Row) => cellAt(row, column).toLowerCase();
  if (column < 0 || !rows.some((row) => setOf(row) === 'label')) return rows;
  const { set } = options;
  if (!set || !rows.some((row) => setOf(row) === 'test')) return reviewedRows(table, rows, options);
  const chosen = rows.filter((row) => (setOf(row) === 'test') === (set === 'test'));
  inform(
    options,
    `${table.name}: reading only the rows of the set '${set}': ${chosen.length} of ${rows.length}.`,
  );
  return reviewedRows(table, chosen, options);
}
