import { access, constants, open, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileError } from '../errors.js';
import { statIfExists } from './files.js';
import { refuseOutput } from './folder.js';

const HEAD_BYTES = 2 ** 20;

/** Whether a file is an earlier output of the kind that is about to be written. `head` is its start. */
type Recognize = (head: string) => boolean | Promise<boolean>;

async function readHead(file: string): Promise<string> {
  await using handle = await open(file);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(HEAD_BYTES));
  return buffer.toString('utf8', 0, bytesRead);
}

/**
 * Throws now if `file` could not be written later, or if writing would overwrite anything but an empty file
 * or an earlier output. Links are followed, and pipes and devices are always accepted.
 */
export async function checkOutputFile(file: string, isEarlier: Recognize): Promise<void> {
  const found = await statIfExists(file);
  if (found?.isDirectory()) throw refuseOutput(file, 'it is a folder. Name a file');
  try {
    if (found?.isFile() && found.size > 0 && !(await isEarlier(await readHead(file))))
      throw refuseOutput(
        file,
        'it exists, and is not an earlier output of this kind. Name another file, or delete it',
      );
    if (found) await access(file, constants.W_OK);
    // The trailing slash makes `access` fail if the parent is a file.
    if (!found || found.isFile())
      await access(`${dirname(found ? await realpath(file) : file)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw fileError(error, 'write', file);
  }
}
