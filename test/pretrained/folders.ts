import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { packagePath } from '../../lib/io/paths.js';

export function fixture(path: string): string {
  return packagePath('test', 'fixtures', path);
}

export async function jsonOf(file: string) {
  return JSON.parse(await readFile(file, 'utf8'));
}

/** A temporary copy of a fixture, if one is named, with files written (as JSON unless text) or deleted (`null`). */
export async function folderWith(
  t: ExecutionContext,
  base: string | undefined,
  files: Record<string, string | object | null> = {},
): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'bertmcn-'));
  t.teardown(() => rm(folder, { recursive: true }));
  if (base) await cp(fixture(base), folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    if (content === null) await rm(path);
    else
      await writeFile(
        path,
        typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
      );
  }
  return folder;
}
