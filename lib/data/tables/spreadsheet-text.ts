// Escapes CSV and TSV cells that a spreadsheet would run as formulas, and undoes spreadsheets' quoting.

/** Cells that start with a sign but are not formulas: signed numbers, and dashes alone. */
const HARMLESS = /^\s*(-+|\+|[+-](\d+([.,]\d+)?|[.,]\d+)(e[+-]?\d+)?%?)\s*$/i;

/** Spreadsheets skip whitespace and control characters before a formula, and some accept full-width signs. */
function looksLikeFormula(text: string): boolean {
  const sign = text.search(/[^'\s\p{Cc}\p{Cf}]/u);
  return sign >= 0 && '=+-@＝＋－＠'.includes(text[sign]) && !HARMLESS.test(text.replace(/^'+/, ''));
}

/** Prefixes a formula with `'`. Text that looks escaped already gets another, so that escaping is reversible. */
export function escapeFormula(text: string): string {
  return looksLikeFormula(text) ? `'${text}` : text;
}

export function unescapeFormula(cell: string): string {
  return cell.startsWith("'") && looksLikeFormula(cell) ? cell.slice(1) : cell;
}

export function isQuoted(field: string): boolean {
  const isEnclosed = field.length > 1 && field[0] === '"' && field.endsWith('"');
  return isEnclosed && !field.slice(1, -1).replaceAll('""', '').includes('"');
}

/** Removes the quotes that a spreadsheet added to a field of an unquoted format, if the content matches `reason`. */
export function unquoted(field: string, reason: RegExp): string {
  const inner = field.slice(1, -1);
  return isQuoted(field) && reason.test(inner) ? inner.replaceAll('""', '"') : field;
}
