import { BertmcnError, dataError, throwIfAborted } from '../errors.js';
import { numbered } from '../io/pace.js';
import { LIMITS, requireLength } from '../limits.js';
import { isIterable } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import type { Source } from './bytes.js';
import { type ColumnOptions, phraseTableOptions } from './tables/column-options.js';
import { findTextColumn } from './tables/columns.js';
import type { TextAt } from './tables/row.js';
import { checkedRows } from './tables/row-checks.js';
import { openTable } from './tables/table.js';

type Options = ColumnOptions & ProgressOptions;
type Item = string | { text: string };

/** Phrases with no labels: a table's path, or any iterable of them. */
export type Phrases = string | Iterable<Item> | AsyncIterable<Item>;

/** Yields the phrase of every row of a table, including blank ones. */
export async function* textsOf(source: Source, options: Options): AsyncIterable<TextAt> {
  await using table = await openTable(source, phraseTableOptions(options));
  const column = await findTextColumn(table, options);
  for await (const { cells, line } of checkedRows(table, [column], options))
    yield { text: cells[column] ?? '', line };
}

/** Yields the text of each string or `{ text }` that a caller gave. `name` is what errors call the items. */
export async function* itemTexts(items: Exclude<Phrases, string>, name: string, signal?: AbortSignal) {
  for await (const [item, line] of numbered(items, signal)) {
    const text: unknown = typeof item === 'string' ? item : Object(item).text;
    if (typeof text !== 'string') throw dataError(name, line, 'expected a string, or { text }.');
    yield { text, line };
  }
}

/** Yields every row's phrase that is not blank. */
export async function* phraseRows(source: Phrases, options: Options): AsyncIterable<string> {
  const isTable = typeof source === 'string';
  if (!isTable && !isIterable(source))
    throw new BertmcnError(
      'INVALID_OPTION',
      'Phrases must be a path, or an iterable of strings or { text }.',
    );
  const name = isTable ? source : 'the phrases';
  for await (const { text, line } of isTable ? textsOf(source, options) : itemTexts(source, name)) {
    throwIfAborted(options.signal);
    requireLength(text, `${name}:${line}: the phrase`);
    if (text.trim() !== '') yield text.trim();
  }
}

/** The distinct phrases that are not blank. */
export async function readPhrases(source: Phrases, options: Options): Promise<string[]> {
  const name = typeof source === 'string' ? source : 'the phrases';
  const phrases = new Set<string>();
  for await (const text of phraseRows(source, options)) {
    if (phrases.add(text).size <= LIMITS.unlabelledPhrases) continue;
    const message = `${name} has more than ${LIMITS.unlabelledPhrases} distinct phrases. Give a sample of them.`;
    throw new BertmcnError('LIMIT_EXCEEDED', message);
  }
  if (phrases.size === 0)
    throw dataError(name, undefined, 'found no phrases. Give at least one, or leave it out.');
  return [...phrases];
}
