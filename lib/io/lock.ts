import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BertmcnError, fileError, systemCode, throwIfAborted } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { exists, statIfExists } from './files.js';
import { inform } from './notices.js';
import { identifyThread, isAlive, startHeartbeat } from './owner.js';

// A lock is a folder. A contender adds a file, its claim, and holds the lock if it then sees no other claim.
// No claim's name is ever reused, so clearing a dead one can never remove a live one.

const POLL_MS = 100;
const POLLS_BEFORE_NOTICE = 10;

async function tryToClaim(folder: string, claim: string): Promise<boolean> {
  try {
    await mkdir(folder, { recursive: true });
    for (const other of await readdir(folder)) {
      if (await isAlive(other, join(folder, other))) return false;
      await rm(join(folder, other), { force: true });
    }
    await writeFile(join(folder, claim), '');
    if ((await readdir(folder)).length === 1) return true;
    await rm(join(folder, claim), { force: true });
    return false;
  } catch (error) {
    // If our claim stayed behind, it would block everyone for as long as this process lives.
    await rm(join(folder, claim), { force: true }).catch(() => {});
    // The previous holder may have just removed the lock folder. That is worth a retry if its parent exists.
    if (systemCode(error) === 'ENOENT' && (await statIfExists(join(folder, '..')))) return false;
    throw fileError(error, 'write', folder);
  }
}

/** Rejects if another process took over the lock while this one was paused, as in a suspended container. */
export type AssertLockHeld = () => Promise<void>;

/**
 * Runs `work` while no other process, thread or call holds the lock on `path`. The lock is the folder
 * `${path}.lock`; `path` itself is not touched. A killed holder's lock is taken over. It is not re-entrant.
 */
export async function withLock<Result>(
  path: string,
  work: (assertLockHeld: AssertLockHeld) => Promise<Result>,
  options: ProgressOptions = {},
): Promise<Result> {
  const folder = `${path}.lock`;
  const claim = `${identifyThread()}_${randomUUID()}`;
  throwIfAborted(options.signal);
  for (let polls = 1; !(await tryToClaim(folder, claim)); polls++) {
    if (polls === POLLS_BEFORE_NOTICE) inform(options, `Waiting for another process to finish ${path}.`);
    await sleep(POLL_MS * (0.5 + Math.random()));
    throwIfAborted(options.signal);
  }
  const claimPath = join(folder, claim);
  const heartbeat = startHeartbeat(claimPath);
  const assertLockHeld = async () => {
    if (await exists(claimPath)) return;
    const message = `Another process took over ${path} while this one was paused. Try again.`;
    throw new BertmcnError('FILE_ACCESS', message);
  };
  try {
    return await work(assertLockHeld);
  } finally {
    clearInterval(heartbeat);
    await rm(claimPath, { force: true });
    // This fails where a contender has already added its claim.
    await rmdir(folder).catch(() => {});
  }
}

/** Runs `make` under the lock on `path`, unless `isMade` shows that this or another process already has. */
export async function makeOnce(
  path: string,
  isMade: () => Promise<boolean>,
  make: (assertLockHeld: AssertLockHeld) => Promise<void>,
  progress?: ProgressOptions,
): Promise<void> {
  if (await isMade()) return;
  const makeIfMissing = async (assertHeld: AssertLockHeld) =>
    (await isMade()) ? undefined : make(assertHeld);
  try {
    await withLock(path, makeIfMissing, progress);
  } catch (error) {
    throwIfAborted(progress?.signal);
    // Locking fails in a read-only folder, but another process may have finished the work there meanwhile.
    if (!(await isMade())) throw systemCode(error) ? fileError(error, 'write', path) : error;
  }
}
