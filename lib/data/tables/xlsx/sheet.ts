import { limitError, rowTooLong, tooManyColumns } from '../../../io/bounds.js';
import { LIMITS } from '../../../limits.js';
import { type Row, requireDense, setCell } from '../row.js';
import { type MergedRange, mergeFiller } from './merged.js';
import { from1904 } from './numbers.js';
import { TypedCell } from './typed-cell.js';
import { type Attributes, columnIndex, RichText, unescapeCell, xmlParser } from './xml.js';

/** The parts of a workbook that its cells refer to. */
export interface CellContext {
  strings: string[];
  /** The number format of each cell style. */
  formats: string[];
  from1904: boolean;
  /** The workbook asks to be calculated when it is opened. */
  awaitsCalculation: boolean;
}

interface Cell {
  attributes: Attributes;
  value?: string;
  formula?: string;
}

/** Parses a sheet's XML into batches of rows. Rows that the sheet omits are yielded as blank rows. */
export async function* sheetRows(
  name: string,
  xml: AsyncIterable<string>,
  context: CellContext,
  merged: MergedRange[],
): AsyncIterable<Row[]> {
  const inline = new RichText();
  const fillMerged = mergeFiller(merged);
  let rows: Row[] = [];
  let row: Row = { line: 0, cells: [] };
  let cell: Cell = { attributes: {} };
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
        cell = { attributes };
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
      else if (tag === 'c' && isUncomputed(cell, context)) setCell(row, column, `=${cell.formula}`, true);
      else if (tag === 'c') setCell(row, column, cellValue(cell, context));
      else if (tag === 'row') {
        fillMerged(row);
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

/** Whether a cell is a formula in a workbook that a library wrote, and no spreadsheet program has saved since. */
function isUncomputed({ attributes, value, formula }: Cell, { awaitsCalculation }: CellContext): boolean {
  if (formula === undefined) return false;
  // Some libraries store 0 in place of each result. An empty string is a result only in a cell of that type.
  return (
    value === undefined ||
    (value === '' ? attributes.t !== 'str' : value === '0' && awaitsCalculation && attributes.t !== 'b')
  );
}

function cellValue({ attributes, value }: Cell, context: CellContext): string | TypedCell {
  if (!value) return '';
  const { t: type = 'n', s: style = 0 } = attributes;
  const format = context.formats[Number(style)];
  if (type === 'n' && Number.isFinite(Number(value)))
    return new TypedCell(
      context.from1904 && format ? from1904(Number(value), format) : Number(value),
      format,
    );
  if (type === 'b') return new TypedCell(value !== '0');
  if (type === 'str') return unescapeCell(value);
  const text = type === 's' ? context.strings[Number(value)] : value;
  if (text === undefined) throw new Error('a cell refers to a missing string');
  return text;
}
