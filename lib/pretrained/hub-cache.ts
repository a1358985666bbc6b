import { access, constants, copyFile, mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { fileError } from '../errors.js';
import { exists, replaceFile } from '../io/files.js';
import { COMMIT, hubCache } from './hub-client.js';

async function makeFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true }).catch((error: unknown) => {
    throw fileError(error, 'write', path);
  });
}

async function put(path: string, write: (temporary: string) => Promise<void>): Promise<void> {
  await makeFolder(dirname(path));
  await replaceFile(path, write);
}

/** One model's folder in the cache, laid out as Python's huggingface_hub does it. */
export class RepoCache {
  readonly folder: string;

  constructor(repo: string) {
    this.folder = join(hubCache(), `models--${repo.replace('/', '--')}`);
  }

  blobPath(checksum: string): string {
    return join(this.folder, 'blobs', checksum);
  }

  snapshotPath(commit: string, file = ''): string {
    return join(this.folder, 'snapshots', commit, file);
  }

  /** The commit that `revision` meant when it was last looked up. */
  async readRef(revision: string): Promise<string | undefined> {
    if (COMMIT.test(revision)) return (await exists(this.snapshotPath(revision))) ? revision : undefined;
    const text = await readFile(join(this.folder, 'refs', revision), 'utf8').catch(() => '');
    return COMMIT.exec(text.trim())?.[0];
  }

  async writeRef(revision: string, commit: string): Promise<void> {
    // Python takes a ref with no snapshot for a damaged cache.
    await makeFolder(this.snapshotPath(commit));
    if (revision !== commit)
      await put(join(this.folder, 'refs', revision), (path) => writeFile(path, commit));
  }

  /** Puts a downloaded blob into the snapshot; as a copy, where the file system has no links. */
  async link(commit: string, file: string, checksum: string): Promise<void> {
    const path = this.snapshotPath(commit, file);
    const blob = this.blobPath(checksum);
    await put(path, (temporary) =>
      symlink(relative(dirname(path), blob), temporary).catch(() => copyFile(blob, temporary)),
    );
  }

  isMarkedAbsent(commit: string, file: string): Promise<boolean> {
    return exists(join(this.folder, '.no_exist', commit, file));
  }

  /** A mark only saves a later request, so failing to write one is no fault. */
  async markAbsent(commit: string, file: string): Promise<void> {
    await put(join(this.folder, '.no_exist', commit, file), (path) => writeFile(path, '')).catch(() => {});
  }

  /** The names at the top of a snapshot. */
  list(commit: string): Promise<string[]> {
    return readdir(this.snapshotPath(commit)).catch(() => []);
  }

  isWritable(): Promise<boolean> {
    return access(this.folder, constants.W_OK).then(
      () => true,
      () => false,
    );
  }
}
