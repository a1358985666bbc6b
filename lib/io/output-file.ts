import { access, constants, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileError } from '../errors.js';
import { readHead, statIfExists } from './files.js';
import { refuseOutput } from './folder.js';

const HEAD_BYTES = 2 ** 20;

/**
 * Throws now if `file` could not be written later, or if writing would overwrite anything but an empty file
 * or an earlier output, which `isEarlier` tells from its start. Links are followed; pipes and devices are accepted.
 */
export async function checkOutputFile(
  file: string,
  isEarlier: (head: string) => boolean | Promise<boolean>,
  refusal = 'it exists, and is not an earlier output of this kind. Name another file, or delete it',
): Promise<void> {
  const found = await statIfExists(file);
  if (found?.isDirectory()) throw refuseOutput(file, 'it is a folder. Name a file');
  try {
    if (found?.isFile() && found.size > 0 && !(await isEarlier(String(await readHead(file, HEAD_BYTES))))) {
      throw refuseOutput(file, refusal);
    }
    if (found) await access(file, constants.W_OK);
    // The trailing slash makes `access` fail if the parent is a file.
    if (!found || found.isFile())
      await access(`${dirname(found ? await realpath(file) : file)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw fileError(error, 'write', file);
  }
}
