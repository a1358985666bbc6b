// Opens what `predict`, `annotate` and the review page write, in any format, as one kind of table.
import { Readable } from 'node:stream';
import { preview, type Source } from '../../data/bytes.js';
import { isMissing } from '../../data/ids.js';
import { cellText } from '../../data/tables/cell.js';
import type { ColumnOptions } from '../../data/tables/column-options.js';
import { headerKey } from '../../data/tables/header.js';
import { objectJson } from '../../data/tables/jsonl.js';
import { cellAt, isBlank, type Row } from '../../data/tables/row.js';
import { requireSoundRow } from '../../data/tables/row-checks.js';
import { openTable, repeatsHeader, type Table } from '../../data/tables/table.js';
import { dataError } from '../../errors.js';
import { numbered } from '../../io/pace.js';
import type { ProgressOptions } from '../../progress.js';
import { flatten, isPrediction } from './documents.js';
import type { CodedData } from './types.js';

const PREDICTION_COLUMNS = [
  ...['concept_id', 'concept_name', 'confidence', 'status'],
  ...['reviewer', 'truncated', 'model_id', 'unsupported_language'],
];
/** These follow from the code. Any that come before it are the user's own, or are left from an earlier coding. */
const DERIVED_COLUMNS = [
  ...['pt_id', 'pt_name', 'pt_confidence'],
  ...['xrefs', 'mapped_id', 'mapped_name', 'ancestor_id', 'ancestor_name'],
];
const MENTION_COLUMNS = [
  ...['source', 'mention', 'start', 'end', 'expanded'],
  ...['negated', 'uncertain', 'historical', 'subject'],
];
const DETAIL_COLUMNS = [
  ...['kind', 'type', 'hypothetical', 'role', 'drug_names', 'drug_ids'],
  ...['severity', 'outcome', 'dose', 'watched'],
];

export type FileOptions = Pick<ColumnOptions, 'delimiter' | 'encoding' | 'sheet'> & ProgressOptions;

export interface CodedRow extends Row {
  /** Tells its post from the others. It is absent where the row is a post of its own. */
  post?: string;
}

export interface CodedTable extends AsyncDisposable {
  name: string;
  columns: string[];
  /** The places of the columns that the coding added, by their usual names. The others are the user's own. */
  added: Map<string, number>;
  /** Whether a post with no mention has no row. */
  lacksEmptyPosts?: boolean;
  /** Whether it has mentions, and nothing to tell their posts apart by. */
  isOnePost?: boolean;
  rows: AsyncIterable<CodedRow>;
}

/**
 * Finds the added columns. They follow the user's own, and get a suffix such as `_2` where one of those has their name.
 * A user's table may have a `subject` or an `outcome`, so such a name counts only beside others of its family.
 */
function addedColumns(columns: string[]): Map<string, number> {
  const keys = columns.map((name) => headerKey(name.trim().replace(/_\d+$/, '')));
  const last = (name: string) => keys.lastIndexOf(headerKey(name));
  const has = (name: string) => last(name) >= 0;
  const hasMentions = ['mention', 'expanded', 'negated', 'historical'].filter(has).length > 1;
  const names = [
    ...PREDICTION_COLUMNS,
    ...DERIVED_COLUMNS.filter((name) => last(name) > last('concept_id')),
    ...(hasMentions ? MENTION_COLUMNS : []),
    ...(hasMentions && ['hypothetical', 'drug_ids', 'watched'].some(has) ? DETAIL_COLUMNS : []),
  ];
  return new Map(names.filter(has).map((name) => [name, last(name)]));
}

function flatTable(table: Table): CodedTable {
  const { name, columns } = table;
  const added = addedColumns(columns);
  if (!added.has('concept_id') || !added.has('status')) {
    const cause =
      'it lacks the columns concept_id and status. Give what predict, annotate or the review page wrote.';
    throw dataError(name, undefined, cause);
  }
  const hasMentions = MENTION_COLUMNS.some((column) => added.has(column));
  async function* rows(): AsyncIterable<CodedRow> {
    // In files that were joined, each numbers its posts afresh.
    let part = 0;
    for await (const row of table.rows) {
      if (repeatsHeader(table, row)) part++;
      else if (!isBlank(row)) {
        requireSoundRow(table, row, [...added.values()]);
        const cell = (column: string) => cellAt(row, added.get(column) ?? -1);
        const isEmptyPost = cell('source') !== '' && isMissing(cell('start'));
        if (!isEmptyPost && !cell('status') && !cell('concept_id'))
          throw dataError(
            name,
            row.line,
            'this row has no status. Code it, or remove it if it is a total or a note.',
          );
        yield hasMentions ? { ...row, post: `${part}:${cell('source')}` } : row;
      }
    }
  }
  const lacksEmptyPosts = added.has('source') && !added.has('drug_ids');
  const isOnePost = hasMentions && !added.has('source');
  return {
    name,
    columns,
    added,
    lacksEmptyPosts,
    isOnePost,
    rows: rows(),
    [Symbol.asyncDispose]: table.close,
  };
}

/** `items` yields each prediction or post with its line. The first one gives the names of the user's own columns. */
async function documentTable(name: string, items: AsyncIterable<[unknown, number]>): Promise<CodedTable> {
  const { head, all, close } = await preview(items, () => true);
  const [[first, firstLine] = [[], 1]] = head;
  try {
    const own = [...flatten(first, name, firstLine).fields.keys()];
    const names = [
      PREDICTION_COLUMNS,
      DERIVED_COLUMNS,
      isPrediction(first) ? [] : [MENTION_COLUMNS, DETAIL_COLUMNS],
    ].flat(2);
    async function* rows(): AsyncIterable<CodedRow> {
      for await (const [item, line] of all) {
        const { fields, rows: flat } = flatten(item, name, line);
        const cells = own.map((column) => fields.get(column) ?? '');
        for (const row of flat)
          yield {
            line,
            post: String(line),
            cells: cells.concat(names.map((one) => cellText(row[one] ?? null))),
          };
      }
    }
    const added = new Map(names.map((one, at) => [one, own.length + at]));
    const columns = [...own, ...names];
    return { name, columns, added, rows: rows(), [Symbol.asyncDispose]: close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function* documentsOf(table: Table): AsyncIterable<[unknown, number]> {
  for await (const { json = [], line } of table.rows) {
    try {
      yield [JSON.parse(objectJson(json)), line];
    } catch {
      throw dataError(table.name, line, 'this line has NaN or Infinity, which JSON lacks. Write null.');
    }
  }
}

export function isFile(data: unknown): data is Source {
  return typeof data === 'string' || (data instanceof Readable && !data.readableObjectMode);
}

export async function openCoded(data: CodedData, options: FileOptions): Promise<CodedTable> {
  if (!isFile(data)) return documentTable('the items', numbered(data, options.signal));
  const table = await openTable(data, {
    ...options,
    headerNames: ['concept_id', 'status'],
    severalColumns: true,
  });
  try {
    if (table.columns.length === 0)
      throw dataError(table.name, undefined, 'it is empty, so there is nothing to count.');
    const has = (key: string) => table.format === 'jsonl' && table.columns.includes(key);
    const isNested = has('mentions') || has('modelId');
    return isNested && !has('model_id')
      ? await documentTable(table.name, documentsOf(table))
      : flatTable(table);
  } catch (error) {
    await table.close();
    throw error;
  }
}
