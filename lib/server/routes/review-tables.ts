// Reads and writes tables for the review page.
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { truncate } from '../../data/strings.js';
import { distinctNames } from '../../data/tables/cell.js';
import {
  type ColumnOptions,
  phraseTableOptions,
  tableOptionsShape,
} from '../../data/tables/column-options.js';
import { findTextColumn } from '../../data/tables/columns.js';
import { writeRows } from '../../data/tables/output.js';
import { cellAt, isBlank, numberedColumn, originalCell, type Row } from '../../data/tables/row.js';
import { checkedRows } from '../../data/tables/row-checks.js';
import { openTable, type Table } from '../../data/tables/table.js';
import { textCandidates } from '../../data/tables/text-column.js';
import { FORMAT_LENGTH } from '../../data/tables/xlsx/numbers.js';
import { TypedCell } from '../../data/tables/xlsx/typed-cell.js';
import { BertmcnError, dataError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import { requireLength, SERVER_LIMITS } from '../../limits.js';
import type { Progress, ProgressOptions } from '../../progress.js';
import { matchKey } from '../../tokenizer/keys.js';
import { sendError, toHttpError } from '../errors.js';
import { route } from '../route.js';
import { columnChoicesSchema } from '../schemas.js';
import { inPageWords } from './review-messages.js';

const { reviewBytes, reviewRows, reviewCells } = SERVER_LIMITS;

const MEDIA_TYPES: Record<string, string> = {
  csv: 'text/csv; charset=utf-8',
  xlsx: 'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
};

async function readRows(table: Table, column: number, options: ProgressOptions): Promise<Row[]> {
  const rows = [];
  let [characters, width] = [0, table.columns.length];
  for await (const row of checkedRows(table, [column], options)) {
    rows.push({ cells: row.cells, line: row.line, typed: row.typed });
    width = Math.max(width, row.cells.length);
    for (const cell of row.cells) characters += cell.length;
    if (rows.length <= reviewRows && rows.length * width <= reviewCells && characters <= reviewBytes)
      continue;
    throw new BertmcnError(
      'LIMIT_EXCEEDED',
      `${table.name}:${row.line}: the page takes up to ${reviewRows} rows, ${reviewCells} cells and ${reviewBytes / 2 ** 20} MiB of text. Split the table, or code it with "bertmcn predict".`,
    );
  }
  if (rows.every(isBlank)) throw dataError(table.name, undefined, 'found no rows. Give at least one phrase.');
  return rows;
}

/** For each row, the first row with the same phrase, as `update` compares them, so that none is corrected twice. */
async function groupsOf(phrases: string[], signal: AbortSignal): Promise<number[]> {
  const firsts = new Map<string, number>();
  const groups: number[] = [];
  const visit = (phrase: string, row: number) => {
    const key = matchKey(phrase);
    groups.push(firsts.get(key) ?? row);
    firsts.set(key, groups[row]);
  };
  await forEachPaced(phrases, visit, signal);
  return groups;
}

/** The columns that could be the text, each with the `textColumn` that chooses it and its first value. */
function choicesOf(table: Table) {
  return textCandidates(table).map((at) => ({
    number: at + 1,
    name: table.columns[at],
    example: truncate(table.sample.map((row) => cellAt(row, at)).find(Boolean) ?? ''),
  }));
}

function typedCell(cell: string | TypedCell) {
  return typeof cell === 'string' ? cell : { value: cell.value, format: cell.format };
}

async function contentOf(table: Table, options: ColumnOptions & ProgressOptions & { signal: AbortSignal }) {
  const column = await findTextColumn(table, options);
  const rows = await readRows(table, column, options);
  const phrases = rows.map(({ cells }) => cells[column] ?? '');
  for (const [at, { line }] of rows.entries())
    requireLength(phrases[at], `${table.name}:${line}: the phrase`);
  const filled = (cells: string[]) => cells.findLastIndex((cell) => cell !== '') + 1;
  const width = rows.reduce((max, { cells }) => Math.max(max, filled(cells)), table.columns.length);
  const columns = Array.from({ length: width }, (_, at) => table.columns[at] ?? numberedColumn(at));
  if (!table.hasHeader) columns[column] = 'text';
  return {
    columns,
    rows: rows.map(({ cells }) => columns.map((_, at) => cells[at] ?? '')),
    typedRows: rows.some(({ typed }) => typed)
      ? rows.map((row) => columns.map((_, at) => typedCell(originalCell(row, at))))
      : undefined,
    textColumn: column,
    choices: choicesOf(table),
    groups: await groupsOf(phrases, options.signal),
    delimiter: table.delimiter,
  };
}

const { textColumn, sheet, delimiter, encoding } = tableOptionsShape;
const typedSchema = z.strictObject({
  value: z.union([z.number(), z.boolean()]),
  format: z.string().max(FORMAT_LENGTH).describe("Excel's number format"),
});
const cellSchema = z.union([z.string(), z.number(), z.boolean(), z.null(), typedSchema]);

export const reviewTableRoutes = [
  route({
    method: 'POST',
    url: '/review/read',
    name: 'readTable',
    summary: 'For the review page: the cells of a CSV, TSV, JSON Lines or xlsx file',
    access: 'queued',
    upload: true,
    bodyLimit: reviewBytes,
    input: z.strictObject({
      name: z.string().min(1).max(255).default('the table'),
      header: z.stringbool().optional(),
      ...{ textColumn, sheet, delimiter, encoding },
    }),
    output: z.strictObject({
      columns: z.array(z.string()),
      rows: z.array(z.array(z.string())),
      typedRows: z
        .array(z.array(z.union([z.string(), typedSchema])))
        .optional()
        .describe("A workbook's rows, to send to /review/write so that numbers, dates and booleans stay so"),
      textColumn: z.int().describe('From 0'),
      choices: columnChoicesSchema,
      groups: z.array(z.int()).describe('For each row, a number that the rows with the same phrase share'),
      delimiter: z.string().optional(),
      notices: z.array(z.string()),
    }),
    async handle({ name, ...given }, { request, reply, signal, reserve }) {
      reserve(Infinity);
      const notices: string[] = [];
      const onProgress = (event: Progress) => event.type === 'notice' && notices.push(inPageWords(event));
      const options = { ...given, signal, onProgress };
      const source = Object.assign(Readable.from([request.body ?? '']), { path: name });
      let table: Table | undefined;
      try {
        table = await openTable(source, phraseTableOptions(options));
        return { ...(await contentOf(table, options)), notices };
      } catch (error) {
        const failure = toHttpError(error, reviewBytes);
        if (!(error instanceof BertmcnError) || failure.status !== 400) throw error;
        const choices = table && error.option === 'textColumn' ? choicesOf(table) : undefined;
        return sendError('/review/read', reply, {
          ...failure,
          message: inPageWords(error),
          ...(choices && { choices }),
        });
      } finally {
        await table?.close();
      }
    },
  }),
  route({
    method: 'POST',
    url: '/review/write',
    name: 'writeTable',
    summary: 'For the review page: cells as a CSV or xlsx file',
    access: 'queued',
    bodyLimit: 6 * reviewBytes,
    input: z.strictObject({
      format: z.enum(['csv', 'xlsx']),
      delimiter: z.enum([',', ';']).default(','),
      columns: z.array(z.string()),
      added: z.array(z.string()).default([]).describe('More columns, renamed where their names are taken'),
      rows: z.array(z.array(cellSchema)),
    }),
    output: '*/*',
    async handle({ format, delimiter, columns, added, rows }, { reply, signal, reserve }) {
      reserve(rows.length);
      const file = new PassThrough();
      // Without a byte-order mark, Excel reads a CSV file in the local code page.
      if (format === 'csv') file.write('\uFEFF');
      const header = [...columns, ...distinctNames(added, columns)];
      const outputRows = Readable.from(rows).map((cells: (typeof rows)[number]) => ({
        cells: cells.map((cell) =>
          cell && typeof cell === 'object' ? new TypedCell(cell.value, cell.format) : cell,
        ),
      }));
      const writing = writeRows(file, { format, delimiter, signal }, header, outputRows).finally(() =>
        file.end(),
      );
      const [content] = await Promise.all([buffer(file), writing]);
      reply.type(MEDIA_TYPES[format]).header('content-disposition', 'attachment');
      return content;
    },
  }),
];
