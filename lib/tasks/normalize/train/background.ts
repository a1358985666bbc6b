import { readFile } from 'node:fs/promises';
import { packagePath } from '../../../io/paths.js';

export const BACKGROUND_FILE = packagePath('models', 'background.txt');

/** Everyday texts that name no concept. */
export async function readBackground(): Promise<string[]> {
  return (await readFile(BACKGROUND_FILE, 'utf8')).trim().split(/\r?\n/);
}
