import { isCounter, isIdColumn, isMissing, looksLikeId } from '../ids.js';
import type { TableFormat } from './format.js';
import { cellAt, isBlank, mostCommon, numberedColumn, type Row } from './row.js';

/** A header is looked for in the first `TITLE_ROWS` rows. The next `BODY_ROWS` show what each column holds. */
const TITLE_ROWS = 20;
const BODY_ROWS = 100;

/** Normalizes a column name for matching: no case, accents, punctuation or trailing remark in brackets. */
export function headerKey(name: string): string {
  return name
    .slice(0, 200)
    .replace(/(?<=\S)\s*\(.*\)\s*$/, '')
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** Counts the distinct `expected` column names in a row. */
export function countNames({ cells }: Row, expected: Set<string>): number {
  return new Set(cells.map(headerKey).filter((key) => expected.has(key))).size;
}

function countFilled({ cells }: Row): number {
  return cells.filter((cell) => cell.trim() !== '').length;
}

/**
 * Finds the header among a table's first rows. Rows above it are a title. With `isCertain`, the caller has
 * said that there is a header, so the first row below the title is the fallback.
 */
export function findHeader(first: Row[], expected: Set<string>, isCertain = false): Row | undefined {
  const rows = first.slice(0, TITLE_ROWS + BODY_ROWS).filter((row) => !isBlank(row));
  const width = mostCommon(rows.map(countFilled));
  const isTitle = (row: Row) =>
    (width > 1 && countFilled(row) <= Math.max(1, width / 2)) || /^#\s/.test(row.cells[0]);

  let named: { row: Row; names: number } | undefined;
  for (const [index, row] of rows.slice(0, TITLE_ROWS).entries()) {
    const names = countNames(row, expected);
    if (names === 0 || (named && (names < named.names || countFilled(row) <= countFilled(named.row))))
      continue;
    // A data cell can equal a column name, so one match counts only in a row where a header could be.
    const followsGap = index > 0 && index <= 3 && row.line > rows[index - 1].line + 1;
    const isInPlace = followsGap || rows.slice(0, index).every(isTitle);
    if (names > 1 || (isInPlace && contentAboveIds(row, rows.slice(index + 1)) !== 'ids'))
      named = { row, names };
  }
  if (named && !isTitle(named.row)) return named.row;

  const index = rows.findIndex((row) => !isTitle(row));
  const standsOut = index >= 0 && width > 1 && looksLikeHeader(rows[index], rows.slice(index + 1));
  return standsOut ? rows[index] : (named?.row ?? (isCertain ? rows[Math.max(index, 0)] : undefined));
}

/** Whether a row with no known column names is a header, rather than a data row with a malformed id. */
function looksLikeHeader(row: Row, body: Row[]): boolean {
  const sharesSomeCells = ({ cells }: Row) => {
    const shared = row.cells.filter((cell, column) => cell !== '' && cell === cells[column]).length;
    return shared > 0 && shared < countFilled(row);
  };
  return contentAboveIds(row, body) === 'words' && !body.some(sharesSomeCells);
}

/** What `row` holds in the columns that contain ids in `body`. A header has words there. */
function contentAboveIds(row: Row, body: Row[]): 'words' | 'ids' | 'nothing' {
  const cells = row.cells
    .map((_, column) => cellAt(row, column))
    .filter((cell, column) => !isMissing(cell) && isIdColumn(body, column));
  if (cells.length === 0) return 'nothing';
  return cells.filter(looksLikeId).length * 2 > cells.length ? 'ids' : 'words';
}

/** The first data row of a table with no header. A leading `#` line is a comment unless it is a complete row. */
export function firstAfterComments(rows: Row[]): Row {
  const width = mostCommon(rows.slice(0, BODY_ROWS).map(countFilled));
  return rows.find((row) => !row.cells[0].startsWith('#') || countFilled(row) >= width) ?? rows[0];
}

/** The names of a table's columns, numbered if it has no header. */
export function columnsOf(header: Row | undefined, sample: Row[], format: TableFormat): string[] {
  const widths = sample.map(({ cells }) => cells.length);
  const widest = widths.reduce((most, width) => Math.max(most, width), 0);
  const usual = format === 'xlsx' ? widest : mostCommon(widths);
  if (!header) return Array.from({ length: usual }, (_, at) => numberedColumn(at));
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
