import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fileError } from '../errors.js';
import { limitError } from '../io/bounds.js';
import { LIMITS } from '../limits.js';

/** Files that are skipped in a data folder: hidden files, Office and macOS leftovers, READMEs and licences. */
const IGNORED = /^(\.|~\$|__MACOSX$|(read_?me|licen[cs]e|copying)(\.\w+)?$)/i;

/** The file itself, or all the files in a folder and below it, in a fixed order. */
export async function filesUnder(root: string): Promise<{ files: string[]; isFolder: boolean }> {
  const files: string[] = [];
  // Visited folders are recorded, because a symbolic link can lead back to one.
  const folders = new Set<string>();
  async function visit(path: string, depth: number): Promise<void> {
    try {
      if (!(await stat(path)).isDirectory()) return void files.push(path);
      const real = await realpath(path);
      if (folders.has(real)) return;
      folders.add(real);
      if (depth > LIMITS.folderDepth) {
        const cause = `its folders go more than ${LIMITS.folderDepth} levels deep. Name the data's own folder`;
        throw limitError(root, cause);
      }
      const names = (await readdir(path)).filter((name) => !IGNORED.test(name)).sort();
      for (const name of names) await visit(join(path, name), depth + 1);
    } catch (error) {
      throw fileError(error, 'read', path);
    }
  }
  await visit(root, 0);
  return { files, isFolder: folders.size > 0 };
}
