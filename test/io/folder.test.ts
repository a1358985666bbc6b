import { lstat, mkdir, readdir, readFile, rename, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { checkReplaceable, recoverFolder, removeFolder, replaceFolder } from '../../lib/io/folder.js';
import { readJsonLines, writeJsonLines } from '../../lib/io/json-lines.js';
import { scratchFolder, writeTree } from './sandbox.js';

const KIND = { marker: 'marker', entries: ['marker', 'extra'] };
const put = (folder: string, text: string) =>
  replaceFolder(folder, KIND, (fresh) => writeTree(fresh, { marker: text }));
const markerOf = async (folder: string) => readFile(join(await recoverFolder(folder), 'marker'), 'utf8');
const listing = async (folder: string) => (await readdir(folder, { recursive: true })).sort();

test('a folder is replaced whole, and what a crash left is cleared', async (t) => {
  const root = await scratchFolder(t);
  await writeTree(root, { 'a/marker': 'old', 'a/extra': '', '.a.new/extra': '', '.a.old/marker': 'older' });
  t.is(await markerOf(join(root, 'a')), 'old');
  await Promise.all([put(join(root, 'a'), 'new'), put(`${join(root, 'a')}/`, 'new')]);
  t.is(await markerOf(join(root, 'a')), 'new');
  t.deepEqual(await listing(root), ['a', 'a/marker']);
});

test('a failed write leaves the old content, even where that lies aside', async (t) => {
  for (const name of ['a', '.a.old']) {
    const root = await scratchFolder(t);
    await writeTree(root, { [`${name}/marker`]: 'old' });
    const fillsTheDisk = async (fresh: string) => {
      await writeTree(fresh, { marker: 'new' });
      throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
    };
    await t.throwsAsync(replaceFolder(join(root, 'a'), KIND, fillsTheDisk), {
      code: 'FILE_ACCESS',
      message: /disk is full/,
    });
    t.is(await markerOf(join(root, 'a')), 'old');
    t.deepEqual(await readdir(root), [name]);
  }
});

test("a file, or a folder with somebody's own files, is refused untouched", async (t) => {
  const root = await scratchFolder(t);
  await writeTree(root, { file: '', 'unmarked/extra': '', 'mixed/marker': '', 'mixed/notes.txt': '' });
  const before = await listing(root);
  for (const [name, message] of [
    ['file', /is a file/],
    ['unmarked', /extra/],
    ['mixed', /notes.txt/],
  ] as const) {
    await t.throwsAsync(checkReplaceable(join(root, name), KIND), { code: 'OUTPUT_REFUSED', message });
    await t.throwsAsync(put(join(root, name), 'new'), { code: 'OUTPUT_REFUSED', message });
  }
  t.deepEqual(await listing(root), before);
});

test("somebody's file is found at any depth, and under the marker's name", async (t) => {
  const root = await scratchFolder(t);
  await writeTree(root, { 'deep/marker': 'ours', 'deep/extra/notes.txt': '', 'alike/marker': 'mine' });
  const kind = { ...KIND, signature: /ours/ };
  for (const [name, message] of Object.entries({ deep: /extra\/notes.txt/, alike: /such as marker/ })) {
    for (const change of [checkReplaceable, removeFolder])
      await t.throwsAsync(change(join(root, name), kind), { code: 'OUTPUT_REFUSED', message });
  }
});

test('a folder is removed with all that a crash left of it, and with nothing else', async (t) => {
  const root = await scratchFolder(t);
  await writeTree(root, { 'a/marker': '', '.a.old/marker': '', '.a.new/extra': '', 'a.lock/mine': '' });
  await removeFolder(join(root, 'a'), KIND);
  t.deepEqual(await listing(root), ['a.lock', 'a.lock/mine']);
});

test('a file that arrives during the write is not deleted', async (t) => {
  const folder = join(await scratchFolder(t), 'a');
  await put(folder, 'old');
  const write = () => writeTree(folder, { 'notes.txt': '' });
  await t.throwsAsync(replaceFolder(folder, KIND, write), { code: 'OUTPUT_REFUSED' });
  t.deepEqual(await listing(folder), ['marker', 'notes.txt']);
});

test('a link stays a link, also across a crash', async (t) => {
  const root = await scratchFolder(t);
  const link = join(root, 'current');
  await mkdir(join(root, 'disk', 'a'), { recursive: true });
  await symlink(join('disk', 'a'), link);
  await put(link, 'first');
  await rename(join(root, 'disk', 'a'), join(root, 'disk', '.a.old'));
  t.is(await markerOf(link), 'first');
  await put(link, 'second');
  t.true((await lstat(link)).isSymbolicLink());
  t.is(await markerOf(link), 'second');
  t.deepEqual(await readdir(join(root, 'disk')), ['a']);
});

test('JSON Lines survive chunk boundaries, and a fault names its line', async (t) => {
  const file = join(await scratchFolder(t), 'values.jsonl');
  const values = ['a\nb\u2028\ud800', '头'.repeat(200_000), { id: '007' }];
  await writeJsonLines(file, values);
  const read: unknown[] = [];
  await readJsonLines(file, (value) => read.push(value));
  t.deepEqual(read, values);
  await t.throwsAsync(
    readJsonLines(file, () => {}, AbortSignal.abort()),
    { code: 'ABORTED' },
  );
  await writeFile(file, '1\r\n\r\n{');
  await t.throwsAsync(
    readJsonLines(file, () => {}),
    { code: 'BAD_MODEL', message: /values.jsonl:3: it is not JSON/ },
  );
  await t.throwsAsync(
    readJsonLines(`${file}.none`, () => {}),
    { code: 'NOT_FOUND' },
  );
});
