import { relative } from 'node:path';
import type { Source } from '../../../data/bytes.js';
import { filesUnder } from '../../../data/files-under.js';
import { type ColumnOptions, phraseTableOptions } from '../../../data/tables/column-options.js';
import { findTextColumn } from '../../../data/tables/columns.js';
import { holdsTable } from '../../../data/tables/holds-table.js';
import { originalCell } from '../../../data/tables/row.js';
import { checkedRows } from '../../../data/tables/row-checks.js';
import { openTable } from '../../../data/tables/table.js';
import type { TypedCell } from '../../../data/tables/xlsx/typed-cell.js';
import { readLines, readText } from '../../../data/text.js';
import { refuseOtherFormat } from '../../../data/whole-file.js';
import { dataError } from '../../../errors.js';
import type { Mention } from '../../../index.js';
import { requireDocumentLength } from '../../../limits.js';
import type { ProgressOptions } from '../../../progress.js';

type Field = [name: string, cell: string | TypedCell];

export interface Post {
  text: string;
  /** A file's name, or a row's line. */
  source: string;
  /** A row's other cells, by their columns' names. */
  fields?: Field[];
}

export type Annotated = Post & { mentions: Mention[] };

type Options = ColumnOptions & ProgressOptions & { lines?: boolean };

async function* tablePosts(source: Source, options: Options): AsyncIterable<Post> {
  const table = await openTable(source, phraseTableOptions(options));
  try {
    const column = await findTextColumn(table, options);
    for await (const row of checkedRows(table, [column], options)) {
      const { cells, line } = row;
      const fields = table.columns
        .map((name, at): Field => [name, originalCell(row, at)])
        .filter((_, at) => at !== column);
      requireDocumentLength(cells[column] ?? '', `${table.name}:${line}: the text`);
      yield { text: cells[column] ?? '', source: String(line), fields };
    }
  } finally {
    await table.close();
  }
}

/** The text keeps its line endings, so that offsets count as in the file. */
async function* plainPosts(source: Source, name: string, options: Options): AsyncIterable<Post> {
  if (typeof source === 'string') await refuseOtherFormat(source, options.signal);
  let [line, whole] = [0, ''];
  if (options.lines) {
    for await (const lines of readLines(source, options)) {
      for (const text of lines) {
        requireDocumentLength(text, `${name}:${++line}: the text`);
        yield { text, source: `${name}:${line}` };
      }
    }
    return;
  }
  for await (const chunk of readText(source, options)) {
    whole += chunk;
    requireDocumentLength(whole, name);
  }
  yield { text: whole, source: name };
}

/** Each row of a table is a post. Any other file, or standard input, is a single post. */
export async function* postsOf(source: Source, options: Options): AsyncIterable<Post> {
  const { files = [], isFolder = false } = typeof source === 'string' ? await filesUnder(source) : {};
  if (typeof source === 'string' && isFolder) {
    const texts = files.filter((file) => /\.(txt|text|md)$/i.test(file));
    if (texts.length === 0)
      throw dataError(source, undefined, 'the folder has no .txt file. Name a table, or a folder of texts.');
    for (const file of texts) yield* plainPosts(file, relative(source, file), options);
  } else if (await holdsTable(source, options)) {
    yield* tablePosts(source, options);
  } else yield* plainPosts(source, typeof source === 'string' ? source : 'standard input', options);
}
