// The reviewer's work, in IndexedDB. Nothing in it is ever rewritten, so two tabs cannot undo each other's work.

/** @import { Entry, Job, Prediction } from './types.js' */

const STORES = ['titles', 'jobs', 'predictions', 'log'];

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
const opening = indexedDB.open(`bertmcn ${location.pathname}`, 1);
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

/**
 * @param {Job} content
 * @param {Prediction[]} predictions
 */
export function addJob(content, predictions) {
  // Otherwise a browser that is short of space may clear the storage.
  void navigator.storage?.persist?.();
  return write(async (storeOf) => {
    const job = Number(await resultOf(storeOf('titles').add({})));
    storeOf('titles').put({ job, name: content.name, created: content.created }, job);
    storeOf('jobs').add({ job, content });
    storeOf('predictions').add({ job, predictions });
    return job;
  });
}

/**
 * @param {number} job
 * @param {Prediction[]} predictions
 */
export function addPredictions(job, predictions) {
  return addTo('predictions', { job, predictions });
}

/** @param {Entry} entry */
export function addEntry(entry) {
  return addTo('log', entry);
}

/**
 * @template {{ job: number }} Item
 * @param {string} name
 * @param {Item} item
 */
function addTo(name, item) {
  return write(async (storeOf) => {
    if (await resultOf(storeOf('titles').count(item.job))) storeOf(name).add(item);
    else throw new Error('This work was deleted in another tab. Reload the page.');
  });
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
 * @returns {Promise<{ content: Job, predictions: Prediction[] }>}
 */
export async function readJob(job) {
  /** @type {[{ content: Job }[], { predictions: Prediction[] }[]]} */
  const [[found], parts] = await Promise.all([read('jobs', job), read('predictions', job)]);
  if (!found) throw new Error('This work was deleted in another tab. Reload the page.');
  return { content: found.content, predictions: parts.flatMap(({ predictions }) => predictions) };
}

/** @param {number} job */
export function deleteJob(job) {
  return write(async (storeOf) => {
    for (const name of STORES)
      for (const key of await resultOf(storeOf(name).index('job').getAllKeys(job))) storeOf(name).delete(key);
  });
}
