import { readFile } from 'node:fs/promises';
import { packagePath } from '../../../io/paths.js';
import { verifyShipped } from '../../../io/shipped.js';

export const BACKGROUND_FILE = packagePath('models', 'background.txt');

/** Everyday texts that name no concept. */
export async function readBackground(): Promise<string[]> {
  return (await readFile(await verifyShipped(BACKGROUND_FILE), 'utf8')).trim().split(/\r?\n/);
}
