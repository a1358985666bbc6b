import { dataError, msg, option } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import type { Source } from './bytes.js';
import { truncate } from './strings.js';
import {
  type ColumnOptions,
  chosenNames,
  columnsCalled,
  fileOptionsShape,
  nameOrNumber,
  phraseTableOptions,
} from './tables/column-options.js';
import { cellAt } from './tables/row.js';
import { openTable, type Table } from './tables/table.js';

/** How to read a table of pairs. Each column is a header name, or a number from 1. */
export interface PairColumnOptions
  extends Pick<ColumnOptions, 'delimiter' | 'encoding' | 'sheet' | 'header'> {
  firstColumn?: string | number;
  secondColumn?: string | number;
  labelColumn?: string | number;
}

export const pairOptionsShape = {
  firstColumn: nameOrNumber,
  secondColumn: nameOrNumber,
  labelColumn: nameOrNumber,
  ...fileOptionsShape,
};

/** Header names for each column, in order of priority. */
const NAMES = {
  first: ['first', 'sentence1', 'premise', 'text1', 'text_a', 'sentence_a', 'question1', 'chq'],
  second: ['second', 'sentence2', 'hypothesis', 'text2', 'text_b', 'sentence_b', 'question2', 'faq'],
  label: ['gold_label', 'label', 'class', 'target', 'relation', 'value', 'is_duplicate'],
};
type Role = keyof typeof NAMES;

export function openPairTable(source: Source, options: PairColumnOptions & ProgressOptions): Promise<Table> {
  const chosen = chosenNames([options.firstColumn, options.secondColumn, options.labelColumn]);
  const headerNames = [...chosen, ...Object.values(NAMES).flat()];
  return openTable(source, { ...phraseTableOptions(options), headerNames, severalColumns: true });
}

/** Guesses the columns of a table with no header. Of three columns, the one that varies least holds the labels. */
function byContent({ columns, sample }: Table): Partial<Record<Role, number>> {
  if (columns.length === 2) return { first: 0, second: 1 };
  const variety = columns.map((_, column) => new Set(sample.map((row) => cellAt(row, column))).size);
  const fewest = [...variety.keys()].filter((column) => variety[column] === Math.min(...variety));
  if (columns.length !== 3 || fewest.length > 1) return {};
  const [first, second] = [...columns.keys()].filter((column) => column !== fewest[0]);
  return { first, second, label: fewest[0] };
}

/** Finds each column's index. Unless `labelled` is set, a missing `label` column is returned as -1. */
export function findPairColumns(table: Table, options: PairColumnOptions, labelled: boolean) {
  const guessed = table.hasHeader ? {} : byContent(table);
  const listing = `Its columns are: ${truncate(table.columns.join(', '), 1000)}.`;
  function find(role: Role): number {
    const chosen = options[`${role}Column`];
    const names = chosen === undefined ? NAMES[role] : [chosen];
    const named = names.flatMap((name) => columnsCalled(table.columns, name));
    const column = named[0] ?? (chosen === undefined ? guessed[role] : undefined);
    if (column !== undefined || (role === 'label' && !labelled)) return column ?? -1;
    const what = role === 'label' ? 'the labels' : `the ${role} texts`;
    const cause =
      chosen === undefined ? `cannot tell which column has ${what}` : `it has no column '${chosen}'`;
    const advice = msg`Name one with ${option(`${role}Column`)}.`;
    throw dataError(table.name, undefined, msg`${cause}. ${listing} ${advice}`);
  }
  const found = { first: find('first'), second: find('second'), label: find('label') };
  if (new Set(Object.values(found)).size === 3) return found;
  const cause = `one column cannot be two of the first text, the second and the label. ${listing}`;
  throw dataError(table.name, undefined, cause);
}
