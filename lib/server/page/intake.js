// Turns pasted text or a dropped file into a stored job.
import { ask } from './api.js';
import { addJob } from './store.js';

/** @import { Mention } from './types.js' */

const ATTRIBUTES = /** @type {const} */ (['negated', 'uncertain', 'historical']);
const COLUMNS = /** @type {const} */ (['start', 'end', 'expanded', ...ATTRIBUTES, 'subject']);

/** @param {Mention} mention */
function labelOf(mention) {
  const subject = mention.subject === 'patient' ? [] : [mention.relative ?? 'somebody else'];
  return [...ATTRIBUTES.filter((name) => mention[name]), ...subject].join(', ');
}

/** @param {string} text */
export async function addPost(text) {
  /** @type {Mention[]} */
  const mentions = await ask('annotate', { text });
  const predictions = mentions.map((mention) => ({ ...mention, text: mention.expanded ?? mention.text }));
  const job = {
    name: 'post',
    created: new Date().toISOString(),
    columns: ['mention', ...COLUMNS],
    rows: mentions.map((mention) => [mention.text, ...COLUMNS.map((name) => mention[name] ?? null)]),
    phrases: predictions.map((one) => one.text),
    keys: predictions.map((one) => one.text.toLowerCase().replace(/\s+/g, ' ')),
    notices: mentions.length === 0 ? ['No mention of a concept was found.'] : [],
    post: { text, marks: mentions.map((one) => ({ start: one.start, end: one.end, label: labelOf(one) })) },
  };
  return addJob(job, predictions);
}

/**
 * @param {Blob} file
 * @param {string} name
 * @param {Record<string, string>} options
 */
export async function addTable(file, name, options) {
  /** @type {{ columns: string[], rows: string[][], textColumn: number, groups: number[], delimiter?: string, notices: string[] }} */
  const { textColumn, groups, ...table } = await ask(
    `review/read?${new URLSearchParams({ ...options, name })}`,
    file,
  );
  const phrases = table.rows.map((cells) => cells[textColumn]);
  const notices =
    table.columns.length > 1 ? [`The phrases are in the column "${table.columns[textColumn]}".`] : [];
  const created = new Date().toISOString();
  return addJob(
    { ...table, name, created, phrases, keys: groups, notices: [...notices, ...table.notices] },
    [],
  );
}
