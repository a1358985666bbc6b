import { BertmcnError, dataError, msg, option } from '../../errors.js';
import type { ProgressOptions } from '../../progress.js';
import { isCounter, isIdColumn } from '../ids.js';
import { truncate } from '../strings.js';
import { countDistinct, isDeterminedByConcept, isEmptyColumn, splitByContent } from './column-content.js';
import { CONCEPT_NAMES, NAME_NAMES, TEXT_NAMES } from './column-names.js';
import { type ColumnOptions, columnsCalled } from './column-options.js';
import { headerKey } from './header.js';
import { cellAt, type Row } from './row.js';
import type { Table } from './table.js';
import { announceText, textByDescription, textByName, unlabelled } from './text-column.js';

const ROLES = ['text', 'concept', 'name'] as const;
type Role = (typeof ROLES)[number];
type Options = ColumnOptions & ProgressOptions;

const SHOWN_COLUMNS = 30;
const SHOWN_CHARACTERS = 40;

const optionFor = (role: Role) => option(`${role}Column`);

/** Describes the columns for an error message, by their header names or else by the first row's cells. */
function listColumns({ columns, hasHeader, sample }: Table): string {
  const shown = columns.slice(0, SHOWN_COLUMNS).map((name, column) => {
    const label = hasHeader ? name : cellAt(sample[0], column);
    return `${column + 1} ${JSON.stringify(truncate(label, SHOWN_CHARACTERS))}`;
  });
  const lead = hasHeader ? 'Its columns are' : 'It has no header, and its columns begin';
  return `${lead}: ${shown.join(', ')}${columns.length > SHOWN_COLUMNS ? ', …' : ''}.`;
}

function ambiguousColumnError(table: Table, role: Role): BertmcnError {
  const cause = `cannot tell which column holds the ${role === 'text' ? 'phrases' : 'concepts'}.`;
  const advice = msg`Pass ${optionFor(role)} with its name or number.`;
  const message = msg`${table.name}: ${cause} ${listColumns(table)} ${advice}`;
  return new BertmcnError('BAD_DATA', message, { option: `${role}Column` });
}

function requireOne(table: Table, role: Role, candidates: number[]): number {
  if (candidates.length !== 1) throw ambiguousColumnError(table, role);
  return candidates[0];
}

function otherColumns(table: Table, taken: (number | undefined)[]): number[] {
  return [...table.columns.keys()].filter((column) => !taken.includes(column));
}

/** The column that the caller chose for a role. */
function chosenColumn(table: Table, options: ColumnOptions, role: Role): number | undefined {
  const wanted = options[`${role}Column`];
  if (wanted === undefined) return undefined;
  const matches = columnsCalled(table.columns, wanted);
  if (matches.length > 0) return requireOne(table, role, matches);
  const cause = `${table.name} has no column '${wanted}'. ${listColumns(table)}`;
  throw new BertmcnError('INVALID_OPTION', msg`${cause} Pass one of them as ${optionFor(role)}.`);
}

/** The columns not yet `taken` whose header matches the highest-priority list in `names`. */
function byHeader(table: Table, names: string[][], taken: (number | undefined)[]): number[] {
  const free = table.hasHeader ? otherColumns(table, taken) : [];
  const matches = names.map((rank) => free.filter((at) => rank.includes(headerKey(table.columns[at]))));
  return matches.find((columns) => columns.length > 0) ?? [];
}

async function looksLikeConceptNames(rows: Row[], column: number, concept: number): Promise<boolean> {
  return (await countDistinct(rows, column)) < rows.length && isDeterminedByConcept(rows, column, concept);
}

/** Finds the column of phrases from the cells alone, taking care not to pick the column of concept names. */
async function textByContent(table: Table, rows: Row[], free: number[], concept?: number): Promise<number> {
  const { words } = splitByContent(table, free);
  // If another column is empty, it may be the phrases' column, and the only words may be concept names.
  if (words.length === 1 && concept !== undefined && free.some((at) => isEmptyColumn(table, at))) {
    if (await looksLikeConceptNames(rows, words[0], concept)) throw ambiguousColumnError(table, 'text');
  }
  if (words.length !== 2 || concept === undefined) return requireOne(table, 'text', words);
  const phrases: number[] = [];
  for (const column of words) if (!(await isDeterminedByConcept(rows, column, concept))) phrases.push(column);
  const text = requireOne(table, 'text', phrases);
  // A column of names with misspellings also varies within a concept, but never more than the phrases do.
  const name = words[0] === text ? words[1] : words[0];
  if ((await countDistinct(rows, text)) <= (await countDistinct(rows, name)))
    throw ambiguousColumnError(table, 'text');
  return text;
}

