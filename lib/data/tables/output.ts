import { createWriteStream } from 'node:fs';
import { realpath } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { BertmcnError, fileError, systemCode, throwIfAborted } from '../../errors.js';
import { replaceFile, statIfExists } from '../../io/files.js';
import { type Cell, cellText, distinctNames, type OutputRow } from './cell.js';
import { formatOfPath, type TableFormat } from './format.js';
import { objectJson } from './jsonl.js';
import { numberedColumn } from './row.js';
import { markAsText } from './spreadsheet-text.js';
import { SHEET_END, SHEET_START, sheetRow, zipWorkbook } from './xlsx/write.js';

export type Target = string | Writable;

interface OutputOptions {
  format: TableFormat;
  /** For CSV. The default is a comma. */
  delimiter?: string;
  signal?: AbortSignal;
}

/** A format's text before the rows, for each row and after them. */
interface Layout {
  start: string;
  row(row: OutputRow): string;
  end?: string;
}

const CHUNK_CHARACTERS = 2 ** 15;

/** The format asked for, or else the one that a file's extension gives. A stream may have neither. */
export function outputFormat(target: Target, format?: TableFormat): TableFormat | undefined {
  if (format || typeof target !== 'string') return format;
  const named = /\.txt$/i.test(target) ? 'tsv' : formatOfPath(target);
  if (named) return named;
  throw new BertmcnError(
    'INVALID_OPTION',
    `Cannot tell which format to write ${target} in. End its name with .csv, .tsv, .jsonl or .xlsx.`,
  );
}

function delimitedLayout(columns: string[], delimiter: string): Layout {
  // Excel splits CSV at the separator of its own locale, so a cell with any of them is quoted.
  const needsQuotes = delimiter === '\t' ? /["\t\r\n]/ : /[",;\t\r\n]/;
  const row = ({ cells }: OutputRow) => {
    const texts = cells.map((cell) => markAsText(cellText(cell)));
    // Alone, such a cell could be the same bytes as two rows with a stray quote each.
    const quotesAll = delimiter === '\t' && texts.some((text) => text.includes('\t') && /[\r\n]/.test(text));
    const field = (text: string) =>
      quotesAll || needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    return `${texts.map(field).join(delimiter)}\n`;
  };
  return { start: row({ cells: columns }), row };
}

function jsonLayout(columns: string[]): Layout {
  let keys: string[] = [];
  const objectOf = (cells: Cell[]) => {
    if (cells.length > keys.length)
      keys = distinctNames(cells.map((_, at) => columns[at] || numberedColumn(at)));
    return objectJson(cells.map((cell, at) => [keys[at], JSON.stringify(cell)]));
  };
  return { start: '', row: ({ cells, json }) => `${json ?? objectOf(cells)}\n` };
}

function sheetLayout(columns: string[]): Layout {
  let line = 1;
  return {
    start: SHEET_START + sheetRow(columns, line),
    row: ({ cells }) => sheetRow(cells, ++line),
    end: SHEET_END,
  };
}

async function* textChunks(
  layout: Layout,
  rows: AsyncIterable<OutputRow>,
  signal?: AbortSignal,
): AsyncIterable<string> {
  let text = layout.start;
  for await (const row of rows) {
    throwIfAborted(signal);
    text += layout.row(row);
    if (text.length < CHUNK_CHARACTERS) continue;
    yield text;
    text = '';
    await setImmediate();
  }
  yield text + (layout.end ?? '');
}

function encode(
  target: Target,
  options: OutputOptions,
  columns: string[],
  rows: AsyncIterable<OutputRow>,
): AsyncIterable<string | Buffer> {
  const { format, delimiter = ',', signal } = options;
  if (format === 'xlsx') return zipWorkbook(textChunks(sheetLayout(columns), rows, signal));
  const layout =
    format === 'jsonl' ? jsonLayout(columns) : delimitedLayout(columns, format === 'tsv' ? '\t' : delimiter);
  // Without the mark Excel reads a CSV file in the local code page. In a pipe it is in the way.
  if (format === 'csv' && typeof target === 'string') layout.start = `\uFEFF${layout.start}`;
  return textChunks(layout, rows, signal);
}

/** Writes rows as fast as the target takes them. A file is replaced atomically; a stream is left open. */
export async function writeRows(
  target: Target,
  options: OutputOptions,
  columns: string[],
  rows: AsyncIterable<OutputRow>,
): Promise<void> {
  await writeChunks(target, encode(target, options, columns, rows), options.signal);
}

/** The same for any text or bytes. */
export async function writeChunks(
  target: Target,
  chunks: AsyncIterable<string | Buffer>,
  signal?: AbortSignal,
): Promise<void> {
  try {
    if (typeof target !== 'string') return await pipeline(chunks, target, { end: false, signal });
    const existing = await statIfExists(target);
    const write = (path: string) =>
      pipeline(chunks, createWriteStream(path, { mode: existing?.mode }), { signal });
    // A rename would put a plain file in the place of a link, a pipe or a device.
    if (existing && !existing.isFile()) await write(target);
    else await replaceFile(existing ? await realpath(target) : target, write);
  } catch (error) {
    throwIfAborted(signal);
    throw systemCode(error)
      ? fileError(error, 'write', typeof target === 'string' ? target : 'the output')
      : error;
  }
}
