// Recognizes the tables that bertmcn itself writes.

/** @import { Job } from './types.js' */
/** @typedef {Pick<Job, 'columns' | 'rows'>} Table */

/**
 * The last column with this name, or -1. An added column whose name was taken has a suffix, and comes later.
 * @param {Table} table
 * @param {string} name
 */
export function columnCalled({ columns }, name) {
  return columns.findLastIndex((column) => column.trim().toLowerCase().replace(/_\d+$/, '') === name);
}

/**
 * @param {Table} table
 * @param {string} name
 */
export function cellsUnder(table, name) {
  const column = columnCalled(table, name);
  return column < 0 ? undefined : table.rows.map((cells) => String(cells[column] ?? '').trim());
}

/**
 * Whether `suggest` wrote it, so that every phrase needs a label.
 * @param {Table} table
 */
export function isSuggestion(table) {
  const sets = columnCalled(table, 'count') < 0 ? undefined : cellsUnder(table, 'set');
  return sets?.every((set) => ['label', 'test', ''].includes(set)) ?? false;
}

/**
 * Whether each row is a mention in a post, as in the tables of `annotate`.
 * @param {Table} table
 */
export function listsMentions(table) {
  return ['mention', 'start', 'end'].every((name) => columnCalled(table, name) >= 0);
}
