// What keeps a cell of a CSV or TSV file as text in a spreadsheet, and how it is undone.

/** A signed number, or bare dashes. */
const HARMLESS = /^\s*(-+|\+|[+-](\d+([.,]\d+)?|[.,]\d+)(e[+-]?\d+)?%?)\s*$/i;

/** Spreadsheets skip blanks and control characters before a formula, and some take full-width signs. */
function needsMark(text: string): boolean {
  const sign = text.search(/[^'\s\p{Cc}\p{Cf}]/u);
  return sign >= 0 && '=+-@＝＋－＠'.includes(text[sign]) && !HARMLESS.test(text.replace(/^'+/, ''));
}

/** Puts `'` before what a spreadsheet would run. Text that already looks marked gets one more, so it can be undone. */
export function markAsText(text: string): string {
  return needsMark(text) ? `'${text}` : text;
}

export function unmarked(cell: string): string {
  return cell.startsWith("'") && needsMark(cell) ? cell.slice(1) : cell;
}

export function isQuoted(field: string): boolean {
  return (
    field.length > 1 &&
    field[0] === '"' &&
    field.endsWith('"') &&
    !field.slice(1, -1).replaceAll('""', '').includes('"')
  );
}

/** For a format with no quoting: undoes a CSV writer's quotes, if what they enclose has a `reason` for them. */
export function unquoted(field: string, reason: RegExp): string {
  return isQuoted(field) && reason.test(field.slice(1, -1))
    ? field.slice(1, -1).replaceAll('""', '"')
    : field;
}
