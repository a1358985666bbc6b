import { idOfCell } from '../../../data/ids.js';
import { CONCEPT_NAMES } from '../../../data/tables/column-names.js';
import { columnsCalled } from '../../../data/tables/column-options.js';
import { cellAt, isBlank } from '../../../data/tables/row.js';
import { openTable } from '../../../data/tables/table.js';
import { dataError } from '../../../errors.js';
import { statIfExists } from '../../../io/files.js';

/** The headers of a column of ids, the surest first. A column of "concepts" or "labels" may hold names. */
const ID_NAMES = [...CONCEPT_NAMES[0], 'id', ...CONCEPT_NAMES[1]];

/** Reads a list of ids, or a table's column of them. With no known header, that is the first column. */
async function readIds(file: string, signal?: AbortSignal): Promise<string[]> {
  await using table = await openTable(file, { headerNames: ID_NAMES, signal });
  const [column = 0] = ID_NAMES.flatMap((name) => columnsCalled(table.columns, name));
  const ids: string[] = [];
  for await (const row of table.rows) {
    if (isBlank(row)) continue;
    const id = idOfCell(cellAt(row, column), file, row.line, { hasDottedCodes: true });
    if (!id) throw dataError(file, row.line, "this row has no concept's id.");
    ids.push(id);
  }
  if (ids.length === 0)
    throw dataError(file, undefined, "it has no concept's id, so nothing would be watched.");
  return ids;
}

/** The ids that `--watch` gives. An item that names a file stands for the ids in it. */
export async function readWatchFlag(items: string[], signal?: AbortSignal): Promise<string[]> {
  const read = async (item: string) => ((await statIfExists(item)) ? readIds(item, signal) : [item]);
  return (await Promise.all(items.map(read))).flat();
}
