import { access, constants, copyFile, mkdir, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { exists, failedTo, replaceFile } from '../io/files.js';
import { COMMIT, hubCache } from './hub-client.js';

async function put(path: string, write: (temporary: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(path), { recursive: true }).catch(failedTo('write', dirname(path)));
  await replaceFile(path, write);
}

/** One model's folder in the hub cache, in the same layout as Python's huggingface_hub uses. */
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
    // huggingface_hub treats a ref without a snapshot folder as a corrupt cache.
    const snapshot = this.snapshotPath(commit);
    await mkdir(snapshot, { recursive: true }).catch(failedTo('write', snapshot));
    if (revision !== commit)
      await put(join(this.folder, 'refs', revision), (path) => writeFile(path, commit));
  }

  /** Links a downloaded blob into the snapshot, or copies it if the file system has no symbolic links. */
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

  /** Records that the model has no such file. This only saves a request later, so a failure is ignored. */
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
