// suggest, audit and compare, and the table that carries labels between them.
import test from 'ava';
import { compare, type Model, type Progress } from '../../../lib/index.js';
import { LIMITS } from '../../../lib/limits.js';
import { pairedInterval } from '../../../lib/tasks/normalize/predict/intervals.js';
import { scratchFile } from '../../data/support.js';
import {
  CONCEPTS,
  fails,
  indexTiny,
  LEARNS,
  largestGap,
  TESTING,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../support.js';

let indexed: Model;
let trained: Model;
test.before(async () => {
  indexed = await indexTiny();
  trained = await trainTiny({ terminology: CONCEPTS, data: TRAINING, ...LEARNS });
});
test.after.always(() => Promise.all([indexed.dispose(), trained.dispose()]));

const repeat = (text: string, count: number) => Array<string>(count).fill(text);

function notices() {
  const messages: string[] = [];
  return {
    messages,
    onProgress: (event: Progress) => event.type === 'notice' && messages.push(event.message),
  };
}

test('suggest picks frequent phrases once each, and no exact names or blanks', async (t) => {
  const rows = [
    ...repeat('Headache', 90),
    ...repeat('sore tummy', 30),
    ...repeat('Sore  tummy.', 20),
    '',
    ...textsOf(TESTING),
  ];
  const { label, test: sample } = await indexed.suggest(rows, { budget: 20 });
  t.deepEqual(label[0], { text: 'sore tummy', count: 50 });
  t.deepEqual([label.length, sample.length], [20, 10]);
  t.is(new Set(textsOf([...label, ...sample])).size, 30);
  t.false(textsOf(label).includes('Headache'));
});

test('the test sample depends on the seed and not on the model, and has nothing that the model has learnt', async (t) => {
  const sampleOf = async (model: Model, rows: { text: string }[], seed?: number) =>
    textsOf((await model.suggest(rows, { budget: 10, testSize: 30, seed })).test);
  const sample = await sampleOf(indexed, TESTING);
  t.deepEqual(await sampleOf(trained, TESTING), sample);
  t.notDeepEqual(await sampleOf(indexed, TESTING, 2), sample);
  const learnt = new Set(textsOf(TRAINING));
  t.false((await sampleOf(trained, [...TRAINING, ...TESTING])).some((text) => learnt.has(text)));
});

test("a second round leaves out the first round's phrases, and a short list is reported", async (t) => {
  const rows = TESTING.slice(0, 50);
  const first = await indexed.suggest(rows, { budget: 20 });
  const { messages, onProgress } = notices();
  const second = await indexed.suggest(rows, { exclude: [...first.label, ...first.test], onProgress });
  const all = [first, second].flatMap(({ label, test: sample }) => textsOf([...label, ...sample]));
  t.deepEqual(all.sort(), textsOf(rows).sort());
  t.regex(messages.join(), /Only 16 phrases are worth labelling/);
});

test('suggest refuses bad options and input', async (t) => {
  await fails(t, indexed.suggest(['a'], { budget: 0 }), 'INVALID_OPTION', /budget/);
  await fails(t, indexed.suggest(['a'], { budget: LIMITS.suggestedPhrases + 1 }), 'INVALID_OPTION');
  await fails(t, indexed.suggest(['', ' ']), 'BAD_DATA', /found no phrases/);
  await fails(t, indexed.suggest(7), 'INVALID_OPTION', /path/);
  await fails(t, indexed.suggest(TESTING, { signal: AbortSignal.abort() }), 'ABORTED');
});

const sheet = (header: string, cellsOf: (row: (typeof TRAINING)[0], at: number) => string) => {
  const rows = VALIDATION.slice(0, 80).map(
    (row, at) => `${row.text},1,${at < 40 ? 'label' : 'test'},${cellsOf(row, at)}\n`,
  );
  return scratchFile('labels.csv', `text,count,set,${header}\n${rows.join('')}`);
};

test("a filled-in table's test rows are never learnt, and only they are scored", async (t) => {
  const file = sheet('concept', ({ concept }) => concept);
  await using fresh = await indexTiny({ data: file });
  await using updated = await indexed.update({ examples: file });
  t.deepEqual([fresh.info.training.examples, updated.report.corrections], [40, 40]);
  for (const model of [fresh, updated]) {
    const { examples, seen, errors } = await model.evaluate(file);
    t.deepEqual([examples, seen.examples], [40, 0]);
    t.true(errors.every(({ line }) => line > 41));
  }
  await using calibrated = await updated.calibrate(file);
  t.is(calibrated.info.calibration.examples, 40);
  t.is((await compare(indexed, updated, file)).examples, 40);
});

test("in the review page's download, only the rows that a person decided are labels", async (t) => {
  const cellsOf = ({ concept }, at: number) =>
    [`,,reviewed`, `,S1,predicted`, ',,unsure'][at % 40] ?? `,${concept},reviewed`;
  const { messages, onProgress } = notices();
  const { examples, errors } = await trained.evaluate(sheet('concept,concept_id,status', cellsOf), {
    onProgress,
  });
  t.is(examples, 38);
  t.deepEqual([errors[0].line, errors[0].expected], [42, []]);
  t.regex(messages.join(), /labels.csv:43: nobody has reviewed this row.* 2 of 40/);
});

test('a model trained on 200 labels is calibrated, even if each concept has only one', async (t) => {
  const data = VALIDATION.map(({ text }, at) => ({ text, concept: `C${at}` }));
  const terminology = data.map(({ text, concept }) => ({ id: concept, name: `${text} indeed` }));
  for (const options of [{ data: VALIDATION }, { data, terminology }]) {
    await using model = await trainTiny({ ...options, epochs: 1 });
    t.deepEqual([model.info.calibrated, model.info.calibration.examples], [true, 40]);
    t.is((await model.evaluate(options.data)).seen.examples, 200);
  }
});

test('audit ranks planted labels first, also for a model that was trained on them', async (t) => {
  const wrong = (concept: string) => `S${(Number(concept[1]) % 6) + 1}`;
  const data = VALIDATION.map((row, at) => (at % 10 ? row : { ...row, concept: wrong(row.concept) }));
  await using misled = await trainTiny({ terminology: CONCEPTS, data, ...LEARNS });
  for (const model of [trained, misled]) {
    const suspects = await model.audit(data);
    t.true(suspects.slice(0, 20).filter(({ line }) => line % 10 === 1).length >= 17);
    t.deepEqual(
      suspects,
      suspects.toSorted((a, b) => b.score - a.score),
    );
    const [{ line, score, ...first }] = suspects;
    t.deepEqual(first, { ...data[line - 1], suggested: VALIDATION[line - 1].concept });
    t.true(score > 0.5 && score < 1);
  }
});

test('audit lists unknown ids, a wrong "none" and a row that its repeats outvote', async (t) => {
  const [row] = TESTING;
  const odd = [
    { text: 'so tired', concept: 'S99' },
    { text: 'knee swelling', concept: null },
    { ...row, concept: 'S7' },
  ];
  const suspects = await trained.audit([...odd, row, row, row, ...VALIDATION]);
  const lines = suspects.map(({ line }) => line);
  t.deepEqual(lines.filter((line) => line <= 6).sort(), [1, 2, 3]);
  t.deepEqual(suspects[0], { line: 1, ...odd[0], suggested: 'S6', score: 1 });
});

test('audit takes a classifier, and a single row', async (t) => {
  await using classifier = await trainTiny({
    data: TRAINING,
    head: 'classifier',
    highway: false,
    pooling: 'mean',
    ...LEARNS,
  });
  for (const model of [classifier, trained])
    t.like(await model.audit([{ text: 'so queasy too', concept: 'S5' }]), [
      { concept: 'S5', suggested: 'S4' },
    ]);
});

test('compare lists what was fixed, broken and changed, and agrees with evaluate', async (t) => {
  const pin = (...pairs: string[][]) =>
    trained.update({ overrides: pairs.map(([text, concept]) => ({ text, concept })) });
  await using before = await pin(['a', 'S1'], ['b', 'S2'], ['c', 'S3']);
  await using after = await pin(['a', 'S2'], ['b', 'S1'], ['c', 'S4']);
  const data = [...['a', 'b', 'c'].map((text) => ({ text, concept: 'S2' })), ...TESTING.slice(0, 17)];
  const { fixed, broken, changed, accuracy, interval } = await compare(before, after, data);
  t.deepEqual([fixed, broken, changed].map(textsOf), [['a'], ['b'], ['c']]);
  t.like(fixed[0], {
    line: 1,
    expected: ['S2'],
    before: { concept: { id: 'S1' } },
    after: { concept: { id: 'S2' } },
  });
  t.is(accuracy.after, (await after.evaluate(data)).accuracy);
  t.true(interval[0] < 0 && interval[1] > 0);
  t.true((await compare(indexed, trained, TESTING)).interval[0] > 0);

  const unlabelled = scratchFile(
    'reports.csv',
    'text,category\na,urgent\nb,routine\n,\nc,urgent\nrash,routine\n',
  );
  for (const phrases of [unlabelled, ['a', 'b', '', 'c', 'rash']]) {
    const result = await compare(before, after, phrases);
    t.like(result, { examples: 4, accuracy: null, interval: null });
    t.deepEqual([result.fixed, result.broken, result.changed].map(textsOf), [[], [], ['a', 'b', 'c']]);
  }
  await fails(t, compare(before, 'model', data), 'INVALID_OPTION', /two models/);
  await fails(t, compare(before, after, []), 'BAD_DATA', /found no phrases/);
});

test('the intervals have their textbook values, and stay open where no row differs', async (t) => {
  // 12 gained and 4 lost of 98: 0.08 +- 1.96 * sqrt(17 - 0.64) / 100.
  t.true(largestGap(pairedInterval(12, 4, 98), [0.000724, 0.159276]) < 1e-6);
  t.true(largestGap(pairedInterval(0, 0, 98), [-0.0196, 0.0196]) < 1e-5);
  const names = CONCEPTS.map(({ id, name }) => ({ text: name, concept: id }));
  const { intervals } = await indexed.evaluate(names);
  // With all of n right, Wilson's lower end is n / (n + 1.96^2).
  t.true(largestGap([...intervals.accuracy, ...intervals.errorRate], [0.700855, 1, 0, 0.299145]) < 1e-6);
});

test('large tables work, and one past a limit is refused before any prediction', async (t) => {
  const rows = Array.from({ length: 20_000 }, (_, at) => {
    const { text, concept } = TESTING[at % TESTING.length];
    return { text: `${text} ${at % 7}`, concept };
  });
  const { label, test: sample } = await trained.suggest(rows, { budget: 1000 });
  t.deepEqual([label.length, sample.length], [1000, 358]);
  t.true((await trained.audit(rows)).length < 2000);
  t.is((await compare(trained, trained, rows)).changed.length, 0);

  const onProgress = ({ type }: Progress) => t.not(type, 'encode');
  const many = (limit: number) => Array(limit + 1).fill(TESTING[0]);
  await fails(t, trained.audit(many(LIMITS.auditedRows), { onProgress }), 'LIMIT_EXCEEDED');
  await fails(t, compare(trained, trained, many(LIMITS.comparedRows), { onProgress }), 'LIMIT_EXCEEDED');
});
