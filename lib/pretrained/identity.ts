import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { hashFile } from '../io/checksum.js';
import { statIfExists } from '../io/files.js';
import type { ProgressOptions } from '../progress.js';
import { POOLING_FILE } from './config.js';
import { openSource } from './source.js';

/** The files that affect an encoder's output. */
const RELEVANT_FILE = /\.(json|txt|safetensors|bin|model)$/;

/** A stable id for an encoder: the commit of a hub model, which needs no download, or a hash of a folder's files. */
export async function identifyEncoder(encoder: string, progress: ProgressOptions): Promise<string> {
  const { name, revision, listing } = await openSource(encoder, progress);
  if (revision) return `${name}@${revision}`;
  const hash = createHash('sha256');
  for (const file of [...listing.filter((entry) => RELEVANT_FILE.test(entry)).sort(), POOLING_FILE]) {
    const path = join(name, file);
    if ((await statIfExists(path))?.isFile()) hash.update(file + (await hashFile(path, progress.signal)));
  }
  return hash.digest('hex');
}
