import { createWriteStream } from 'node:fs';
import { realpath } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import { BertmcnError, fileError, systemCode, throwIfAborted } from '../../errors.js';
import { replaceFile, statIfExists } from '../../io/files.js';
import { type Cell, cellText, distinctNames, type OutputRow } from './cell.js';
import { formatOfPath, type TableFormat } from './format.js';
import { objectJson } from './jsonl.js';
import { numberedColumn } from './row.js';
import { escapeFormula } from './spreadsheet-text.js';
import { Styles } from './xlsx/styles.js';
import { SHEET_END, SHEET_START, sheetRow, zipWorkbook } from './xlsx/write.js';

export type Target = string | Writable;

interface OutputOptions {
  format: TableFormat;
  /** For CSV. The default is a comma. */
  delimiter?: string;
  signal?: AbortSignal;
}

/** Serializes a table in one format: the text before the rows, each row, and the text after them. */
interface Serializer {
  start: string;
  row(row: OutputRow): string;
  end?: string;
  /** Wraps the whole text in a container. */
  pack?(text: AsyncIterable<string>): AsyncIterable<Buffer>;
}

const CHUNK_CHARACTERS = 2 ** 15;

/** Returns `format`, or else the format that the file's extension implies. For a stream it may be undefined. */
export function outputFormat(target: Target, format?: TableFormat): TableFormat | undefined {
  if (format || typeof target !== 'string') return format;
  const named = /\.txt$/i.test(target) ? 'tsv' : formatOfPath(target);
  if (named) return named;
  const message = `Cannot tell which format to write ${target} in. End its name with .csv, .tsv, .jsonl or .xlsx.`;
  throw new BertmcnError('INVALID_OPTION', message);
}

function delimitedSerializer(columns: string[], delimiter: string): Serializer {
  // Excel splits a CSV file at its own locale's separator, so a cell that contains any separator is quoted.
  const quoted_match = delimiter === '\t' ? /[\r\n]/ : /[,;\t\r\n]/;
  const row = ({ cells }: OutputRow) => {
    const texts = cells.map((cell) => escapeFormula(cellText(cell)));
    // A TSV cell with a tab and a line break looks like two rows with stray quotes, unless all cells are quoted.
    const quoted = delimiter === '\t' && texts.some((text) => text.includes('\t') && /[\r\n]/.test(text));
    return stringify([texts], { delimiter, quoted, quoted_empty: quoted || undefined, quoted_match });
  };
  return { start: row({ cells: columns }), row };
}

function jsonSerializer(columns: string[]): Serializer {
  let keys: string[] = [];
  const objectOf = (cells: Cell[]) => {
    if (cells.length > keys.length)
      keys = distinctNames(cells.map((_, at) => columns[at] || numberedColumn(at)));
    return objectJson(cells.map((cell, at) => [keys[at], JSON.stringify(cell)]));
  };
  return { start: '', row: ({ cells, json }) => `${json ?? objectOf(cells)}\n` };
}

function sheetSerializer(columns: string[]): Serializer {
  let line = 1;
  const styles = new Styles();
  return {
    start: SHEET_START + sheetRow(columns, line, styles),
    row: ({ cells }) => sheetRow(cells, ++line, styles),
    end: SHEET_END,
    pack: (text) => zipWorkbook(text, styles),
  };
}

const SERIALIZERS: Record<TableFormat, (columns: string[], delimiter: string) => Serializer> = {
  csv: delimitedSerializer,
  tsv: (columns) => delimitedSerializer(columns, '\t'),
  jsonl: jsonSerializer,
  xlsx: sheetSerializer,
};

async function* textChunks(serializer: Serializer, rows: AsyncIterable<OutputRow>, signal?: AbortSignal) {
  let text = serializer.start;
  for await (const row of rows) {
    throwIfAborted(signal);
    text += serializer.row(row);
    if (text.length < CHUNK_CHARACTERS) continue;
    yield text;
    text = '';
    await setImmediate();
  }
  yield text + (serializer.end ?? '');
}

/** Writes rows as fast as the target takes them. A file is replaced atomically; a stream is left open. */
export async function writeRows(
  target: Target,
  options: OutputOptions,
  columns: string[],
  rows: AsyncIterable<OutputRow>,
): Promise<void> {
  const { format, delimiter = ',', signal } = options;
  const serializer = SERIALIZERS[format](columns, delimiter);
  // Excel needs a byte-order mark to read a CSV file as UTF-8. Streams get none, as it confuses other tools.
  if (format === 'csv' && typeof target === 'string') serializer.start = `\uFEFF${serializer.start}`;
  const text = textChunks(serializer, rows, signal);
  await writeChunks(target, serializer.pack?.(text) ?? text, signal);
}

/** Writes text or bytes to a target, with the same guarantees as `writeRows`. */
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
    // Renaming would replace a link, a pipe or a device with a plain file, so those are written through.
    if (existing && !existing.isFile()) await write(target);
    else await replaceFile(existing ? await realpath(target) : target, write);
  } catch (error) {
    throwIfAborted(signal);
    if (!systemCode(error)) throw error;
    throw fileError(error, 'write', typeof target === 'string' ? target : 'the output');
  }
}
