import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { load } from '../../../lib/index.js';
import { LruCache } from '../../../lib/serving/lru-cache.js';
import { SHORTLIST } from '../../../lib/tasks/normalize/predict/confidence.js';
import { withCache } from '../../../lib/tasks/normalize/predict/rank-cache.js';
import { scratchFile } from '../../data/support.js';
import { renewChecksums } from '../../io/manifests.js';
import { recorder } from '../../io/sandbox.js';
import {
  CONCEPTS,
  confidenceGap,
  fails,
  indexTiny,
  LEARNS,
  ONE_CORE,
  ranked,
  TESTING,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../support.js';

const INT8 = { ...ONE_CORE, precision: 'int8' } as const;

test('int8 has a calibration and a modelId of its own, and keeps the error bound', async (t) => {
  const output = scratchFile('model');
  await using model = await trainTiny({
    ...LEARNS,
    data: TRAINING,
    validation: VALIDATION,
    maxErrorRate: 0.1,
    output,
  });
  await using int8 = await load(output, INT8);
  t.like(int8.info, { precision: 'int8', modelId: `${model.info.modelId}-int8`, calibrated: true });
  t.not(int8.info.minConfidence, model.info.minConfidence);
  const [exact, rounded] = [await model.evaluate(TESTING), await int8.evaluate(TESTING)];
  t.true(Math.abs(exact.accuracy - rounded.accuracy) < 0.02);
  t.true(rounded.coverage > 0.5 && rounded.errorRate <= 0.1);

  const copy = scratchFile('copy');
  await int8.save(copy);
  await using again = await load(copy, ONE_CORE);
  t.deepEqual(again.info, model.info);

  await using updated = await model.update({ retire: ['S1'] });
  await updated.save(copy);
  await using stale = await load(copy, INT8);
  t.like(stale.info, { calibrated: false, calibration: { stale: true } });
});

test('a precision that was not calibrated is flagged, until calibrate measures it', async (t) => {
  const output = scratchFile('model');
  await (await indexTiny({ data: TRAINING, validation: VALIDATION, output })).dispose();
  const file = join(output, 'bertmcn.json');
  const manifest = JSON.parse(await readFile(file, 'utf8'));
  await writeFile(file, JSON.stringify({ ...manifest, calibration: { fp32: manifest.calibration.fp32 } }));
  await renewChecksums(output);
  const { events, onProgress } = recorder();
  await using model = await load(output, { ...INT8, onProgress });
  t.false(model.info.calibrated);
  t.regex(events[0].message, /not calibrated in int8/);
  await using calibrated = await model.calibrate(VALIDATION);
  t.like(calibrated.info, { precision: 'int8', calibrated: true });

  await fails(t, load(output, { ...ONE_CORE, precision: 'fp16' }), 'UNSUPPORTED', /it is for CUDA/);
  await fails(t, load(output, { precision: 'int4' }), 'INVALID_OPTION', /precision/);
});

test("the cache changes no answer, whatever the call's options or the caller's edits", async (t) => {
  const output = scratchFile('model');
  await using cached = await indexTiny({ terminology: CONCEPTS, output });
  await using uncached = await load(output, { ...ONE_CORE, cache: 0 });
  const texts = textsOf([...TESTING.slice(0, 5), TESTING[0]]);
  for (const options of [{}, {}, { types: ['sign'] }, { topK: 50 }, { topK: 1, minConfidence: 0 }, {}]) {
    const [ours, expected] = [await cached.predict(texts, options), await uncached.predict(texts, options)];
    t.deepEqual(ours.map(ranked), expected.map(ranked));
    t.true(
      ours.every((one, at) => one.status === expected[at].status && confidenceGap(one, expected[at]) < 1e-4),
    );
    ours[0].candidates.length = 0;
  }
  const [best] = ranked(await cached.predict(texts[0]));
  await using updated = await cached.update({ retire: [best] });
  t.false(ranked(await updated.predict(texts[0])).includes(best));
});

test('a repeated phrase is ranked once', async (t) => {
  const asked: string[][] = [];
  const rank = withCache({
    cache: 100,
    async rank(texts) {
      asked.push(texts);
      return texts.map(({ length }) => ({ matches: [], background: length, truncated: false }));
    },
  });
  const lengths = async (...texts) =>
    (await rank(texts, { count: SHORTLIST })).map(({ background }) => background);
  t.deepEqual(
    [await lengths('a', 'bb', 'a'), await lengths('bb', 'ccc'), await lengths('a')],
    [[1, 2, 1], [2, 3], [1]],
  );
  t.deepEqual(asked, [['a', 'bb'], ['ccc']]);
});

test('the cache stays within its size, and keeps what is in use', (t) => {
  for (const capacity of [1, 2, 7, 100]) {
    const recent = new LruCache<number>(capacity);
    const keys = Array.from({ length: 1000 }, (_, key) => String(key));
    for (const key of keys) recent.set(key, 1);
    t.is(recent.get('999'), 1);
    t.true(keys.filter((key) => recent.get(key)).length <= capacity);
  }
  const recent = new LruCache<number>(10);
  recent.set('hot', 1);
  for (let key = 0; key < 100; key++) {
    recent.set(String(key), 1);
    t.is(recent.get('hot'), 1);
  }
});
