import { dataError } from '../errors.js';
import { truncate } from './strings.js';
import { cellAt, type Row } from './tables/row.js';

const NO_CONCEPT = /^(none|concept[_ -]?less|cui[_ -]?less|nil|-)$/i;
/** How R, pandas, databases and spreadsheets write an empty cell. */
const MISSING = /^(|NA|#?[Nn]\/[Aa]|NaN|nan|NULL|null|\\N|<NA>)$/;
/** Scientific notation. It requires a plus sign or a decimal mark, because `1E50` is a code in ICD-11. */
const EXPONENT = /^\d+([.,]\d+e\+?|e\+)\d+$/i;
const WHOLE_FLOAT = /^(\d+)\.0$/;
const THOUSANDS = /^\d{1,3}([,'’\s]\d{3}){2,}$/;
const ID_COLUMN_SHARE = 0.8;

export function meansNoConcept(id: string): boolean {
  return NO_CONCEPT.test(id);
}

export function isMissing(cell: string): boolean {
  return MISSING.test(cell);
}

/** Refuses an id that went through a floating-point number, such as `9.00E+17`, and so lost digits. */
export function refuseRoundedId(id: string, file: string, line: number | undefined): void {
  if (!EXPONENT.test(id) && !(WHOLE_FLOAT.test(id) && Number(id) > Number.MAX_SAFE_INTEGER)) return;
  const cause = `the id ${truncate(id)} was stored as a number and rounded, as spreadsheets do beyond 15 digits. Format the column as text, then fill it again from the original ids.`;
  throw dataError(file, line, cause);
}

/** Undoes the two ways to make a spreadsheet keep digits as text: `'007` and `="007"`. Full-width digits become ASCII. */
export function unwrapId(cell: string): string {
  const id = cell.trim().replace(/^'(?=\d)|^="(.*)"$/, '$1');
  return /[０-９]/.test(id) ? id.normalize('NFKC') : id;
}

/** Turns `123.0` into `123`. pandas writes integers that way in a column with missing values. */
export function withoutZeroFraction(id: string): string {
  return id.replace(WHOLE_FLOAT, '$1');
}

/** Whether an id is like ICD-9's `780.4`. In a column with such ids, `784.0` is a code rather than a float. */
export function isDottedCode(id: string): boolean {
  return /^[EV]?\d+\.\d+$/.test(id) && !WHOLE_FLOAT.test(id);
}

/** Reads a cell that holds one id, undoing the number formatting of spreadsheets and pandas. */
export function idOfCell(cell: string, file: string, line: number, column: { hasDottedCodes: boolean }) {
  const id = unwrapId(cell);
  refuseRoundedId(id, file, line);
  if (THOUSANDS.test(id)) {
    const cause = `the id ${truncate(id)} was formatted as a number. Write it without separators.`;
    throw dataError(file, line, cause);
  }
  return column.hasDottedCodes ? id : withoutZeroFraction(id);
}

/** Whether a cell is a code, a number or a date rather than words. */
export function looksLikeId(cell: string): boolean {
  if (meansNoConcept(cell)) return true;
  if (cell.length > 500) return false;
  return cell.split('|').every((part) => {
    const id = unwrapId(part);
    return /^\d[\d\s.,:/-]*$/.test(id) || (!/\s/.test(id) && /\d\D*\d/.test(id));
  });
}

/** Whether a column holds codes, numbers or dates. */
export function isIdColumn(rows: Row[], column: number): boolean {
  const cells = rows.map((row) => cellAt(row, column)).filter((cell) => !isMissing(cell));
  return cells.length > 0 && cells.filter(looksLikeId).length >= ID_COLUMN_SHARE * cells.length;
}

/** Whether a column numbers the rows: 0, 1, 2 or 1, 2, 3. */
export function isCounter(rows: Row[], column: number): boolean {
  const first = rows.length > 1 ? Number.parseInt(cellAt(rows[0], column), 10) : Number.NaN;
  return first <= 1 && rows.every((row, index) => cellAt(row, column) === String(first + index));
}
