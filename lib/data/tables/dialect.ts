import { isIdColumn } from '../ids.js';
import { DelimitedParser, type Dialect } from './delimited.js';
import { countNames, findHeader } from './header.js';
import { isBlank, mostCommon, type Row } from './row.js';

/** In order of preference. */
const DELIMITERS = ['\t', ',', ';', '|'];
/** Matches Excel's `sep=;` line, which states the delimiter at the top of a file. */
export const DELIMITER_LINE = /^"?sep=(.)"?\s*$/i;

interface DialectHints {
  /** The format, where an option or the extension gives one. */
  format?: string;
  delimiter?: string;
  headerKeys: Set<string>;
  severalColumns?: boolean;
}

/** Evidence for one delimiter, from splitting the first lines at it. */
interface DelimiterEvidence {
  delimiter: string;
  /** The number of known column names in the header. */
  names: number;
  /** The share of rows that contain the delimiter. */
  split: number;
  /** The share of rows that have the most common number of cells. */
  regular: number;
  /** The share of delimiters that no space follows. Commas in prose are followed by one. */
  tight: number;
  hasIds: boolean;
}

/** Detects the delimiter from a file's first lines. A plain list has none. */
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
    .filter((evidence) => isPlausible(evidence, isTable))
    .sort((a, b) => b.names - a.names || score(b) - score(a));
  if (best) return dialectOf(best.delimiter);
  return { quotes: format !== undefined || isLoneName ? 'lenient' : 'none' };
}

function dialectOf(delimiter: string): Dialect {
  return { delimiter, quotes: delimiter === '\t' ? 'lenient' : 'strict' };
}

function isPlausible(evidence: DelimiterEvidence, isTable: boolean): boolean {
  const { delimiter, names, split, regular, tight, hasIds } = evidence;
  if (names > 1) return true;
  if (isTable || delimiter === '\t') return names > 0 || split > 0.5;
  return tight > 0.5 && regular >= 0.7 && (names > 0 || hasIds);
}

function score({ delimiter, regular, tight, hasIds }: DelimiterEvidence): number {
  // Tabs rarely occur inside cells, whereas bars often separate several ids in one cell.
  const prior = delimiter === '\t' ? 1 : delimiter === '|' ? -0.2 : 0;
  return regular + tight / 10 + (hasIds ? 0.1 : 0) + prior;
}

function parseLeniently(lines: string[], delimiter: string | undefined): Row[] {
  const parser = new DelimitedParser('', { delimiter, quotes: 'lenient' });
  return parser.parse(lines, true).filter((row) => !isBlank(row));
}

function tryDelimiter(lines: string[], delimiter: string, headerKeys: Set<string>): DelimiterEvidence {
  const all = parseLeniently(lines, delimiter);
  const header = findHeader(all, headerKeys);
  const rows = header ? all.slice(all.indexOf(header)) : all;
  const split = rows.filter(({ cells }) => cells.length > 1);
  const width = mostCommon(split.map(({ cells }) => cells.length));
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
