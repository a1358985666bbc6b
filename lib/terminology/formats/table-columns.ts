import { isCounter, isIdColumn } from '../../data/ids.js';
import { listFirst } from '../../data/strings.js';
import { chosenNames, columnsCalled } from '../../data/tables/column-options.js';
import { headerKey } from '../../data/tables/header.js';
import { cellAt } from '../../data/tables/row.js';
import type { Table } from '../../data/tables/table.js';
import { dataError, msg, option } from '../../errors.js';
import { optionError, type TerminologyOptions } from '../options.js';

/** Header names for each column, in order of priority and normalized as by `headerKey`. */
const NAMES = {
  id: 'conceptid conceptcode cui sctid code id termid classid identifier curie',
  name:
    'preferredname preferredterm preferredlabel preflabel conceptname name termname termlabel label display ' +
    'term str title description text concept',
  synonyms:
    'synonyms synonym aliases alias exactsynonyms altlabel altlabels alternativenames othernames names',
  relatedNames: 'relatednames',
  parents: 'parents parent parentid parentids parentcode parentcodes isa broader',
  types: 'types type semantictype semantictypes tui tuis category',
  xrefs: 'xrefs xref',
  altIds: 'altids altid',
};

export const LIST_COLUMNS = ['synonyms', 'relatedNames', 'parents', 'types', 'xrefs', 'altIds'] as const;

type ListColumn = (typeof LIST_COLUMNS)[number];
type Lists = Record<ListColumn, number[]>;
type Role = keyof typeof NAMES;

/** The column indices of a concept's fields. A list can span several columns, such as `synonym 1` and `synonym 2`. */
export type Layout = { id: number; name: number } & Lists;

const OPTIONS = {
  id: 'idColumn',
  name: 'nameColumn',
  synonyms: 'synonymsColumn',
  parents: 'parentsColumn',
  types: 'typesColumn',
} as const;

export function headerNames(options: TerminologyOptions): string[] {
  const chosen = Object.values(OPTIONS).map((key) => options[key]);
  return [...chosenNames(chosen), ...Object.values(NAMES).join(' ').split(' ')];
}

function chosenColumns(columns: string[], options: TerminologyOptions): Partial<Record<Role, number>> {
  const chosen: Partial<Record<string, number>> = {};
  for (const [role, key] of Object.entries(OPTIONS)) {
    const wanted = options[key];
    if (wanted === undefined) continue;
    const matches = columnsCalled(columns, wanted);
    if (matches.length === 0) {
      throw optionError(key, `the table has no column ${wanted}. Choose from ${listFirst(columns, 30)}.`);
    }
    if (matches.length > 1) {
      const numbers = matches.map((index) => index + 1).join(' or ');
      throw optionError(key, `several columns are called ${wanted}. Give a number: ${numbers}.`);
    }
    chosen[role] = matches[0];
  }
  return chosen;
}

/** A header's key without the number of `synonym 2`. */
function stemOf(column: string): string {
  return headerKey(column).replace(/\d+$/, '');
}

/** The list field that a column with this name belongs to, unless an option already chose that field's column. */
export function listCalled(column: string, options: TerminologyOptions): ListColumn | undefined {
  const chosen: Partial<Record<Role, keyof TerminologyOptions>> = OPTIONS;
  const list = LIST_COLUMNS.find((role) => NAMES[role].split(' ').includes(stemOf(column)));
  const key = list && chosen[list];
  return key && options[key] !== undefined ? undefined : list;
}

/** Columns are taken from the options, then by their names, then by what they hold. */
export function findLayout(table: Table, columns: string[], options: TerminologyOptions): Layout {
  const chosen = chosenColumns(columns, options);
  const keys = columns.map((column) => (table.hasHeader ? stemOf(column) : ''));
  const free = new Set(columns.keys());
  for (const index of Object.values(chosen)) free.delete(index);
  const take = (index: number | undefined) => (index !== undefined && free.delete(index) ? index : undefined);
  const named = (role: Role) =>
    NAMES[role].split(' ').flatMap((name) => [...free].filter((index) => keys[index] === name));
  const holdsIds = (index: number) => isIdColumn(table.sample, index);
  const firstOfWords = () =>
    [...free].find((index) => !holdsIds(index) && table.sample.some((row) => cellAt(row, index)));

  const columnsFor = (role: Role) => chosen[role] ?? named(role).flatMap((found) => take(found) ?? []);
  const lists = Object.fromEntries(LIST_COLUMNS.map((role) => [role, [columnsFor(role)].flat()])) as Lists;
  const codes = [...free].filter(holdsIds);
  const id =
    chosen.id ?? take(named('id')[0] ?? codes.find((index) => !isCounter(table.sample, index)) ?? codes[0]);
  // A table with a row for each name may call that column `synonym`.
  const name = chosen.name ?? take(named('name')[0]) ?? take(firstOfWords()) ?? lists.synonyms[0];
  if (id === undefined || name === undefined) {
    const [what, key] = id === undefined ? ['ids', 'idColumn'] : ['names', 'nameColumn'];
    const cause = `cannot tell which column holds the ${what}, among ${listFirst(columns, 30)}.`;
    const advice = msg`Name it with ${option(key)}, or add a header row of id and name.`;
    throw dataError(table.name, undefined, msg`${cause} ${advice}`);
  }
  const synonyms = table.hasHeader || lists.synonyms.length > 0 ? undefined : firstOfWords();
  return { ...lists, id, name, ...(synonyms === undefined ? {} : { synonyms: [synonyms] }) };
}
