// Tells a table from a document, for the commands that take either.
import { readHead, statIfExists } from '../../io/files.js';
import { inform } from '../../io/notices.js';
import type { ProgressOptions } from '../../progress.js';
import type { Source } from '../bytes.js';
import { TEXT_NAMES } from './column-names.js';
import { type ColumnOptions, phraseTableOptions } from './column-options.js';
import { formatOfPath } from './format.js';
import { headerKey } from './header.js';
import { openTable, type Table } from './table.js';

/** Excel's "Unicode Text" is UTF-16 with tabs, and is named `.txt`. */
const UTF16_MARK = 'fffe';

/** Whether a text file is a table from its first line to the last that was sampled. A document may only contain one. */
function isRegular({ columns, delimiter, hasHeader, sample }: Table, isUtf16: boolean): boolean {
  if (sample.length === 0 || sample[0].line > (hasHeader ? 2 : 1)) return false;
  if (!delimiter) return isUtf16 && hasHeader && TEXT_NAMES[0].includes(headerKey(columns[0]));
  const isHeaded =
    hasHeader || (isUtf16 && delimiter === '\t' && sample.length > 1 && sample[0].cells[0] !== '');
  const whole = sample.filter(
    ({ cells }) => cells.length >= columns.length && !cells.slice(columns.length).some(Boolean),
  );
  return isHeaded && columns.length > 1 && whole.length >= 0.9 * sample.length;
}

/** Whether to read `source` as a table: an option or its extension says so, or it is a file with a header and columns. */
export async function holdsTable(
  source: Source,
  options: ColumnOptions & ProgressOptions & { lines?: boolean },
): Promise<boolean> {
  const { textColumn, delimiter, sheet, lines, encoding, signal } = options;
  if (textColumn !== undefined || delimiter !== undefined || sheet !== undefined) return true;
  if (typeof source !== 'string') return false;
  if (formatOfPath(source.replace(/\.gz$/i, ''))) return true;
  // A pipe can be read only once.
  if (lines || !(await statIfExists(source))?.isFile()) return false;
  await using table = await openTable(source, phraseTableOptions({ encoding, signal })).catch(
    () => undefined,
  );
  if (!table || !isRegular(table, (await readHead(source, 2)).toString('hex') === UTF16_MARK)) return false;
  inform(options, `${source} is laid out as a table, so each row is read as a text.`);
  return true;
}
