// Reads the work that version 0.1 left in the browser.

/** @import { Answer, Entry, Job, PostMention } from './types.js' */

/**
 * It kept a post as a table with a row for each mention, and the mentions as that table's predictions.
 * @param {Job} job
 * @param {Answer[]} answers
 * @returns {Job}
 */
export function upgradeJob(job, answers) {
  if (!job.post) return job;
  const { text } = job.post;
  const mentions = [/** @type {PostMention[]} */ (answers)];
  return {
    ...job,
    columns: ['text'],
    rows: [[text]],
    phrases: [text],
    textColumn: 0,
    hasPosts: true,
    mentions,
  };
}

/**
 * Its decisions had one concept, and held for all the mentions with the same words and answer.
 * @param {Entry} stored
 * @param {Job} job
 * @returns {Entry[]}
 */
export function upgradeEntry({ concept, ...entry }, { mentions, keys }) {
  if (concept === undefined) return [entry];
  const upgraded = { ...entry, concepts: concept ? [concept] : [] };
  if (!mentions) return [upgraded];
  return mentions[0].flatMap((mention, index) =>
    JSON.stringify([keys[index], mention.concept?.id]) === entry.group
      ? { ...upgraded, group: `0 ${index}` }
      : [],
  );
}
