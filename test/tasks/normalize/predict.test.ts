import { setImmediate } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { LIMITS } from '../../../lib/limits.js';
import { ZERO_FEATURES } from '../../../lib/model/features.js';
import type { Model } from '../../../lib/tasks/normalize/model.js';
import { rank } from '../../../lib/tasks/normalize/predict/ranker.js';
import { collect } from '../../data/support.js';
import {
  CONCEPTS,
  confidenceGap,
  fails,
  indexTiny,
  LEARNS,
  largestGap,
  ranked,
  TESTING,
  TRAINING,
  textsOf,
  trainTiny,
} from '../support.js';

let model: Model;
let classifier: Model;
test.before(async () => {
  model = await trainTiny({ data: TRAINING, terminology: CONCEPTS, ...LEARNS, maxTokens: 16 });
  classifier = await trainTiny({ data: TRAINING, head: 'classifier', ...LEARNS });
});

const PHRASES = textsOf(TESTING);
const ODD = [
  '',
  ' ',
  '\0',
  'a\0b',
  '\ud800',
  'x\udc00y',
  '[SEP]',
  '[PAD] [CLS]',
  '头疼 🤕',
  'é '.repeat(500),
];

for (const head of ['concept', 'classifier']) {
  test(`${head} head: a phrase scores the same alone, in any batch and beside any caller`, async (t) => {
    const predictor = head === 'concept' ? model : classifier;
    const text = fc.oneof(
      fc.constantFrom(...PHRASES),
      fc.constantFrom(...ODD),
      fc.string({ unit: 'binary' }),
    );
    const property = fc.asyncProperty(fc.array(text, { minLength: 2, maxLength: 12 }), async (texts) => {
      const options = { topK: 100 };
      const batched = await predictor.predict(texts, options);
      const merged = await Promise.all(texts.toReversed().map((one) => predictor.predict(one, options)));
      for (const [index, one] of texts.entries()) {
        const alone = await predictor.predict(one, options);
        for (const other of [batched[index], merged[texts.length - 1 - index]]) {
          if (other.text !== one || other.status !== alone.status) return false;
          if (!(confidenceGap(alone, other) < 1e-4)) return false;
        }
      }
      return true;
    });
    await t.notThrowsAsync(fc.assert(property, { seed: 1, numRuns: 20 }));
  });

  test(`${head} head: results keep their order, and confidences fall and sum to at most 1`, async (t) => {
    const predictor = head === 'concept' ? model : classifier;
    const predictions = await predictor.predict(PHRASES, { topK: 100 });
    t.deepEqual(textsOf(predictions), PHRASES);
    for (const { candidates, confidence, modelId } of predictions) {
      const confidences = candidates.map((candidate) => candidate.confidence);
      t.is(candidates.length, predictor.info.concepts);
      t.is(confidences[0], confidence);
      t.true(confidences.every((value, rank) => value >= 0 && value <= (confidences[rank - 1] ?? 1) + 1e-9));
      t.true(confidences.reduce((a, b) => a + b) <= 1.001);
      t.is(modelId, predictor.info.modelId);
    }
  });
}

test('calls that share a batch keep their own options', async (t) => {
  const [one, five, strict] = await Promise.all([
    classifier.predict(PHRASES[0], { topK: 1 }),
    classifier.predict(PHRASES[0]),
    classifier.predict(PHRASES[0], { minConfidence: 1 }),
  ]);
  t.deepEqual(ranked(one), [TESTING[0].concept]);
  t.is(five.candidates.length, 5);
  t.like(five, { status: 'predicted', concept: { id: TESTING[0].concept } });
  t.like(strict, { status: 'unsure', concept: null });
  t.deepEqual(ranked(strict), ranked(five));
});

test('a long phrase is cut and flagged', async (t) => {
  const start = 'tired '.repeat(14);
  t.false((await model.predict(start)).truncated);
  t.true((await model.predict(`${start} rash`)).truncated);
  t.true(largestGap(await model.embed(`${start} rash`), await model.embed(start)) < 1e-5);
  t.true((await model.predict('a '.repeat(LIMITS.phraseLength / 2))).truncated);
});

