import { dataError } from '../errors.js';
import { truncate } from './strings.js';
import { idAt, type Row } from './tables/row.js';

const NO_CONCEPT = /^(none|concept[_ -]?less|cui[_ -]?less|nil|-)$/i;
/** How R, pandas, databases and spreadsheets write an empty cell. */
const MISSING = /^(|NA|#?[Nn]\/[Aa]|NaN|nan|NULL|null|\\N|<NA>)$/;
/** Scientific notation. It requires a plus sign or a decimal mark, because `1E50` is a code in ICD-11. */
const EXPONENT = /^\d+([.,]\d+e\+?|e\+)\d+$/i;
const WHOLE_FLOAT = /^(\d+)\.0$/;
const THOUSANDS = /^\d{1,3}([,'’\s]\d{3}){2,}$/;
const ID_COLUMN_SHARE = 0.8;
/** A spreadsheet keeps this many digits of a number. */
const EXACT_DIGITS = 15;
/** SNOMED CT's way to write a concept: `25064002 |Headache (finding)|`. */
const ID_WITH_TERM = /^(\d{6,18}) ?\|([^|]{1,4096})\|?$/;
/** What separates several of those. */
const AFTER_TERM = /(?<=\|)\s{0,9}[|,;\n]?\s{0,9}(?=\d{6,18} ?\|)/;
const SEMANTIC_TAG =
  / \((finding|disorder|situation|event|procedure|substance|product|medicinal product|clinical drug|organism|observable entity|morphologic abnormality|body structure|qualifier value)\)$/;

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

/** Writes out a whole number in scientific notation, if it still has every digit: `2.2253000E+07`. */
function withoutExponent(id: string): string {
  const [, whole, fraction = '', exponent] = /^([1-9])[.,](\d{1,30})e\+?(\d{1,3})$/i.exec(id) ?? [];
  const places = Number(exponent);
  const isWhole = places < EXACT_DIGITS && fraction.length >= places && !/[1-9]/.test(fraction.slice(places));
  return isWhole ? whole + fraction.slice(0, places) : id;
}

/** The id and the name in SNOMED CT's `id |term|`, if the cell is that. The name loses its semantic tag. */
export function idWithTerm(cell: string): { id: string; name: string } | undefined {
  const [, id, term] = ID_WITH_TERM.exec(cell.trim()) ?? [];
  if (!term || !/\p{L}/u.test(term) || looksLikeId(term.trim())) return undefined;
  return { id, name: term.trim().replace(SEMANTIC_TAG, '') };
}

/** Splits a cell of ids at `|`. Each `id |term|` stays whole. */
export function splitIds(cell: string): string[] {
  if (!cell.includes('|')) return [cell];
  const terms = cell.split(AFTER_TERM);
  return terms.every(idWithTerm) ? terms : cell.split('|');
}

/**
 * Undoes the ways in which an id is dressed: `'007` and `="007"`, which keep it text in a spreadsheet, `id |term|`,
 * full-width digits, and scientific notation that has lost nothing.
 */
export function unwrapId(cell: string): string {
  const id = idWithTerm(cell)?.id ?? cell.trim().replace(/^'(?=\d)|^="(.*)"$/, '$1');
  return withoutExponent(/[０-９]/.test(id) ? id.normalize('NFKC') : id);
}

/** Turns `123.0` into `123`. pandas writes integers that way in a column with missing values. */
export function withoutZeroFraction(id: string): string {
  return id.replace(WHOLE_FLOAT, '$1');
}

/**
 * Whether a cell has an id like ICD-9's `780.4`, or a number that its format gives a fraction. In a column with such
 * a cell, `784.0` is a code rather than a float.
 */
export function hasDottedCode(row: Row, column: number): boolean {
  const isDotted = (id: string) =>
    /^[EV]?\d+\.\d+$/.test(id) && (row.typed?.has(column) || !WHOLE_FLOAT.test(id));
  return idAt(row, column).split('|').some(isDotted);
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
  return splitIds(cell).every((part) => {
    const id = unwrapId(part);
    return /^\d[\d\s.,:/-]*$/.test(id) || (!/\s/.test(id) && /\d\D*\d/.test(id));
  });
}

/** Whether a column holds codes, numbers or dates. */
export function isIdColumn(rows: Row[], column: number): boolean {
  const cells = rows.map((row) => idAt(row, column)).filter((cell) => !isMissing(cell));
  return cells.length > 0 && cells.filter(looksLikeId).length >= ID_COLUMN_SHARE * cells.length;
}

/** Whether a column numbers the rows: 0, 1, 2 or 1, 2, 3. */
export function isCounter(rows: Row[], column: number): boolean {
  const first = rows.length > 1 ? Number.parseInt(idAt(rows[0], column), 10) : Number.NaN;
  return first <= 1 && rows.every((row, index) => idAt(row, column) === String(first + index));
}
