import { dataError } from '../../errors.js';
import { limitError, rowTooLong, tooManyColumns } from '../../io/bounds.js';
import { LIMITS } from '../../limits.js';
import type { Row } from './row.js';
import { unescapeFormula } from './spreadsheet-text.js';

export interface Dialect {
  /** Undefined for a file with a single column. */
  delimiter?: string;
  /**
   * How a quote at the start of a cell is treated. `strict` requires it to close. `lenient` reads an unclosed
   * one as text, because many TSV files have no quoting. `none` reads every quote as text.
   */
  quotes: 'strict' | 'lenient' | 'none';
}

/** An incomplete row is parsed again with each batch. Past this size, the parser waits for it to double first. */
const LONG_ROW = 2 ** 18;

const CLOSE_IT = 'Close it, and write a quote inside a cell twice ("")';

/** A quoted cell's value, with the line `index` and the offset `at` just after it. */
interface Quoted {
  value: string;
  index: number;
  at: number;
}

/**
 * Parses lines into rows. It looks for a quoted cell's end before deciding that a quote opens one. csv-parse
 * and Papa Parse decide at the quote itself, so a stray `"` makes them merge the rows up to the next one.
 */
export class DelimitedParser {
  /** Lines not yet parsed, the first of which is line `#line` of the file. */
  #lines: string[] = [];
  #line = 1;
  /** The number of characters in `#lines`, now and after the last parse. */
  #size = 0;
  #parsedSize = 0;
  /** The number of cells in the most recent row that had more than one. */
  #width: number | undefined;

  constructor(
    private readonly name: string,
    private readonly dialect: Dialect,
  ) {}

  /** Adds `lines`, and returns the rows that are now complete. */
  parse(lines: string[], isLast: boolean): Row[] {
    this.#lines = this.#lines.concat(lines);
    this.#size += sizeOf(lines);
    if (!isLast && this.#parsedSize > LONG_ROW && this.#size < 2 * this.#parsedSize) return [];
    const rows: Row[] = [];
    let index = 0;
    while (index < this.#lines.length) {
      const row = this.#rowAt(index, isLast);
      if (!row) break;
      rows.push({ line: this.#line + index, cells: row.cells });
      if (row.cells.length > 1) this.#width = row.cells.length;
      index = row.next;
    }
    this.#lines = this.#lines.slice(index);
    this.#line += index;
    this.#size = this.#parsedSize = sizeOf(this.#lines);
    if (this.#size > LIMITS.rowBytes) throw rowTooLong(this.name, this.#line);
    return rows;
  }

  #rowAt(first: number, isLast: boolean): { cells: string[]; next: number } | undefined {
    const { delimiter, quotes } = this.dialect;
    let text = this.#lines[first];
    if (quotes === 'none' || !text.includes('"')) {
      return { cells: delimiter ? text.split(delimiter, LIMITS.columns + 1) : [text], next: first + 1 };
    }
    const cells: string[] = [];
    for (let index = first, at = 0; ; at += delimiter?.length ?? 0) {
      const quote = skipSpaces(text, at);
      const quoted = text[quote] === '"' ? this.#quotedAt(index, quote, isLast) : 'text';
      if (quoted === 'unfinished') return undefined;
      if (quoted === 'text') {
        const found = delimiter ? text.indexOf(delimiter, at) : -1;
        const end = found < 0 ? text.length : found;
        cells.push(text.slice(at, end));
        at = end;
      } else {
        cells.push(quoted.value);
        ({ index, at } = quoted);
        text = this.#lines[index];
      }
      if (at >= text.length || cells.length > LIMITS.columns) return { cells, next: index + 1 };
    }
  }

  #quotedAt(first: number, opening: number, isLast: boolean): Quoted | 'text' | 'unfinished' {
    const { delimiter, quotes } = this.dialect;
    const parts: string[] = [];
    let size = 0;
    for (let index = first; index < this.#lines.length; index++) {
      const text = this.#lines[index];
      const from = index === first ? opening + 1 : 0;
      let closing = text.indexOf('"', from);
      while (closing >= 0 && text[closing + 1] === '"') closing = text.indexOf('"', closing + 2);
      parts.push(text.slice(from, closing < 0 ? undefined : closing));
      if (closing >= 0) {
        const at = skipSpaces(text, closing + 1);
        const endsCell = at === text.length || (delimiter !== undefined && text.startsWith(delimiter, at));
        if (!endsCell) return index === first ? 'text' : this.#unclosed(first);
        const value = parts.join('\n').replaceAll('""', '"');
        const isBesideQuoted =
          this.#lines[first].endsWith(`"${delimiter}`, opening) || text.startsWith(`${delimiter}"`, at);
        const isStray = index > first && !isBesideQuoted && this.#areRows(first, index, value);
        return isStray ? 'text' : { value, index, at };
      }
      size += text.length + 1;
      if (parts.length < LIMITS.cellLines && size <= LIMITS.rowBytes) continue;
      if (quotes === 'lenient') return 'text';
      const most = size > LIMITS.rowBytes ? `${LIMITS.rowBytes / 2 ** 20} MiB` : `${LIMITS.cellLines} lines`;
      const cause = `a cell opens with a quote (") that is not closed within ${most}. ${CLOSE_IT}`;
      throw limitError(`${this.name}:${this.#line + first}`, cause);
    }
    return isLast ? this.#unclosed(first) : 'unfinished';
  }

  /** Whether every line between two quotes is a complete row, which shows that the quotes are stray. */
  #areRows(first: number, last: number, enclosed: string): boolean {
    const { delimiter, quotes } = this.dialect;
    if (quotes === 'strict' || !delimiter || !enclosed.includes(delimiter)) return false;
    const lines = this.#lines.slice(first, last + 1).filter((line) => line.trim() !== '');
    const widths = lines.map((line) => line.split(delimiter).length);
    return widths.every((width) => width === (this.#width ?? widths[0]));
  }

  #unclosed(index: number): 'text' {
    if (this.dialect.quotes === 'lenient') return 'text';
    const cause = `a cell opens with a quote (") that is never closed. ${CLOSE_IT}.`;
    throw dataError(this.name, this.#line + index, cause);
  }
}

function sizeOf(lines: string[]): number {
  return lines.reduce((size, line) => size + line.length + 1, 0);
}

function skipSpaces(text: string, from: number): number {
  let at = from;
  while (text[at] === ' ') at++;
  return at;
}

export async function* delimitedRows(
  name: string,
  batches: AsyncIterable<string[]>,
  dialect: Dialect,
): AsyncIterable<Row[]> {
  const parser = new DelimitedParser(name, dialect);
  const finish = (rows: Row[]) => {
    for (const row of rows) {
      if (row.cells.length > LIMITS.columns) throw tooManyColumns(`${name}:${row.line}`);
      if (dialect.quotes !== 'none') row.cells = row.cells.map(unescapeFormula);
    }
    return rows;
  };
  for await (const lines of batches) yield finish(parser.parse(lines, false));
  yield finish(parser.parse([], true));
}
