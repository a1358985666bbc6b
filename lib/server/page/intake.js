// Turns pasted text or a dropped file into a stored job.
import { ask } from './api.js';
import { cellsUnder, listsMentions } from './columns.js';
import { withImportedCodes, withImportedMentions } from './imported.js';
import { addJob } from './store.js';

/** @import { Job } from './types.js' */

/**
 * @param {Job} table
 * @param {boolean} hasPosts
 * @returns {Promise<Job>}
 */
async function jobOf(table, hasPosts) {
  if (cellsUnder(table, 'mentions')?.some((cell) => /^\[\s*[{\]]/.test(cell)))
    return withImportedMentions(table);
  if (hasPosts) return { ...table, hasPosts };
  const keys = listsMentions(table) ? [...table.rows.keys()] : table.keys;
  return withImportedCodes({ ...table, keys, watchlist: await ask('review/watchlist') });
}

/**
 * Returns the job's id, and the file's columns.
 * @param {File} file
 * @param {Record<string, string>} options Those of the server's reader, and `holds`: `phrases` or `posts`.
 */
export async function addFile(file, { holds, ...options }) {
  const { name } = file;
  /** @type {{ columns: string[], rows: string[][], textColumn: number, groups: number[], choices: unknown, delimiter?: string, notices: string[] }} */
  const { groups, choices, ...table } = await ask(
    `review/read?${new URLSearchParams({ ...options, name })}`,
    file,
  );
  const { columns, textColumn } = table;
  const isEvident = columns.length === 1 || table.notices.some((notice) => notice.includes('"Text column"'));
  const notices = isEvident ? [] : [`The text is read from the column "${columns[textColumn]}".`];
  const job = {
    ...table,
    name,
    created: new Date().toISOString(),
    phrases: table.rows.map((cells) => cells[textColumn]),
    keys: groups,
    notices: [...notices, ...table.notices],
  };
  return { id: await addJob(await jobOf(job, holds === 'posts')), columns };
}

/**
 * @param {string} pasted A post, or a phrase on each line, whatever commas or quotes it has.
 * @param {'phrases' | 'posts'} holds
 */
export async function addPasted(pasted, holds) {
  const texts = holds === 'posts' ? [pasted] : pasted.split(/\r\n?|\n/).filter((line) => line.trim());
  const lines = texts.map((text) => `${JSON.stringify({ text })}\n`);
  return (await addFile(new File(lines, holds === 'posts' ? 'post' : 'list'), { holds })).id;
}
