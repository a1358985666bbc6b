import { readdir } from 'node:fs/promises';
import test from 'ava';
import { distill, load, type Model } from '../../../lib/index.js';
import { scratchFile } from '../../data/support.js';
import { recorder } from '../../io/sandbox.js';
import {
  CONCEPTS,
  confidenceGap,
  dot,
  fails,
  LEARNS,
  ONE_CORE,
  TESTING,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../support.js';

const TEXTS = textsOf(TESTING);
const LESSONS = { phrases: TRAINING, steps: 150, learningRate: 5e-3 };

let teacher: Model;
test.before(async () => {
  teacher = await trainTiny({
    ...LEARNS,
    data: TRAINING,
    terminology: CONCEPTS,
    validation: VALIDATION,
    highway: 'sigmoid',
  });
});

async function likeness(student: Model): Promise<number> {
  const [ours, theirs] = [await student.embed(TEXTS), await teacher.embed(TEXTS)];
  return ours.reduce((sum, vector, index) => sum + dot(vector, theirs[index]), 0) / TEXTS.length;
}

test("a student alone learns its teacher's vectors, and leaves the teacher as it was", async (t) => {
  const before = await teacher.embed(TEXTS);
  const output = scratchFile('student');
  await using untaught = await distill({
    teacher,
    ...LESSONS,
    handOffBelow: 0,
    steps: 1,
    learningRate: 1e-9,
  });
  await using student = await distill({ teacher, ...LESSONS, handOffBelow: 0, output });
  t.like(student.info, { layers: 1, student: undefined, training: { teacher: teacher.info.modelId } });
  t.true(1 - (await likeness(student)) < (1 - (await likeness(untaught))) / 3);
  t.true((await student.evaluate(TESTING)).accuracy > (await teacher.evaluate(TESTING)).accuracy - 0.05);
  t.deepEqual(await teacher.embed(TEXTS), before);
  t.false((await readdir(output)).includes('student'));
  await using loaded = await load(output, ONE_CORE);
  t.deepEqual(await loaded.predict(TEXTS), await student.predict(TEXTS));
});

test('a student hands the teacher just the phrases that it is unsure of, also once saved', async (t) => {
  const output = scratchFile('student');
  const options = { teacher, ...LESSONS, steps: 20 };
  await using alone = await distill({ ...options, handOffBelow: 0 });
  await using pair = await distill({ ...options, handOffBelow: 0.95, output });
  t.like(pair.info, { layers: 2, student: { layers: 1, handOffBelow: 0.95 } });
  const [small, large, both] = await Promise.all([alone, teacher, pair].map((model) => model.predict(TEXTS)));
  const [kept, handed] = [small, large].map((own) =>
    [...TEXTS.keys()].filter((at) => confidenceGap(both[at], own[at]) < 1e-6),
  );
  t.is(new Set([...kept, ...handed]).size, TEXTS.length);
  const meanConfidence = (places) =>
    places.reduce((sum, at) => sum + small[at].confidence, 0) / places.length;
  t.true(meanConfidence(handed) < meanConfidence(kept));

  await using loaded = await load(output, ONE_CORE);
  t.deepEqual(await loaded.predict(TEXTS), both);
  await using int8 = await load(output, { ...ONE_CORE, precision: 'int8' });
  await using updated = await int8.update({ retire: ['S1'] });
  t.like(updated.info, { precision: 'int8', student: { layers: 1 } });
  t.not((await updated.predict('pounding a lot')).candidates[0].concept.id, 'S1');
});

test("a student's calibration is stale, unless it has validation data", async (t) => {
  const { events, onProgress } = recorder();
  await using stale = await distill({ teacher, steps: 2, onProgress });
  t.like(stale.info, { calibrated: false, calibration: { stale: true } });
  t.regex(events.map(({ message }) => message).join(), /from the names alone.*calibration is stale/);
  await using measured = await distill({ teacher, ...LESSONS, validation: VALIDATION, maxErrorRate: 0.1 });
  t.like(measured.info, {
    calibrated: true,
    calibration: { maxErrorRate: 0.1, examples: VALIDATION.length },
  });
});

test('the same seed gives the same student, from a table or a one-shot iterable', async (t) => {
  const table = scratchFile(
    'phrases.csv',
    `id;Phrase\r\n${TEXTS.map((text, id) => `${id};${text}\r\n`).join('')}9;\r\n`,
  );
  const ids = [];
  for (const options of [{ phrases: table }, { phrases: TEXTS.values() }, { phrases: TEXTS, seed: 2 }]) {
    await using student = await distill({ teacher, steps: 3, ...options });
    ids.push(student.info.modelId);
  }
  t.true(ids[0] === ids[1] && ids[1] !== ids[2]);
});

test('distill refuses what it cannot use, and can be stopped', async (t) => {
  await fails(t, distill({ teacher: 'folder' }), 'INVALID_OPTION', /a model from train or load/);
  await fails(t, distill({ teacher, layers: 2 }), 'INVALID_OPTION', /fewer than the teacher's 2/);
  await fails(t, distill({ teacher, maxErrorRate: 0.1 }), 'INVALID_OPTION', /validation/);
  await fails(t, distill({ teacher, phrases: ['a', 7] }), 'BAD_DATA', /the phrases:2: /);
  await fails(t, distill({ teacher, phrases: [' '] }), 'BAD_DATA', /no phrases/);
  await fails(t, distill({ teacher, validation: TRAINING }), 'BAD_DATA', /trained on this data/);
  await fails(t, distill({ teacher, output: scratchFile('notes.txt', 'mine') }), 'OUTPUT_REFUSED');
  await using nameless = await trainTiny({ data: TRAINING, epochs: 0 });
  await fails(t, distill({ teacher: nameless }), 'INVALID_OPTION', /no names to learn from/);
  const stop = new AbortController();
  const onProgress = ({ type }) => type === 'step' && stop.abort();
  await fails(t, distill({ teacher, signal: stop.signal, onProgress }), 'ABORTED');
});
