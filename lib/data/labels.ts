import { dataError } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { hasDottedCode, idOfCell, isCounter, isIdColumn } from './ids.js';
import { truncate } from './strings.js';
import { CONCEPT_NAMES, NAME_NAMES } from './tables/column-names.js';
import { headerKey } from './tables/header.js';
import { cellAt, idAt, isBlank, type Row } from './tables/row.js';
import { requireResults } from './tables/row-checks.js';
import { openTable } from './tables/table.js';

export interface Label {
  id: string;
  name: string;
}

const HEADER_KEYS = new Set(['index', ...[CONCEPT_NAMES, NAME_NAMES].flat(2)]);

export function labelsName(source: string | string[]): string {
  return typeof source === 'string' ? source : 'the labels';
}

async function rowsOf(source: string | string[], progress: ProgressOptions): Promise<Row[]> {
  if (typeof source !== 'string')
    return source.map((text, at) => ({ line: at + 1, cells: text.split('\t') }));
  // Header detection is off, because it would take a first label such as `other` above codes for a header.
  const table = await openTable(source, { ...progress, header: false });
  const isList = table.format === 'csv' && !table.delimiter;
  const rows: Row[] = [];
  for await (const row of table.rows) {
    requireResults(table, row, [...row.cells.keys()]);
    if (!isBlank(row)) rows.push(isList ? { ...row, cells: row.cells[0].split('\t') } : row);
  }
  const isHeader = ({ cells }: Row) =>
    cells.every((cell) => !cell.trim() || HEADER_KEYS.has(headerKey(cell)));
  return rows.length > 0 && isHeader(rows[0]) ? rows.slice(1) : rows;
}

/** Finds the columns of ids and of names (-1 if none). Row numbers serve as ids only if there are no codes. */
function findColumns(rows: Row[]): { id: number; name: number } {
  const width = rows.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  const filled = [...Array(width).keys()].filter((at) => rows.some((row) => cellAt(row, at)));
  const others = filled.filter((at) => !isCounter(rows, at));
  const id = others.find((at) => isIdColumn(rows, at)) ?? (others.length > 1 ? others : filled)[0];
  return { id, name: others.find((at) => at !== id) ?? -1 };
}

/** A classifier's labels in the order of its outputs, from an array, a list or a table of ids and names. */
export async function readLabels(source: string | string[], progress: ProgressOptions): Promise<Label[]> {
  const file = labelsName(source);
  const rows = await rowsOf(source, progress);
  const columns = findColumns(rows);
  const hasDottedCodes = typeof source !== 'string' || rows.some((row) => hasDottedCode(row, columns.id));
  const seen = new Set<string>();
  return rows.map((row) => {
    const id = idOfCell(idAt(row, columns.id), file, row.line, { hasDottedCodes });
    if (!id || seen.has(id)) {
      const cause = id ? `'${truncate(id)}' is there twice` : 'this row has no id';
      throw dataError(file, row.line, `${cause}. Give each output a label of its own.`);
    }
    seen.add(id);
    return { id, name: cellAt(row, columns.name) || id };
  });
}
