// What a model can say about its answers, its corrections and where it came from.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { isAnswered, load, type Model } from '../../../lib/index.js';
import { scratchFile } from '../../data/support.js';
import {
  CONCEPTS,
  fixture,
  indexTiny,
  LEARNS,
  ONE_CORE,
  TRAINING,
  trainTiny,
  VALIDATION,
} from '../support.js';

const reasons = async (model: Model, ...texts: string[]) =>
  (await model.predict(texts, { explain: true })).map(({ why }) => why);

const TABLE = 'id,text,concept\nR-17,purple toes,S5\n,wobbly legs,S3\ngreen-ears,green ears,S4\n';

test('each kind of answer says why, with ids and never with the text of an example', async (t) => {
  await using first = await indexTiny({
    data: scratchFile('train.csv', TABLE),
    overrides: [{ text: 'off colour', concept: 'S4' }],
  });
  await using next = await first.update({
    examples: [
      { text: 'worn out', concept: 'S6', id: 42 },
      { text: 'hello', concept: null },
    ],
  });
  const folder = scratchFile('model');
  await next.save(folder);
  await using model = await load(folder, ONE_CORE);
  const texts = [
    'Off colour',
    'worn out',
    'hello',
    'head pain',
    'knee swellings',
    'purple toes',
    'wobbly legs',
    'green ears',
    '',
  ];
  t.deepEqual(await reasons(model, ...texts), [
    { by: 'override', text: 'off colour' },
    { by: 'correction', example: '42' },
    { by: 'correction', example: 'item 2' },
    { by: 'name', text: 'Head pain' },
    { by: 'nearest-name', text: 'Knee swelling' },
    { by: 'nearest-example', example: 'R-17' },
    { by: 'nearest-example', example: 'train.csv:3' },
    { by: 'nearest-example', example: 'train.csv:4' },
    undefined,
  ]);
  t.false('why' in (await model.predict('head pain')));
  const saved = readdirSync(folder).filter((name) => /\.jsonl?$/.test(name) && !name.startsWith('tokenizer'));
  for (const name of saved)
    t.notRegex(readFileSync(join(folder, name), 'utf8'), /purple|wobbly|green|worn/, name);
});

test('keepExamples adds the text, and ids do not change the modelId', async (t) => {
  const data = [{ text: 'purple toes', concept: 'S5' }];
  await using kept = await indexTiny({ data: data.map((row) => ({ ...row, id: 'A1' })), keepExamples: true });
  await using plain = await indexTiny({ data });
  t.deepEqual(await reasons(kept, 'purple toes'), [
    { by: 'nearest-example', example: 'A1', text: 'purple toes' },
  ]);
  t.is(kept.info.modelId, plain.info.modelId);
});

test("a released model explains without ids, and a classifier's rows stand for no example", async (t) => {
  const release = (name: string) => load(fixture('releases', '0.1.0', name), ONE_CORE);
  await using concept = await release('concept');
  await using classifier = await release('classifier');
  t.deepEqual(await reasons(concept, 'off colour'), [{ by: 'name', text: 'off colour' }]);
  t.like(await reasons(concept, 'so queasy at night'), [{ by: 'nearest-example', example: undefined }]);
  t.deepEqual(await reasons(classifier, 'so queasy at night'), [{ by: 'classifier' }]);
  t.is(concept.info.lineage, undefined);
});

test('isAnswered keeps the predictions that have a concept', async (t) => {
  await using model = await indexTiny({ minConfidence: 1 });
  const predictions = await model.predict(['rash', 'purple toes', '']);
  t.deepEqual(
    predictions.filter(isAnswered).map(({ concept }) => concept.id),
    ['S5'],
  );
});

test('update counts its corrections over several tables, and lists every kind of conflict', async (t) => {
  await using first = await indexTiny({
    data: scratchFile('train.csv', TABLE),
    overrides: [{ text: 'off colour', concept: 'S4' }],
  });
  await using second = await first.update({ examples: [{ text: 'worn out', concept: 'S6', id: 'C1' }] });
  const examples = [
    scratchFile('ann.csv', 'text,concept\nitchy,S5\nworn out,S3\npurple toes,S7\nwobbly legs,S3\n'),
    scratchFile('bob.csv', 'text,concept\nItchy!,S1\noff colour,S6\nfaint,S3\n'),
  ];
  const warnings: string[] = [];
  await using next = await second.update({
    examples,
    onProgress: ({ message }) => message && warnings.push(message),
  });
  const given = (id: string, example: string) => ({ from: 'given', concepts: [id], example });
  t.is(next.report.corrections, 6);
  t.deepEqual(next.report.conflicts, [
    { text: 'itchy', labels: [given('S5', 'ann.csv:2'), given('S1', 'bob.csv:2')], kept: ['S5', 'S1'] },
    {
      text: 'worn out',
      labels: [given('S3', 'ann.csv:3'), { from: 'correction', concepts: ['S6'], example: 'C1' }],
      kept: ['S3'],
    },
    {
      text: 'purple toes',
      labels: [given('S7', 'ann.csv:4'), { from: 'training', concepts: ['S5'], example: 'R-17' }],
      kept: ['S7'],
    },
    {
      text: 'off colour',
      labels: [given('S6', 'bob.csv:3'), { from: 'override', concepts: ['S4'] }],
      kept: ['S4'],
    },
  ]);
  t.regex(warnings.join('\n'), /ann.csv:2: the correction conflicts/);
  t.notRegex(warnings.join('\n'), /itchy|worn|purple/);
  t.deepEqual(await reasons(next, 'faint'), [{ by: 'correction', example: 'bob.csv:4' }]);
});

test('update warns of a correction that looks wrong, and takes it', async (t) => {
  await using model = await trainTiny({ terminology: CONCEPTS, data: TRAINING, ...LEARNS });
  const wrong = { text: 'knee swelling', concept: 'S4' };
  const warnings: string[] = [];
  await using next = await model.update({
    add: [{ id: 'N1', name: 'Hangover' }],
    examples: [...VALIDATION.slice(0, 20), wrong, { text: 'queasy after wine', concept: 'N1' }],
    onProgress: ({ message }) => message && warnings.push(message),
  });
  t.is(next.report.suspects.length, 1);
  t.like(next.report.suspects[0], { ...wrong, suggested: 'S7', example: 'item 21' });
  t.regex(warnings.join('\n'), /item 21: the correction looks wrong/);
  t.is((await next.predict(wrong.text)).concept.id, 'S4');
});

test('a model records its parents and what each step changed', async (t) => {
  await using first = await indexTiny();
  await using second = await first.update({ examples: TRAINING.slice(0, 3), retire: ['S8'] });
  await using third = await second.calibrate(VALIDATION);
  await using unchanged = await third.update({});
  const folder = scratchFile('model');
  await unchanged.save(folder);
  await using loaded = await load(folder, ONE_CORE);
  t.deepEqual([first.info.parent, loaded.info.parent], [undefined, second.info.modelId]);
  t.deepEqual(loaded.info.lineage, [
    { parent: second.info.modelId, operation: 'calibrate', changes: { phrases: 200 } },
    { parent: first.info.modelId, operation: 'update', changes: { corrections: 3, retired: 1 } },
  ]);
});
