// Whatever happens to a stored file, it gives no wrong code.
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import fc from 'fast-check';
import { distill, load, loadTerminology, pretrain, train } from '../../lib/index.js';
import { CHECKSUM_LIST } from '../../lib/io/shipped.js';
import { serve } from '../../lib/server/index.js';
import { currentChecksums } from '../../scripts/shipped-files.js';
import { scratchFile } from '../data/support.js';
import { dropChecksums, renewChecksums } from '../io/manifests.js';
import { CONCEPTS, fails, fixture, indexTiny, ONE_CORE, TINY_BERT, TRAINING, textsOf } from './support.js';

const RELEASE = fixture('releases', '0.1.0');

function copyOf(folder: string): string {
  const copy = scratchFile('model');
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** One of the release's models, saved again with checksums. */
async function saved(name: string): Promise<string> {
  await using model = await load(join(RELEASE, name), ONE_CORE);
  const folder = scratchFile('model');
  await model.save(folder);
  return folder;
}

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((file) => statSync(file).isFile());

/** Runs `check` while one bit of the file is flipped. A negative `place` counts from the end. */
async function withFlippedBit(file: string, place: number, check: () => Promise<unknown>, bit = 0) {
  const original = readFileSync(file);
  const changed = Buffer.from(original);
  changed[(place + original.length) % original.length] ^= 1 << bit;
  writeFileSync(file, changed);
  await check().finally(() => writeFileSync(file, original));
}

function edit(file: string, from: string | RegExp, to: string): void {
  writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
}

/** A bit of each file in turn is flipped, and `open` must name that file. */
async function refusesEachFile(
  t: ExecutionContext,
  folder: string,
  code: string,
  open: () => Promise<unknown>,
) {
  for (const file of filesIn(folder).filter((one) => statSync(one).size > 0)) {
    await withFlippedBit(file, -8, async () => {
      const error = await t.throwsAsync(open(), { code });
      t.true(error.message.includes(file), error.message);
    });
  }
}

for (const name of ['student', 'classifier', 'tagger', 'pairs']) {
  test(`${name}: a changed bit in any file is refused by name, as a model and as an encoder`, async (t) => {
    const folder = await saved(name);
    t.is(JSON.parse(readFileSync(join(folder, 'bertmcn.json'), 'utf8')).formatVersion, 1);
    await refusesEachFile(t, folder, 'BAD_MODEL', () => load(folder, ONE_CORE));
    await refusesEachFile(t, folder, 'BAD_MODEL', () => indexTiny({ encoder: folder }));
    rmSync(join(folder, 'tokenizer_config.json'));
    await fails(t, load(folder, ONE_CORE), 'BAD_MODEL', /tokenizer_config.json is missing/);
  });
}

test('annotator: a changed bit in any file is refused by name', async (t) => {
  const [output, data] = [scratchFile('annotator'), [{ text: 'rash', mentions: [{ start: 0, end: 4 }] }]];
  await (
    await train({ task: 'annotate', encoder: TINY_BERT, data, epochs: 1, output, ...ONE_CORE })
  ).dispose();
  await refusesEachFile(t, output, 'BAD_MODEL', () => load(output, ONE_CORE));
});

test('with any one bit of its manifest changed, a model is refused or is the same', async (t) => {
  const folder = await saved('concept');
  const file = join(folder, 'bertmcn.json');
  await using model = await load(folder, ONE_CORE);
  const isSafe = (place: number, bit: number) =>
    withFlippedBit(
      file,
      place,
      () =>
        load(folder, ONE_CORE).then(
          (loaded) => loaded.dispose().then(() => t.deepEqual(loaded.info, model.info)),
          (error) => t.is(error.code, 'BAD_MODEL'),
        ),
      bit,
    );
  await fc.assert(fc.asyncProperty(fc.nat(statSync(file).size - 1), fc.nat(7), isSafe), {
    seed: 1,
    numRuns: 60,
  });

  writeFileSync(file, JSON.stringify(JSON.parse(readFileSync(file, 'utf8'))));
  await (await load(folder, ONE_CORE)).dispose();
  edit(file, '"minConfidence":0.5', '"minConfidence":0.1');
  await fails(t, load(folder, ONE_CORE), 'BAD_MODEL', /bertmcn.json is damaged or was edited/);
  edit(file, '"config.json"', '"../config.json"');
  await fails(t, load(folder, ONE_CORE), 'BAD_MODEL', /bertmcn.json: checksums/);
});

test("the release's models are checked against their ids", async (t) => {
  const refuses = (folder: string) =>
    fails(t, load(folder, ONE_CORE), 'BAD_MODEL', /no longer give its modelId/);
  for (const name of ['student', 'classifier', 'meddra', 'tagger', 'pairs']) {
    const folder = copyOf(join(RELEASE, name));
    await withFlippedBit(join(folder, 'head.safetensors'), -4, () => refuses(folder));
    await withFlippedBit(join(folder, 'model.safetensors'), 40_000, () => refuses(folder));
  }
  const sorted = copyOf(join(RELEASE, 'concept'));
  edit(join(sorted, 'concepts.jsonl'), /(.*\n)(.*\n)/, '$2$1');
  await refuses(sorted);
});

test('a sound model without checksums opens, however it came by its id', async (t) => {
  const hpo = await loadTerminology(CONCEPTS, { version: '1' });
  const terminology = await loadTerminology(hpo, { system: 'http://example.org/codes' });
  await using indexed = await indexTiny({ terminology, validation: TRAINING, data: TRAINING.slice(0, 9) });
  const folder = scratchFile('model');
  await indexed.save(folder);
  await using int8 = await load(folder, { ...ONE_CORE, precision: 'int8' });
  await using calibrated = await int8.calibrate(TRAINING);
  await using student = await distill({
    teacher: indexed,
    phrases: textsOf(TRAINING),
    steps: 2,
  });
  for (const model of [indexed, int8, calibrated, student]) {
    await model.save(folder);
    await dropChecksums(folder);
    await using again = await load(folder, { ...ONE_CORE, precision: model.info.precision });
    t.is(again.info.modelId, model.info.modelId);
  }
});

test('a damaged checkpoint or encoder is refused, and a checkpoint without checksums carries on', async (t) => {
  const output = scratchFile('encoder');
  const options = {
    encoder: TINY_BERT,
    corpus: textsOf(TRAINING),
    steps: 4,
    maxTokens: 16,
    output,
    ...ONE_CORE,
  };
  const stop = new AbortController();
  const onProgress = (event) => event.type === 'step' && event.done === 2 && stop.abort();
  await fails(t, pretrain({ ...options, signal: stop.signal, onProgress }), 'ABORTED');
  await refusesEachFile(t, `${output}.checkpoint`, 'BAD_CHECKPOINT', () => pretrain(options));
  await dropChecksums(`${output}.checkpoint`, 'checkpoint.json');
  const steps: number[] = [];
  await pretrain({ ...options, onProgress: (event) => event.type === 'step' && steps.push(event.done) });
  t.deepEqual(steps, [3, 4]);

  await refusesEachFile(t, output, 'BAD_CHECKPOINT', () => pretrain(options));
  const index = () => train({ encoder: output, terminology: CONCEPTS, epochs: 0, lend: false, ...ONE_CORE });
  await refusesEachFile(t, output, 'BAD_CHECKPOINT', index);
  edit(join(output, 'config.json'), '{', '{ "note": "mine",');
  await fails(t, index(), 'BAD_CHECKPOINT', /on purpose, delete its pretraining.json/);
  rmSync(join(output, 'pretraining.json'));
  await (await index()).dispose();
});

test('a server keeps its model when the new one is damaged', async (t) => {
  const folder = await saved('concept');
  await using server = await serve(() => load(folder, ONE_CORE), { port: 0 });
  const post = (path: string, body: object) =>
    fetch(server.url + path, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const before = await (await post('/predict', { text: 'so queasy' })).json();
  edit(join(folder, 'concepts.jsonl'), /(.*\n)(.*\n)/, '$2$1');
  t.is((await post('/reload', {})).status, 500);
  t.deepEqual(await (await post('/predict', { text: 'so queasy' })).json(), before);
  await renewChecksums(folder);
  t.is((await post('/reload', {})).status, 200);
});

test('the list of shipped files is up to date', async (t) => {
  t.is(readFileSync(CHECKSUM_LIST, 'utf8'), await currentChecksums(), 'Run `npm run checksums`.');
});
