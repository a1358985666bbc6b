import { existsSync } from 'node:fs';
import test from 'ava';
import { load } from '../../../lib/index.js';
import { scratchFile } from '../../data/support.js';
import { recorder } from '../../io/sandbox.js';
import { CONCEPTS, fails, ONE_CORE, TRAINING } from '../../tasks/support.js';
import { contentOf, TASKS } from './support.js';

const { normalize, tag, pairs } = TASKS;

const SHAPES = {
  normalize: { header: 'text,concept', row: (text, label = 'S1') => ({ text, concept: label }) },
  tag: {
    header: '-DOCSTART- O',
    row: (text, type = 'Sign') => ({ text, entities: [{ start: 0, end: text?.length, type }] }),
  },
  pairs: {
    header: 'first,second,label',
    row: (text, label = 'first') => ({ first: text, second: text, label }),
  },
  pretrain: { header: 'text', row: (text) => text },
  distill: { header: 'text', row: (text) => text },
};

/** The files that a run saves, and its warnings. */
async function outcome(run, options) {
  const [output, { events, onProgress }] = [scratchFile('out'), recorder()];
  await run({ ...options, output, onProgress });
  const warnings = events.flatMap(({ level, message }) => (level === 'warning' ? message : []));
  return { output, files: contentOf(output), warnings: warnings.join('\n') };
}

for (const [name, { run, source, rows }] of Object.entries(TASKS)) {
  const { header, row } = SHAPES[name];
  const refuses = async (t, given, message, more = {}) => {
    const output = scratchFile('out');
    const error = await fails(t, run({ [source]: given, output, ...more }), 'BAD_DATA', message);
    t.false(existsSync(output));
    return error;
  };

  test(`${name}: an empty file, a header alone and a null fail by name`, async (t) => {
    for (const content of ['', `${header}\n`])
      await refuses(t, scratchFile('rows.csv', content), /rows.csv: found no/);
    await refuses(t, [], /found no/);
    for (const last of [null, row(null)]) await refuses(t, [rows[0], last], /:2: expected/);
    await fails(
      t,
      run({ [source]: null, output: scratchFile('out') }),
      'INVALID_OPTION',
      new RegExp(`'${source}'.*got null`),
    );
  });

  test(`${name}: an iterable that can be read once gives the same result, or fails by name`, async (t) => {
    async function* slowly(failure?: Error) {
      yield* rows;
      if (failure) throw failure;
    }
    const { files } = await outcome(run, {});
    for (const once of [rows.values(), slowly()]) {
      t.deepEqual((await outcome(run, { [source]: once })).files, files);
      await refuses(t, once, new RegExp(`'${source}' has no items.*only once`));
    }
    const failure = Object.assign(new Error('the link is down'), { code: 'ECONNRESET' });
    const message = new RegExp(`'${source}' failed at item ${rows.length + 1} \\(the link is down\\)`);
    t.is((await refuses(t, slowly(failure), message)).cause, failure);
    const shared = rows.values();
    if (name !== 'pretrain') await refuses(t, shared, /are the same iterable/, { validation: shared });
  });

  test(`${name}: NUL, lone surrogates and special tokens are learnt as text`, async (t) => {
    const odd = ['a\0b pain', '\0', '\ud800 rash', '\udfff', '[SEP]', 'x [CLS] [PAD] [MASK] y'];
    const weightsWith = async (texts: string[]) =>
      (await outcome(run, { [source]: [...rows.slice(0, 9), ...texts.map((text) => row(text))] })).files;
    t.notDeepEqual(await weightsWith(odd), await weightsWith([]));
    // Only normalize's noise and distill's tell the two spellings apart.
    if (name === 'normalize' || name === 'distill') return;
    const [typed, spaced] = [await weightsWith(['[SEP]']), await weightsWith(['[ sep ]'])];
    t.is(typed['model.safetensors'], spaced['model.safetensors']);
  });

  test(`${name}: one row trains, or fails by name`, async (t) => {
    const one = [row('sore head')];
    if (name === 'pairs') await refuses(t, one, /every pair has the label 'first'/);
    else t.truthy((await outcome(run, { [source]: one })).files['model.safetensors']);
  });
}

test('a model of one concept comes with a warning, unless it knows of others', async (t) => {
  const data = TRAINING.filter(({ concept }) => concept === 'S1');
  const warns = async (options) =>
    /every example has the concept 'S1'/.test((await outcome(normalize.run, { data, ...options })).warnings);
  t.true(await warns({}));
  t.true(await warns({ head: 'classifier', terminology: CONCEPTS }));
  t.false(await warns({ terminology: CONCEPTS }));
  t.false(await warns({ data: [...data, { text: 'hello', concept: null }] }));
});

test('rows that are all none need a terminology and the concept head', async (t) => {
  const data = TRAINING.slice(0, 9).map(({ text }) => ({ text, concept: null }));
  const classifier = { data, terminology: CONCEPTS, head: 'classifier' };
  await fails(t, normalize.run(classifier), 'BAD_DATA', /no example has a concept, and the classifier/);
  await using model = await load(
    (await outcome(normalize.run, { data, terminology: CONCEPTS })).output,
    ONE_CORE,
  );
  const [none, name] = await model.predict([data[0].text, 'Nausea']);
  t.deepEqual([none.status, name.concept?.id], ['no-match', 'S4']);
  await fails(t, tag.run({ data: [{ text: 'fine', entities: [] }] }), 'BAD_DATA', /no text has an entity/);
});

test('tagging and pairs report conflicting labels, and labels that only validation has', async (t) => {
  for (const [name, { run }] of Object.entries({ tag, pairs })) {
    const { row } = SHAPES[name];
    const data = [row('sore', 'a'), row('sore', 'a'), row('red', 'b'), row('sore', 'b')];
    const { warnings } = await outcome(run, { data, validation: [row('red', 'a'), row('hot', 'c')] });
    t.regex(
      warnings,
      /:4: the same text is labelled otherwise.*: 1\.\n.*:2: no training item has the label 'c'.*: 1\.$/,
    );
  }
});
