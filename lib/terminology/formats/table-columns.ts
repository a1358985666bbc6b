import { idWithTerm, isCounter, isIdColumn } from '../../data/ids.js';
import { listFirst } from '../../data/strings.js';
import { chosenNames, columnsCalled } from '../../data/tables/column-options.js';
import { headerKey } from '../../data/tables/header.js';
import { cellAt } from '../../data/tables/row.js';
import type { Table } from '../../data/tables/table.js';
import { BertmcnError, msg, option } from '../../errors.js';
import { optionError, type TerminologyOptions } from '../options.js';

/** Header names for each column, in order of priority and normalized as by `headerKey`. */
const NAMES = {
  id: 'conceptid conceptcode cui sctid code id termid classid identifier curie',
  name:
    'preferredname preferredterm preferredlabel preflabel conceptname name termname termlabel label display ' +
    'term str title description text concept longdescription',
  synonyms:
    'synonyms synonym aliases alias exactsynonyms altlabel altlabels alternativenames othernames names',
  relatedNames: 'relatednames',
  parents: 'parents parent parentid parentids parentcode parentcodes isa broader',
  types: 'types type semantictype semantictypes tui tuis category',
  xrefs: 'xrefs xref',
  altIds: 'altids altid',
  invalidReason: 'invalidreason',
};

/** Headers that end like this are over a concept's group or over prose about it, rather than over its name. */
const NOT_NAMES =
  /(soc|organclass|group|chapter|domain|domainid|vocabularyid|definition|grade|notes?|comments?)$/;
const LIKE_NAMES = /(term|name|label|title|description)$/;
/** With this many concepts, a column whose values number at most `GROUP_SHARE` of theirs holds groups. */
const ENOUGH_CONCEPTS = 4;
const GROUP_SHARE = 0.6;

export const LIST_COLUMNS = ['synonyms', 'relatedNames', 'parents', 'types', 'xrefs', 'altIds'] as const;

type ListColumn = (typeof LIST_COLUMNS)[number];
type Lists = Record<ListColumn, number[]>;
type Role = keyof typeof NAMES;

/** The column indices of a concept's fields. A list can span several columns, such as `synonym 1` and `synonym 2`. */
export type Layout = { id: number; name: number; invalidReason: number[] } & Lists;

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

/** Whether many concepts share each of a column's values, as they share a body system. */
function holdsGroups({ sample }: Table, column: number, id: number): boolean {
  const filled = sample.filter((row) => cellAt(row, column));
  const [values, concepts] = [column, id].map((at) => new Set(filled.map((row) => cellAt(row, at))).size);
  return concepts >= ENOUGH_CONCEPTS && values <= GROUP_SHARE * concepts;
}

/** The column of names among `words`, whose headers are not known ones. It is `undefined` if several could be. */
function namesByContent(table: Table, words: number[], keys: string[], id: number): number | undefined {
  if (words.length === 1) return words[0];
  const fitting = words.filter((index) => !NOT_NAMES.test(keys[index]) && !holdsGroups(table, index, id));
  if (fitting.length === 1 || fitting[0] === words[0]) return fitting[0];
  const named = fitting.filter((index) => LIKE_NAMES.test(keys[index]));
  return named.length === 1 ? named[0] : undefined;
}

function unclearColumnError(table: Table, role: 'id' | 'name'): BertmcnError {
  const cause = `cannot tell which column holds the ${role}s, among ${listFirst(table.columns, 30)}.`;
  const advice = msg`Name it with ${option(OPTIONS[role])}, or add a header row of id and name.`;
  return new BertmcnError('BAD_DATA', msg`${table.name}: ${cause} ${advice}`, { option: OPTIONS[role] });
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
  const words = () =>
    [...free].filter((index) => !holdsIds(index) && table.sample.some((row) => cellAt(row, index)));

  const columnsFor = (role: Role) => chosen[role] ?? named(role).flatMap((found) => take(found) ?? []);
  const lists = Object.fromEntries(LIST_COLUMNS.map((role) => [role, [columnsFor(role)].flat()])) as Lists;
  const invalidReason = [columnsFor('invalidReason')].flat();
  const codes = [...free].filter(holdsIds);
  const id =
    chosen.id ?? take(named('id')[0] ?? codes.find((index) => !isCounter(table.sample, index)) ?? codes[0]);
  if (id === undefined) throw unclearColumnError(table, 'id');
  const hasTerms = table.sample.some((row) => idWithTerm(cellAt(row, id)));
  // A table with a row for each name may call that column `synonym`.
  const byContent = () =>
    words().length > 0 ? take(namesByContent(table, words(), keys, id)) : lists.synonyms[0];
  const name = chosen.name ?? take(named('name')[0]) ?? (hasTerms ? id : byContent());
  if (name === undefined) throw unclearColumnError(table, 'name');
  const guessesSynonyms = !table.hasHeader && lists.synonyms.length === 0;
  const synonyms = guessesSynonyms
    ? words()
        .filter((index) => !holdsGroups(table, index, id))
        .slice(0, 1)
    : lists.synonyms;
  return { ...lists, synonyms, id, name, invalidReason };
}
