// Starts the page, accepts new input, and switches between saved jobs.
import { ask } from './api.js';
import { inTurn, show } from './desk.js';
import { attempt, byId, counted, make, onClick } from './dom.js';
import { download } from './downloads.js';
import { addPost, addTable } from './intake.js';
import { Review } from './review.js';
import { deleteJob, listJobs } from './store.js';

/** @import { PredictorInfo } from './types.js' */

const TABLE_OPTIONS = ['textColumn', 'sheet', 'delimiter', 'encoding', 'header'];
const KINDS = /** @type {const} */ (['coded', 'corrections', 'log']);
const OPEN_JOB = `job ${location.pathname}`;

const [text, file, jobs] = [byId('text', 'textarea'), byId('file', 'input'), byId('jobs', 'select')];

/** @type {Review | undefined} */
let review;

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {Storage} storage
 */
function remember(field, storage) {
  const name = `${field.id} ${location.pathname}`;
  field.value = storage.getItem(name) ?? '';
  field.addEventListener('input', () => storage.setItem(name, field.value));
}

async function showModel() {
  /** @type {PredictorInfo} */
  const { modelId, concepts, calibrated } = await ask('model');
  const confidences = calibrated ? 'calibrated' : 'confidences are not calibrated';
  byId('model').textContent = `Model ${modelId} · ${counted(concepts, 'concept')} · ${confidences}`;
}

/** @param {boolean} isCoded */
function allowDownloads(isCoded) {
  for (const kind of KINDS) byId(`download-${kind}`, 'button').disabled = !isCoded;
}

/** @param {number} [wanted] By default, the newest. */
async function open(wanted) {
  const titles = await listJobs();
  const id = (titles.find(({ job }) => job === wanted) ?? titles.at(-1))?.job;
  const opened = id === undefined ? undefined : await Review.open(id);
  review = opened;
  byId('work').hidden = !opened;
  byId('resume').hidden = true;
  jobs.replaceChildren(
    ...titles.map(({ job, name, created }) => {
      const time = new Date(created).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
      return new Option(`${name}, ${time}`, String(job), false, job === id);
    }),
  );
  byId('notices').replaceChildren(...(opened?.job.notices ?? []).map((notice) => make('li', '', notice)));
  show(opened);
  if (!opened) return;
  sessionStorage.setItem(OPEN_JOB, String(id));
  allowDownloads(opened.uncoded().length === 0);
  if (opened.uncoded().length === 0) return;
  try {
    for await (const left of opened.code()) {
      if (review !== opened) return;
      byId('progress').textContent = `Coding: ${counted(left, 'phrase')} to go`;
    }
  } catch (error) {
    if (review !== opened) return;
    byId('resume').hidden = false;
    throw error;
  }
  if (review !== opened) return;
  allowDownloads(true);
  show(opened);
}

/** @param {File | undefined} table */
async function openFile(table) {
  if (!table) return;
  const given = TABLE_OPTIONS.map((id) => [id, byId(id, id === 'header' ? 'select' : 'input').value]);
  const options = Object.fromEntries(given.filter(([, value]) => value !== ''));
  const job = await addTable(table, table.name, options).catch((error) => {
    byId('table-options', 'details').open = true;
    error.message = error.message.replace(/\w+(?:: \w+)? \(--([a-z-]+)\)/g, '"$1" under Table options');
    throw error;
  });
  await open(job);
}

/** @param {(pasted: string) => Promise<number>} add */
async function openText(add) {
  if (!text.value.trim()) throw new Error('Paste some text first.');
  const job = await add(text.value);
  // The job has its own copy of the text, so clearing the field means that deleting the job removes all of it.
  text.value = '';
  text.dispatchEvent(new Event('input'));
  await open(job);
}

/** @param {string} pasted Each line is a phrase, whatever commas or quotes it has. */
function addLines(pasted) {
  const lines = pasted.split(/\r\n?|\n/).filter((line) => line.trim());
  return addTable(new Blob(lines.map((line) => `${JSON.stringify({ text: line })}\n`)), 'list', {});
}

remember(byId('reviewer', 'input'), localStorage);
remember(byId('key', 'input'), sessionStorage);
remember(text, sessionStorage);
byId('key').addEventListener('change', () => attempt(showModel));
onClick('code-post', () => openText(addPost));
onClick('code-list', () => openText(addLines));
onClick('choose-file', () => file.click());
onClick('resume', () => open(review?.id));
onClick('delete', async () => {
  if (!review || !confirm('Delete this work, with its decisions and its log, from this browser?')) return;
  await deleteJob(review.id);
  sessionStorage.removeItem(`place ${review.id}`);
  await open();
});
for (const kind of KINDS) {
  onClick(`download-${kind}`, () =>
    inTurn(async () => {
      const current = review;
      if (!current) return;
      await current.refresh();
      show(current);
      await download(current, kind, byId('format', 'select').value);
    }),
  );
}
jobs.addEventListener('change', () => attempt(() => open(Number(jobs.value))));
file.addEventListener('change', () =>
  attempt(() => openFile(file.files?.[0]).finally(() => (file.value = ''))),
);
for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    document.body.classList.toggle('dropping', type === 'dragover');
    const dropped = [...event.dataTransfer.files];
    if (type !== 'drop') return;
    attempt(async () => {
      for (const table of dropped) await openFile(table);
    });
  });
}

await attempt(() => Promise.all([open(Number(sessionStorage.getItem(OPEN_JOB))), showModel()]));
