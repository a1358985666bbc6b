import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { replaceFile } from '../../lib/io/files.js';
import { scratchFolder } from '../data/support.js';

const replace = (path: string) => replaceFile(path, (temporary) => writeFile(temporary, 'whole'));

test("a killed writer's hidden file is swept by the next, and a live writer's is not", async (t) => {
  const folder = scratchFolder({});
  const path = join(folder, 'coded.csv');
  const script = `
    const { replaceFile } = await import(${JSON.stringify(import.meta.resolve('../../lib/io/files.js'))});
    await replaceFile(process.argv[1], async (temporary) => {
      (await import('node:fs')).writeFileSync(temporary, 'sore head');
      console.log('written');
      await new Promise((resolve) => process.stdin.on('data', resolve));
    });`;
  const child = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script, path]);
  t.teardown(() => child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  await replace(path);
  t.is(readdirSync(folder).length, 2);
  child.kill('SIGKILL');
  await once(child, 'close');
  await replace(path);
  t.deepEqual(readdirSync(folder), ['coded.csv']);
});

test('a hidden file whose writer cannot be seen is swept once it is silent, and no other file is', async (t) => {
  const [silent, others] = [
    '.a.csv.0a1b2c3d.tmp',
    ['.a.csv.mine.tmp', '.a.csv.b.0a1b2c3d.tmp', '.b.csv.0a1b2c3d.tmp'],
  ];
  const fresh = '.a.csv.0123456789abcdef_7_7_99_0a1b2c3d.tmp';
  const folder = scratchFolder(Object.fromEntries([silent, fresh, ...others].map((name) => [name, 'sore'])));
  for (const name of [silent, ...others]) utimesSync(join(folder, name), 0, 0);
  await replace(join(folder, 'a.csv'));
  t.deepEqual(readdirSync(folder).sort(), [fresh, ...others, 'a.csv'].sort());
});

test('a file with the longest name can be replaced', async (t) => {
  const path = join(scratchFolder({}), '🤕'.repeat(63));
  await replace(path);
  t.is(readFileSync(path, 'utf8'), 'whole');
});
