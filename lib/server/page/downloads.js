// Builds the three downloads of a review. The server writes the files, in the same way as `bertmcn predict`.
import { call } from './api.js';

/** @import { Review } from './review.js' */
/** @import { Cell, Concept, Sheet } from './types.js' */

/** @param {number | undefined} confidence */
const rounded = (confidence) => (confidence === undefined ? null : Number(confidence.toFixed(4)));

/** @param {Pick<Concept, 'id' | 'name'> | null | undefined} concept */
const cellsOf = (concept) => [concept?.id ?? null, concept?.name ?? null];

/**
 * Every row as it came, with its code. A phrase that is still unsure has none.
 * @param {Review} review
 * @returns {Sheet}
 */
function coded(review) {
  const hasTerms = review.groups.some(({ prediction }) => prediction.preferredTerm);
  const rows = review.job.rows.map((cells, row) => {
    const { prediction, group } = review.at(row);
    const entry = group?.decisions.at(-1);
    const term = entry ? entry.concept?.levels?.[0] : prediction?.preferredTerm?.concept;
    return [
      ...cells,
      ...cellsOf(entry ? entry.concept : prediction?.concept),
      entry ? null : rounded(prediction?.confidence),
      entry ? 'reviewed' : (prediction?.status ?? null),
      ...(hasTerms ? cellsOf(term) : []),
      entry?.reviewer ?? null,
      prediction?.truncated ?? null,
      prediction?.modelId ?? null,
    ];
  });
  const terms = hasTerms ? ['pt_id', 'pt_name'] : [];
  const added = [
    'concept_id',
    'concept_name',
    'confidence',
    'status',
    ...terms,
    'reviewer',
    'truncated',
    'model_id',
  ];
  return { columns: review.job.columns, added, rows };
}

/**
 * The corrections, for `update`'s `examples`. That treats all spellings of a phrase as one, so the latest decision wins.
 * @param {Review} review
 * @returns {Sheet}
 */
function corrections(review) {
  /** @type {Map<unknown, Cell[]>} */
  const latest = new Map();
  for (const entry of review.log) {
    const group = review.group(entry.group);
    if (group?.decisions.at(-1) !== entry) continue;
    const [key] = JSON.parse(group.id);
    latest.set(key, [group.prediction.text, entry.concept?.id ?? 'none', entry.concept?.name ?? null]);
  }
  return { columns: ['text', 'concept_id', 'concept_name'], rows: [...latest.values()] };
}

/**
 * @param {Review} review
 * @returns {Sheet}
 */
function log(review) {
  const rows = review.log.flatMap(({ group: id, time, reviewer, decision, concept }) => {
    const group = review.group(id);
    if (!group) return [];
    const { text, status, candidates, confidence, modelId } = group.prediction;
    const suggestion = status === 'no-match' ? undefined : candidates[0]?.concept;
    const offered = [...cellsOf(suggestion), rounded(suggestion && confidence), status];
    return [[time, reviewer, text, group.rows, ...offered, decision, ...cellsOf(concept), modelId]];
  });
  const offered = ['suggestion_id', 'suggestion_name', 'confidence', 'status'];
  return {
    columns: [
      'time',
      'reviewer',
      'text',
      'rows',
      ...offered,
      'decision',
      'concept_id',
      'concept_name',
      'model_id',
    ],
    rows,
  };
}

const SHEETS = { coded, corrections, log };

/**
 * @param {Review} review
 * @param {keyof typeof SHEETS} kind
 * @param {string} format
 */
export async function download(review, kind, format) {
  const { name, delimiter } = review.job;
  const body = { ...SHEETS[kind](review), format, delimiter: delimiter === ';' ? ';' : ',' };
  const file = await (await call('review/write', body)).blob();
  const link = document.createElement('a');
  link.href = URL.createObjectURL(file);
  link.download = `${name.replace(/\.\w+(\.gz)?$/, '')}-${kind}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
