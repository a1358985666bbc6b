import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ExecutionContext } from 'ava';
import fc from 'fast-check';
import type { Progress } from '../../lib/progress.js';
import { unzipped, zipped } from '../../scripts/fuzz/mutate.js';

export const tableFixture = (name: string) =>
  fileURLToPath(new URL(`../fixtures/tables/${name}`, import.meta.url));
export const WORKBOOK = tableFixture('reports.xlsx');

const root = mkdtempSync(join(tmpdir(), 'bertmcn-tables-'));
process.on('exit', () => rmSync(root, { recursive: true, force: true }));

/** A path in a folder of its own, with `content` if there is any. */
export function scratchFile(name: string, content?: string | Buffer): string {
  const path = join(mkdtempSync(join(root, 'case-')), name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

/** A new folder with these files, by their paths in it. */
export function scratchFolder(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Options that collect the notices in `messages`. */
export function listener() {
  const messages: string[] = [];
  return {
    messages,
    onProgress: (event: Progress) => void (event.type === 'notice' && messages.push(event.message)),
  };
}

/** A copy of a workbook, with the XML of the parts whose paths match `part` edited. */
export async function editedWorkbook(
  path: string,
  part: RegExp,
  edit: (xml: string) => string,
): Promise<string> {
  const files = await unzipped(readFileSync(path));
  const edited = await zipped(
    files.map(([name, bytes]) => [name, part.test(name) ? Buffer.from(edit(String(bytes))) : bytes]),
  );
  return scratchFile('edited.xlsx', edited);
}

/** Asserts a refusal for a limit that names the file. */
export async function pastLimit(t: ExecutionContext, work: Promise<unknown>, file: string, cause: RegExp) {
  const error = await t.throwsAsync(work, { code: 'LIMIT_EXCEEDED', message: cause });
  t.true(error.message.includes(file), error.message);
}

/** Text of characters that mean something in one format or another. */
export function awkwardText(without = ''): fc.Arbitrary<string> {
  const units = [...'abZ09 ,;:|$!"\'\\<>&{}[]#=-é痛🤕'].filter((unit) => !without.includes(unit));
  return fc
    .string({ unit: fc.constantFrom(...units) })
    .map((text) => text.trim())
    .filter((text) => text !== '');
}
