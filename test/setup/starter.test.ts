// The starter model's first training, with a tiny encoder in the place of the real one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, cp, readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { load } from '../../lib/index.js';
import { findLibtorch } from '../../lib/setup/libtorch.js';
import { readyModelFolder } from '../../lib/tasks/normalize/ready/ready-models.js';
import { HIDDEN_ENV, recorder, scratchFolder, setEnv, writeTree } from '../io/sandbox.js';
import { fixture, ONE_CORE } from '../tasks/support.js';

const LIBTORCH = HIDDEN_ENV.LIBTORCH ?? (await findLibtorch())?.root ?? '';

async function emptyCache(t: ExecutionContext): Promise<string> {
  const cache = await scratchFolder(t);
  const [repo, commit] = [join(cache, 'models--sentence-transformers--all-MiniLM-L6-v2'), 'a'.repeat(40)];
  await writeTree(repo, { 'refs/main': commit });
  await cp(fixture('encoders', 'tiny-bert'), join(repo, 'snapshots', commit), { recursive: true });
  setEnv(t, { LIBTORCH, BERTMCN_CACHE: cache, HF_HUB_CACHE: cache, HF_HUB_OFFLINE: '1' });
  return cache;
}

test.serial('after a kill, and past a checkpoint of no use, two callers share one training', async (t) => {
  const models = join(await emptyCache(t), 'models');
  const script = `
    import { load } from '${new URL('../../lib/index.ts', import.meta.url)}';
    await load('starter', { threads: 1, onProgress: ({ type }) => type === 'step' && process.kill(process.pid, 'SIGKILL') });`;
  const killed = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
    stdio: 'inherit',
  });
  t.deepEqual(await once(killed, 'exit'), [null, 'SIGKILL']);
  const left = await readdir(models);
  t.true(left.every((name) => name.endsWith('.lock')));
  const [name] = /starter-\w+/.exec(left[0]) ?? [];
  await writeTree(models, { [`${name}.checkpoint/checkpoint.json`]: '{ "formatVersion": 0 }' });

  const { notices, onProgress } = recorder();
  const folders = await Promise.all(
    [1, 2].map(() => readyModelFolder('starter', { ...ONE_CORE, onProgress })),
  );
  t.deepEqual(
    folders.map((folder) => basename(folder)),
    [name, name],
  );
  t.is(notices().filter((notice) => notice.startsWith('Training the starter')).length, 1);
  t.deepEqual(await readdir(models), [name]);

  await appendFile(join(folders[0], 'head.safetensors'), 'x');
  await using rebuilt = await load('starter', { ...ONE_CORE, onProgress });
  t.true(rebuilt.info.concepts > 200);
  t.regex(
    notices().join('\n'),
    /starter model is made again\. \S+head.safetensors is damaged[^.]*\.\nTraining/,
  );
});

test.serial('a cache that cannot take the starter model is explained', async (t) => {
  await writeTree(await emptyCache(t), { models: 'a file, which stops root too' });
  await t.throwsAsync(readyModelFolder('starter', ONE_CORE), {
    code: 'FILE_ACCESS',
    message: /made on first use.*Cannot write/,
  });
});
