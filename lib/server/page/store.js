// The reviewer's work, in IndexedDB. Nothing in it is ever rewritten.

/** @import { Answer, Entry, Job } from './types.js' */

const STORES = ['titles', 'jobs', 'predictions', 'log'];
const DELETED = 'This work was deleted in another tab. Reload the page.';

/**
 * @template Result
 * @param {IDBRequest<Result>} request
 * @returns {Promise<Result>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

// Servers under different prefixes of one host keep their work apart.
const NAME = `bertmcn ${location.pathname}`;
const tabs = new BroadcastChannel(NAME);
const opening = indexedDB.open(NAME, 1);
opening.onupgradeneeded = () => {
  for (const name of STORES)
    opening.result.createObjectStore(name, { autoIncrement: true }).createIndex('job', 'job');
};
const database = resultOf(opening);

/**
 * Resolves once the change is on disk.
 * @template Result
 * @param {(storeOf: (name: string) => IDBObjectStore) => Result | Promise<Result>} change
 */
async function write(change) {
  const transaction = (await database).transaction(STORES, 'readwrite', { durability: 'strict' });
  const ended = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => {
      const cause =
        transaction.error?.name === 'QuotaExceededError' ? 'its storage is full' : transaction.error;
      reject(
        new Error(`The browser could not keep this (${cause}). Download your work, and delete some of it.`),
      );
    };
  });
  const [, result] = await Promise.all([ended, change((name) => transaction.objectStore(name))]);
  return result;
}

/**
 * @template Item
 * @param {string} name
 * @param {number} [job]
 * @returns {Promise<Item[]>}
 */
async function read(name, job) {
  return resultOf((await database).transaction(name).objectStore(name).index('job').getAll(job));
}

/** @returns {Promise<{ job: number, name: string, created: string }[]>} */
export function listJobs() {
  return read('titles');
}

/** @param {Job} content */
export function addJob(content) {
  // Otherwise a browser that is short of space may clear the storage.
  void navigator.storage?.persist?.();
  return write(async (storeOf) => {
    const job = Number(await resultOf(storeOf('titles').add({})));
    storeOf('titles').put({ job, name: content.name, created: content.created }, job);
    storeOf('jobs').add({ job, content });
    return job;
  });
}

/**
 * @template Result
 * @param {number} job
 * @param {(storeOf: (name: string) => IDBObjectStore) => Result | Promise<Result>} change
 */
function writeTo(job, change) {
  return write(async (storeOf) => {
    if (!(await resultOf(storeOf('titles').count(job)))) throw new Error(DELETED);
    return change(storeOf);
  });
}

/**
 * @param {number} job
 * @param {Answer[]} predictions
 */
export async function addAnswers(job, predictions) {
  await writeTo(job, (storeOf) => storeOf('predictions').add({ job, predictions }));
}

/**
 * Appends to a job's log, unless another tab has done so since it was read. Returns whether it did.
 * @param {number} job
 * @param {Entry} entry
 * @param {number} length The log's, when it was read.
 */
export async function addEntry(job, entry, length) {
  const isAdded = await writeTo(job, async (storeOf) => {
    if ((await resultOf(storeOf('log').index('job').count(job))) !== length) return false;
    storeOf('log').add({ ...entry, job });
    return true;
  });
  if (isAdded) tabs.postMessage(job);
  return isAdded;
}

/** @param {(job: number) => unknown} listener Called when another tab has added to a job's log. */
export function onDecisionElsewhere(listener) {
  tabs.addEventListener('message', ({ data }) => listener(data));
}

/**
 * @param {number} job
 * @returns {Promise<Entry[]>}
 */
export function readLog(job) {
  return read('log', job);
}

/**
 * @param {number} job
 * @returns {Promise<{ content: Job, answers: Answer[] }>}
 */
export async function readJob(job) {
  /** @type {[{ content: Job }[], { predictions: Answer[] }[]]} */
  const [[found], parts] = await Promise.all([read('jobs', job), read('predictions', job)]);
  if (!found) throw new Error(DELETED);
  return { content: found.content, answers: parts.flatMap(({ predictions }) => predictions) };
}

/** @param {number} job */
export function deleteJob(job) {
  return write(async (storeOf) => {
    for (const name of STORES)
      for (const key of await resultOf(storeOf(name).index('job').getAllKeys(job))) storeOf(name).delete(key);
  });
}
