// Opens, codes and deletes the jobs that the browser keeps.
import { enqueue, show } from './desk.js';
import { busy, byId, counted, make } from './dom.js';
import { offerDownloads } from './downloads.js';
import { upgradeJob } from './legacy.js';
import { checkModel } from './model-line.js';
import { PostReview } from './post-review.js';
import { deleteJob, listJobs, readJob } from './store.js';
import { TableReview } from './table-review.js';

const OPEN_JOB = `job ${location.pathname}`;

/** @type {TableReview | PostReview | undefined} The one that is open, or being coded. */
let current;

export const openJobId = () => current?.id;

/** @param {number} id */
async function readReview(id) {
  const { content, answers } = await readJob(id);
  const job = upgradeJob(content, answers);
  return job.hasPosts ? new PostReview(id, job, answers) : new TableReview(id, job, answers);
}

/**
 * Codes what is left of a review, and shows it. It stops once another is opened.
 * @param {TableReview | PostReview} review
 */
async function codeAndShow(review) {
  byId('progress').textContent = '';
  try {
    for await (const left of review.code()) {
      if (current !== review) return;
      byId('progress').textContent =
        `Coding: ${counted(left, review.job.hasPosts ? 'post' : 'phrase')} to go`;
    }
  } catch (error) {
    if (current !== review) return;
    byId('resume').hidden = false;
    throw error;
  }
  await review.load();
  await enqueue(() => {
    if (current !== review) return;
    offerDownloads(review, true);
    show(review);
  });
  void checkModel();
}

/** @param {number} [wanted] By default, the last that this tab had open, or else the newest. */
export async function openJob(wanted = Number(sessionStorage.getItem(OPEN_JOB))) {
  const titles = await listJobs();
  const id = (titles.find(({ job }) => job === wanted) ?? titles.at(-1))?.job;
  const review = id === undefined ? undefined : await readReview(id);
  current = review;
  await enqueue(() => show(undefined));
  byId('work').hidden = !review;
  byId('resume').hidden = true;
  byId('other-model').hidden = true;
  byId('jobs').replaceChildren(
    ...titles.map(({ job, name, created }) => {
      const time = new Date(created).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
      return new Option(`${name}, ${time}`, String(job), false, job === id);
    }),
  );
  byId('notices').replaceChildren(...(review?.job.notices ?? []).map((notice) => make('li', '', notice)));
  if (!review) return;
  sessionStorage.setItem(OPEN_JOB, String(id));
  offerDownloads(review, false);
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  await busy('Coding…', () => codeAndShow(review));
}

/** @param {number} id */
export async function forgetJob(id) {
  await deleteJob(id);
  for (const name of ['place', 'undo']) sessionStorage.removeItem(`${name} ${id}`);
}
