import { readFileSync, truncateSync } from 'node:fs';
import test from 'ava';
import fc from 'fast-check';
import { LIMITS } from '../../lib/limits.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { Unpickler } from '../../lib/pretrained/pickle.js';
import { readPytorch } from '../../lib/pretrained/pytorch.js';
import { readSafetensors, writeSafetensors } from '../../lib/pretrained/safetensors.js';
import { byteSpan } from '../../lib/pretrained/weight-file.js';
import { pastLimit, scratchFile } from '../data/support.js';
import { fixture, folderWith, jsonOf } from './folders.js';
import {
  integer,
  LEGACY_START,
  legacyForm,
  lengthOf,
  pickle,
  stateDict,
  string,
  type View,
  zipForm,
} from './torch-files.js';

const RUNS = { seed: 1, numRuns: 40 };
const name = fc.string({ unit: 'binary' });
const shape = fc.array(fc.nat(4), { maxLength: 3 });

test('safetensors gives back the tensors that were written', async (t) => {
  const dtype = fc.constantFrom('float32', 'float16', 'bfloat16', 'float64', 'int32', 'int64');
  const tensors = fc.uniqueArray(fc.record({ name, dtype, shape }), { selector: (one) => one.name });
  const property = fc.asyncProperty(tensors, async (all) => {
    const file = scratchFile('model.safetensors');
    const offsets = new Map<string, number>();
    await writeSafetensors(file, all, async (key, _, offset) => void offsets.set(key, offset));
    const read = await readSafetensors(file);
    t.is(read.size, all.length);
    for (const { name, dtype, shape } of all)
      t.deepEqual(read.get(name), { ...read.get(name), dtype, shape, offset: offsets.get(name) });
  });
  await fc.assert(property, RUNS);
});

test('a pickle gives back its value', (t) => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.constant(null), fc.boolean(), fc.integer(), name),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.array(fc.tuple(name, tie('value')), { maxLength: 4 }).map((pairs) => new Map(pairs)),
    ),
  }));
  function written(item: unknown): string {
    if (item instanceof Map) return `}(${[...item].flat().map(written).join('')}u`;
    if (Array.isArray(item)) return `](${item.map(written).join('')}e`;
    if (typeof item === 'string') return string(item);
    return typeof item === 'number' ? integer(item) : item === null ? 'N' : item ? '\x88' : '\x89';
  }
  const hooks = { global() {}, persistent() {} };
  for (const item of fc.sample(value, RUNS))
    t.deepEqual(new Unpickler('a', pickle(written(item)), hooks).load(), item);
});

