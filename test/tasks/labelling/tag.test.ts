import { join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { readAnnotated } from '../../../lib/data/annotated/index.js';
import { load, type Tagger, train } from '../../../lib/index.js';
import { bestTags, withoutOverlaps } from '../../../lib/tasks/shared/labelling/tags.js';
import { planWindows } from '../../../lib/tasks/shared/labelling/windows.js';
import { splitWords } from '../../../lib/tasks/shared/labelling/words.js';
import { scoreEntities } from '../../../lib/tasks/tag/evaluate.js';
import { Random } from '../../../lib/training/random.js';
import { bertmcn, jsonLines, results } from '../../cli/support.js';
import { collect, scratchFile } from '../../data/support.js';
import { fails, fixture, ONE_CORE, reference } from '../support.js';
import { conllFile, TINY, taggedText, taggedTexts } from './support.js';

const SEEDED = { seed: 1, numRuns: 200 };
const [DATA, CHECKS] = [taggedTexts(120, 'train'), taggedTexts(30, 'test')];
const FOLDER = scratchFile('tagger');
let tagger: Tagger;
test.before(async () => {
  tagger = await train({
    task: 'tag',
    ...TINY,
    data: conllFile(DATA),
    validation: CHECKS,
    epochs: 8,
    maxTokens: 24,
    output: FOLDER,
  });
});
const spans = ({ entities }) => entities.map(({ start, end, type }) => ({ start, end, type }));

test("entity scores agree with seqeval's", async (t) => {
  const { expected, given, scores } = reference('umlsbert.json').seqeval;
  const read = (rows) =>
    readAnnotated(
      scratchFile('a.iob', rows.map((tags) => tags.map((tag) => `w ${tag}\n`).join('')).join('\n')),
      {},
    );
  const ours = await scoreEntities(await read(expected), await read(given), [
    'O',
    'B-X',
    'I-X',
    'B-Y',
    'I-Y',
  ]);
  for (const [name, found] of Object.entries({ ...ours.byType, 'micro avg': ours })) {
    for (const [score, value] of Object.entries(scores[name]))
      t.true(Math.abs(found[score] - value) < 1e-12, `${name} ${score}`);
  }
  t.true(Math.abs(ours.macroF1 - scores['macro avg'].f1) < 1e-12);
  t.deepEqual(ours.unknownTypes, ['Z']);
});

test('a tagger learns, and its offsets slice the text', async (t) => {
  const evaluation = await tagger.evaluate(CHECKS);
  t.true(evaluation.f1 > 0.95, String(evaluation.f1));
  t.is(tagger.info.history.at(tagger.info.training.bestEpoch - 1).validation.f1, evaluation.f1);
  t.deepEqual(tagger.info.labels, ['O', 'B-Sign', 'I-Sign', 'B-Symptom', 'I-Symptom']);
  const text = 'I have\u00a0\u200b SWOLLEN\r\nknee and  fevers at night';
  const { entities } = await tagger.predict(text);
  t.deepEqual(
    entities.map(({ start, end, type }) => [text.slice(start, end), type]),
    [
      ['SWOLLEN\r\nknee', 'Sign'],
      ['fevers', 'Sign'],
    ],
  );
  t.deepEqual((await tagger.predict(['', ' \n'])).map(spans), [[], []]);
  const wrong = await tagger.evaluate([
    { text: 'i have rash and', entities: [{ start: 0, end: 1, type: 'Who' }] },
  ]);
  t.like(wrong, { f1: 0, errors: [{ line: 1, missed: [{ text: 'i' }], spurious: [{ text: 'rash' }] }] });
});

test('a text of many windows is tagged to its end, alone as among others', async (t) => {
  const long = taggedText(300, new Random(1, 'long'));
  t.true((await tagger.evaluate([long])).f1 > 0.95);
  const [alone, among] = [
    await tagger.predict(long.text),
    await tagger.predict(['rash', long.text, 'nausea']),
  ];
  t.deepEqual(spans(among[1]), spans(alone));
  t.like(alone.entities.at(-1), long.entities.at(-1));
  const streamed = await collect(tagger.predictStream([{ id: 7, text: long.text }, 'rash']));
  t.deepEqual([streamed[0].id, spans(streamed[0]), 'id' in streamed[1]], [7, spans(alone), false]);
});

test('windows fit, tag each word once, and give it context on both sides', (t) => {
  const plans = fc
    .integer({ min: 6, max: 40 })
    .chain((room) =>
      fc.tuple(fc.constant(room), fc.array(fc.integer({ min: 1, max: room >> 1 }), { maxLength: 80 })),
    );
  fc.assert(
    fc.property(plans, ([room, sizes]) => {
      const windows = planWindows(sizes, room);
      t.deepEqual(
        windows.flatMap(({ first, last }) => [...sizes.keys()].slice(first, last)),
        [...sizes.keys()],
      );
      for (const { from, first, last, to } of windows) {
        t.true(
          from <= first &&
            first < last &&
            last <= to &&
            sizes.slice(from, to).reduce((a, b) => a + b) <= room,
        );
      }
    }),
    SEEDED,
  );
  t.deepEqual(planWindows(Array(30).fill(1), 16), [
    { from: 0, first: 0, last: 12, to: 16 },
    { from: 8, first: 12, last: 20, to: 24 },
    { from: 16, first: 20, last: 30, to: 30 },
  ]);
});

test('decoding finds the best tags in which every I continues an entity', async (t) => {
  const rows = fc.array(
    fc.float32Array({ min: Math.fround(0.01), max: 1, noNaN: true, minLength: 5, maxLength: 5 }),
    { minLength: 1, maxLength: 4 },
  );
  const isValid = (tags) =>
    tags.every((tag, at) => tag === 0 || tag % 2 === 1 || [tag, tag - 1].includes(tags[at - 1]));
  await fc.assert(
    fc.asyncProperty(rows, async (probabilities) => {
      const chance = (tags) => tags.reduce((product, tag, at) => product * probabilities[at][tag], 1);
      const all = probabilities.reduce(
        (paths) => paths.flatMap((path) => [0, 1, 2, 3, 4].map((tag) => [...path, tag])),
        [[]],
      );
      const tags = await bestTags(probabilities);
      t.true(isValid(tags) && chance(tags) >= Math.max(...all.filter(isValid).map(chance)) * (1 - 1e-9));
    }),
    SEEDED,
  );
});

test('words are cut at punctuation and at an entity, and the longest of overlapping entities is learnt', async (t) => {
  const text = "DrQuill's cafe\u0301, 頭痛 🤢x2";
  const words = (await splitWords(text, new Set([2]))).map(({ start, end }) => text.slice(start, end));
  t.deepEqual(words, ['Dr', 'Quill', "'", 's', 'cafe\u0301', ',', '頭', '痛', '🤢', 'x2']);
  const entities = [
    [0, 4],
    [2, 9],
    [9, 10],
    [3, 5],
  ].map(([start, end]) => ({ start, end, type: 'x' }));
  t.deepEqual(withoutOverlaps(entities, 10), [entities[1], entities[2]]);
});

test('a saved tagger gives the same answers, in int8 too, and is not taken for another kind of model', async (t) => {
  const texts = CHECKS.map(({ text }) => text);
  await using loaded = await load(FOLDER, ONE_CORE);
  t.deepEqual(loaded.info, tagger.info);
  t.deepEqual((await loaded.predict(texts)).map(spans), (await tagger.predict(texts)).map(spans));
  await using small = await load(FOLDER, { task: 'tag', precision: 'int8', ...ONE_CORE });
  t.true((await small.evaluate(CHECKS)).f1 > 0.95);
  await fails(
    t,
    load(FOLDER, { task: 'normalize' }),
    'UNSUPPORTED',
    /is a tagger, and this needs a model of concepts/,
  );
  await fails(t, loaded.predict([null]), 'INVALID_OPTION', /index 0 must be a string/);
  await fails(t, loaded.predict('rash', { signal: AbortSignal.abort() }), 'ABORTED');
  await loaded.dispose();
  await fails(t, loaded.predict('rash'), 'DISPOSED');
});

test('RoBERTa and MPNet learn to tag too', async (t) => {
  for (const name of ['tiny-roberta', 'tiny-mpnet']) {
    await using model = await train({
      task: 'tag',
      ...TINY,
      encoder: fixture('encoders', name),
      data: DATA,
      epochs: 10,
      maxTokens: 60,
    });
    const { f1 } = await model.evaluate(CHECKS);
    t.true(f1 > 0.8, `${name}: ${f1}`);
  }
});

test('training refuses what it cannot learn from', async (t) => {
  const tag = (options) => train({ task: 'tag', ...TINY, data: DATA, ...options });
  await fails(t, tag({ data: [{ text: 'fine', entities: [] }] }), 'BAD_DATA', /no text has an entity/);
  await fails(t, tag({ validation: DATA }), 'BAD_DATA', /is the training data/);
  await fails(t, tag({ terminology: 'hpo' }), 'INVALID_OPTION', /unknown option 'terminology'/);
  await fails(t, tag({ maxTokens: 100 }), 'INVALID_OPTION', /reads at most 64/);
  await fails(t, tag({ task: 'ner' }), 'INVALID_OPTION', /expected 'normalize', 'tag' or 'pairs'/);
});

test('the command line trains, scores and tags', async (t) => {
  const [data, output] = [conllFile(CHECKS), scratchFile('model')];
  const trained = await results(
    'train',
    data,
    '--task',
    'tag',
    '--encoder',
    TINY.encoder,
    '--epochs',
    '1',
    '--threads',
    '1',
    '-o',
    output,
  );
  t.regex(trained, /Types +Sign, Symptom/);
  t.regex(await results('evaluate', FOLDER, data), /^F1 +(9\d|100)\.\d%$/m);
  t.regex(await results('predict', FOLDER, 'i have rash and'), /rash +Sign +7-11 +\d/);
  const input = scratchFile('posts.csv', 'text\n=i have nausea and rash at night\nit is\n');
  const rows = (await results('predict', FOLDER, '--input', input))
    .split('\n')
    .map((row) => row.split(',').slice(0, 6).join());
  t.deepEqual(rows.slice(-4, -1), [
    "2,'=i have nausea and rash at night,nausea,Symptom,8,14",
    "2,'=i have nausea and rash at night,rash,Sign,19,23",
    '3,it is,,,,',
  ]);
  t.is(jsonLines(await results('predict', FOLDER, '--input', input, '--json')).length, 2);
  t.like(await bertmcn(['predict', FOLDER, 'a', '--top-k', '2']), {
    status: 2,
    stderr: 'error: --top-k is not for a tagger. Leave it out.\n',
  });
  t.regex((await bertmcn(['calibrate', FOLDER, data, '-o', join(output, '..', 'x')])).stderr, /is a tagger/);
});
