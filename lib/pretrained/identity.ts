import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { hashFile } from '../io/checksum.js';
import { statIfExists } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { POOLING_FILE } from './config.js';
import { openSource } from './source.js';

/** The files that decide what an encoder's folder computes. */
const DECIDING = /\.(json|txt|safetensors|bin|model)$/;

/** A hub model is known by its commit, which takes no download, and a folder by its files' content. */
export async function identifyEncoder(encoder: string, progress: ProgressOptions): Promise<string> {
  const { name, revision, listing } = await openSource(encoder, progress);
  if (revision) return `${name}@${revision}`;
  const hash = createHash('sha256');
  for (const file of [...listing.filter((entry) => DECIDING.test(entry)).sort(), POOLING_FILE]) {
    const path = join(name, file);
    if ((await statIfExists(path))?.isFile()) hash.update(file + (await hashFile(path, progress.signal)));
  }
  return hash.digest('hex');
}