test('blank text is empty, and no phrases give no results', async (t) => {
  for (const prediction of await model.predict(['', ' \t\n', '\u200b\0'])) {
    t.like(prediction, { status: 'empty', concept: null, confidence: 0, truncated: false });
    t.deepEqual(prediction.candidates, []);
  }
  t.deepEqual(await model.predict([]), []);
});

test('a wrong call fails alone', async (t) => {
  const good = model.predict('Nausea');
  await Promise.all([
    fails(t, model.predict(null as never), 'INVALID_OPTION', /must be a string, but got null/),
    fails(t, model.predict(['a', 5] as never), 'INVALID_OPTION', /at index 1/),
    fails(t, model.predict('a'.repeat(LIMITS.phraseLength + 1)), 'LIMIT_EXCEEDED', /100001 characters/),
    fails(t, model.predict('a', { topK: LIMITS.topK + 1 }), 'INVALID_OPTION', /'topK'/),
    fails(t, model.predict('a', { topk: 1 } as never), 'INVALID_OPTION', /Did you mean 'topK'/),
    fails(t, model.predict('a', { signal: AbortSignal.abort() }), 'ABORTED'),
    fails(t, model.embed([undefined] as never), 'INVALID_OPTION', /embed: the phrase at index 0/),
  ]);
  t.is((await good).concept?.id, 'S4');
});

test('a caller may change its array and its results', async (t) => {
  const texts = ['Nausea', 'Rash'];
  const pending = model.predict(texts);
  texts.fill('Fatigue');
  const [first, second] = await pending;
  t.deepEqual([first.concept?.id, second.concept?.id], ['S4', 'S5']);
  first.candidates[0].concept.name = 'changed';
  t.deepEqual(model.concept('S4'), { id: 'S4', name: 'Nausea' });
  t.is(model.concept('X9'), undefined);
});

test('a short call overtakes a long one, which can be aborted', async (t) => {
  const controller = new AbortController();
  const long = model.predict(new Array(20_000).fill('tired'), { signal: controller.signal });
  await setImmediate();
  t.is((await model.predict('Rash')).status, 'exact');
  controller.abort('enough');
  t.is((await fails(t, long, 'ABORTED')).cause, 'enough');
});

test('types and subtree restrict the candidates, also among concurrent calls', async (t) => {
  const scopes = [
    { types: ['sign'] },
    { subtree: ['S0'] },
    { subtree: ['S1', 'S5'], types: ['symptom'] },
    {},
  ];
  const predictions = await Promise.all(
    scopes.map((scope) => model.predict('Nausea', { ...scope, topK: 100 })),
  );
  t.deepEqual(
    predictions.map((prediction) => ranked(prediction).sort().join(' ')),
    ['S5 S7', 'S0 S1 S2 S8', 'S1 S8', 'S0 S1 S2 S3 S4 S5 S6 S7 S8'],
  );
  t.deepEqual(
    predictions.map(({ status }) => status === 'exact'),
    [false, false, false, true],
  );
  await fails(t, model.predict('a', { types: ['sing'] }), 'INVALID_OPTION', /no concept has the type 'sing'/);
  await fails(t, model.predict('a', { subtree: ['X9'] }), 'INVALID_OPTION', /'X9' is not a live concept/);
  await fails(t, model.predict('a', { subtree: ['S0'], types: ['sign'] }), 'INVALID_OPTION', /both/);
});

test('embed gives unit vectors, the same alone and in a batch', async (t) => {
  const texts = [...PHRASES.slice(0, 5), ...ODD];
  const vectors = await model.embed(texts);
  for (const [index, text] of texts.entries()) {
    const alone = await model.embed(text);
    t.is(alone.length, model.info.dimensions);
    t.true(Math.abs(Math.hypot(...alone) - 1) < 1e-5);
    t.true(largestGap(alone, vectors[index]) < 1e-4);
  }
  t.true(largestGap(vectors[0], vectors[1]) > 1e-3);
});

test('predictStream keeps order and ids', async (t) => {
  const rows = PHRASES.map((text, id) => ({ id, text }));
  const results = await collect(model.predictStream([...rows, 'Rash'], { topK: 2 }));
  t.deepEqual(
    results.slice(0, -1).map(({ id, text }) => ({ id, text })),
    rows,
  );
  t.false('id' in results[rows.length]);
  t.like(results[rows.length], { concept: { id: 'S5' }, candidates: { length: 2 } });
  await fails(t, collect(model.predictStream('Rash')), 'INVALID_OPTION', /expected an iterable/);
});

