// Stops each kind of download at every change that it makes to the disk.
import fs from 'node:fs';
import { open, readdir, readFile } from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { mock } from 'node:test';
import test, { type ExecutionContext } from 'ava';
import { exists } from '../../lib/io/files.js';
import { openHubRepo } from '../../lib/pretrained/hub.js';
import { installLibtorch } from '../../lib/setup/install.js';
import { fetchPublished } from '../../lib/terminology/published.js';
import { scratchFolder, serve, setEnv, sha256 } from '../io/sandbox.js';
import { bareMachine, libtorchFiles, zipOf } from './support.js';

const CONTENT = 'abcdefghijklmnopqrstuvwxyz';
const COMMIT = 'a'.repeat(40);
const ARCHIVE = await zipOf(libtorchFiles('libtorch'));

interface Job {
  served: Buffer;
  run(): Promise<unknown>;
  /** What appears in the cache in one step, and the files that it then has. */
  result: string;
  files: Record<string, string>;
}

const JOBS: Record<string, Job> = {
  'a terminology': {
    served: Buffer.from(CONTENT),
    run: () => fetchPublished({ file: 'hp.obo', licence: '' }, {}),
    result: 'terminologies/hp.obo',
    files: { '': CONTENT },
  },
  "a hub model's file": {
    served: Buffer.from(CONTENT),
    run: async () => (await openHubRepo('lab/tiny')).file('vocab.txt'),
    result: `models--lab--tiny/snapshots/${COMMIT}/vocab.txt`,
    files: { '': CONTENT },
  },
  libtorch: {
    served: ARCHIVE,
    run: () => installLibtorch(),
    result: 'libtorch/2.11.0-cpu',
    files: libtorchFiles('torch'),
  },
};

/** Serves as the hub, the terminology's site and PyTorch's. Gives a way to run the job on any cache. */
async function prepare(t: ExecutionContext, { served, run }: Job) {
  await bareMachine(t);
  const { url } = await serve(t, (request, response) => {
    const start = Number(/\d+/.exec(request.headers.range ?? '0'));
    const { length } = served;
    response.setHeader('etag', `"${sha256(served)}"`).setHeader('x-repo-commit', COMMIT);
    if (start === length) return response.writeHead(416, { 'content-range': `bytes */${length}` }).end();
    if (start > 0) response.writeHead(206, { 'content-range': `bytes ${start}-${length - 1}/${length}` });
    return response.end(served.subarray(start));
  });
  setEnv(t, { HF_ENDPOINT: url, BERTMCN_OBO_ENDPOINT: url, BERTMCN_LIBTORCH_MIRROR: url });
  return (cache: string) => {
    setEnv(t, { BERTMCN_CACHE: cache, HF_HOME: cache, HF_HUB_CACHE: cache });
    return run();
  };
}

/** Runs `work`, and calls `before` ahead of each change to the disk, and in the middle of each write. */
async function watchingChanges<Result>(
  before: (needsSpace: boolean) => void,
  work: () => Promise<Result>,
): Promise<Result> {
  type Calls = Record<string, (...given: unknown[]) => unknown>;
  const watch = (owner: object, name: string, needsSpace: boolean, begin?: (given: unknown[]) => void) => {
    const original = (owner as Calls)[name];
    mock.method(owner as Calls, name, async function (this: unknown, ...given: unknown[]) {
      begin?.(given);
      before(needsSpace);
      return original.apply(this, given);
    });
  };
  await using file = await open(import.meta.filename);
  const handles = Object.getPrototypeOf(file);
  for (const name of ['mkdir', 'open', 'rename', 'symlink', 'copyFile']) watch(fs.promises, name, true);
  for (const name of ['rm', 'rmdir']) watch(fs.promises, name, false);
  watch(fs.promises, 'writeFile', true, ([path]) => fs.writeFileSync(path as string, ''));
  // The system may write less than it was asked to.
  watch(handles, 'write', true, (given) =>
    given.splice(2, 1, Math.min(given[2] as number, Math.ceil((given[0] as Buffer).length / 2))),
  );
  syncBuiltinESMExports();
  try {
    return await work();
  } finally {
    mock.reset();
    syncBuiltinESMExports();
  }
}

async function assertWhole(t: ExecutionContext, cache: string, { result, files }: Job): Promise<void> {
  for (const [path, text] of Object.entries(files))
    t.is(await readFile(join(cache, result, path), 'utf8'), text, cache);
}

async function assertCarriesOn(
  t: ExecutionContext,
  cache: string,
  job: Job,
  runIn: (cache: string) => Promise<unknown>,
) {
  if (await exists(join(cache, job.result))) await assertWhole(t, cache, job);
  await runIn(cache);
  await assertWhole(t, cache, job);
  const paths = await readdir(cache, { recursive: true });
  t.deepEqual(
    paths.filter((path) => path.endsWith('.partial')),
    [],
    cache,
  );
}

for (const [name, job] of Object.entries(JOBS)) {
  test.serial(
    `a kill at any point of fetching ${name} leaves none or all, and a rerun carries on`,
    async (t) => {
      const runIn = await prepare(t, job);
      const [cache, copies] = [await scratchFolder(t), await scratchFolder(t)];
      const states: string[] = [];
      // What a kill would leave is a copy of the cache, but for a claim on the lock by a process that lives.
      const filter = (path: string) => !path.includes('.lock/');
      const copy = () => {
        const state = join(copies, String(states.length));
        fs.cpSync(cache, state, { recursive: true, verbatimSymlinks: true, filter });
        states.push(state);
      };
      await watchingChanges(copy, () => runIn(cache));
      t.true(states.length > 10);
      for (const state of states) await assertCarriesOn(t, state, job, runIn);
    },
  );

  test.serial(`a full disk at any point of fetching ${name} is named, and a rerun carries on`, async (t) => {
    const runIn = await prepare(t, job);
    for (let room = 0; ; room++) {
      const cache = await scratchFolder(t);
      let left = room;
      const fill = (needsSpace: boolean) => {
        if (needsSpace && left-- <= 0)
          throw Object.assign(new Error('full'), { code: 'ENOSPC', syscall: 'write' });
      };
      const error = await watchingChanges(fill, () =>
        runIn(cache).then(
          () => undefined,
          (thrown) => thrown,
        ),
      );
      await assertCarriesOn(t, cache, job, runIn);
      if (!error) return t.true(room > 5);
      t.like(error, { name: 'BertmcnError', code: 'FILE_ACCESS' });
      t.regex(error.message, /the disk is full/);
    }
  });
}
