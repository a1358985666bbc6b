import { BertmcnError, dataError } from '../errors.js';
import { inform, warn } from '../io/notices.js';
import { forEachPaced, numbered } from '../io/pace.js';
import { isIterable } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import { findIdColumn, ITERABLE, isExampleId } from './example-ids.js';
import {
  hasDottedCode,
  idWithTerm,
  isMissing,
  looksLikeId,
  meansNoConcept,
  refuseRoundedId,
  splitIds,
  unwrapId,
  withoutZeroFraction,
} from './ids.js';
import { type LabelSet, rowsOfSet } from './label-sheet.js';
import { truncate } from './strings.js';
import { type ColumnOptions, phraseTableOptions } from './tables/column-options.js';
import { findExampleColumns } from './tables/columns.js';
import { arrayCells } from './tables/jsonl.js';
import { cellAt, idAt, isBlank, type Row } from './tables/row.js';
import { requireSoundRow } from './tables/row-checks.js';
import { openTable, repeatsHeader, type Table } from './tables/table.js';

export { type ColumnOptions, tableOptionsShape } from './tables/column-options.js';

/** A phrase with its answer. */
export interface Example {
  text: string;
  /** The concept's id; several, of which any is right; or `null` for text that should get no code. */
  concept: string | string[] | null;
  /** A string or a number that leads back to its source. A model saves it, and `explain` shows it. */
  id?: unknown;
}

export interface ExampleSet {
  /** The source's name in messages. */
  source: string;
  /** `concepts` is empty for "no concept". `line` is an iterable's item number, from 1. */
  examples: { text: string; concepts: string[]; line: number }[];
  /** Concepts' names by id, where the table has a column of them. */
  names: Map<string, string>;
  /** The examples' own ids by line, where they have some. */
  ids?: Map<number, string>;
}

/** Wraps examples that were already read, so that passing them on as an iterable keeps their file and lines. */
export class ReadExamples implements Iterable<Example> {
  constructor(readonly set: ExampleSet) {}

  *[Symbol.iterator](): Iterator<Example> {
    for (const { text, concepts } of this.set.examples) yield { text, concept: concepts };
  }
}

interface ExampleOptions extends ColumnOptions, ProgressOptions {
  /** Reads a blank concept as "no concept", and allows a table with no rows. */
  blankIsNone?: boolean;
  /** Which rows to read of a table that `suggest` wrote. Default: all. */
  set?: LabelSet;
}

/** Adds an example and returns its concepts. A blank phrase is skipped without calling `ids`, which may throw. */
type Add = (line: number, text: string, ids: () => string[], ownId: unknown) => string[] | undefined;

