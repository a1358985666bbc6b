// The list of checksums that the shipped files are verified against.
import { readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { checksumsIn, writeManifest } from '../lib/io/integrity.js';
import { CHECKSUM_LIST, isShipped, SHIPPED_FOLDER } from '../lib/io/shipped.js';
import { MODEL_MANIFEST } from '../lib/pretrained/verify.js';

/** The list itself, the cards, and the annotator's training text, which the library never reads. */
const UNLISTED = /^checksums\.txt$|\.md$|^annotator\/text\//;

/** The list as it should be. */
export async function currentChecksums(): Promise<string> {
  const checksums = await checksumsIn(SHIPPED_FOLDER, (name) => !UNLISTED.test(name));
  return Object.entries(checksums)
    .map(([name, checksum]) => `${checksum}  ${name}\n`)
    .join('');
}

export async function writeChecksums(): Promise<void> {
  // A shipped model is packed after it is saved. Its manifest must fit its files, so that a copy of it loads too.
  for (const name in await checksumsIn(SHIPPED_FOLDER, (path) => basename(path) === MODEL_MANIFEST)) {
    const file = join(SHIPPED_FOLDER, name);
    if (isShipped(dirname(file))) await writeManifest(file, JSON.parse(await readFile(file, 'utf8')));
  }
  await writeFile(CHECKSUM_LIST, await currentChecksums());
}
