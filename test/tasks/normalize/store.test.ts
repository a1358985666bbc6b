import { cp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { type ErrorCode, load, loadTerminology, type Model } from '../../../lib/index.js';
import { whyCudaUnavailable } from '../../../lib/model/device.js';
import { dropChecksums } from '../../io/manifests.js';
import { recorder, scratchFolder, writeTree } from '../../io/sandbox.js';
import {
  CONCEPTS,
  fails,
  indexTiny,
  ONE_CORE,
  TESTING,
  TINY_BERT,
  TRAINING,
  textsOf,
  VALIDATION,
} from '../support.js';

let model: Model;
test.before(async () => {
  model = await indexTiny({ data: TRAINING.slice(0, 20), head: 'classifier', epochs: 1 });
});

for (const [head, highway] of [
  ['concept', 'sigmoid'],
  ['classifier', 'softmax'],
] as const) {
  test(`a saved ${head} model gives the same predictions and modelId, with its encoder's folder gone`, async (t) => {
    const root = await scratchFolder(t);
    const [encoder, output, copy] = ['encoder', 'first', 'deep/second'].map((name) => join(root, name));
    await cp(TINY_BERT, encoder, { recursive: true });
    await using trained = await indexTiny({
      data: [...TRAINING, { text: 'nausea', concept: 'S2' }, { text: 'good day', concept: null }],
      validation: VALIDATION.slice(0, 60),
      terminology: await loadTerminology(CONCEPTS, { system: 'http://example.org/symptoms', version: '1' }),
      overrides: [{ text: 'woozy', concept: 'S3' }],
      ...{ encoder, output, head, highway, epochs: 1, maxTokens: 12, maxErrorRate: 0.2 },
    });
    await rm(encoder, { recursive: true });
    await using corrected = await trained.update({
      examples: [{ text: 'stiff', concept: 'S7' }],
      retire: ['S8'],
    });
    await corrected.save(copy);
    const texts = [...textsOf(TESTING.slice(0, 20)), 'nausea', 'woozy', 'stiff', 'good day', 'a '.repeat(20)];
    for (const [original, folder] of [
      [trained, output],
      [corrected, copy],
    ] as const) {
      await using loaded = await load(folder, ONE_CORE);
      t.deepEqual(loaded.info, original.info);
      t.deepEqual(await loaded.predict(texts), await original.predict(texts));
      t.deepEqual(await loaded.embed(texts), await original.embed(texts));
      await using rehashed = await loaded.update({});
      t.is(rehashed.info.modelId, original.info.modelId);
    }
  });
}

test("examples' text is saved and shown only with keepExamples", async (t) => {
  const output = join(await scratchFolder(t), 'model');
  const [learnt, corrected] = ['my zebra tummy', 'my quokka skin'];
  for (const keepExamples of [true, false]) {
    await using trained = await indexTiny({ data: [{ text: learnt, concept: 'S2' }], keepExamples });
    await using updated = await trained.update({ examples: [{ text: corrected, concept: 'S5' }] });
    await updated.save(output);
    const entries = await readdir(output, { recursive: true, withFileTypes: true });
    const files = entries
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFile(join(parentPath, name)));
    const content = Buffer.concat(await Promise.all(files));
    t.deepEqual([content.includes('zebra'), content.includes('quokka')], [keepExamples, keepExamples]);
    await using loaded = await load(output, ONE_CORE);
    t.is((await loaded.predict(learnt)).candidates[0].matched, keepExamples ? learnt : undefined);
  }
});

test('an output that holds other files is refused untouched, before any training', async (t) => {
  const root = await scratchFolder(t);
  const table = 'text\tconcept\nsore\tS1\n';
  await writeTree(root, { 'work/train.tsv': table });
  const data = join(root, 'work', 'train.tsv');
  const { events, onProgress } = recorder();
  for (const output of [data, join(root, 'work')]) {
    await fails(t, indexTiny({ data, output, onProgress }), 'OUTPUT_REFUSED');
    await fails(t, model.save(output), 'OUTPUT_REFUSED');
  }
  await fails(t, indexTiny({ data, output: join(data, 'model'), onProgress }), 'FILE_ACCESS');
  await fails(t, model.save(''), 'INVALID_OPTION');
  t.deepEqual(events, []);
  t.deepEqual(await readdir(root, { recursive: true }), ['work', join('work', 'train.tsv')]);
  t.is(await readFile(data, 'utf8'), table);
});

