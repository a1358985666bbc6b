import { chmodSync, cpSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { BertmcnError } from '../../../lib/index.js';
import { loadAddon } from '../../../lib/model/addon.js';
import { bertmcn } from '../../cli/support.js';
import { scratchFile, scratchFolder } from '../../data/support.js';
import { recorder } from '../../io/sandbox.js';
import { fails, indexTiny, TINY_BERT } from '../../tasks/support.js';
import { contentOf, TASKS } from './support.js';

const { normalize, pretrain } = TASKS;

function linkTo(target: string): string {
  const link = scratchFile('link');
  symlinkSync(target, link);
  return link;
}

for (const [name, { run, source }] of Object.entries(TASKS)) {
  test(`${name}: an output that is an input, holds one, is somebody's or cannot be written fails before a step`, async (t) => {
    const output = scratchFile('out');
    await run({ output });
    // Its name is that of a file that an earlier output may hold.
    const file = join(output, 'token-table.txt');
    writeFileSync(file, 'mine');
    const [mine, encoder] = [
      scratchFolder({ 'notes.txt': 'mine', 'out.checkpoint/notes.txt': '' }),
      scratchFolder({}),
    ];
    cpSync(TINY_BERT, encoder, { recursive: true });
    const cases = [
      [{ [source]: file, output }, /it holds the/],
      [{ [source]: linkTo(file), output: linkTo(output) }, /it holds the/],
      [{ [source]: file, output: dirname(output) }, /it holds the/],
      [{ [source]: file, output: linkTo(file) }, /it is the/],
      [{ output: mine }, /other files, such as notes.txt/],
      [{ output: join(mine, 'out') }, /out.checkpoint: it holds other files/],
    ];
    if (name !== 'distill') {
      cases.push(
        [{ encoder: output, output: linkTo(output) }, /it is the encoder to start from/],
        [{ encoder, output: `${encoder}/` }, /it is the encoder to start from/],
        [{ tokenTable: file, output }, /it holds the token table/],
        [{ [source]: mine, output: join(linkTo(mine), 'new', 'out') }, /the next run would read it/],
      );
    }
    const contents = () => [output, mine, encoder].map(contentOf);
    const [before, { events, onProgress }] = [contents(), recorder()];
    for (const [options, message] of cases)
      await fails(t, run({ ...options, onProgress }), 'OUTPUT_REFUSED', message);
    await fails(t, run({ output: join(file, 'out'), onProgress }), 'FILE_ACCESS', /token-table.txt\/out: /);
    t.deepEqual([contents(), events], [before, []]);
  });
}

test('a text that is spelt like the output is no path', async (t) => {
  const output = scratchFolder({});
  await t.notThrowsAsync(pretrain.run({ corpus: [output], output }));
});

// Root may write anywhere.
(process.getuid?.() === 0 ? test.skip : test)(
  'a read-only output or parent fails before a step',
  async (t) => {
    const [output, { events, onProgress }] = [scratchFile('out'), recorder()];
    await normalize.run({ output });
    for (const folder of [output, dirname(output)]) {
      chmodSync(folder, 0o555);
      await fails(t, normalize.run({ output, onProgress }), 'FILE_ACCESS', /\/out: permission denied/);
      chmodSync(folder, 0o755);
    }
    t.deepEqual(events, []);
  },
);

test('no command replaces a model that holds its input, and distill spares the teacher', async (t) => {
  const output = scratchFile('model');
  await using model = await indexTiny({ output });
  const file = join(output, 'examples.jsonl');
  writeFileSync(file, '{"text":"sore","concept":"S1"}\n');
  const before = contentOf(output);
  for (const words of [
    ['calibrate', output, file],
    ['update', output, '--examples', file],
    ['update', output, '--terminology', join(output, 'concepts.jsonl')],
    ['train', '--terminology', linkTo(join(output, 'concepts.jsonl'))],
    ['distill', linkTo(output)],
  ]) {
    const { status, stderr } = await bertmcn([...words, '--output', output]);
    t.is(status, 1);
    t.regex(stderr, /^error: Will not write to .*: it (holds|is) the /);
  }
  t.deepEqual(contentOf(output), before);
  writeFileSync(join(output, '1_Pooling', 'notes.txt'), 'mine');
  await fails(t, model.save(output), 'OUTPUT_REFUSED', /1_Pooling\/notes.txt/);
  await fails(t, model.save(scratchFolder({ 'bertmcn.json': '{ "epochs": 3 }' })), 'OUTPUT_REFUSED');
});

test('a file that arrives in the output during training costs neither it nor the training', async (t) => {
  const output = scratchFolder({});
  const onProgress = ({ type }) => type === 'step' && writeFileSync(join(output, 'notes.txt'), 'mine');
  await fails(t, normalize.run({ output, onProgress }), 'OUTPUT_REFUSED', /notes.txt/);
  rmSync(join(output, 'notes.txt'));
  await normalize.run({ output, onProgress: ({ type }) => t.not(type, 'step') });
});

test.serial(
  'a disk that fills up leaves the old model and the last checkpoint, and a rerun carries on',
  async (t) => {
    const [output, whole] = [scratchFile('out'), scratchFile('out')];
    await normalize.run({ output, epochs: 0 });
    await normalize.run({ output: whole });
    const [old, addon, { notices, onProgress }] = [contentOf(output), await loadAddon(), recorder()];
    const { writeTensor } = addon;
    t.teardown(() => Object.assign(addon, { writeTensor }));
    function fill(event) {
      onProgress(event);
      if (event.type !== 'step' || event.done !== 3) return;
      addon.writeTensor = (_, __, file) =>
        Promise.reject(new BertmcnError('FILE_ACCESS', `Cannot write ${file}: No space left on device.`));
    }
    await fails(
      t,
      normalize.run({ output, saveEvery: 2, onProgress: fill }),
      'FILE_ACCESS',
      /out: the disk is full/,
    );
    t.is(notices().filter((notice) => /^No checkpoint was saved.*the disk is full/.test(notice)).length, 1);
    t.regex(notices().at(-1), /saved at step 2 of 8/);
    t.deepEqual([contentOf(output), readdirSync(dirname(output))], [old, ['out', 'out.checkpoint']]);
    addon.writeTensor = writeTensor;
    await normalize.run({ output });
    t.deepEqual(contentOf(output), contentOf(whole));
  },
);
