// Takes over the decisions in a colleague's download.
import { ask } from './api.js';
import { cellsUnder, columnCalled, isSuggestion } from './columns.js';
import { counted } from './dom.js';

/** @import { Concept, Imported, Job, PostMention } from './types.js' */

const CODING_COLUMNS = ['concept_id', 'status', 'model_id'];
/** The columns that this page and `predict` add. They would not follow a correction. */
const ADDED_COLUMNS = [
  ...CODING_COLUMNS,
  ...['concept_name', 'confidence', 'candidates', 'why', 'reviewer', 'truncated', 'unsupported_language'],
  ...[
    'pt_id',
    'pt_name',
    'pt_confidence',
    'xrefs',
    'mapped_id',
    'mapped_name',
    'ancestor_id',
    'ancestor_name',
  ],
];
/** The keys of a post's line that are not the user's own columns. */
const POST_KEYS = ['mentions', 'reviewer', 'fields', 'watched', 'unsupportedLanguage'];
const SHOWN_IDS = 5;

/**
 * Replaces each concept with the model's own, which has its levels. One that the model lacks stays, with a notice.
 * @param {(Imported | undefined)[]} all
 */
async function resolveConcepts(all) {
  const decisions = all.filter((one) => one?.concepts !== undefined);
  const ids = [...new Set(decisions.flatMap((one) => one?.concepts?.map(({ id }) => id) ?? []))];
  /** @type {Concept[]} */
  const found = await ask('review/concepts', { ids });
  const known = new Map(found.map((concept) => [concept.id, concept]));
  for (const one of decisions)
    if (one) one.concepts = one.concepts?.map((given) => known.get(given.id) ?? given);
  const unknown = ids.filter((id) => !known.has(id));
  const listed = `${unknown.slice(0, SHOWN_IDS).join(', ')}${unknown.length > SHOWN_IDS ? ', …' : ''}`;
  return [
    ...(decisions.length > 0
      ? [`Carrying on from ${counted(decisions.length, 'decision')} in the file.`]
      : []),
    ...(unknown.length > 0
      ? [`The model lacks ${counted(unknown.length, 'code')} of the file: ${listed}.`]
      : []),
  ];
}

/**
 * @param {string} ids A cell with one id or several. One that is empty, or `none`, is "no concept".
 * @param {string} names
 */
function conceptsIn(ids, names = '') {
  const parts = (/** @type {string} */ cell) => cell.split('|').map((part) => part.trim());
  return /^(none)?$/i.test(ids) ? [] : parts(ids).map((id, at) => ({ id, name: parts(names)[at] || id }));
}

/**
 * Drops the columns that the decisions came from, so that the next download has one set of them.
 * @param {Job} job
 * @param {(Imported | undefined)[]} imported
 * @param {number[]} dropped
 * @returns {Promise<Job>}
 */
async function withDecisions(job, imported, dropped) {
  const kept = [...job.columns.keys()].filter((column) => !dropped.includes(column));
  return {
    ...job,
    columns: kept.map((column) => job.columns[column]),
    rows: job.rows.map((cells) => kept.map((column) => cells[column])),
    typedRows: job.typedRows?.map((cells) => kept.map((column) => cells[column])),
    textColumn: kept.indexOf(job.textColumn ?? -1),
    imported,
    notices: [...job.notices, ...(await resolveConcepts(imported))],
  };
}

/** @param {Job} job One that this page or `predict` has coded. */
function withEarlierCoding(job) {
  const first = Math.min(...CODING_COLUMNS.map((name) => columnCalled(job, name)));
  /** @param {string} name A `reviewer` or a `confidence` before those columns is the user's own. */
  function addedColumn(name) {
    const column = columnCalled(job, name);
    return column >= first && column !== job.textColumn ? column : -1;
  }
  const read = ['concept_id', 'concept_name', 'status', 'reviewer'].map(addedColumn);
  const imported = job.rows.map((cells) => {
    const [ids, names, status, reviewer] = read.map((column) => String(cells[column] ?? '').trim());
    // The model gives no code with these statuses, so a person typed it.
    const isTyped = ids !== '' && ['unsure', 'no-match'].includes(status);
    return status === 'reviewed' || isTyped ? { reviewer, concepts: conceptsIn(ids, names) } : undefined;
  });
  const notices = [
    ...job.notices,
    'The file was coded before. Rows that no person decided are coded afresh.',
  ];
  return withDecisions({ ...job, notices }, imported, ADDED_COLUMNS.map(addedColumn));
}

/**
 * Takes the decisions from a coded table, or from the labels typed into one of `suggest`. Any other stays as it is.
 * @param {Job} job
 */
export function withImportedCodes(job) {
  if (CODING_COLUMNS.every((name) => columnCalled(job, name) >= 0)) return withEarlierCoding(job);
  const labels = isSuggestion(job) && cellsUnder(job, 'concept');
  if (!labels) return job;
  const imported = labels.map((ids) => (ids ? { reviewer: '', concepts: conceptsIn(ids) } : undefined));
  return withDecisions(job, imported, [columnCalled(job, 'concept')]);
}

/**
 * @param {string | undefined} json
 * @returns {Record<string, unknown>}
 */
function parseFields(json) {
  return json?.startsWith('{') ? JSON.parse(json) : {};
}

/**
 * Makes a job of posts from JSON Lines that have `mentions`, as this page and `annotate` write them.
 * @param {Job} job
 * @returns {Promise<Job>}
 */
export async function withImportedMentions(job) {
  const [lists, reviewers] = [cellsUnder(job, 'mentions'), cellsUnder(job, 'reviewer')];
  const posts = job.phrases.map((text, row) => ({ text, mentions: lists?.[row] ?? '' }));
  /** @type {{ mentions: PostMention[][], notices: string[] }} */
  const { mentions, notices: warnings } = await ask('review/mentions', { name: job.name, posts });
  const notices = await resolveConcepts(mentions.flat().map((mention) => mention.imported));

  const nested = cellsUnder(job, 'fields')?.map(parseFields) ?? [];
  const own = job.columns.filter((name) => !POST_KEYS.includes(name));
  const fields = [...new Set(nested.flatMap(Object.keys))];
  return {
    ...job,
    columns: [...fields, ...own],
    rows: job.rows.map((cells, row) => [
      ...fields.map((name) => String(nested[row][name] ?? '')),
      ...own.map((name) => cells[job.columns.indexOf(name)]),
    ]),
    textColumn: fields.length + own.indexOf(job.columns[job.textColumn ?? -1]),
    typedRows: undefined,
    hasPosts: true,
    mentions,
    imported: reviewers?.map((reviewer) => (reviewer ? { reviewer } : undefined)),
    notices: [...job.notices, ...warnings, ...notices],
  };
}
