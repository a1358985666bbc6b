import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeManifest } from '../../lib/io/integrity.js';

const readManifest = async (file: string) => JSON.parse(await readFile(file, 'utf8'));

/** Makes a folder's checksums fit its files, so that only the checks of their content can refuse it. */
export async function renewChecksums(folder: string, name = 'bertmcn.json'): Promise<void> {
  await writeManifest(join(folder, name), await readManifest(join(folder, name)));
}

/** Leaves a folder as release 0.1.0 would have saved it. */
export async function dropChecksums(folder: string, name = 'bertmcn.json'): Promise<void> {
  const { checksums, manifestChecksum, ...manifest } = await readManifest(join(folder, name));
  await writeFile(join(folder, name), `${JSON.stringify(manifest, null, 2)}\n`);
}
