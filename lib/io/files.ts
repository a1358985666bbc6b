import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import { open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { z } from 'zod';
import { BertmcnError, type ErrorCode, fileError, messageOf, systemCode } from '../errors.js';
import { requireShallowJson } from './bounds.js';
import { identifyThread, isAlive, startHeartbeat } from './owner.js';

/** Like `stat`, but returns `undefined` if the path does not exist. */
export async function statIfExists(path: string): Promise<Stats | undefined> {
  try {
    return await stat(path);
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return undefined;
    throw fileError(error, 'read', path);
  }
}

export async function exists(path: string): Promise<boolean> {
  return (await statIfExists(path)) !== undefined;
}

/** A `catch` handler that rethrows a failed file operation as a `BertmcnError` that names the path. */
export function failedTo(action: 'read' | 'write', path: string): (error: unknown) => never {
  return (error) => {
    throw fileError(error, action, path);
  };
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** Reads at most `length` bytes from the start of a file. */
export async function readHead(path: string, length: number): Promise<Buffer> {
  await using handle = await open(path);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(length));
  return buffer.subarray(0, bytesRead);
}

/** Reads a small JSON file and validates it. A failure is thrown with `code` and the file's name. */
export async function readJson<Schema extends z.ZodType>(
  path: string,
  schema: Schema,
  code: ErrorCode,
): Promise<z.output<Schema>> {
  const text = await readFile(path, 'utf8').catch(failedTo('read', path));
  requireShallowJson(text, path);
  let value: unknown;
  try {
    value = JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch (error) {
    throw new BertmcnError(code, `${path} is not valid JSON (${messageOf(error)}). Get a fresh copy of it.`);
  }
  return checkJson(path, value, schema, code);
}

/** Validates a value that was already read from `path`, as `readJson` does. */
export function checkJson<Schema extends z.ZodType>(
  path: string,
  value: unknown,
  schema: Schema,
  code: ErrorCode,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const place = issue.path.join('.').slice(0, 200) || 'its content';
  throw new BertmcnError(code, `${path}: ${place}: ${issue.message}.`);
}

/** The start of the names of `path`'s temporary files. A long name is cut, to leave room for the rest. */
function temporaryPrefix(path: string): string {
  return `.${[...basename(path)].slice(0, 45).join('')}.`;
}

/** An unused hidden name beside `path`, on the same file system, for work that is then renamed into place. */
export function temporarySibling(path: string): string {
  return join(dirname(path), `${temporaryPrefix(path)}${identifyThread()}_${randomUUID().slice(0, 8)}.tmp`);
}

/** Removes the temporary files that killed writers of `path` left, as they may hold patients' text. */
async function sweepTemporaries(path: string): Promise<void> {
  const [folder, prefix] = [dirname(path), temporaryPrefix(path)];
  for (const name of await readdir(folder).catch(() => [])) {
    const owner =
      name.startsWith(prefix) && /^((?:[\da-f_-]+_)?[\da-f]{8})\.tmp$/.exec(name.slice(prefix.length))?.[1];
    const file = join(folder, name);
    // Another user's file cannot be removed, and should not stop this write.
    if (owner && !(await isAlive(owner, file))) await rm(file).catch(() => {});
  }
}

/** Has `write` fill a temporary file, then renames it to `path`: readers see the old file or the new. */
export async function replaceFile(path: string, write: (temporary: string) => Promise<void>): Promise<void> {
  await sweepTemporaries(path);
  const temporary = temporarySibling(path);
  const heartbeat = startHeartbeat(temporary);
  try {
    await write(temporary);
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw systemCode(error) ? fileError(error, 'write', path) : error;
  } finally {
    clearInterval(heartbeat);
  }
}
