// The tables that a review gives.
import { cellsUnder, isSuggestion, listsMentions } from './columns.js';
import { describeLabels, MentionItem } from './mention-item.js';
import { PostReview, rowOfId } from './post-review.js';

/** @import { Item } from './item.js' */
/** @import { Review } from './review.js' */
/** @import { TableReview } from './table-review.js' */
/** @import { Cell, Concept, Prediction, Sheet } from './types.js' */

const LABEL_COLUMNS = /** @type {const} */ ([
  ...['start', 'end', 'expanded', 'negated', 'uncertain', 'historical', 'subject'],
  ...['kind', 'hypothetical', 'role', 'severity', 'outcome', 'dose'],
]);

/** @param {number | undefined} confidence */
const rounded = (confidence) => (confidence === undefined ? null : Number(confidence.toFixed(4)));

/**
 * The cells of ids and of names. Several are joined as `train` and `evaluate` read them.
 * @param {(Pick<Concept, 'id' | 'name'> | null | undefined)[]} concepts
 */
function conceptCells(concepts = []) {
  const given = concepts.flatMap((concept) => concept ?? []);
  return [given.map(({ id }) => id).join('|') || null, given.map(({ name }) => name).join('|') || null];
}

/**
 * The columns that give a row its code. A phrase that is still unsure has none.
 * @param {Review} review
 */
function codeColumns({ items }) {
  const hasTerms = items.some((item) => item.prediction.preferredTerm);
  const hasUnread = items.some((item) => item.prediction.unsupportedLanguage);
  const terms = hasTerms ? ['pt_id', 'pt_name'] : [];
  const names = [
    'concept_id',
    'concept_name',
    'confidence',
    'status',
    ...terms,
    'reviewer',
    'truncated',
    'model_id',
    ...(hasUnread ? ['unsupported_language'] : []),
  ];
  /**
   * @param {Prediction} prediction
   * @param {Item | undefined} item
   */
  function cellsOf(
    { concept, confidence, status, preferredTerm, truncated, modelId, unsupportedLanguage },
    item,
  ) {
    const decided = item?.entry?.concepts;
    const preferred = decided?.map(({ levels }) => levels?.[0]) ?? [preferredTerm?.concept];
    return [
      ...conceptCells(decided ?? [concept]),
      ...(decided ? [null, 'reviewed'] : [rounded(confidence), status]),
      ...(hasTerms ? conceptCells(preferred) : []),
      item?.entry?.reviewer ?? null,
      truncated,
      modelId,
      ...(hasUnread ? [!decided && unsupportedLanguage === true] : []),
    ];
  }
  return { names, cellsOf };
}

/**
 * @param {MentionItem} mention
 * @param {MentionItem[]} all Those of its post.
 */
function mentionCells({ labels, post, watched }, all) {
  const drugs = all.filter((one) => one.labels.kind === 'drug' && labels.drugs?.includes(one.id));
  return [
    post.slice(labels.start, labels.end),
    ...LABEL_COLUMNS.map((name) => labels[name] ?? null),
    drugs.map(({ concepts, text }) => concepts[0]?.name ?? text).join('|'),
    drugs.map(({ concepts }) => concepts[0]?.id).join('|'),
    watched,
  ];
}

/**
 * A row for each mention, with its post's other cells. A post with none has a row too, so that it is counted.
 * @param {PostReview} review
 * @returns {Sheet}
 */
function codedMentions(review) {
  const { job, otherColumns } = review;
  const { names, cellsOf } = codeColumns(review);
  const added = ['mention', ...LABEL_COLUMNS, 'drug_names', 'drug_ids', 'watched', ...names];
  const rows = (job.typedRows ?? job.rows).flatMap((cells, row) => {
    const own = [...otherColumns.map((column) => cells[column]), row + 1];
    const mentions = review.mentions[row].filter(({ status }) => status !== 'removed');
    if (mentions.length === 0) return [[...own, ...added.map(() => null)]];
    return mentions.map((one) => [...own, ...mentionCells(one, mentions), ...cellsOf(one.prediction, one)]);
  });
  return { columns: otherColumns.map((column) => job.columns[column]), added: ['source', ...added], rows };
}

/**
 * Every row as it came, with its code.
 * @param {TableReview | PostReview} review
 * @returns {Sheet}
 */
