import { setImmediate } from 'node:timers/promises';
import { BertmcnError, dataError, throwIfAborted } from '../errors.js';
import { LIMITS, requireLength } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { type Source, sourceName } from './bytes.js';
import { type ColumnOptions, phraseTableOptions } from './tables/column-options.js';
import { findTextColumn } from './tables/columns.js';
import { ROWS_PER_TURN, type TextAt } from './tables/row.js';
import { openTable } from './tables/table.js';

type Item = string | { text: string };

/** Phrases with no labels: a table's path, or any iterable of them. */
export type Phrases = string | Iterable<Item> | AsyncIterable<Item>;

const ITERABLE = 'the phrases';

/** Yields the phrase of every row of a table, including blank ones. */
export async function* textsOf(
  source: Source,
  options: ColumnOptions & ProgressOptions,
): AsyncIterable<TextAt> {
  const table = await openTable(source, phraseTableOptions(options));
  try {
    const column = await findTextColumn(table, options);
    for await (const { cells, line } of table.rows) yield { text: cells[column] ?? '', line };
  } finally {
    await table.close();
  }
}

async function* itemsOf(items: Iterable<unknown> | AsyncIterable<unknown>): AsyncIterable<TextAt> {
  let line = 0;
  for await (const item of items) {
    if (++line % ROWS_PER_TURN === 0) await setImmediate();
    const text: unknown = typeof item === 'string' ? item : Object(item).text;
    if (typeof text !== 'string') throw dataError(ITERABLE, line, 'expected a string, or { text }.');
    yield { text, line };
  }
}

/** The distinct phrases that are not blank. */
export async function readPhrases(
  source: Phrases,
  options: ColumnOptions & ProgressOptions,
): Promise<string[]> {
  const isTable = typeof source === 'string';
  const name = isTable ? sourceName(source) : ITERABLE;
  const phrases = new Set<string>();
  for await (const { text, line } of isTable ? textsOf(source, options) : itemsOf(source)) {
    throwIfAborted(options.signal);
    requireLength(text, `${name}:${line}: the phrase`);
    if (text.trim() !== '') phrases.add(text.trim());
    if (phrases.size > LIMITS.unlabelledPhrases) {
      throw new BertmcnError(
        'LIMIT_EXCEEDED',
        `${name} has more than ${LIMITS.unlabelledPhrases} distinct phrases. Give a sample of them.`,
      );
    }
  }
  if (phrases.size === 0)
    throw dataError(name, undefined, 'found no phrases. Give at least one, or leave it out.');
  return [...phrases];
}
