import { dataError } from '../../errors.js';
import { requireShallowJson, tooManyColumns } from '../../io/bounds.js';
import { forEachJsonMark } from '../../io/scan.js';
import { LIMITS } from '../../limits.js';
import type { Row } from './row.js';

/** Python writes these for a missing or infinite number, although JSON has no such values. */
const PYTHON_NUMBERS = /(?<=[:,[]\s?)(NaN|-?Infinity)\b/g;

/** Parses a line to validate it. The value must not be used, because the replacement can also alter strings. */
function parse(text: string): unknown {
  try {
    return JSON.parse(text.replace(PYTHON_NUMBERS, 'null'));
  } catch {
    return undefined;
  }
}

/** Whether a file's first line shows it to be JSON of some kind. */
export function looksLikeJson(line: string): boolean {
  return /^\s*(\[\s*)?(\{\s*"[^"]*"\s*:|[[{]\s*$)/.test(line);
}

/**
 * Splits a valid JSON array into its items, or an object into alternating keys and values. The parts stay as
 * source text, because `JSON.parse` would round an 18-digit id.
 */
function members(json: string): string[] {
  const parts: string[] = [];
  let from = 1;
  forEachJsonMark(json, (mark, at, depth) => {
    if (depth > 1 || (depth === 1 && mark !== ',' && mark !== ':')) return;
    parts.push(json.slice(from, at).trim());
    from = at + 1;
  });
  return parts.filter((part) => part !== '');
}

/** Converts a JSON value to a cell: a string is unquoted, `null` is empty, and anything else stays as written. */
function cellOf(json: string): string {
  return json.startsWith('"') ? JSON.parse(json) : json === 'null' || json === 'NaN' ? '' : json;
}

/** The items of a JSON array, each as a cell. */
export function arrayCells(json: string): string[] {
  return members(json).map(cellOf);
}

/** Builds a JSON object from keys and already serialized values. */
export function objectJson(entries: Iterable<readonly [string, string]>): string {
  return `{${Array.from(entries, ([key, json]) => `${JSON.stringify(key)}:${json}`).join(',')}}`;
}

/** Parses JSON Lines into rows with no cells yet. `fillCells` adds the cells once the columns are known. */
export async function* jsonRows(name: string, batches: AsyncIterable<string[]>): AsyncIterable<Row[]> {
  let line = 0;
  for await (const lines of batches) {
    yield lines.flatMap((text) => {
      line++;
      return text.trim() === '' ? [] : [{ line, cells: [], json: entriesOf(text.trim(), name, line) }];
    });
  }
}

function entriesOf(text: string, name: string, line: number): Map<string, string> {
  requireShallowJson(text, `${name}:${line}`);
  const value = parse(text);
  if (typeof value === 'string') return new Map([['text', text]]);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    const cause = text.startsWith('[')
      ? "this is a JSON array, not JSON Lines. Write one object on each line, as jq -c '.[]' does."
      : 'this line is not a valid JSON object. JSON Lines has one whole object on each line.';
    throw dataError(name, line, cause);
  }
  const parts = members(text);
  if (parts.length > 2 * LIMITS.columns) throw tooManyColumns(`${name}:${line}`);
  const entries = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) entries.set(cellOf(parts[at]), parts[at + 1]);
  return entries;
}

/** Puts a row's values in the order of `columns`. Other keys go into one more cell, as a JSON object. */
export function fillCells(row: Row, columns: Set<string>): void {
  const entries = row.json ?? new Map<string, string>();
  row.cells = Array.from(columns, (key) => cellOf(entries.get(key) ?? 'null'));
  const others = [...entries].filter(([key]) => !columns.has(key));
  if (others.length > 0) row.cells.push(objectJson(others));
}
