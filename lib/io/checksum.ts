import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { fileError, throwIfAborted } from '../errors.js';

export interface Checksums {
  sha256?: string;
  /** Git's blob id, which the hub gives for small files. */
  gitSha1?: string;
}

/** Whether a file matches the given checksum. It is true if none is given. */
export async function matchesChecksum(path: string, sums: Checksums, signal?: AbortSignal): Promise<boolean> {
  const expected = sums.sha256 ?? sums.gitSha1;
  if (expected === undefined) return true;
  const hash = sums.sha256
    ? createHash('sha256')
    : createHash('sha1').update(`blob ${(await stat(path)).size}\0`);
  return (await hashFile(path, signal, hash)) === expected.toLowerCase();
}

export async function hashFile(path: string, signal?: AbortSignal, hash = createHash('sha256')) {
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) {
      throwIfAborted(signal);
      hash.update(chunk);
    }
  } catch (error) {
    throw fileError(error, 'read', path);
  }
  return hash.digest('hex');
}
