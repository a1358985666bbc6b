import { limitError, rowTooLong, tooManyColumns } from '../../../io/bounds.js';
import { LIMITS } from '../../../limits.js';
import { type Row, requireDense } from '../row.js';
import { numberText } from './numbers.js';
import { type Attributes, RichText, unescapeCell, xmlParser } from './xml.js';

/** The parts of a workbook that its cells refer to. */
export interface CellContext {
  strings: string[];
  /** The number format of each cell style. */
  formats: string[];
  from1904: boolean;
}

interface Cell {
  attributes: Attributes;
  value: string;
  formula: string;
}

/** Parses a sheet's XML into batches of rows. Rows that the sheet omits are yielded as blank rows. */
export async function* sheetRows(
  name: string,
  xml: AsyncIterable<string>,
  context: CellContext,
): AsyncIterable<Row[]> {
  const inline = new RichText();
  let rows: Row[] = [];
  let row: Row = { line: 0, cells: [] };
  let cell: Cell = { attributes: {}, value: '', formula: '' };
  let column = -1;
  let [cells, characters] = [0, 0];
  const parser = xmlParser(name, {
    open(tag, attributes) {
      inline.open(tag);
      if (tag === 'row') {
        const line = Number(attributes.r ?? row.line + 1);
        if (!(line > row.line && Number.isInteger(line))) throw new Error(`row ${line} is out of place`);
        if (line > LIMITS.sheetRows)
          throw limitError(name, `the sheet has more than ${LIMITS.sheetRows} rows. Save it as CSV`);
        row = { line, cells: [] };
        column = -1;
      } else if (tag === 'c') {
        cell = { attributes, value: '', formula: '' };
        column = attributes.r ? columnIndex(attributes.r) : column + 1;
        if (column < 0) throw new Error(`a cell of row ${row.line} is out of place`);
        if (column >= LIMITS.columns) throw tooManyColumns(`${name}:${row.line}`);
      }
    },
    close(tag, text) {
      inline.close(tag, text);
      if (tag === 'v') cell.value = text;
      else if (tag === 'f') cell.formula = text;
      else if (tag === 'is') cell.value = inline.take();
      else if (tag === 'c') place(row.cells, column, cellText(cell, context));
      else if (tag === 'row') {
        cells += row.cells.length;
        requireDense(cells, characters, name);
        rows.push(row);
        row = { line: row.line, cells: [] };
      }
    },
  });

  let lastLine = 0;
  let sinceRow = 0;
  for await (const text of xml) {
    characters += text.length;
    parser.write(text);
    sinceRow = rows.length > 0 ? 0 : sinceRow + text.length;
    if (sinceRow > LIMITS.rowBytes) throw rowTooLong(name, row.line);
    const batch: Row[] = [];
    for (const next of rows.filter(({ cells }) => cells.length > 0)) {
      while (++lastLine < next.line) batch.push({ line: lastLine, cells: [] });
      batch.push(next);
    }
    rows = [];
    yield batch;
  }
  parser.close();
}

function place(cells: string[], column: number, text: string): void {
  if (text === '') return;
  while (cells.length < column) cells.push('');
  cells[column] = text;
}

/** The column index of a cell reference: 0 for `A7`, 26 for `AA7`. */
function columnIndex(reference: string): number {
  let number = 0;
  for (const letter of reference.replace(/[^A-Z]/g, '')) number = number * 26 + letter.charCodeAt(0) - 64;
  return number - 1;
}

function cellText({ attributes, value, formula }: Cell, { strings, formats, from1904 }: CellContext): string {
  // A formula has no stored result until a spreadsheet program has saved the file.
  if (value === '') return formula !== '' && attributes.t !== 'str' ? `=${formula}` : '';
  const { t: type = 'n', s: style = 0 } = attributes;
  if (type === 'n') return numberText(value, formats[Number(style)] ?? 'General', from1904);
  if (type === 'b') return value === '0' ? 'FALSE' : 'TRUE';
  if (type === 'str') return unescapeCell(value);
  const text = type === 's' ? strings[Number(value)] : value;
  if (text === undefined) throw new Error('a cell refers to a missing string');
  return text;
}