for (const form of [zipForm, legacyForm]) {
  const fileOf = async (...parts: Parameters<typeof form>) => scratchFile('model.bin', await form(...parts));

  test(`${form.name}: views of shared storages point at their own bytes`, async (t) => {
    const axes = fc.array(fc.tuple(fc.integer({ min: 1, max: 4 }), fc.nat(6)), { maxLength: 3 });
    const views = fc.uniqueArray(fc.tuple(name, fc.nat(8), axes), { selector: ([key]) => key, minLength: 2 });
    const storages = [0, 1].map((key) =>
      Buffer.from(Float32Array.from(Array(64).keys(), (at) => at + 100 * key).buffer),
    );
    const property = fc.asyncProperty(views, async (all) => {
      const named = all.map(([key, start, pairs], at): [string, View] => [
        key,
        {
          storage: at % 2,
          start,
          shape: pairs.map(([size]) => size),
          strides: pairs.map(([, step]) => step),
        },
      ]);
      const file = await fileOf(stateDict(named, storages), storages);
      const [read, bytes] = [await readPytorch(file), readFileSync(file)];
      const found = [...read].map(([key, tensor]) => {
        const first = bytes.readFloatLE(tensor.offset);
        t.is(bytes.readFloatLE(tensor.offset + byteSpan(tensor) - 4), first + byteSpan(tensor) / 4 - 1);
        const { shape, strides } = tensor;
        return [key, { storage: Math.floor(first / 100), start: first % 100, shape, strides }];
      });
      t.deepEqual(found, named);
    });
    await fc.assert(property, RUNS);
  });

  test(`${form.name}: pickles and tensors past a limit are refused`, async (t) => {
    const storages = [Buffer.alloc(4)];
    const one = (key: string, shape: number[]) =>
      stateDict([[key, { storage: 0, start: 0, shape, strides: shape.map(() => 0) }]], storages);
    const refused = async (body: string, cause: RegExp, data = storages) =>
      pastLimit(t, readPytorch(await fileOf(body, data)), 'model.bin', cause);
    t.is((await readPytorch(await fileOf(one('ids', [1, 512]), storages))).size, 1);
    await refused(one('a', [100_000, 100_000]), /repeat their data/);
    await refused(one('a', Array(LIMITS.tensorAxes + 1).fill(1)), /axes/);
    await refused(one('a'.repeat(LIMITS.tensorNameLength + 1), []), /name/);
    await refused('('.repeat(LIMITS.nesting + 1), /nested/, []);
    await refused(`${`}${string('a')}`.repeat(1000)}}${'s'.repeat(1000)}`, /name/, []);
    await refused('N'.repeat(LIMITS.tensorHeaderItems + 1), /parts/, []);
    const pairs = `ccollections\nOrderedDict\nq\x00](${'NN\x86'.repeat(10_000)}e\x85q\x01`;
    await refused(pairs + 'h\x00h\x01R'.repeat(200), /parts/, []);
  });
}

test('safetensors headers past a limit are refused', async (t) => {
  const refused = (header: object | string, cause: RegExp, dataBytes = 4) => {
    const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
    const file = scratchFile(
      'weights',
      Buffer.concat([lengthOf(json.length), json, Buffer.alloc(dataBytes)]),
    );
    return pastLimit(t, readSafetensors(file), 'weights', cause);
  };
  const tensor = (shape: number[], bytes = 4) => ({ dtype: 'F32', shape, data_offsets: [0, bytes] });
  await refused({ a: tensor(Array(LIMITS.tensorAxes + 1).fill(1)) }, /axes/);
  await refused({ ['a'.repeat(LIMITS.tensorNameLength + 1)]: tensor([]) }, /name/);
  await refused(`{"__metadata__":${'['.repeat(LIMITS.nesting)}`, /nested/);
  await refused(`[${'0,'.repeat(LIMITS.tensorHeaderItems)}0]`, /parts/);
  await refused({ ...Array(100).fill(tensor([2 ** 18], 2 ** 20)) }, /repeat their data/, 2 ** 20);
});

test('a list of tensors that is too long is told from a file of another kind', async (t) => {
  const tooLong = LIMITS.tensorHeaderBytes + 1;
  const sparse = (start: Buffer) => {
    const file = scratchFile('weights', start);
    truncateSync(file, tooLong + 100);
    return file;
  };
  await pastLimit(t, readSafetensors(sparse(lengthOf(tooLong))), 'weights', /100 MiB/);
  const longString = Buffer.concat([LEGACY_START, pickle(`X${integer(tooLong).slice(1)}`)]);
  await pastLimit(t, readPytorch(sparse(longString)), 'weights', /100 MiB/);
  await t.throwsAsync(readSafetensors(scratchFile('weights', '<html>Not found')), { code: 'BAD_CHECKPOINT' });
});

test('a config is held to the limit on layers, and loses a tui_size that its weights lack', async (t) => {
  const config = await jsonOf(fixture('encoders/tiny-bert/config.json'));
  const open = async (more: object) =>
    openPretrained(await folderWith(t, 'encoders/tiny-bert', { 'config.json': { ...config, ...more } }));
  await pastLimit(t, open({ num_hidden_layers: LIMITS.encoderLayers + 1 }), 'config.json', /layers/);
  t.false('tui_size' in (await open({ tui_size: 4 })).documents['config.json']);
});
