import { constants } from 'node:fs';
import { access, mkdir, open, readdir, readFile, readlink, realpath, rename, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { BertmcnError, fileError, messageOf, systemCode } from '../errors.js';
import { exists, removeTree, statIfExists } from './files.js';
import { withLock } from './lock.js';

/** Describes a kind of output folder, so that an earlier output can be recognized and safely replaced. */
export interface FolderKind {
  /** The name of a file that every such folder has. */
  marker: string;
  /** A pattern that the marker file must match, if a user's own file could have the same name. */
  signature?: RegExp;
  /** Every relative path that the folder may contain. Anything else belongs to the user, and is never deleted. */
  entries: string[];
}

/** The addon's errors have no system code, so a full disk is recognized by its `strerror` text. */
const NATIVE_DISK_FULL = /: No space left on device\.$/;

/** A hidden name beside `folder`. */
export function sibling(folder: string, role: string): string {
  return join(dirname(folder), `.${basename(folder)}.${role}`);
}

/** Like `realpath`, but also resolves dangling links and folders that do not exist yet. */
export async function realFolder(path: string): Promise<string> {
  if (await exists(path)) return realpath(path);
  const parent = await realFolder(dirname(resolve(path)));
  const link = join(parent, basename(resolve(path)));
  const target = await readlink(link).catch(() => undefined);
  return target === undefined ? link : realFolder(resolve(parent, target));
}

/** Returns the path to read a folder from. If `replaceFolder` crashed mid-swap, that is the old folder's backup. */
export async function recoverFolder(path: string): Promise<string> {
  const aside = sibling(await realFolder(path), 'old');
  return !(await exists(path)) && (await exists(aside)) ? aside : path;
}

export function refuseOutput(path: string, cause: string): BertmcnError {
  return new BertmcnError('OUTPUT_REFUSED', `Will not write to ${path}: ${cause}.`);
}

/** Finds the first entry that is not in `known`. Throws if the folder is not writable, as it could not be deleted. */
async function findForeign(folder: string, known: string[], within = ''): Promise<string | undefined> {
  for (const entry of await readdir(join(folder, within), { withFileTypes: true })) {
    const path = join(within, entry.name);
    if (!known.includes(path)) return path;
    const deeper = entry.isDirectory() && (await findForeign(folder, known, path));
    if (deeper) return deeper;
  }
  await access(join(folder, within), constants.W_OK);
  return undefined;
}

async function isMarked(folder: string, { marker, signature }: FolderKind): Promise<boolean> {
  const file = join(folder, marker);
  if (!(await statIfExists(file))?.isFile()) return false;
  return signature?.test(await readFile(file, 'utf8')) ?? true;
}

async function requireReplaceable(folder: string, kind: FolderKind): Promise<void> {
  const found = await statIfExists(folder);
  if (!found) return;
  if (!found.isDirectory()) throw refuseOutput(folder, 'it is a file. Name a folder');
  const foreign = await findForeign(folder, (await isMarked(folder, kind)) ? kind.entries : []);
  if (foreign) {
    const cause = `it holds other files, such as ${foreign}. Name a new or empty folder, or move them`;
    throw refuseOutput(folder, cause);
  }
  if (found.dev !== (await stat(dirname(folder))).dev || folder === process.cwd()) {
    const cause = 'a mount point or the working folder cannot be replaced in one step';
    throw refuseOutput(folder, `${cause}. Name a folder inside it`);
  }
}

/** Reports a system error under the path that the user gave, rather than under a hidden temporary path. */
function writeError(error: unknown, path: string): unknown {
  if (NATIVE_DISK_FULL.test(messageOf(error)))
    return fileError(Object.assign(new Error(messageOf(error)), { code: 'ENOSPC' }), 'write', path);
  const fault =
    error instanceof BertmcnError && error.code === 'FILE_ACCESS' ? (error.cause ?? error) : error;
  return systemCode(fault) ? fileError(fault, 'write', path) : error;
}

/** Resolves `path` and runs `work` on it under a lock. The lock has a hidden name, to avoid the user's files. */
async function locked(path: string, work: (folder: string) => Promise<void>): Promise<void> {
  const folder = await realFolder(path);
  await withLock(sibling(folder, 'swap'), () => work(folder)).catch((error: unknown) => {
    throw writeError(error, path);
  });
}

/** Throws now if `replaceFolder` would refuse `path`, so that a run fails before hours of training. */
export function checkReplaceable(path: string, kind: FolderKind): Promise<void> {
  return locked(path, (folder) => requireReplaceable(folder, kind));
}

async function flush(...paths: string[]): Promise<void> {
  for (const path of paths) {
    await using file = await open(path);
    await file.sync();
  }
}

/** Atomically replaces `path` with a new folder that `write` fills. A crash leaves either the old or the new one. */
export function replaceFolder(
  path: string,
  kind: FolderKind,
  write: (folder: string) => Promise<void>,
): Promise<void> {
  return locked(path, async (folder) => {
    const fresh = sibling(folder, 'new');
    const old = sibling(folder, 'old');
    try {
      await requireReplaceable(folder, kind);
      await removeTree(fresh);
      await mkdir(fresh);
      await write(fresh);
      await flush(fresh, ...(await readdir(fresh, { recursive: true })).map((name) => join(fresh, name)));
      // The user may have added a file to the folder while `write` ran.
      await requireReplaceable(folder, kind);
      if (await exists(folder)) {
        await removeTree(old);
        await rename(folder, old);
      }
      await rename(fresh, folder);
      // The swap should reach the disk before the old folder is deleted. Its parent may be unreadable.
      await flush(dirname(folder)).catch(() => {});
      await removeTree(old);
    } catch (error) {
      await removeTree(fresh).catch(() => {});
      throw error;
    }
  });
}

/** Atomically removes a folder that `replaceFolder` wrote. A crash leaves it either intact or gone. */
export function removeFolder(path: string, kind: FolderKind): Promise<void> {
  return locked(path, async (folder) => {
    await requireReplaceable(folder, kind);
    const doomed = sibling(folder, 'new');
    for (const whole of [sibling(folder, 'old'), folder]) {
      await removeTree(doomed);
      if (await exists(whole)) await rename(whole, doomed);
    }
    await removeTree(doomed);
  });
}
