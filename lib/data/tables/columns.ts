import { BertmcnError, dataError } from '../../errors.js';
import { isCounter, isIdColumn } from '../ids.js';
import { brief } from './cell.js';
import { byKind, countValues, followsConcept, isEmptyColumn } from './column-content.js';
import { CONCEPT_NAMES, NAME_NAMES, TEXT_NAMES } from './column-names.js';
import { type ColumnOptions, columnsCalled } from './column-options.js';
import { headerKey } from './header.js';
import { cellAt, type Row } from './row.js';
import type { Table } from './table.js';

type Role = 'text' | 'concept' | 'name';

/** Positions from 0. */
export interface ExampleColumns {
  text: number;
  concept: number;
  name?: number;
}

const SHOWN_COLUMNS = 30;
const SHOWN_CHARACTERS = 24;

function optionFor(role: Role): string {
  return `${role}Column (--${role}-column)`;
}

/** Lists the columns by header, or else by the start of the first row. */
function listColumns({ columns, hasHeader, sample }: Table): string {
  const shown = columns.slice(0, SHOWN_COLUMNS).map((name, column) => {
    const label = hasHeader ? name : cellAt(sample[0], column);
    return `${column + 1} ${JSON.stringify(brief(label, SHOWN_CHARACTERS))}`;
  });
  const lead = hasHeader ? 'Its columns are' : 'It has no header, and its columns begin';
  return `${lead}: ${shown.join(', ')}${columns.length > SHOWN_COLUMNS ? ', …' : ''}.`;
}

function cannotTell(table: Table, role: Role): BertmcnError {
  const cause = `cannot tell which column holds the ${role === 'text' ? 'phrases' : 'concepts'}.`;
  return dataError(
    table.name,
    undefined,
    `${cause} ${listColumns(table)} Pass ${optionFor(role)} with its name or number.`,
  );
}

function only(table: Table, role: Role, candidates: number[]): number {
  if (candidates.length !== 1) throw cannotTell(table, role);
  return candidates[0];
}

function otherColumns(table: Table, taken: (number | undefined)[]): number[] {
  return [...table.columns.keys()].filter((column) => !taken.includes(column));
}

/** The column that the caller chose for a role. */
function chosen(table: Table, options: ColumnOptions, role: Role): number | undefined {
  const wanted = options[`${role}Column`];
  if (wanted === undefined) return undefined;
  const matches = columnsCalled(table.columns, wanted);
  if (matches.length > 0) return only(table, role, matches);
  throw new BertmcnError(
    'INVALID_OPTION',
    `${table.name} has no column '${wanted}'. ${listColumns(table)} Pass one of them as ${optionFor(role)}.`,
  );
}

/** The columns with the best-ranked of `names`. */
function byHeader(table: Table, names: string[][], taken: (number | undefined)[]): number[] {
  const free = table.hasHeader ? otherColumns(table, taken) : [];
  const matches = names.map((rank) => free.filter((at) => rank.includes(headerKey(table.columns[at]))));
  return matches.find((columns) => columns.length > 0) ?? [];
}

async function isLikeNames(rows: Row[], column: number, concept: number): Promise<boolean> {
  return (await countValues(rows, column)) < rows.length && followsConcept(rows, column, concept);
}

/** Finds the phrases among columns of words. Beside them may stand the concepts' names, which are the answer. */
async function textByContent(table: Table, rows: Row[], free: number[], concept?: number): Promise<number> {
  const { words } = byKind(table, free);
  // With an empty column beside them, the only words may be names whose phrases were lost.
  if (words.length === 1 && concept !== undefined && free.some((at) => isEmptyColumn(table, at))) {
    if (await isLikeNames(rows, words[0], concept)) throw cannotTell(table, 'text');
  }
  if (words.length !== 2 || concept === undefined) return only(table, 'text', words);
  const phrases: number[] = [];
  for (const column of words) if (!(await followsConcept(rows, column, concept))) phrases.push(column);
  const text = only(table, 'text', phrases);
  // A misspelt name also fails to follow its id, but names never vary more than phrases.
  const name = words[0] === text ? words[1] : words[0];
  if ((await countValues(rows, text)) <= (await countValues(rows, name))) throw cannotTell(table, 'text');
  return text;
}

