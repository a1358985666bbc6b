import { readFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { BertmcnError } from '../../lib/errors.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { readPytorch } from '../../lib/pretrained/pytorch.js';
import { readSafetensors, writeSafetensors } from '../../lib/pretrained/safetensors.js';
import { byteSpan, elementCount } from '../../lib/pretrained/weight-file.js';
import { fixture, folderWith } from './folders.js';

const WEIGHT_FILES = [
  'encoders/tiny-bert/model.safetensors',
  'checkpoints/legacy-bin/pytorch_model.bin',
  'checkpoints/zip-bin/pytorch_model.bin',
];

for (const path of WEIGHT_FILES) {
  const read = path.endsWith('.bin') ? readPytorch : readSafetensors;
  const bytes = readFileSync(fixture(path));

  test(`${path} names itself when cut off`, async (t) => {
    const file = join(await folderWith(t, undefined), 'weights');
    for (const length of [0, 5, 40, 2000, 60_000, bytes.length - 1]) {
      await writeFile(file, bytes.subarray(0, length));
      await t.throwsAsync(read(file), { code: 'BAD_CHECKPOINT', message: /weights: .*cut off/ });
    }
  });

  test(`${path} with a changed byte is refused or stays within the file`, async (t) => {
    const file = join(await folderWith(t, undefined), 'weights');
    const changes = fc.sample(fc.noBias(fc.tuple(fc.nat(4000), fc.nat(255))), { seed: 1, numRuns: 60 });
    for (const [position, value] of changes) {
      await writeFile(file, Buffer.from(bytes).fill(value, position, position + 1));
      const result = await read(file).catch((error: unknown) => error);
      if (!(result instanceof Map))
        t.true(result instanceof BertmcnError && result.code === 'BAD_CHECKPOINT');
      else t.true([...result.values()].every((tensor) => tensor.offset + byteSpan(tensor) <= bytes.length));
    }
  });
}

test('a pickle that asks for anything but tensors is refused by name', async (t) => {
  const original = await readFile(fixture(WEIGHT_FILES[1]), 'latin1');
  const changed = Buffer.from(original.replace('collections\nOrderedDict', 'argparse\nNamespace'), 'latin1');
  const folder = await folderWith(t, 'checkpoints/legacy-bin', { 'pytorch_model.bin': changed });
  await t.throwsAsync(openPretrained(folder), {
    code: 'BAD_CHECKPOINT',
    message: /Python object "argparse\.Namespace"/,
  });
  await t.throwsAsync(readPytorch(fixture('torchscript/scripted-tensor.pt')), { message: /__torch__/ });
});

test('safetensors keeps scalars, empty tensors and mixed types', async (t) => {
  const file = join(await folderWith(t, undefined), 'mixed.safetensors');
  const tensors: Parameters<typeof writeSafetensors>[1] = [
    { name: 'ids', dtype: 'int64', shape: [2, 3] },
    { name: 'échelle', dtype: 'float32', shape: [] },
    { name: 'none', dtype: 'float16', shape: [0, 4] },
  ];
  const offsets: number[] = [];
  await writeSafetensors(file, tensors, async (_name, _file, offset) => void offsets.push(offset));
  const read = [...(await readSafetensors(file))];
  t.deepEqual(
    read.map(([name, { dtype, shape }]) => ({ name, dtype, shape })),
    tensors,
  );
  t.deepEqual(
    read.map(([, { offset }]) => offset),
    offsets,
  );
  t.deepEqual(
    read.map(([, { shape }]) => elementCount(shape)),
    [6, 1, 0],
  );
  t.deepEqual(
    offsets.map((offset) => offset - offsets[0]),
    [0, 48, 52],
  );
});
