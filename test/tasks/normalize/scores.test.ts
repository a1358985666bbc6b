import test from 'ava';
import { loadTerminology } from '../../../lib/index.js';
import { ZERO_FEATURES } from '../../../lib/model/features.js';
import {
  binomialTail,
  chooseThreshold,
  minAnswers,
  RISK,
} from '../../../lib/tasks/normalize/calibrate/threshold.js';
import { Catalog } from '../../../lib/tasks/normalize/catalog.js';
import { CLASSIFIER_HEAD } from '../../../lib/tasks/normalize/head-kinds/classifier.js';
import { noExactTables } from '../../../lib/tasks/normalize/predict/exact.js';
import { Predictor } from '../../../lib/tasks/normalize/predict/predictor.js';
import type { RankingEngine } from '../../../lib/tasks/normalize/predict/ranker.js';
import { fingerprint } from '../../../lib/tokenizer/keys.js';
import { Random } from '../../../lib/training/random.js';
import { recorder } from '../../io/sandbox.js';
import {
  fails,
  LEARNS,
  ONE_CORE,
  reference,
  TESTING,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../support.js';

const statistics = reference('statistics.json');

/** Gives the phrase `'3'` the probabilities of row 3, for the concepts `C0`, `C1` and so on. It has seen `'0'`. */
async function predictorOf(table: number[][]): Promise<Predictor> {
  const concepts = table[0].map((_, index) => ({ id: `C${index}`, name: `Concept ${index}` }));
  const engine: RankingEngine = {
    batchTokens: 100,
    exactMatch: false,
    hasSeen: (key) => key === fingerprint('0'),
    rank: async (texts) =>
      texts.map((text) => ({
        matches: table[Number(text)]
          .map((probability, concept) => ({ concept, probability, features: ZERO_FEATURES }))
          .sort((a, b) => b.probability - a.probability),
        background: -Infinity,
        truncated: false,
      })),
    async [Symbol.asyncDispose]() {},
  };
  const info = { modelId: '', concepts: concepts.length, maxTokens: 8, minConfidence: 0, calibrated: false };
  return new Predictor({ ...info, ...ONE_CORE, head: 'classifier' }, engine, {
    kind: CLASSIFIER_HEAD,
    catalog: await Catalog.of(await loadTerminology(concepts)),
    exact: noExactTables(),
    scoring: CLASSIFIER_HEAD.scoring,
  });
}

test("evaluate gives scikit-learn's figures", async (t) => {
  const { probabilities, expected, options, scores } = statistics.evaluation;
  const data = expected.map((label: number, row: number) => ({ text: `${row}`, concept: `C${label}` }));
  const evaluation = await (await predictorOf(probabilities)).evaluate(data, options);
  for (const [name, value] of Object.entries<number>(scores)) {
    t.true(Math.abs(Reflect.get(evaluation, name) - value) < 1e-9, name);
  }
  t.is(evaluation.errors.length, Math.round(60 * (1 - scores.accuracy)));
});

test('evaluate counts several right ids, no concept, unknown ids and seen phrases', async (t) => {
  const predictor = await predictorOf([
    [0.9, 0.1],
    [0.3, 0.7],
    [0.55, 0.45],
  ]);
  const data = [
    { text: '0', concept: 'C0' },
    { text: '1', concept: ['C0', 'C1'] },
    { text: '2', concept: null },
    { text: '1', concept: null },
    { text: '1', concept: 'X9' },
  ];
  const evaluation = await predictor.evaluate(data, { minConfidence: 0.6 });
  t.like(evaluation, { examples: 5, accuracy: 0.6, topKAccuracy: 0.6, coverage: 0.8, errorRate: 0.5 });
  t.like(evaluation, { seen: { examples: 1, accuracy: 1 }, unseen: { examples: 4, accuracy: 0.5 } });
  t.deepEqual(evaluation.unknownConcepts, ['X9']);
  t.deepEqual(
    evaluation.errors.map(({ line, expected }) => [line, expected]),
    [
      [4, []],
      [5, ['X9']],
    ],
  );
  t.like(await predictor.evaluate(data, { minConfidence: 1 }), { coverage: 0, errorRate: null });
  await fails(t, predictor.evaluate([]), 'BAD_DATA', /no examples/);
  await fails(t, predictor.evaluate(data, { signal: AbortSignal.abort() }), 'ABORTED');
});

test("binomialTail gives SciPy's values", (t) => {
  for (const [errors, count, rate, tail] of statistics.binomialTails) {
    t.true(Math.abs(binomialTail(errors, count, rate) / tail - 1) < 1e-8, `${errors} of ${count}`);
  }
});

test('a threshold needs enough answers, and never splits a tie', (t) => {
  const answers = (count: number, confidence: number, right: boolean) =>
    new Array(count).fill({ confidence, right });
  t.is(chooseThreshold([], 0.05), undefined);
  t.is(chooseThreshold(answers(minAnswers(0.05) - 1, 0.9, true), 0.05), undefined);
  t.is(chooseThreshold(answers(minAnswers(0.05), 0.9, true), 0.05), 0.9);
  t.is(chooseThreshold([...answers(100, 0.9, true), ...answers(20, 0.9, false)], 0.05), undefined);
  t.is(chooseThreshold([...answers(100, 0.99, true), ...answers(20, 0.9, false)], 0.05), 0.99);
});

// Confidence is uniform, and the chance of an error is floor + slope * (1 - confidence).
for (const [name, floor, slope] of [
  ['honest', 0, 1],
  ['modest', 0, 0.3],
  ['never good enough', 0.11, 0],
] as const) {
  test(`the bound on errors holds for a model that is ${name}`, (t) => {
    const random = new Random(1, name);
    const uniform = () => random.integer() / 2 ** 32;
    const runs = 400;
    let [broken, coverage] = [0, 0];
    for (let run = 0; run < runs; run++) {
      const answers = Array.from({ length: 600 }, uniform).map((confidence) => ({
        confidence,
        right: uniform() > floor + slope * (1 - confidence),
      }));
      const answered = 1 - (chooseThreshold(answers, 0.1) ?? 1);
      broken += Number(answered > 0 && floor + (slope * answered) / 2 > 0.1);
      coverage += answered / runs;
    }
    t.true(broken / runs <= RISK + 2 * Math.sqrt((RISK * (1 - RISK)) / runs), `${broken} broken`);
    // The most that could be answered is 0.2 / slope.
    if (slope > 0) t.true(coverage > (0.3 * 0.2) / slope, `coverage ${coverage}`);
  });
}

/** The model is never trained on S5 and S6, so their phrases can only be answered wrongly. */
const KNOWN = TRAINING.filter(({ concept }) => concept < 'S5');

for (const head of ['concept', 'classifier'] as const) {
  test(`${head} head: calibrate keeps errors on new phrases near the bound, and leaves the old model alone`, async (t) => {
    const { notices, onProgress } = recorder();
    const model = await trainTiny({ data: KNOWN, head, ...LEARNS, freeze: false });
    const before = await model.evaluate(TESTING, { minConfidence: 0 });
    await using strict = await model.calibrate(VALIDATION, { maxErrorRate: 0.15, onProgress });
    t.deepEqual(await model.evaluate(TESTING, { minConfidence: 0 }), before);
    t.false(model.info.calibrated);
    await model.dispose();

    const after = await strict.evaluate(TESTING);
    t.true(after.coverage > 0.5 && Number(after.errorRate) <= 0.15);
    t.true(after.calibrationError < before.calibrationError);
    const calibration = { source: 'validation', examples: 200, maxErrorRate: 0.15, stale: false };
    t.like(strict.info, { calibrated: true, calibration });
    t.not(strict.info.modelId, model.info.modelId);
    t.regex(notices().join('\n'), /has no concept 'S[56]'.*\n.*at most 15.0% errors/);
    await using again = await strict.calibrate(TESTING);
    t.is(again.info.calibration?.maxErrorRate, 0.15);
  });
}

test('a bound that cannot be shown leaves only exact answers', async (t) => {
  const { notices, onProgress } = recorder();
  const shuffled = VALIDATION.map(({ text }, row) => ({ text, concept: TESTING[row].concept }));
  await using model = await trainTiny({
    data: TRAINING,
    validation: shuffled,
    epochs: 0,
    maxErrorRate: 0.05,
    onProgress,
  });
  t.like(model.info, { minConfidence: 1, calibration: { coverage: 0, errorRate: null } });
  t.true((await model.predict(textsOf(TRAINING))).every(({ concept }) => concept === null));
  t.regex(notices().join(), /Only exact matches/);
});

test('too few phrases, and the training data, cannot calibrate', async (t) => {
  await using model = await trainTiny({ data: TRAINING, epochs: 0 });
  await fails(t, model.calibrate(VALIDATION.slice(0, 10)), 'BAD_DATA', /10 labelled phrases are too few/);
  await fails(t, model.calibrate(VALIDATION, { maxErrorRate: 0.01 }), 'BAD_DATA', /at least 230/);
  await fails(t, model.calibrate(TRAINING), 'BAD_DATA', /trained on this data/);
  await fails(t, trainTiny({ data: TRAINING, maxErrorRate: 0.01 }), 'BAD_DATA', /at least 230/);
  for (const maxErrorRate of [0.1, undefined]) {
    await fails(
      t,
      trainTiny({ data: TRAINING, validation: TRAINING, maxErrorRate }),
      'BAD_DATA',
      /is the training data/,
    );
  }
  const { notices, onProgress } = recorder();
  await (await model.calibrate(TRAINING.toReversed(), { onProgress })).dispose();
  t.regex(notices().join(), /trained on nearly all/);
});

test('calibrate can be aborted up to its last batch', async (t) => {
  await using model = await trainTiny({ data: TRAINING, epochs: 0 });
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  await fails(t, model.calibrate(VALIDATION.slice(0, 30), options), 'ABORTED');
});

test('with no validation data, maxErrorRate is measured out of fold', async (t) => {
  const { events, onProgress } = recorder();
  const options = { head: 'classifier', ...LEARNS, maxErrorRate: 0.1, foldCount: 2 } as const;
  await using model = await trainTiny({ data: TRAINING, ...options, onProgress });
  const folds = events.flatMap((event) => (event.type === 'epoch' ? [event.fold] : []));
  t.deepEqual([...new Set(folds)], [1, 2, undefined]);
  t.like(model.info.calibration, { source: 'out-of-fold', examples: 120, maxErrorRate: 0.1 });
  t.true((await model.evaluate(TESTING)).coverage > 0.5);

  // Labels that can only be memorized would pass if a fold saw its own phrases.
  const data = TRAINING.map(({ text }, row) => ({ text, concept: TESTING[row].concept }));
  await using memorizer = await trainTiny({ data, epochs: 0, maxErrorRate: 0.1 });
  t.is(memorizer.info.minConfidence, 1);
});
