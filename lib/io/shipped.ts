// The files in the package's `models` folder, which are verified against a list as they are read.

import { readFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { failedTo } from './files.js';
import { type FileChecksums, verifyFiles } from './integrity.js';
import { packagePath } from './paths.js';

export const SHIPPED_FOLDER = packagePath('models');
/** Each line has a checksum, two spaces and a path. `npm run checksums` writes it. */
export const CHECKSUM_LIST = packagePath('models', 'checksums.txt');

const ADVICE = 'Install bertmcn again. If you changed it on purpose in a checkout, run `npm run checksums`.';

/** Whether a folder of weights is part of the package. A user of a checkout may save models beside ours. */
export function isShipped(folder: string): boolean {
  return /^(encoders|annotator)\//.test(relative(SHIPPED_FOLDER, folder));
}

/** Verifies a shipped file, or those of a shipped folder, and returns `path`. A file that is not listed passes. */
export async function verifyShipped(path: string, signal?: AbortSignal): Promise<string> {
  const list = await readFile(CHECKSUM_LIST, 'utf8').catch(failedTo('read', CHECKSUM_LIST));
  const wanted = `${relative(SHIPPED_FOLDER, path)}/`;
  const checksums: FileChecksums = {};
  for (const [, checksum, name] of list.matchAll(/^(\S+) +(.+)$/gm))
    if (`${name}/`.startsWith(wanted)) checksums[name] = checksum;
  await verifyFiles(SHIPPED_FOLDER, checksums, { code: 'SETUP_REQUIRED', advice: ADVICE, signal });
  return path;
}

/** The verified path of a file in `models`. */
export function shippedFile(...parts: string[]): Promise<string> {
  return verifyShipped(packagePath('models', ...parts));
}
