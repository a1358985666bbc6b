import { isIdColumn } from '../ids.js';
import { codeListDialect } from './code-list.js';
import { DelimitedParser, type Dialect } from './delimited.js';
import { countNames, findHeader } from './header.js';
import { isBlank, mostCommon, type Row } from './row.js';

/** In order of preference. */
const DELIMITERS = ['\t', ',', ';', '|'];
/** FAERS has `$` between its cells. */
const RARE_DELIMITER = /^"?[\w.:-]{1,100}"?([$~^¦])/;
const HEADER_WORDS = 20;
/** Matches Excel's `sep=;` line, which states the delimiter at the top of a file. */
export const DELIMITER_LINE = /^"?sep=(.)"?\s*$/i;

interface DialectHints {
  /** The format, where an option or the extension gives one. */
  format?: string;
  delimiter?: string;
  headerKeys: Set<string>;
  severalColumns?: boolean;
  phraseList?: boolean;
  codeList?: boolean;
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
  const isSpaced = stated === ' ' && !lines.some((line) => line.includes('"'));
  if (stated) return (isSpaced && asCodeList(lines, hints)) || dialectOf(stated);
  const rare = rareDelimiter(lines);
  if (rare) return dialectOf(rare);

  const [first] = parseLeniently(lines, undefined);
  const isLoneName =
    first !== undefined && /^[^\t,;|]+$/.test(first.cells[0]) && countNames(first, headerKeys) > 0;
  const isTable = severalColumns || (format === 'csv' && !isLoneName);
  const [best] = DELIMITERS.filter((delimiter) => lines.some((line) => line.includes(delimiter)))
    .map((delimiter) => tryDelimiter(lines, delimiter, headerKeys))
    .filter(
      (evidence) =>
        isPlausible(evidence, isTable) && !(hints.phraseList && !severalColumns && isProse(evidence)),
    )
    .sort((a, b) => b.names - a.names || score(b) - score(a));
  const isSure = best && (best.names > 1 || (best.hasIds && best.delimiter !== '|'));
  const codeList = isSure ? undefined : asCodeList(lines, hints);
  if (codeList) return codeList;
  if (best) return dialectOf(best.delimiter);
  return { quotes: format !== undefined || isLoneName ? 'lenient' : 'none' };
}

function asCodeList(lines: string[], { codeList, headerKeys }: DialectHints): Dialect | undefined {
  if (!codeList || lines.length === 0) return undefined;
  const hasHeader = countNames({ line: 1, cells: lines[0].split(' ', HEADER_WORDS) }, headerKeys) > 0;
  return codeListDialect(lines, hasHeader && !/\d/.test(lines[0]));
}

/** A rare delimiter counts only if nearly every line has it after a first cell of one word, and the first has no other. */
function rareDelimiter(lines: string[]): string | undefined {
  const marks = lines.map((line) => RARE_DELIMITER.exec(line)?.[1]);
  const [mark] = marks;
  if (lines.length < 2 || DELIMITERS.some((delimiter) => lines[0].includes(delimiter))) return undefined;
  return marks.filter((other) => other === mark).length >= 0.9 * lines.length ? mark : undefined;
}

/** Files with tabs or dollar signs seldom have quoting. */
function dialectOf(delimiter: string): Dialect {
  return { delimiter, quotes: delimiter === '\t' || delimiter === '$' ? 'lenient' : 'strict' };
}

function isPlausible(evidence: DelimiterEvidence, isTable: boolean): boolean {
  const { delimiter, names, split, regular, tight, hasIds } = evidence;
  if (names > 1) return true;
  if (isTable || delimiter === '\t') return names > 0 || split > 0.5;
  return tight > 0.5 && regular >= 0.7 && (names > 0 || hasIds);
}

/** Whether commas or semicolons are punctuation: no header or ids show columns, and they are spaced or irregular. */
function isProse({ delimiter, names, regular, tight, hasIds }: DelimiterEvidence): boolean {
  return ',;'.includes(delimiter) && names === 0 && !hasIds && (tight <= 0.5 || regular < 0.7);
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
