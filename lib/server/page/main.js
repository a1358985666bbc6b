// Starts the page, and connects what is around the desk: new input, saved jobs and downloads.
import './controls.js';
import { catchUp, desk, enqueue, inTurn } from './desk.js';
import { attempt, busy, byId, onClick, showProblem } from './dom.js';
import { DOWNLOADS, download } from './downloads.js';
import { openFile, readAgain } from './files.js';
import { addPasted } from './intake.js';
import { forgetJob, openJob, openJobId } from './jobs.js';
import { showModel } from './model-line.js';
import { onDecisionElsewhere } from './store.js';

const [text, picker, jobs] = [byId('text', 'textarea'), byId('file', 'input'), byId('jobs', 'select')];

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 * @param {Storage} storage
 */
function remember(field, storage) {
  const name = `${field.id} ${location.pathname}`;
  field.value = storage.getItem(name) ?? '';
  field.addEventListener('input', () => storage.setItem(name, field.value));
}

/** @param {'phrases' | 'posts'} holds */
async function openPasted(holds) {
  if (!text.value.trim()) throw new Error('Paste some text first.');
  const job = await busy('Reading…', () => addPasted(text.value, holds));
  // The job has its own copy of the text, so clearing the field means that deleting the job removes all of it.
  text.value = '';
  text.dispatchEvent(new Event('input'));
  await openJob(job);
}

/** @param {'phrases' | 'posts'} holds */
function pickFile(holds) {
  picker.dataset.holds = holds;
  picker.click();
}

async function deleteOpenJob() {
  const id = openJobId();
  if (id === undefined || !confirm('Delete this work, with its decisions and its log, from this browser?'))
    return;
  await forgetJob(id);
  await openJob();
}

/** @param {string} kind */
async function downloadLatest(kind) {
  const { review } = desk;
  await catchUp();
  if (review) await busy('Writing the file…', () => download(review, kind));
}

remember(byId('reviewer', 'input'), localStorage);
remember(byId('key', 'input'), sessionStorage);
remember(text, sessionStorage);
byId('key').addEventListener('change', () => attempt(showModel));
onClick('code-post', () => openPasted('posts'));
onClick('code-list', () => openPasted('phrases'));
onClick('choose-file', () => pickFile('phrases'));
onClick('choose-posts', () => pickFile('posts'));
onClick('resume', () => openJob(openJobId()));
onClick('delete', deleteOpenJob);
for (const kind of DOWNLOADS) onClick(`download-${kind}`, () => inTurn(() => downloadLatest(kind)));
onDecisionElsewhere((job) => job === desk.review?.id && enqueue(catchUp).catch(showProblem));
jobs.addEventListener('change', () => attempt(() => openJob(Number(jobs.value))));
byId('reading').addEventListener('submit', (event) => {
  event.preventDefault();
  attempt(readAgain);
});
picker.addEventListener('change', () => {
  const [file] = picker.files ?? [];
  const { holds = 'phrases' } = picker.dataset;
  picker.value = '';
  if (file) attempt(() => openFile(file, holds));
});
for (const type of /** @type {const} */ (['dragover', 'dragleave', 'drop'])) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    document.body.classList.toggle('dropping', type === 'dragover');
    const dropped = [...event.dataTransfer.files];
    if (type !== 'drop') return;
    attempt(async () => {
      for (const file of dropped) await openFile(file, 'phrases');
    });
  });
}

await attempt(() => Promise.all([openJob(), showModel()]));
