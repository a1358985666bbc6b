import { setImmediate } from 'node:timers/promises';
import { dataError, msg, option, throwIfAborted } from '../../errors.js';
import { tooManyColumns } from '../../io/bounds.js';
import { inform, warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { LIMITS } from '../../limits.js';
import type { ProgressOptions } from '../../progress.js';
import { type Bytes, openBytes, type Preview, preview, type Source } from '../bytes.js';
import { linesOf } from '../text.js';
import { delimitedRows } from './delimited.js';
import { DELIMITER_LINE, detectDialect } from './dialect.js';
import { formatOfPath, otherFormat, type TableFormat } from './format.js';
import { columnsOf, countNames, findHeader, firstAfterComments, headerKey } from './header.js';
import { fillCells, jsonRows, looksLikeJson } from './jsonl.js';
import { cellAt, isBlank, ROWS_PER_TURN, type Row, requireDense } from './row.js';

export interface TableOptions extends ProgressOptions {
  /** Default: detected from the content and the extension. */
  format?: TableFormat;
  delimiter?: string;
  encoding?: string;
  /** A sheet's name, or its number from 1. */
  sheet?: string | number;
  header?: boolean;
  /** Names that a header may have, in any case. They help to find the header, the delimiter and the sheet. */
  headerNames?: readonly string[];
  /** The caller needs more than one column, so the file is not a plain list. */
  severalColumns?: boolean;
  /** The file may be a list of phrases that have commas, even if it is named `.csv`. */
  phraseList?: boolean;
  /** The file may be a list of codes and names with spaces between them. */
  codeList?: boolean;
}

export interface Table extends AsyncDisposable {
  /** The table's name in messages. */
  name: string;
  format: TableFormat;
  delimiter?: string;
  /** The header's cells as written, the keys of JSON Lines, or else `column 1`, `column 2`. */
  columns: string[];
  hasHeader: boolean;
  /** The first few thousand of `rows`, without the blank ones. */
  sample: Row[];
  /** Every data row, and the blank rows between them. It can be read once. */
  rows: AsyncIterable<Row>;
  /** Releases the file. Needed only if `rows` may never be read. */
  close(): Promise<void>;
}

/** The raw rows of a file, before its header has been found. */
interface Grid extends Preview<Row[]>, Pick<Table, 'name' | 'format' | 'delimiter'> {}
type Content = Pick<Table, 'columns' | 'hasHeader' | 'sample' | 'rows'>;

const SAMPLE_ROWS = 5000;
const SAMPLE_ROWS_WITH_BLANKS = 100_000;
const SAMPLE_CHARACTERS = 2 ** 22;
const DIALECT_LINES = 120;

/** Opens CSV, TSV, JSON Lines, xlsx or a plain list, and finds its header. */
export async function openTable(source: Source, options: TableOptions = {}): Promise<Table> {
  const headerKeys = new Set(options.headerNames?.map(headerKey));
  headerKeys.delete('');
  const bytes = await openBytes(source, options.signal);
  let grid: Grid | undefined;
  try {
    const signature = bytes.start.toString('latin1');
    const other = otherFormat(signature);
    if (other) {
      const cause = `this is ${other}. Save it as CSV, or as .xlsx with no password.`;
      throw dataError(bytes.name, undefined, cause);
    }
    grid =
      options.format === 'xlsx' || signature.startsWith('PK\x03\x04')
        ? await openSheet(source, bytes, options, headerKeys)
        : await openText(bytes, options, headerKeys);
    const { name, format, delimiter, close } = grid;
    const content =
      format === 'jsonl' ? await jsonContent(grid, options) : gridContent(grid, options, headerKeys);
    return { name, format, delimiter, ...content, close, [Symbol.asyncDispose]: close };
  } catch (error) {
    await (grid ?? bytes).close();
    throw error;
  }
}

/** Whether a row repeats the header, as happens when files are concatenated. */
export function repeatsHeader({ columns }: Table, row: Row): boolean {
  return columns.every((name, column) => name.trim() === cellAt(row, column));
}

function charactersOf(rows: Row[]): number {
  let characters = 0;
  for (const { cells, json } of rows) {
    for (const cell of json?.values() ?? cells) characters += cell.length + 1;
  }
  return characters;
}

function previewRows(batches: AsyncIterable<Row[]>): Promise<Preview<Row[]>> {
  let [rows, filled, characters] = [0, 0, 0];
  return preview(batches, (batch) => {
    rows += batch.length;
    filled += batch.filter((row) => row.json || !isBlank(row)).length;
    characters += charactersOf(batch);
    return filled >= SAMPLE_ROWS || rows >= SAMPLE_ROWS_WITH_BLANKS || characters >= SAMPLE_CHARACTERS;
  });
}

/** Says so if a CSV file is read as a list although most lines have commas, and no header shows that it is one. */
function noteUnsplit(name: string, lines: string[], options: TableOptions, headerKeys: Set<string>): void {
  const hasCommas = lines.filter((line) => /^[^"].*[,;]/.test(line)).length > lines.length / 2;
  if (!hasCommas || options.severalColumns || !options.phraseList || headerKeys.has(headerKey(lines[0])))
    return;
  const advice = msg`If they separate columns, pass ${option('delimiter')}.`;
  inform(options, msg`${name}: reading each line as one text, with its commas and semicolons. ${advice}`);
}

async function openText(bytes: Bytes, options: TableOptions, headerKeys: Set<string>): Promise<Grid> {
  const { name } = bytes;
  const first: string[] = [];
  let characters = 0;
  const lines = await preview(linesOf(bytes, options.encoding), (batch) => {
    for (const line of batch) {
      if (first.length === DIALECT_LINES || line.trim() === '') continue;
      first.push(line);
      characters += line.length;
    }
    return first.length === DIALECT_LINES || characters >= SAMPLE_CHARACTERS;
  });
  const format =
    options.format ?? (looksLikeJson(first[0] ?? '') ? 'jsonl' : formatOfPath(name.replace(/\.gz$/i, '')));
  if (format === 'jsonl') return { name, format, ...(await previewRows(jsonRows(name, lines.all))) };

  const delimiter = options.delimiter ?? (options.format === 'tsv' ? '\t' : undefined);
  const dialect = detectDialect(first, { ...options, format, delimiter, headerKeys });
  if (format === 'csv' && !dialect.delimiter) noteUnsplit(name, first, options, headerKeys);
  // The `sep=` line is blanked rather than removed, so that the other lines keep their numbers.
  const batch = DELIMITER_LINE.test(first[0] ?? '') && lines.head.find((one) => one.includes(first[0]));
  if (batch) batch[batch.indexOf(first[0])] = '';
  const rows = await previewRows(delimitedRows(name, lines.all, dialect));
  return { name, format: dialect.delimiter === '\t' ? 'tsv' : 'csv', delimiter: dialect.delimiter, ...rows };
}

/** Opens the sheet in `options.sheet`, or else the one with most known column names, or else the first non-empty one. */
async function openSheet(source: Source, bytes: Bytes, options: TableOptions, headerKeys: Set<string>) {
  const { openWorkbook } = await import('./xlsx/workbook.js');
  const workbook = await openWorkbook(source, bytes, options.signal);
  try {
    const sheets = workbook.sheets(options.sheet);
    let best = { sheet: sheets[0], score: -1 };
    for (const sheet of sheets.length > 1 ? sheets : []) {
      const { head, close } = await preview(workbook.rows(sheet, true), (rows) => rows.length > 0);
      await close();
      const rows = head.flat();
      const header = findHeader(rows, headerKeys);
      const score = rows.every(isBlank) ? -1 : Math.min(2, header ? countNames(header, headerKeys) : 0);
      if (score > best.score) best = { sheet, score };
    }
    if (sheets.length > 1) {
      const reading = `${bytes.name} has ${sheets.length} sheets; reading only '${best.sheet.name}'.`;
      warn(options, msg`${reading} For another, pass ${option('sheet')}.`);
    }
    const rows = await previewRows(workbook.rows(best.sheet));
    const close = () => rows.close().finally(workbook.close);
    return { name: bytes.name, format: 'xlsx', ...rows, close } satisfies Grid;
  } catch (error) {
    workbook.close();
    throw error;
  }
}

async function jsonContent(grid: Grid, { signal }: TableOptions): Promise<Content> {
  const sample = grid.head.flat();
  const keys = new Set<string>();
  for (const { json } of sample) for (const key of json?.keys() ?? []) keys.add(key);
  if (keys.size > LIMITS.columns) throw tooManyColumns(grid.name);
  let [cells, characters] = [sample.length * keys.size, charactersOf(sample)];
  requireDense(cells, characters, grid.name);
  await forEachPaced(sample, (row) => fillCells(row, keys), signal);
  async function* rows(): AsyncIterable<Row> {
    for await (const row of pacedRows(grid, signal)) {
      if (row.cells.length === 0) {
        cells += keys.size;
        characters += charactersOf([row]);
        requireDense(cells, characters, grid.name);
        fillCells(row, keys);
      }
      yield row;
    }
  }
  return { columns: [...keys], hasHeader: true, sample, rows: rows() };
}

function gridContent(grid: Grid, options: TableOptions, headerKeys: Set<string>): Content {
  const { name, format } = grid;
  const first = grid.head.flat().filter((row) => !isBlank(row));
  const header = options.header === false ? undefined : findHeader(first, headerKeys, options.header);
  const top = header ?? firstAfterComments(first);
  if (top !== first[0])
    inform(options, `${name}: the table starts on line ${top.line}. The lines above it are skipped.`);
  if (header && !options.header && countNames(header, headerKeys) === 0) {
    const advice = msg`If it is data, pass ${option('header', false)}.`;
    inform(options, msg`${name}:${header.line}: reading this line as the header. ${advice}`);
  }
  const firstLine = header ? header.line + 1 : (top?.line ?? 1);
  const sample = first.filter(({ line }) => line >= firstLine);
  const columns = columnsOf(header, sample, format);
  const rows = dataRows(pacedRows(grid, options.signal), firstLine);
  return { columns, hasHeader: header !== undefined, sample, rows };
}

async function* pacedRows(grid: Grid, signal?: AbortSignal): AsyncIterable<Row> {
  let count = 0;
  try {
    for await (const batch of grid.all) {
      for (const row of batch) {
        if (count++ % ROWS_PER_TURN === 0) await setImmediate();
        throwIfAborted(signal);
        yield row;
      }
    }
  } finally {
    await grid.close();
  }
}

/** Yields the rows from `firstLine` on, without leading and trailing blank rows. */
async function* dataRows(rows: AsyncIterable<Row>, firstLine: number): AsyncIterable<Row> {
  let blanks: number | undefined;
  for await (const row of rows) {
    if (row.line < firstLine) continue;
    if (isBlank(row)) {
      if (blanks !== undefined) blanks++;
      continue;
    }
    for (let before = blanks ?? 0; before > 0; before--) {
      if (before % ROWS_PER_TURN === 0) await setImmediate();
      yield { line: row.line - before, cells: [] };
    }
    blanks = 0;
    yield row;
  }
}
