// Saves a review's files. The server writes the tables, in the same way as `bertmcn predict`.
import { call } from './api.js';
import { isSuggestion } from './columns.js';
import { byId } from './dom.js';
import { postLines } from './post-lines.js';
import { PostReview } from './post-review.js';
import { codedSheet, correctionsSheet, logSheet, testSheet } from './sheets.js';

/** @import { TableReview } from './table-review.js' */
/** @import { Job, Sheet } from './types.js' */

export const DOWNLOADS = ['coded', 'corrections', 'test', 'corrected', 'posts', 'log'];

/**
 * @param {Sheet} sheet
 * @param {Job} job
 */
async function tableFile(sheet, { delimiter }) {
  const format = byId('format', 'select').value;
  const response = await call('review/write', { ...sheet, format, delimiter: delimiter === ';' ? ';' : ',' });
  return { content: await response.blob(), extension: format };
}

/** @param {string[]} lines */
function linesFile(lines) {
  if (lines.length === 0) throw new Error('No post is reviewed yet. Correct one, or mark it as right.');
  return { content: new Blob(lines, { type: 'application/jsonl' }), extension: 'jsonl' };
}

/**
 * The files that a review can give.
 * @param {TableReview | PostReview} review
 * @returns {Record<string, () => ReturnType<typeof linesFile | typeof tableFile>>}
 */
function filesOf(review) {
  const { job } = review;
  const tables = {
    coded: () => tableFile(codedSheet(review), job),
    corrections: () => tableFile(correctionsSheet(review), job),
    log: () => tableFile(logSheet(review), job),
  };
  if (!(review instanceof PostReview))
    return { ...tables, ...(isSuggestion(job) && { test: () => tableFile(testSheet(review), job) }) };
  return {
    ...tables,
    corrected: () => linesFile(postLines(review, 'corrected')),
    posts: () => linesFile(postLines(review, 'all')),
  };
}

/**
 * @param {TableReview | PostReview} review
 * @param {boolean} isCoded
 */
export function offerDownloads(review, isCoded) {
  const files = filesOf(review);
  for (const kind of DOWNLOADS)
    Object.assign(byId(`download-${kind}`), { hidden: !(kind in files), disabled: !isCoded });
}

/**
 * @param {TableReview | PostReview} review
 * @param {string} kind
 */
export async function download(review, kind) {
  const { content, extension } = await filesOf(review)[kind]();
  const stem = review.job.name.replace(/\.\w+(\.gz)?$/, '').replace(/-(coded|corrected|posts)$/, '');
  const link = document.createElement('a');
  link.href = URL.createObjectURL(content);
  link.download = `${stem}-${kind}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
