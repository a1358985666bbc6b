import { isIdColumn } from '../ids.js';
import { DelimitedParser, type Dialect } from './delimited.js';
import { countNames, findHeader } from './header.js';
import { commonest, isBlank, type Row } from './row.js';

/** In order of preference. */
const DELIMITERS = ['\t', ',', ';', '|'];
/** Excel's own way to state the delimiter, on the first line. */
export const DELIMITER_LINE = /^"?sep=(.)"?\s*$/i;

interface DialectHints {
  /** The format, where an option or the extension gives one. */
  format?: string;
  delimiter?: string;
  headerKeys: Set<string>;
  severalColumns?: boolean;
}

/** How the first lines look when split at one delimiter. */
interface Trial {
  delimiter: string;
  /** Expected names in the header. */
  names: number;
  /** The shares of rows that are split at all, and that have the usual number of cells. */
  split: number;
  regular: number;
  /** The share of delimiters with no space after them. In prose they have one. */
  tight: number;
  hasIds: boolean;
}

/** Tells the delimiter from a file's first lines, or that the file is a plain list. */
export function detectDialect(lines: string[], hints: DialectHints): Dialect {
  const { format, headerKeys, severalColumns } = hints;
  const stated = hints.delimiter?.replace(/^(tab|\\t)$/i, '\t') ?? DELIMITER_LINE.exec(lines[0] ?? '')?.[1];
  if (stated) return dialectOf(stated);

  const [first] = parseLeniently(lines, undefined);
  const isLoneName =
    first !== undefined && /^[^\t,;|]+$/.test(first.cells[0]) && countNames(first, headerKeys) > 0;
  const isTable = severalColumns || (format === 'csv' && !isLoneName);
  const [best] = DELIMITERS.filter((delimiter) => lines.some((line) => line.includes(delimiter)))
    .map((delimiter) => tryDelimiter(lines, delimiter, headerKeys))
    .filter((trial) => isConvincing(trial, isTable))
    .sort((a, b) => b.names - a.names || weight(b) - weight(a));
  if (best) return dialectOf(best.delimiter);
  return { quotes: format !== undefined || isLoneName ? 'lenient' : 'none' };
}

function dialectOf(delimiter: string): Dialect {
  return { delimiter, quotes: delimiter === '\t' ? 'lenient' : 'strict' };
}

function isConvincing({ delimiter, names, split, regular, tight, hasIds }: Trial, isTable: boolean): boolean {
  if (names > 1) return true;
  if (isTable || delimiter === '\t') return names > 0 || split > 0.5;
  return tight > 0.5 && regular >= 0.7 && (names > 0 || hasIds);
}

function weight({ delimiter, regular, tight, hasIds }: Trial): number {
  // Tabs hardly occur inside cells, while bars separate ids there.
  const prior = delimiter === '\t' ? 1 : delimiter === '|' ? -0.2 : 0;
  return regular + tight / 10 + (hasIds ? 0.1 : 0) + prior;
}

function parseLeniently(lines: string[], delimiter: string | undefined): Row[] {
  return new DelimitedParser('', { delimiter, quotes: 'lenient' })
    .parse(lines, true)
    .filter((row) => !isBlank(row));
}

function tryDelimiter(lines: string[], delimiter: string, headerKeys: Set<string>): Trial {
  const all = parseLeniently(lines, delimiter);
  const header = findHeader(all, headerKeys);
  const rows = header ? all.slice(all.indexOf(header)) : all;
  const split = rows.filter(({ cells }) => cells.length > 1);
  const width = commonest(split.map(({ cells }) => cells.length));
  const later = split.flatMap(({ cells }) => cells.slice(1));
  const body = header ? split.slice(1) : split;
  return {
    delimiter,
    names: header && header.cells.length > 1 ? countNames(header, headerKeys) : 0,
    split: split.length / rows.length,
    regular: split.filter(({ cells }) => cells.length === width).length / rows.length,
    tight: later.filter((cell) => !cell.startsWith(' ')).length / later.length,
    hasIds: Array.from({ length: width }).some((_, column) => isIdColumn(body, column)),
  };
}