test('predictStream answers while its source waits, and can be aborted then', async (t) => {
  async function* stalls() {
    yield 'Rash';
    await new Promise(() => {});
  }
  const controller = new AbortController();
  const stream = model.predictStream(stalls(), { signal: controller.signal });
  t.is((await stream.next()).value?.concept?.id, 'S5');
  const next = stream.next();
  await setImmediate();
  controller.abort();
  await fails(t, next, 'ABORTED');
});

test('predictStream gives the results before a failure', async (t) => {
  function* breaks() {
    yield* ['Rash', 'Nausea'];
    throw new Error('the source broke');
  }
  const cases = [
    [breaks(), /the source broke/],
    [['Rash', 'Nausea', null as never, 'Pain'], /item 3 must be a string/],
  ] as const;
  for (const [source, message] of cases) {
    const stream = model.predictStream(source);
    t.deepEqual([(await stream.next()).value?.text, (await stream.next()).value?.text], ['Rash', 'Nausea']);
    await t.throwsAsync(stream.next(), { message });
  }
});

test('leaving a stream early closes its endless source', async (t) => {
  let [read, closed] = [0, false];
  function* endless() {
    try {
      while (++read) yield 'tired';
    } finally {
      closed = true;
    }
  }
  for await (const _ of model.predictStream(endless())) break;
  await setImmediate();
  t.true(closed);
  t.true(read < 5000);
});

test('dispose waits for the calls made, and refuses later ones', async (t) => {
  const own = await indexTiny();
  const busy = Promise.all([own.predict(PHRASES), own.embed(PHRASES), own.update({ retire: ['S7'] })]);
  const disposal = own.dispose();
  await Promise.all(
    [
      own.predict('a'),
      own.predictStream(['a']).next(),
      own.embed('a'),
      own.evaluate(TESTING),
      own.calibrate(TESTING),
      own.update({}),
      own.save('never-written'),
    ].map((call) => fails(t, call, 'DISPOSED')),
  );
  await Promise.all([disposal, own.dispose()]);
  const [predictions, vectors, updated] = await busy;
  t.deepEqual([predictions.length, vectors.length], [PHRASES.length, PHRASES.length]);
  t.is((await updated.predict('Rash')).concept?.id, 'S5');
  await updated.dispose();
});

test('dispose ends a stream, and is safe straight after an abort', async (t) => {
  const own = await indexTiny();
  async function* disposing() {
    yield 'Rash';
    await own.dispose();
    yield 'Pain';
  }
  const controller = new AbortController();
  const aborted = own.predict(new Array(5000).fill('é'), { signal: controller.signal });
  await setImmediate();
  controller.abort();
  await fails(t, aborted, 'ABORTED');
  await fails(t, collect(own.predictStream(disposing())), 'DISPOSED');
});

test('a misspelt name is found by its spelling, after an update too', async (t) => {
  const terminology = ['atorvastatin', 'rosuvastatin', 'diclofenac', 'ibuprofen'].map((id) => ({
    id,
    name: id,
  }));
  await using model = await indexTiny({ terminology });
  await using updated = await model.update({ add: [{ id: 'naproxen', name: 'naproxen' }] });
  const predictions = await updated.predict([
    'atorvastin',
    'rosuvastatine',
    'diclofinac',
    'ibuprofin',
    'naproxin',
  ]);
  t.deepEqual(
    predictions.map((prediction) => ranked(prediction)[0]),
    [...terminology.map(({ id }) => id), 'naproxen'],
  );
});

test('only a word that is in no name and is no token counts as out of vocabulary', async (t) => {
  await using model = await indexTiny({ terminology: [{ id: 'A', name: 'zyxwv tiredly' }] });
  const options = { count: 1, weights: ZERO_FEATURES };
  const ranks = await model.withState((state) =>
    rank(state, ['zyxwv', 'tired', 'zyxwu', 'tired zyxwu'], options),
  );
  const [known, token, oov, both] = ranks.map(
    ({ matches: [{ features }] }) => features.oov / features.spelling,
  );
  t.deepEqual([known, token, oov], [0, 0, 1]);
  t.true(both > 0.3 && both < 0.5);
});
