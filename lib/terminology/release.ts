import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { Readable } from 'node:stream';
import { type Entry, openPromise } from 'yauzl';
import { BertmcnError, dataError, fileError, messageOf } from '../errors.js';
import { entryBytes, zipEntries } from '../io/archive.js';
import { limitError } from '../io/bounds.js';
import { failedTo, readHead, statIfExists } from '../io/files.js';
import { LIMITS } from '../limits.js';

const IGNORED = /(^|\/)(\.[^./]|__MACOSX|node_modules)/;

/** One file of a release, on disk or inside a zip file. */
export interface ReleaseFile {
  /** The file's path in messages. */
  path: string;
  /** The last part of the path, without `.gz`. */
  name: string;
  isWorkbook?: boolean;
  open(): Promise<string | Readable>;
}

export interface Release {
  path: string;
  files: ReleaseFile[];
  /** Whether `path` is itself the one file, and not a folder or a zip file. */
  single: boolean;
  close(): void;
}

export async function openRelease(path: string): Promise<Release> {
  const stats = await statIfExists(path);
  if (!stats) {
    const message = `Cannot read the terminology ${path}: it does not exist. Give a file, a folder, or the name hpo or mondo.`;
    throw new BertmcnError('NOT_FOUND', message);
  }
  if (stats.isDirectory())
    return { path, files: await listFolder(path, LIMITS.releaseDepth), single: false, close() {} };
  if (!stats.isFile()) {
    throw dataError(path, undefined, 'a terminology cannot be read from a pipe. Save it to a file first.');
  }
  const isZip = String(await readHead(path, 4).catch(failedTo('read', path))) === 'PK\x03\x04';
  return isZip ? openZip(path) : singleFile(diskFile(path));
}

function singleFile(file: ReleaseFile): Release {
  return { path: file.path, files: [file], single: true, close() {} };
}

/** The files that were unpacked together with the one at `path`. */
export function filesBeside(path: string): Promise<ReleaseFile[]> {
  // RF2 keeps its reference sets in a folder beside Terminology.
  const nested = basename(dirname(resolve(path))) === 'Terminology';
  return nested ? listFolder(join(dirname(path), '..'), 2) : listFolder(dirname(path), 0);
}

/** The file of this name, in any case, in the same folder as `anchor`. */
export function sibling(files: ReleaseFile[], anchor: ReleaseFile, name: string): ReleaseFile | undefined {
  const beside = files.filter(({ path }) => dirname(path) === dirname(anchor.path));
  return beside.find((file) => file.name.toLowerCase() === name.toLowerCase());
}

function nameOf(path: string): string {
  return basename(path).replace(/\.gz$/i, '');
}

function diskFile(path: string): ReleaseFile {
  return { path, name: nameOf(path), open: async () => path };
}

async function listFolder(root: string, deepest: number): Promise<ReleaseFile[]> {
  const files: ReleaseFile[] = [];
  const folders = [{ folder: root, depth: 0 }];
  for (const { folder, depth } of folders) {
    const entries = await readdir(folder, { withFileTypes: true }).catch(failedTo('read', folder));
    for (const entry of entries.filter(({ name }) => !IGNORED.test(name))) {
      const path = join(folder, entry.name);
      const kind = entry.isSymbolicLink() ? await statIfExists(path) : entry;
      if (kind?.isFile()) files.push(diskFile(path));
      else if (kind?.isDirectory() && depth < deepest) folders.push({ folder: path, depth: depth + 1 });
    }
    if (deepest > 0 && files.length + folders.length > LIMITS.releaseEntries) {
      const cause = `it has more than ${LIMITS.releaseEntries} files to search. Name the release's own folder`;
      throw limitError(root, cause);
    }
  }
  return files.sort(byPath);
}

function byPath(a: ReleaseFile, b: ReleaseFile): number {
  return a.path < b.path ? -1 : 1;
}

async function openZip(path: string): Promise<Release> {
  function unreadable(error: unknown): BertmcnError {
    if (error instanceof BertmcnError || 'syscall' in Object(error)) return fileError(error, 'read', path);
    const cause = `cannot read this zip file (${messageOf(error)}). Get a fresh copy of it.`;
    return dataError(path, undefined, cause);
  }
  const zip = await openPromise(path, { autoClose: false }).catch((error: unknown) => {
    throw unreadable(error);
  });
  async function* bytesOf(entry: Entry): AsyncIterable<Buffer> {
    try {
      yield* entryBytes(zip, entry);
    } catch (error) {
      throw unreadable(error);
    }
  }
  const files: ReleaseFile[] = [];
  try {
    for (const entry of await zipEntries(zip, path)) {
      if (entry.fileName.endsWith('/') || IGNORED.test(entry.fileName)) continue;
      if (entry.isEncrypted()) {
        throw dataError(path, undefined, 'this zip file has a password. Unpack it, and name the folder.');
      }
      const inner = join(path, entry.fileName);
      // The text readers name a stream by its `path` in their messages.
      const labels = { path: inner, storedBytes: entry.compressedSize };
      const open = async () => Object.assign(Readable.from(bytesOf(entry), { objectMode: false }), labels);
      files.push({ path: inner, name: nameOf(inner), open });
    }
  } catch (error) {
    zip.close();
    throw unreadable(error);
  }
  if (files.some(({ name }) => name === '[Content_Types].xml')) {
    zip.close();
    return singleFile({ ...diskFile(path), isWorkbook: true });
  }
  return { path, files: files.sort(byPath), single: false, close: () => zip.close() };
}