async function conceptByHeader(table: Table, rows: Row[], taken: (number | undefined)[]): Promise<number> {
  const concept = only(table, 'concept', byHeader(table, CONCEPT_NAMES, taken));
  const [id] = byHeader(table, [['id']], taken);
  if (id === undefined) return concept;
  // `id` as often numbers the records as it names the concept. Concepts repeat, or have a name beside them.
  const repeats = (await countValues(rows, id)) < rows.length;
  if (concept !== id) {
    const isNameOfId =
      repeats && !isIdColumn(table.sample, concept) && (await followsConcept(rows, concept, id));
    return isNameOfId ? id : concept;
  }
  const isNamed = byHeader(table, NAME_NAMES, taken).length > 0;
  if (isCounter(table.sample, id) || !(repeats || isNamed)) throw cannotTell(table, 'concept');
  return id;
}

async function conceptByContent(
  table: Table,
  rows: Row[],
  free: number[],
  options: ColumnOptions,
): Promise<number> {
  const { ids, words } = byKind(table, free);
  if (ids.length > 0 || words.length !== 2) return only(table, 'concept', ids.length > 0 ? ids : free);
  // Two columns of words: labels repeat more than phrases do.
  const counts = [await countValues(rows, words[0]), await countValues(rows, words[1])];
  if (counts[0] === counts[1]) throw cannotTell(table, 'concept');
  const concept = words[counts[0] < counts[1] ? 0 : 1];
  const label = cellAt(rows[0], concept);
  if (
    options.header === undefined &&
    !rows.some((row, index) => index > 0 && cellAt(row, concept) === label)
  ) {
    const cause = `cannot tell whether this line is a header. ${listColumns(table)}`;
    throw dataError(
      table.name,
      rows[0].line,
      `${cause} Pass ${optionFor('text')} and ${optionFor('concept')}, by name if it is one and by number if not.`,
    );
  }
  return concept;
}

/** Finds the columns of labelled phrases. `rows` is the whole table: its start can be all names. */
export async function findExampleColumns(
  table: Table,
  rows: Row[],
  options: ColumnOptions,
): Promise<ExampleColumns> {
  if (table.columns.length < 2) {
    const cause = `found one column, but examples need a phrase and a concept. ${listColumns(table)}`;
    throw dataError(table.name, undefined, `${cause} If it has more, pass delimiter (--delimiter).`);
  }
  let [text, concept, name] = (['text', 'concept', 'name'] as const).map((role) =>
    chosen(table, options, role),
  );
  if (text !== undefined && text === concept) {
    const message = `${optionFor('text')} and ${optionFor('concept')} are the same column. Choose two different ones.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }
  const named = byHeader(table, TEXT_NAMES, [concept, name]);
  if (named.length > 0) text ??= only(table, 'text', named);
  const isHeaded = table.hasHeader && (text !== undefined || byHeader(table, CONCEPT_NAMES, []).length > 0);
  concept ??= isHeaded
    ? await conceptByHeader(table, rows, [text, name])
    : await conceptByContent(table, rows, otherColumns(table, [text, name]), options);
  const [knownName] = byHeader(table, NAME_NAMES.slice(0, 1), [text, concept]);
  text ??= await textByContent(table, rows, otherColumns(table, [concept, name ?? knownName]), concept);

  // A header such as `term` may stand over the names, while the phrases have one that is not known.
  if (options.textColumn === undefined && !TEXT_NAMES[0].includes(headerKey(table.columns[text]))) {
    const rivals = byKind(table, otherColumns(table, [text, concept, name ?? knownName])).words;
    if (rivals.length > 0 && (await isLikeNames(rows, text, concept))) throw cannotTell(table, 'text');
  }

  const others = table.hasHeader
    ? byHeader(table, NAME_NAMES, [text, concept])
    : byKind(table, otherColumns(table, [text, concept])).words;
  // A `name` that varies within a concept is somebody's, and must not end up in a model.
  for (const column of others) {
    if (name === undefined && (column === knownName || (await followsConcept(rows, column, concept))))
      name = column;
  }
  return { text, concept, name };
}

/** The position, from 0, of the phrases in a table that need not have concepts. */
export async function findTextColumn(table: Table, options: ColumnOptions): Promise<number> {
  if (table.columns.length === 0) return 0;
  const column = chosen(table, options, 'text');
  if (column !== undefined) return column;
  const named = byHeader(table, TEXT_NAMES, []);
  if (named.length > 0) return only(table, 'text', named);
  const free = otherColumns(table, []);
  if (free.length === 1) return 0;
  const { ids } = byKind(table, free);
  // With a header, a column of words that has the name of something else is not the phrases.
  const unnamed = otherColumns(table, byHeader(table, [[CONCEPT_NAMES, NAME_NAMES].flat(2)], []));
  return textByContent(
    table,
    table.sample,
    unnamed,
    !table.hasHeader && ids.length === 1 ? ids[0] : undefined,
  );
}
