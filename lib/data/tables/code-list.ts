// Lists of codes that are laid out with spaces, as CMS publishes ICD-9-CM, ICD-10-CM and ICD-10-PCS.
import { idWithTerm } from '../ids.js';
import type { Dialect } from './delimited.js';

const SHARE_OF_LINES = 0.9;
/** `78701 Nausea with vomiting` */
const CODE_AND_NAME = /^(?=\S{0,20}\d)[A-Z\d][A-Z\d.:_-]{2,20}[ \xa0]+[^\s,;|][^\t]*$/;
/** An order file has fixed widths: a row's number, its code, whether that is billable, a short name and a long one. */
const ORDER_LINE = /^\d{5} [A-Z\d ]{7} [01] .{60} \S/;

function atFirstSpace(line: string): string[] {
  const text = line.trim();
  const end = text.search(/\s/);
  return end < 0 ? [text] : [text.slice(0, end), text.slice(end).trim()];
}

const LAYOUTS: [fits: (line: string) => unknown, split: Dialect['split']][] = [
  [(line) => ORDER_LINE.test(line), (line) => [line.slice(6, 13).trim(), line.slice(77).trim()]],
  [idWithTerm, (line) => [line]],
  [(line) => CODE_AND_NAME.test(line), atFirstSpace],
];

/** The dialect of these first lines, if they are such a list. With `hasHeader`, the first need not fit. */
export function codeListDialect(lines: string[], hasHeader: boolean): Dialect | undefined {
  const body = lines.slice(hasHeader ? 1 : 0);
  const layout = LAYOUTS.find(
    ([fits]) => body.filter(fits).length >= Math.max(1, SHARE_OF_LINES * body.length),
  );
  return layout && { quotes: 'none', split: layout[1] };
}
