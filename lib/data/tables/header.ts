import { isCounter, isIdColumn, isMissing, looksLikeId } from '../ids.js';
import type { TableFormat } from './format.js';
import { cellAt, commonest, isBlank, numberedColumn, type Row } from './row.js';

/** How far down a header is looked for, and how many rows show what a column holds. */
const TITLE_ROWS = 20;
const BODY_ROWS = 100;

/** A header's name without case, accents, punctuation or a remark in brackets. */
export function headerKey(name: string): string {
  return name
    .slice(0, 200)
    .replace(/(?<=\S)\s*\(.*\)\s*$/, '')
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** How many different expected names a row has. */
export function countNames({ cells }: Row, expected: Set<string>): number {
  return new Set(cells.map(headerKey).filter((key) => expected.has(key))).size;
}

function filled({ cells }: Row): number {
  return cells.filter((cell) => cell.trim() !== '').length;
}

/** The header among a table's first rows, if there is one. What lies above it is a title. */
export function findHeader(first: Row[], expected: Set<string>, isCertain = false): Row | undefined {
  const rows = first.slice(0, TITLE_ROWS + BODY_ROWS).filter((row) => !isBlank(row));
  const width = commonest(rows.map(filled));
  const isTitle = (row: Row) =>
    (width > 1 && filled(row) <= Math.max(1, width / 2)) || /^#\s/.test(row.cells[0]);

  let named: { row: Row; names: number } | undefined;
  for (const [index, row] of rows.slice(0, TITLE_ROWS).entries()) {
    const names = countNames(row, expected);
    if (names === 0 || (named && (names < named.names || filled(row) <= filled(named.row)))) continue;
    // Data can contain a header's word too, so a single name counts only where a header belongs.
    const followsGap = index > 0 && index <= 3 && row.line > rows[index - 1].line + 1;
    const isInPlace = followsGap || rows.slice(0, index).every(isTitle);
    if (names > 1 || (isInPlace && overIds(row, rows.slice(index + 1)) !== 'ids')) named = { row, names };
  }
  if (named && !isTitle(named.row)) return named.row;

  const index = rows.findIndex((row) => !isTitle(row));
  const standsOut = index >= 0 && width > 1 && standsAbove(rows[index], rows.slice(index + 1));
  return standsOut ? rows[index] : (named?.row ?? (isCertain ? rows[Math.max(index, 0)] : undefined));
}

/** Whether a row of unknown names is a header, and not a row of data with a bad id. */
function standsAbove(row: Row, body: Row[]): boolean {
  const sharesSomeCells = ({ cells }: Row) => {
    const shared = row.cells.filter((cell, column) => cell !== '' && cell === cells[column]).length;
    return shared > 0 && shared < filled(row);
  };
  return overIds(row, body) === 'words' && !body.some(sharesSomeCells);
}

/** What a row has in the columns that hold ids further down. Words there make it a header. */
function overIds(row: Row, body: Row[]): 'words' | 'ids' | 'nothing' {
  const cells = row.cells
    .map((_, column) => cellAt(row, column))
    .filter((cell, column) => !isMissing(cell) && isIdColumn(body, column));
  if (cells.length === 0) return 'nothing';
  return cells.filter(looksLikeId).length * 2 > cells.length ? 'ids' : 'words';
}

/** The first row of a table with no header: `#` lines above it are comments, unless they are whole rows. */
export function firstAfterComments(rows: Row[]): Row {
  const width = commonest(rows.slice(0, BODY_ROWS).map(filled));
  return rows.find((row) => !row.cells[0].startsWith('#') || filled(row) >= width) ?? rows[0];
}

/** The names of a table's columns, numbered if it has no header. */
export function columnsOf(header: Row | undefined, sample: Row[], format: TableFormat): string[] {
  const widths = sample.map(({ cells }) => cells.length);
  const widest = widths.reduce((most, width) => Math.max(most, width), 0);
  if (!header) {
    return Array.from({ length: format === 'xlsx' ? widest : commonest(widths) }, (_, at) =>
      numberedColumn(at),
    );
  }
  const { cells } = header;
  // A sheet stores no empty cells, so its header can be shorter than its rows.
  if (format === 'xlsx')
    return Array.from({ length: Math.max(widest, cells.length) }, (_, at) => cells[at] ?? '');
  // R's write.table numbers the rows and gives that column no header cell.
  const hasRowNames =
    isCounter(sample, 0) &&
    sample.every((row) => row.cells.length === cells.length + 1) &&
    sample.some((row) => row.cells.at(-1));
  return hasRowNames ? ['', ...cells] : cells;
}
