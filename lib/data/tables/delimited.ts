import { dataError } from '../../errors.js';
import { limitError, rowTooLong, tooManyColumns } from '../../io/bounds.js';
import { LIMITS } from '../../limits.js';
import type { Row } from './row.js';
import { unescapeFormula } from './spreadsheet-text.js';

export interface Dialect {
  /** Undefined for a file with a single column. */
  delimiter?: string;
  /** For a file that is laid out with spaces instead: splits a line into its cells. */
  split?(line: string): string[];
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

/** What follows an opening quote, as written. */
interface Span extends Omit<Quoted, 'value'> {
  content: string;
  /** At a quote that ends the `cell`, at a `stray` one, with the lines while still `open`, or at the limit. */
  end: 'cell' | 'stray' | 'open' | 'long';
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
    const { delimiter, quotes, split } = this.dialect;
    let text = this.#lines[first];
    if (split) return { cells: split(text), next: first + 1 };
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

  /**
   * Reads a cell that opens with a quote. A quote inside it is written twice, or else as `\"`, which databases export.
   * The second reading is taken only where the first fails, or cuts the cell short as in `"a \", b"`.
   */
  #quotedAt(first: number, opening: number, isLast: boolean): Quoted | 'text' | 'unfinished' {
    let span = this.#spanAt(first, opening, nextSingleQuote);
    if (span.end === 'open' && !isLast) return 'unfinished';
    let value = span.content.replaceAll('""', '"');
    const mayBeCut = span.end === 'cell' && span.content.endsWith('\\');
    if (mayBeCut || (span.end !== 'cell' && `${span.content}"`.includes('\\"'))) {
      const escaped = this.#spanAt(first, opening, nextUnescapedQuote, mayBeCut ? span.index : undefined);
      if (escaped.end === 'open' && !isLast && !mayBeCut) return 'unfinished';
      // A quote just after a delimiter opens the next cell.
      const opensCell = escaped.content.replace(/ {1,9}$/, '').endsWith(this.dialect.delimiter ?? '');
      const isLonger = escaped.content.length > span.content.length && !opensCell;
      if (escaped.end === 'cell' && (isLonger || !mayBeCut))
        [span, value] = [escaped, escaped.content.replace(/\\(["\\])/g, '$1')];
    }
    const { end, index, at } = span;
    if (end === 'long') return this.#tooLong(first, span.content.length);
    if (end !== 'cell') return end === 'stray' && index === first ? 'text' : this.#unclosed(first);
    const { delimiter } = this.dialect;
    const isBesideQuoted =
      this.#lines[first].endsWith(`"${delimiter}`, opening) ||
      this.#lines[index].startsWith(`${delimiter}"`, at);
    const isStray = index > first && !isBesideQuoted && this.#areRows(first, index, value);
    return isStray ? 'text' : { value, index, at };
  }

  /** The text from an opening quote to the one that `findClosing` finds, at most on the line `last`. */
  #spanAt(
    first: number,
    opening: number,
    findClosing: typeof nextSingleQuote,
    last = this.#lines.length - 1,
  ): Span {
    const { delimiter } = this.dialect;
    const parts: string[] = [];
    const span = (end: Span['end'], at = 0) => ({
      end,
      content: parts.join('\n'),
      index: first + parts.length - 1,
      at,
    });
    for (let [index, size] = [first, 0]; index <= last; index++) {
      const text = this.#lines[index];
      const from = index === first ? opening + 1 : 0;
      const closing = findClosing(text, from);
      parts.push(text.slice(from, closing < 0 ? undefined : closing));
      if (closing >= 0) {
        const at = skipSpaces(text, closing + 1);
        const endsCell = at === text.length || (delimiter !== undefined && text.startsWith(delimiter, at));
        return span(endsCell ? 'cell' : 'stray', at);
      }
      size += text.length + 1;
      if (parts.length >= LIMITS.cellLines || size > LIMITS.rowBytes) return span('long');
    }
    return span('open');
  }

  #tooLong(index: number, size: number): 'text' {
    if (this.dialect.quotes === 'lenient') return 'text';
    const most = size >= LIMITS.rowBytes ? `${LIMITS.rowBytes / 2 ** 20} MiB` : `${LIMITS.cellLines} lines`;
    const cause = `a cell opens with a quote (") that is not closed within ${most}. ${CLOSE_IT}`;
    throw limitError(`${this.name}:${this.#line + index}`, cause);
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

function nextSingleQuote(text: string, from: number): number {
  let at = text.indexOf('"', from);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

function nextUnescapedQuote(text: string, from: number): number {
  for (let at = from; at < text.length; at += text[at] === '\\' ? 2 : 1) if (text[at] === '"') return at;
  return -1;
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
