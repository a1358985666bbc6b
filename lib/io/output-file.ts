import { access, constants, open, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { BertmcnError, fileError } from '../errors.js';
import { statIfExists } from './files.js';

const HEAD_BYTES = 2 ** 20;

/** Whether a file is an earlier output of the kind that is about to be written. `head` is its start. */
type Recognize = (head: string) => boolean | Promise<boolean>;

async function readHead(file: string): Promise<string> {
  await using handle = await open(file);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(HEAD_BYTES));
  return buffer.toString('utf8', 0, bytesRead);
}

/**
 * Fails now as writing `file` would later, and refuses to replace any but an empty file or an earlier output.
 * A link stands for what it points to. A pipe or a device has nothing to lose.
 */
export async function checkOutputFile(file: string, isEarlier: Recognize): Promise<void> {
  const refuse = (cause: string) =>
    new BertmcnError('OUTPUT_REFUSED', `Will not write to ${file}: ${cause}.`);
  const found = await statIfExists(file);
  if (found?.isDirectory()) throw refuse('it is a folder. Name a file');
  try {
    if (found?.isFile() && found.size > 0 && !(await isEarlier(await readHead(file))))
      throw refuse('it exists, and is not an earlier output of this kind. Name another file, or delete it');
    if (found) await access(file, constants.W_OK);
    // The slash makes it fail where the folder is a file.
    if (!found || found.isFile())
      await access(`${dirname(found ? await realpath(file) : file)}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw fileError(error, 'write', file);
  }
}
