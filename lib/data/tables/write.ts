import { fstat, type Stats } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { BertmcnError } from '../../errors.js';
import { statIfExists } from '../../io/files.js';
import type { ProgressOptions } from '../../progress.js';
import { type Source, sourceName } from '../bytes.js';
import { type Cell, distinctNames, type OutputRow } from './cell.js';
import { type ColumnOptions, phraseTableOptions } from './column-options.js';
import { findTextColumn } from './columns.js';
import type { TableFormat } from './format.js';
import { objectJson } from './jsonl.js';
import { outputFormat, type Target, writeRows } from './output.js';
import { originalCell, type Row, type TextAt } from './row.js';
import { checkedRows } from './row-checks.js';
import { openTable } from './table.js';

interface WriteOptions extends ProgressOptions {
  /** The output's format. By default a file's extension gives it. */
  format?: TableFormat;
}

/** Yields the added cells for each text, in order. It may read ahead. */
type Compute = (texts: AsyncIterable<TextAt>) => AsyncIterable<Cell[]>;

/** Writes a table, by default to a stream as CSV. A file is replaced atomically; a stream is left open. */
export async function writeTable(
  target: Target,
  options: WriteOptions,
  columns: string[],
  rows: AsyncIterable<Cell[]> | Iterable<Cell[]>,
): Promise<void> {
  async function* outputRows(): AsyncIterable<OutputRow> {
    for await (const cells of rows) yield { cells };
  }
  const format = outputFormat(target, options.format) ?? 'csv';
  await writeRows(target, { format, signal: options.signal }, columns, outputRows());
}

/**
 * Copies a table with more columns, computed from each row's phrase, and returns the number of rows.
 * A stream gets the input's format by default, or CSV for a workbook.
 */
export async function extendTable(
  input: Source,
  output: Target,
  options: ColumnOptions & WriteOptions,
  added: string[],
  compute: Compute,
): Promise<number> {
  const requested = outputFormat(output, options.format);
  await refuseSameFile(input, output);
  await using table = await openTable(input, phraseTableOptions(options));
  const column = await findTextColumn(table, options);
  const format = requested ?? (table.format === 'xlsx' ? 'csv' : table.format);
  const own = table.hasHeader
    ? table.columns
    : table.columns.map((name, at) => (at === column ? 'text' : name));
  const names = distinctNames(added, own);
  let count = 0;
  async function* rows(): AsyncIterable<OutputRow> {
    for await (const [row, results] of withResults(checkedRows(table, [column], options), column, compute)) {
      count++;
      const cells = own.map((_, at) => originalCell(row, at));
      if (row.json && format === 'jsonl') {
        const keys = distinctNames(names, row.json.keys());
        const entries = keys.map((key, at) => [key, JSON.stringify(results[at])] as const);
        yield { cells, json: objectJson([...row.json, ...entries]) };
        continue;
      }
      // Cells beyond the header go last, which keeps the added columns aligned.
      const length = row.cells.findLastIndex((cell) => cell !== '') + 1 - own.length;
      const surplus = Array.from({ length }, (_, at) => originalCell(row, own.length + at));
      yield { cells: [...cells, ...results, ...surplus] };
    }
  }
  // Someone whose spreadsheet writes semicolons needs them to open the result.
  const delimiter = table.delimiter === ';' ? ';' : ',';
  await writeRows(output, { format, delimiter, signal: options.signal }, [...own, ...names], rows());
  return count;
}

/** Pairs each row with its result. Only the rows that `compute` has read ahead are in memory. */
async function* withResults(
  rows: AsyncIterable<Row>,
  column: number,
  compute: Compute,
): AsyncIterable<[Row, Cell[]]> {
  const waiting = new Map<number, Row>();
  let isRead = false;
  async function* texts(): AsyncIterable<TextAt> {
    let count = 0;
    for await (const row of rows) {
      waiting.set(count++, row);
      yield { text: row.cells[column] ?? '', line: row.line };
    }
    isRead = true;
  }
  let done = 0;
  for await (const results of compute(texts())) {
    const row = waiting.get(done);
    if (!row) throw new Error('compute yielded more results than it read texts.');
    waiting.delete(done++);
    yield [row, results];
  }
  if (!isRead || waiting.size > 0) throw new Error('compute yielded fewer results than there are texts.');
}

/** The file behind a path or a stream, such as a redirected standard input. */
async function fileOf(end: string | Readable | Writable): Promise<Stats | undefined> {
  if (typeof end === 'string') return statIfExists(end);
  if ('fd' in end && typeof end.fd === 'number') return promisify(fstat)(end.fd).catch(() => undefined);
  return 'path' in end && typeof end.path === 'string' ? statIfExists(end.path) : undefined;
}

/** Rejects with `OUTPUT_REFUSED` if the output is the input file, even under another name. */
export async function refuseSameFile(input: Source, output: Target): Promise<void> {
  const [read, written] = await Promise.all([fileOf(input), fileOf(output)]);
  if (!read?.isFile() || read.dev !== written?.dev || read.ino !== written.ino) return;
  const message = `The output is the same file as ${sourceName(input)}. Choose another output.`;
  throw new BertmcnError('OUTPUT_REFUSED', message);
}