async function conceptByHeader(table: Table, rows: Row[], taken: (number | undefined)[]): Promise<number> {
  const concept = requireOne(table, 'concept', byHeader(table, CONCEPT_NAMES, taken));
  const [id] = byHeader(table, [['id']], taken);
  if (id === undefined) return concept;
  // A column called `id` often numbers the records. It holds concepts only if they repeat or have names.
  const repeats = (await countDistinct(rows, id)) < rows.length;
  if (concept !== id) {
    const isNameOfId =
      repeats && !isIdColumn(table.sample, concept) && (await isDeterminedByConcept(rows, concept, id));
    return isNameOfId ? id : concept;
  }
  const isNamed = byHeader(table, NAME_NAMES, taken).length > 0;
  if (isCounter(table.sample, id) || !(repeats || isNamed)) throw ambiguousColumnError(table, 'concept');
  return id;
}

async function conceptByContent(table: Table, rows: Row[], free: number[], options: ColumnOptions) {
  const { ids, words } = splitByContent(table, free);
  if (ids.length > 0 || words.length !== 2) return requireOne(table, 'concept', ids.length > 0 ? ids : free);
  // Of two columns of words, the one with fewer distinct values holds the labels.
  const counts = [await countDistinct(rows, words[0]), await countDistinct(rows, words[1])];
  if (counts[0] === counts[1]) throw ambiguousColumnError(table, 'concept');
  const concept = words[counts[0] < counts[1] ? 0 : 1];
  const label = cellAt(rows[0], concept);
  const recurs = rows.some((row, index) => index > 0 && cellAt(row, concept) === label);
  if (recurs || options.header !== undefined) return concept;
  const cause = `cannot tell whether this line is a header. ${listColumns(table)}`;
  const advice = msg`Pass ${optionFor('text')} and ${optionFor('concept')}, by name if it is one and by number if not.`;
  throw dataError(table.name, rows[0].line, msg`${cause} ${advice}`);
}

/**
 * Finds the column indices of labelled phrases. It needs all the `rows`, because a table may begin with thousands
 * of rows whose phrase is just the concept's name.
 */
export async function findExampleColumns(table: Table, rows: Row[], options: Options) {
  if (table.columns.length < 2) {
    const cause = `found one column, but examples need a phrase and a concept. ${listColumns(table)}`;
    throw dataError(table.name, undefined, msg`${cause} If it has more, pass ${option('delimiter')}.`);
  }
  let [text, concept, name] = ROLES.map((role) => chosenColumn(table, options, role));
  if (text !== undefined && text === concept) {
    const message = msg`${optionFor('text')} and ${optionFor('concept')} are the same column. Choose two different ones.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }
  const named = textByName(table, otherColumns(table, [concept, name]));
  if (named.length > 0) text ??= requireOne(table, 'text', named);
  const isHeaded = table.hasHeader && (text !== undefined || byHeader(table, CONCEPT_NAMES, []).length > 0);
  concept ??= isHeaded
    ? await conceptByHeader(table, rows, [text, name])
    : await conceptByContent(table, rows, otherColumns(table, [text, name]), options);
  const [knownName] = byHeader(table, NAME_NAMES.slice(0, 1), [text, concept]);
  const free = otherColumns(table, [concept, name ?? knownName]);
  // The content comes first, because a header such as `Reported reaction` may be over the concept names.
  text ??= await textByContent(table, rows, free, concept).catch(() =>
    requireOne(table, 'text', textByDescription(table, free)),
  );

  // A vague header such as `term` may be over the concept names, with the phrases under an unknown header.
  if (options.textColumn === undefined && !TEXT_NAMES[0].includes(headerKey(table.columns[text]))) {
    const rivals = splitByContent(table, otherColumns(table, [text, concept, name ?? knownName])).words;
    if (rivals.length > 0 && (await looksLikeConceptNames(rows, text, concept)))
      throw ambiguousColumnError(table, 'text');
  }

  const others = table.hasHeader
    ? byHeader(table, NAME_NAMES, [text, concept])
    : splitByContent(table, otherColumns(table, [text, concept])).words;
  // A `name` column that varies within a concept may hold patients' names, which must not end up in a model.
  for (const column of others) {
    if (name === undefined && (column === knownName || (await isDeterminedByConcept(rows, column, concept))))
      name = column;
  }
  if (table.hasHeader && options.textColumn === undefined) {
    const unused = unlabelled(table, otherColumns(table, [text, concept, name]));
    if (unused.length > 0) announceText(table, text, unused, options);
  }
  return { text, concept, name };
}

/** Finds the index of the column of phrases in a table that may have no concepts. A guess gets a notice. */
export async function findTextColumn(table: Table, options: Options): Promise<number> {
  if (table.columns.length === 0) return 0;
  const chosen = chosenColumn(table, options, 'text');
  if (chosen !== undefined) return chosen;
  const all = otherColumns(table, []);
  if (all.length === 1) return 0;
  const [free, byName] = [unlabelled(table, all), textByName(table, all)];
  const named = byName.length > 0 ? byName : textByDescription(table, all);
  const { ids } = splitByContent(table, table.hasHeader ? [] : all);
  const text =
    named.length > 0
      ? requireOne(table, 'text', named)
      : await textByContent(table, table.sample, free, ids.length === 1 ? ids[0] : undefined);
  announceText(table, text, unlabelled(table, otherColumns(table, [text])), options);
  return text;
}