test('a model that a crash left aside loads, and saves over itself', async (t) => {
  const root = await scratchFolder(t);
  const folder = join(root, 'model');
  await model.save(folder);
  await rename(folder, join(root, '.model.old'));
  await using recovered = await load(folder, ONE_CORE);
  await Promise.all([recovered.save(folder), recovered.save(folder)]);
  t.deepEqual(await readdir(root), ['model']);
  await using loaded = await load(folder, ONE_CORE);
  t.deepEqual(await loaded.predict('tired'), await model.predict('tired'));
});

test('without checksums too, a damaged or newer folder is refused, with the file at fault', async (t) => {
  const folder = join(await scratchFolder(t), 'model');
  await using whole = await indexTiny({ overrides: [{ text: 'woozy', concept: 'S3' }] });
  await whole.save(folder);
  await dropChecksums(folder);
  const cut = (text: string) => text.slice(0, -10);
  const swap = (from: string | RegExp, to: string) => (text: string) => text.replace(from, to);
  const cases: [string, (text: string) => string, ErrorCode, RegExp][] = [
    ['bertmcn.json', swap(/"formatVersion": \d+/, '"formatVersion": 999'), 'BAD_MODEL', /999.*Upgrade/],
    ['bertmcn.json', cut, 'BAD_MODEL', /bertmcn.json is not valid JSON/],
    ['bertmcn.json', swap('"head": "concept"', '"head": "other"'), 'BAD_MODEL', /bertmcn.json: head/],
    ['bertmcn.json', swap('"head": "concept"', '"head": "classifier"'), 'BAD_MODEL', /head.safetensors/],
    [
      'bertmcn.json',
      swap('"highway": false', '"highway": "sigmoid"'),
      'BAD_MODEL',
      /head.safetensors: highway/,
    ],
    ['bertmcn.json', swap('"maxTokens": 64', '"maxTokens": 65'), 'BAD_MODEL', /bertmcn.json: maxTokens/],
    ['concepts.jsonl', cut, 'BAD_MODEL', /concepts.jsonl:9: it is not JSON/],
    ['concepts.jsonl', swap(/.*\n/, ''), 'BAD_MODEL', /concepts.jsonl has 8 entries, not 9/],
    ['concepts.jsonl', swap('"name"', '"nam"'), 'BAD_MODEL', /concepts.jsonl:1: the concept has no name/],
    ['edits.jsonl', () => '', 'BAD_MODEL', /edits.jsonl has 0 entries, not 1/],
    ['edits.jsonl', () => '{}', 'BAD_MODEL', /edits.jsonl:1: it is not an edit/],
    ['head.safetensors', swap('row_keys', 'row_kays'), 'BAD_MODEL', /row_keys is missing/],
    ['head.safetensors', cut, 'BAD_CHECKPOINT', /head.safetensors/],
    ['model.safetensors', cut, 'BAD_CHECKPOINT', /model.safetensors/],
  ];
  for (const [name, damage, code, message] of cases) {
    const file = join(folder, name);
    const original = await readFile(file, 'latin1');
    await writeFile(file, damage(original), 'latin1');
    await fails(t, load(folder, ONE_CORE), code, message);
    await writeFile(file, original, 'latin1');
  }
  await fails(t, load(folder, { signal: AbortSignal.abort() }), 'ABORTED');
  await fails(t, load(join(folder, 'none')), 'NOT_FOUND', /There is no model/);
  await fails(t, load(TINY_BERT), 'BAD_MODEL', /has no bertmcn.json/);
  await fails(t, load(folder, { thread: 1 } as never), 'INVALID_OPTION', /'threads'/);
});

test('a GPU that is not there is refused with the reason', async (t) => {
  const folder = join(await scratchFolder(t), 'model');
  await model.save(folder);
  const hasGpu = (await whyCudaUnavailable()) === undefined;
  const device = hasGpu ? 'cuda:99' : 'cuda';
  const reason = /^Cannot use cuda.*: .{10,}\. Or use device 'cpu'/;
  await fails(t, load(folder, { device }), 'DEVICE_UNAVAILABLE', reason);
  await fails(t, indexTiny({ device }), 'DEVICE_UNAVAILABLE', reason);
  await using chosen = await load(folder, { threads: 1 });
  t.is(chosen.info.device, hasGpu ? 'cuda:0' : 'cpu');
});