export function codedSheet(review) {
  if (review instanceof PostReview) return codedMentions(review);
  const { names, cellsOf } = codeColumns(review);
  const rows = (review.job.typedRows ?? review.job.rows).map((cells, row) => {
    const { prediction, item } = review.at(row);
    return [...cells, ...cellsOf(prediction, item)];
  });
  return { columns: review.job.columns, added: names, rows };
}

/** @param {Item} item */
function exampleCells({ text, concepts }) {
  const [ids, names] = conceptCells(concepts);
  return [text, ids ?? 'none', names];
}

/**
 * What mentions can teach of a phrase wherever it stands: only a code that all those with its words have.
 * @param {Item[]} items
 */
function agreedMentions(items) {
  /** @type {Map<string, Item[]>} */
  const byWords = new Map();
  for (const item of items) {
    const words = item.text.toLowerCase().replace(/\s+/g, ' ');
    const same = byWords.get(words) ?? [];
    same.push(item);
    byWords.set(words, same);
  }
  /** @param {Item} item */
  const codesOf = ({ concepts, status }) => (status === 'removed' ? null : conceptCells(concepts)[0]);
  return [...byWords.values()].flatMap((same) => {
    const decided = same.find((item) => item.status === 'reviewed' && codesOf(item));
    return decided && same.every((item) => codesOf(item) === codesOf(decided)) ? decided : [];
  });
}

/**
 * The corrections, for `update`'s `examples`. That treats all spellings of a phrase as one, so the latest decision wins.
 * @param {Review} review
 * @returns {Sheet}
 */
export function correctionsSheet({ job, items, log, byId }) {
  const columns = ['text', 'concept_id', 'concept_name'];
  if (job.hasPosts || listsMentions(job)) return { columns, rows: agreedMentions(items).map(exampleCells) };
  const sets = isSuggestion(job) ? cellsUnder(job, 'set') : undefined;
  /** @type {Map<unknown, Cell[]>} */
  const latest = new Map();
  for (const entry of log.entries) {
    const item = byId.get(entry.group);
    if (item?.entry === entry && item.rows.some((row) => sets?.[row] !== 'test'))
      latest.set(job.keys[item.rows[0]], exampleCells(item));
  }
  return { columns, rows: [...latest.values()] };
}

/**
 * The decided rows that `suggest` set aside. They stay out of the corrections, so that no model learns them.
 * @param {TableReview} review
 * @returns {Sheet}
 */
export function testSheet(review) {
  const [sets = [], counts = []] = ['set', 'count'].map((name) => cellsUnder(review.job, name));
  const rows = sets.flatMap((set, row) => {
    const { item } = review.at(row);
    return set === 'test' && item?.status === 'reviewed'
      ? [[...exampleCells(item), Number(counts[row]) || 1]]
      : [];
  });
  return { columns: ['text', 'concept_id', 'concept_name', 'count'], rows };
}

/**
 * @param {Review} review
 * @returns {Sheet}
 */
export function logSheet(review) {
  const hasPosts = review instanceof PostReview;
  const rows = review.log.entries.map((entry) => {
    const item = review.byId.get(entry.group);
    const { text, status, candidates, confidence, modelId } = entry.prediction ?? item?.answer ?? {};
    const suggestion = status === 'no-match' ? undefined : candidates?.[0]?.concept;
    const labels = item instanceof MentionItem ? (entry.labels ?? item.foundLabels) : undefined;
    const words = item instanceof MentionItem && labels ? item.wordsOf(labels) : text;
    const place = hasPosts
      ? [review.titleOf(rowOfId(entry.group)), labels?.start, labels?.end, labels && describeLabels(labels)]
      : [];
    return [
      ...[entry.time, entry.reviewer, words, item?.count],
      ...[...conceptCells([suggestion]), rounded(suggestion && confidence), status],
      ...[entry.decision, ...conceptCells(entry.concepts), modelId, ...place],
    ].map((cell) => cell ?? null);
  });
  const columns = [
    ...['time', 'reviewer', 'text', 'rows', 'suggestion_id', 'suggestion_name', 'confidence', 'status'],
    ...['decision', 'concept_id', 'concept_name', 'model_id'],
    ...(hasPosts ? ['post', 'start', 'end', 'attributes'] : []),
  ];
  return { columns, rows };
}