const GROUPED_DIGITS = /^\d{1,3}([.'’\s]\d{3}){2,}$/;
const TOTAL = /^(grand )?totals?:?$/i;

/** Reads labelled phrases from a table or from any iterable, and checks every one. */
export async function readExamples(
  source: string | Iterable<Example> | AsyncIterable<Example>,
  options: ExampleOptions = {},
): Promise<ExampleSet> {
  if (source instanceof ReadExamples) return source.set;
  const name = typeof source === 'string' ? source : ITERABLE;
  const set: ExampleSet = { source: name, examples: [], names: new Map() };
  const skipped: number[] = [];
  const add: Add = (line, text, ids, ownId) => {
    if (text.trim() === '') return void skipped.push(line);
    const concepts = checkConcepts(ids(), set.source, line, options);
    set.examples.push({ text: text.trim(), concepts, line });
    if (isExampleId(ownId, text)) set.ids = (set.ids ?? new Map()).set(line, String(ownId));
    return concepts;
  };
  await (typeof source === 'string' ? readTable(set, add, options) : readItems(source, add, options.signal));

  if (skipped.length > 0) {
    const count = skipped.length === 1 ? '1 row' : `${skipped.length} rows`;
    warn(options, `${set.source}:${skipped[0]}: the phrase is blank. Skipped ${count} without one.`);
  }
  if (set.examples.length === 0 && !options.blankIsNone) {
    throw dataError(set.source, undefined, 'found no examples. Give at least one phrase with its concept.');
  }
  return set;
}

function checkConcepts(cells: string[], source: string, line: number, options: ExampleOptions): string[] {
  const ids = [...new Set(cells.map(unwrapId))].filter((id) => !isMissing(id));
  if (ids.length === 0 && !options.blankIsNone) {
    const remedy = "Fill it in, remove the row, or write 'none' if the phrase should get no code.";
    throw dataError(source, line, `the concept is blank. ${remedy}`);
  }
  for (const id of ids) refuseRoundedId(id, source, line);
  const concepts = ids.filter((id) => !meansNoConcept(id));
  if (concepts.length > 0 && concepts.length < ids.length) {
    throw dataError(source, line, 'the row has both a concept and "no concept". Keep one of them.');
  }
  return concepts;
}

async function readItems(source: unknown, add: Add, signal?: AbortSignal): Promise<void> {
  if (!isIterable(source)) {
    throw new BertmcnError('INVALID_OPTION', 'Examples must be a path, or an iterable of { text, concept }.');
  }
  for await (const [item, line] of numbered(source, signal)) {
    const { text, concept, id: ownId }: Partial<Record<keyof Example, unknown>> = Object(item);
    if (typeof text !== 'string' || concept === undefined) {
      const cause =
        'expected { text, concept }, where text is a string and concept is an id, an array of ids or null.';
      throw dataError(ITERABLE, line, cause);
    }
    const ids: unknown[] = [concept ?? []].flat();
    add(line, text, () => (ids.length === 0 ? ['none'] : ids.map((id) => idOfValue(id, line))), ownId);
  }
}

function idOfValue(id: unknown, line: number): string {
  if (typeof id === 'string' || typeof id === 'bigint' || Number.isSafeInteger(id)) return String(id);
  const rounded = typeof id === 'number' && `the id ${id} is a number that may have been rounded`;
  throw dataError(ITERABLE, line, `${rounded || `an id is of type ${typeof id}`}. Give ids as strings.`);
}

async function readTable(set: ExampleSet, add: Add, options: ExampleOptions): Promise<void> {
  const table = await openTable(set.source, { ...phraseTableOptions(options), severalColumns: true });
  const all: Row[] = [];
  for await (const row of table.rows) if (!isBlank(row) && !repeatsHeader(table, row)) all.push(row);
  const rows = rowsOfSet(table, all, options);
  if (rows.length === 0) return;
  const columns = await findExampleColumns(table, rows, options);
  const last = rows[rows.length - 1];
  if (TOTAL.test(cellAt(last, columns.text)) && /^[\d.,E+]+$/.test(idAt(last, columns.concept))) {
    rows.pop();
    const message = `${table.name}:${last.line}: the last row looks like a spreadsheet's total, and is skipped.`;
    warn(options, message);
  }
  if (!table.hasHeader && options.textColumn === undefined) {
    const message = `${table.name} has no header: reading phrases from column ${columns.text + 1} and concepts from column ${columns.concept + 1}.`;
    inform(options, message);
  }

  let hasDottedCodes = false;
  await forEachPaced(rows, (row) => {
    hasDottedCodes ||= hasDottedCode(row, columns.concept);
  });
  const idColumn = findIdColumn(table, Object.values(columns));
  const addRow = (row: Row) => {
    const key = table.columns[columns.text];
    if (/^[[{]/.test(row.json?.get(key) ?? '')) {
      const cause = `'${truncate(key)}' is not a string. Give one phrase on each line.`;
      throw dataError(table.name, row.line, cause);
    }
    requireSoundRow(table, row, Object.values(columns));
    const conceptIds = () => {
      const ids = idsOfCell(table, row, columns.concept);
      return hasDottedCodes ? ids : ids.map(withoutZeroFraction);
    };
    const ownId = idColumn === undefined ? undefined : cellAt(row, idColumn);
    const concepts = add(row.line, cellAt(row, columns.text), conceptIds, ownId);
    if (concepts && columns.name !== undefined) addNames(set.names, concepts, cellAt(row, columns.name));
    for (const term of splitIds(cellAt(row, columns.concept)).map(idWithTerm))
      if (concepts && term) addNames(set.names, [term.id], term.name);
  };
  await forEachPaced(rows, addRow, options.signal);
}

function idsOfCell(table: Table, row: Row, column: number): string[] {
  const json = row.json?.get(table.columns[column]);
  const cells = json?.startsWith('[') ? arrayCells(json) : splitIds(idAt(row, column));
  if (cells.length > 2 && idWithTerm(`${cells[0]}|${cells[1]}`)) {
    const cause = 'the concept is an expression, not an id. Give one id, or several that are each right.';
    throw dataError(table.name, row.line, cause);
  }
  if (json === 'null' || cells.length === 0) return ['none'];
  return cells.map(unwrapId).map((id) => {
    refuseRoundedId(id, table.name, row.line);
    if (/^([=[{]|#[A-Z/0]+[!?]$)/.test(id)) {
      const cause = 'the concept is a formula, an error value or a structure. Replace it with the id.';
      throw dataError(table.name, row.line, cause);
    }
    const parts = id.split(/[,;\n]/).map((part) => part.trim());
    if (GROUPED_DIGITS.test(id) || (parts.length > 1 && parts.every(looksLikeId))) {
      const cause = `'${truncate(id)}' is not one id. Separate several ids with |, and write each without separators.`;
      throw dataError(table.name, row.line, cause);
    }
    return id;
  });
}

function addNames(names: Map<string, string>, concepts: string[], cell: string): void {
  const given = concepts.length === 1 ? [cell] : cell.split('|').map((name) => name.trim());
  if (given.length !== concepts.length) return;
  for (const [index, id] of concepts.entries()) {
    if (!isMissing(given[index]) && !names.has(id)) names.set(id, given[index]);
  }
}
