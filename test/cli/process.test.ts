import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { withLock } from '../../lib/io/lock.js';
import { loadRuntime } from '../../lib/model/device.js';
import { findLibtorch, TORCH_VERSION } from '../../lib/setup/libtorch.js';
import { scratchFile } from '../data/support.js';
import { bertmcn, labelled, results, start, TINY } from './support.js';

const DATA = labelled(['all day', 'at night']);
const MODEL = scratchFile('model');
const PREDICT = ['predict', MODEL, '--threads', '1', '--quiet'];
const INSTALLED = { LIBTORCH: (await findLibtorch())?.root ?? '' };
const bare = () => ({ LIBTORCH: '', BERTMCN_CACHE: scratchFile('cache') });

test.before(async () => {
  await loadRuntime();
  await results('train', DATA, ...TINY, '--epochs', '0', '--output', MODEL);
});

test.serial('piped phrases all come out, far past what a pipe holds', async (t) => {
  const { child, ended } = start([...PREDICT, '--json'], INSTALLED);
  child.stdin.end(`${'Nausea\n'.repeat(1999)}Headache\n`);
  const { status, stdout, stderr } = await ended;
  t.deepEqual([status, stderr], [0, '']);
  const lines = stdout.trimEnd().split('\n');
  t.is(lines.length, 2000);
  t.like(JSON.parse(lines[1999]), { text: 'Headache', concept: { id: '007' } });
});

test.serial('a reader that leaves ends it quietly, even while the input stays open', async (t) => {
  const { child, ended } = start(PREDICT, INSTALLED);
  child.stdout.destroy();
  child.stdin.write(`text\n${'Nausea\n'.repeat(5100)}`);
  t.like(await ended, { status: 0, stderr: '' });
});

test.serial(
  'Ctrl-C, SIGTERM and kill -9 each leave the old model and a checkpoint to carry on from',
  async (t) => {
    const output = scratchFile('model');
    cpSync(MODEL, output, { recursive: true });
    const slow = ['--epochs', '10000', '--patience', '10000', '--validation', labelled(['a lot'])];
    const command = ['train', DATA, ...TINY, ...slow, '-o', output];
    const stepIn = (text: string, lead: string) =>
      Number(new RegExp(`${lead} step (\\d+) of`).exec(text)?.[1]);
    async function stop(signals: NodeJS.Signals[], ...flags: string[]) {
      const { child, ended, reported } = start([...command, ...flags], INSTALLED);
      await reported(/epoch \d+\/[\s\S]*epoch \d+\//);
      for (const signal of signals) child.kill(signal);
      return ended;
    }
    // npx passes on the signal that the terminal has sent as well.
    const first = await stop(['SIGINT', 'SIGINT']);
    t.is(first.status, 130);
    t.regex(first.stderr, /model\.checkpoint\. Run the same again to carry on\.\nStopped\.\n$/);
    const killed = await stop(['SIGKILL'], '--save-every', '1');
    t.is(stepIn(killed.stderr, 'Carrying on from'), stepIn(first.stderr, 'saved at'));
    const last = await stop(['SIGTERM']);
    t.is(last.status, 143);
    t.true(stepIn(last.stderr, 'Carrying on from') > stepIn(first.stderr, 'saved at'));
    t.deepEqual(readdirSync(dirname(output)), ['model', 'model.checkpoint']);
    t.deepEqual(
      ...([output, MODEL].map((folder) => readFileSync(join(folder, 'bertmcn.json'))) as [Buffer, Buffer]),
    );
    t.regex(
      (await bertmcn([...command, '--seed', '2'])).stderr,
      /--seed was 1 and is now 2\. Repeat that run to finish it, or start afresh with --no-resume\./,
    );
    await results('train', DATA, ...TINY, '--epochs', '1', '-o', output, '--no-resume');
    t.deepEqual(readdirSync(dirname(output)), ['model']);
  },
);

test.serial('setup --quiet is silent with nothing to do', async (t) => {
  t.deepEqual(await start(['setup', '--quiet'], INSTALLED).ended, { status: 0, stdout: '', stderr: '' });
});

test.serial('doctor works without libtorch, and installs nothing', async (t) => {
  const env = bare();
  const { status, stdout } = await start(['doctor'], env).ended;
  t.is(status, 1);
  t.regex(stdout, /^fault +libtorch .*Run "bertmcn setup"/m);
  t.regex(stdout, /^warning +CMake .*Install CMake/m);
  t.false(existsSync(env.BERTMCN_CACHE));
});

test.serial('a command that finds no libtorch runs setup, and goes on', async (t) => {
  const env = bare();
  const folder = join(env.BERTMCN_CACHE, 'libtorch', `${TORCH_VERSION}-cpu`);
  // Holding the installer's lock makes setup wait for this copy, and download none.
  const { ended } = await withLock(folder, async () => {
    const started = start(['predict', MODEL, 'Nausea', '--threads', '1'], env);
    await started.reported(/Waiting for another process/);
    mkdirSync(folder);
    symlinkSync(INSTALLED.LIBTORCH, join(folder, 'torch'));
    return started;
  });
  const { status, stdout, stderr } = await ended;
  t.is(status, 0, stderr);
  t.regex(stderr, /libtorch is not installed\. Running "bertmcn setup" first/);
  t.regex(stdout, /^Nausea +Nausea +008/m);
});
