import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = dirname(dirname(fileURLToPath(import.meta.url)));

/** @type {Record<string, string | { import: { default: string } }>} */
const exported = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).exports;

/** Each entry point: its name, such as `bertmcn/server`, and the folder of its `index.js`. */
export const ENTRY_POINTS = Object.entries(exported).flatMap(([path, target]) => {
  if (typeof target === 'string') return [];
  return { name: join('bertmcn', path), folder: join(root, dirname(target.import.default)) };
});
