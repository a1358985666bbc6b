import { cpSync, existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { scratchFile, scratchFolder } from '../../data/support.js';
import { recorder } from '../../io/sandbox.js';
import { labelledPairs, taggedTexts } from '../../tasks/labelling/support.js';
import { CONCEPTS, fails, fixture, TINY_BERT, TRAINING, VALIDATION } from '../../tasks/support.js';
import { contentOf, TASKS } from './support.js';

const { normalize, tag, pairs, pretrain, distill } = TASKS;
const MPNET = fixture('encoders', 'tiny-mpnet');

/** The tiny encoder with dropout, so that a step's seed matters. */
const DROPPING = scratchFolder({});
cpSync(TINY_BERT, DROPPING, { recursive: true });
writeFileSync(
  join(DROPPING, 'config.json'),
  readFileSync(join(TINY_BERT, 'config.json'), 'utf8').replaceAll('_prob": 0.0', '_prob": 0.1'),
);

const stepsIn = (events) => events.filter(({ type }) => type === 'step');

/** Aborts a run at the first event that `isLast` takes, and gives its notices. */
async function abort(t, run, options, isLast): Promise<string> {
  const [stop, { notices, onProgress }] = [new AbortController(), recorder()];
  function watch(event) {
    onProgress(event);
    if (isLast(event)) stop.abort();
  }
  await fails(t, run({ ...options, signal: stop.signal, onProgress: watch }), 'ABORTED');
  return notices().join('\n');
}

const atStep = (step: number) => (event) => event.type === 'step' && event.done === step;

const HELD_OUT = { terminology: CONCEPTS, holdout: 0.3, epochs: 2, batchSize: 32, encoder: DROPPING };
const STOPS_EARLY = { epochs: 9, patience: 2, learningRate: 0.3, headLearningRate: 0.3, batchSize: 32 };
const ONE_TOKEN_NAMES = [{ id: '1', name: 'and', synonyms: ['pain', 'hea', 'fee'], types: ['a'] }];

const RUNS = {
  'synonyms and the held-out pass': [normalize, HELD_OUT],
  'synonyms alone': [normalize, { data: undefined, terminology: CONCEPTS, epochs: 3 }],
  'out-of-fold runs': [normalize, { maxErrorRate: 0.2, foldCount: 2, batchSize: 32 }],
  'early stopping': [normalize, { ...STOPS_EARLY, validation: VALIDATION.slice(0, 40) }],
  'a classifier with a highway': [normalize, { ...HELD_OUT, head: 'classifier', freeze: 0 }],
  "MPNet's frozen layers": [normalize, { ...HELD_OUT, encoder: MPNET }],
  'word embeddings too': [normalize, { ...HELD_OUT, freeze: false }],
  "the paper's recipe": [normalize, { recipe: 'bertmcn', encoder: DROPPING, epochs: 2 }],
  'a tagger with no frozen layer': [
    tag,
    { ...STOPS_EARLY, freeze: false, validation: taggedTexts(10, 'checks') },
  ],
  'a student': [distill, { steps: 12 }],
  'a tagger': [tag, { ...STOPS_EARLY, freeze: 1, validation: taggedTexts(10, 'checks') }],
  pairs: [pairs, { ...STOPS_EARLY, freeze: 0, validation: labelledPairs(20, 'checks') }],
  'pre-training BERT': [pretrain, { encoder: DROPPING, terminology: ONE_TOKEN_NAMES }],
  'pre-training RoBERTa': [pretrain, { encoder: fixture('encoders', 'tiny-roberta') }],
  'pre-training MPNet': [pretrain, { encoder: MPNET, steps: 60, batchSize: 2 }],
};

for (const [name, [{ run }, options]] of Object.entries(RUNS)) {
  test(`${name}: a run that is aborted again and again takes each step once, and saves the same files`, async (t) => {
    const [whole, unbroken] = [scratchFile('out'), recorder()];
    await run({ ...options, output: whole, onProgress: unbroken.onProgress });
    const [output, steps] = [scratchFile('out'), []];
    const stride = Math.ceil(stepsIn(unbroken.events).length / 8);
    // Each run stops at the first event that is new: a step, the end of an epoch, or the stage after a step.
    const met = new Set<string>();
    for (let isOver = false; !isOver; ) {
      const stop = new AbortController();
      function onProgress(event) {
        if (event.type === 'step') steps.push(event);
        const key = [event.type, event.stage, Math.ceil(steps.length / stride)].join();
        if (event.type !== 'notice' && !met.has(key)) stop.abort();
        met.add(key);
      }
      await run({ ...options, output, signal: stop.signal, onProgress }).then(
        () => (isOver = true),
        (error) => (error.code === 'ABORTED' ? undefined : Promise.reject(error)),
      );
    }
    t.deepEqual(steps, stepsIn(unbroken.events));
    t.deepEqual(contentOf(output), contentOf(whole));
    t.deepEqual(readdirSync(dirname(output)), ['out']);
    if (!('patience' in options)) return;
    const { training, history } = JSON.parse(readFileSync(join(output, 'bertmcn.json'), 'utf8'));
    t.true(training.bestEpoch < history.length, 'the run must go back to an earlier epoch');
  });
}

test('what a kill would leave at any step is the old model, and a checkpoint that ends as the new one', async (t) => {
  const options = { ...HELD_OUT, saveEvery: 3 };
  const output = scratchFile('out');
  await normalize.run({ output, epochs: 0 });
  const [old, copies] = [contentOf(output), []];
  function onProgress({ type, done }) {
    if (type !== 'step' || done % 3 !== 1) return;
    copies.push(scratchFile('out'));
    for (const end of ['', '.checkpoint'].filter((one) => existsSync(output + one)))
      cpSync(output + end, copies.at(-1) + end, { recursive: true });
  }
  await normalize.run({ ...options, output, onProgress });
  const starts = [];
  for (const copy of copies) {
    t.deepEqual(contentOf(copy), old);
    const { notices, onProgress } = recorder();
    await normalize.run({ ...HELD_OUT, output: copy, onProgress });
    starts.push(notices().find((notice) => notice.startsWith('Carrying')));
    t.deepEqual(contentOf(copy), contentOf(output));
  }
  t.deepEqual(starts, [
    undefined,
    ...['3 of 8', '6 of 8', '8 of 8', '3 of 5 of the held-out pass'].map(
      (at) => `Carrying on from step ${at}.`,
    ),
  ]);
});

test('a short run writes no checkpoint, nor does one that is aborted before its first step', async (t) => {
  const output = scratchFile('out');
  await abort(t, normalize.run, { output }, ({ type }) => type === 'encode');
  t.deepEqual(readdirSync(dirname(output)), []);
  await normalize.run({ output, onProgress: () => t.false(existsSync(`${output}.checkpoint`)) });
  await fails(t, normalize.run({ saveEvery: 1 }), 'INVALID_OPTION', /saveEvery needs 'output'/);
});

test('a changed run is refused by what changed, untouched, and can start afresh', async (t) => {
  const options = { output: scratchFile('out'), terminology: CONCEPTS };
  const said = await abort(t, normalize.run, options, atStep(2));
  t.regex(said, /saved at step 2 of 9, in .*out\.checkpoint\. Run the same again to carry on/);
  const before = contentOf(dirname(options.output));
  for (const [change, message] of [
    [{ data: TRAINING.with(7, { ...TRAINING[7], text: 'other' }) }, /and the data has changed\./],
    [{ validation: VALIDATION }, /the validation data has changed/],
    [{ terminology: [...CONCEPTS, { id: 'S9', name: 'Cough' }] }, /the terminology has changed/],
    [{ encoder: DROPPING }, /the encoder has changed/],
    [{ casing: 'cased' }, /'casing' was uncased and is now cased/],
    [{ maxErrorRate: 0.2 }, /'maxErrorRate' was not given/],
    [
      { epochs: 2, seed: 3 },
      /'epochs' was 1 and is now 2; option 'seed' was 1 and is now 3\..*resume: false/,
    ],
  ]) {
    await fails(t, normalize.run({ ...options, ...change }), 'OUTPUT_REFUSED', message);
  }
  await fails(
    t,
    tag.run({ output: options.output }),
    'OUTPUT_REFUSED',
    /the task was normalize and is now tag/,
  );
  t.deepEqual(contentOf(dirname(options.output)), before);

  const harmless = { minConfidence: 0.9, keepExamples: true, threads: 2, data: TRAINING.values() };
  t.regex(
    await abort(t, normalize.run, { ...options, ...harmless }, atStep(3)),
    /Carrying on from step 2 of 9\.\nIt began on 1 CPU thread, so on 2/,
  );
  const afresh = await abort(t, normalize.run, { ...options, seed: 3, resume: false }, atStep(1));
  t.regex(afresh, /^The run is saved at step 1 of 9.*again without resume: false/m);
});

test('pre-training refuses another corpus, and does not repeat a finished run', async (t) => {
  const [output, { events, notices, onProgress }] = [scratchFile('out'), recorder()];
  await abort(t, pretrain.run, { output }, atStep(2));
  const corpus = pretrain.rows.slice(1);
  await fails(
    t,
    pretrain.run({ output, corpus }),
    'OUTPUT_REFUSED',
    /step 2 of 6, and the corpus has changed/,
  );
  const result = await pretrain.run({ output });
  t.deepEqual(await pretrain.run({ output, onProgress }), result);
  t.regex(notices().join(), /it is finished/);
  t.deepEqual(stepsIn(events), []);
});

test('a checkpoint holds no text, and a damaged or newer one says how to go on', async (t) => {
  const options = { maxErrorRate: 0.2, foldCount: 2, keepExamples: true, output: scratchFile('out') };
  await abort(t, normalize.run, options, ({ fold }) => fold === 2);
  const folder = `${options.output}.checkpoint`;
  const words = /migraine|tummy|queasy|exhausted|morning/;
  for (const name of readdirSync(folder)) {
    const file = join(folder, name);
    const bytes = readFileSync(file);
    t.notRegex(bytes.toString('latin1').replaceAll('\0', ''), words);
    truncateSync(file, bytes.length >> 1);
    await fails(
      t,
      normalize.run(options),
      'BAD_CHECKPOINT',
      /out\.checkpoint cannot be read: .*start afresh/,
    );
    writeFileSync(file, bytes);
  }
  writeFileSync(join(folder, 'checkpoint.json'), '{ "formatVersion": 2 }');
  await fails(t, normalize.run(options), 'BAD_CHECKPOINT', /format version 2, and this release reads 1/);
  await normalize.run({ ...options, resume: false });
  t.regex(readFileSync(join(options.output, 'examples.jsonl'), 'utf8'), words);
});

test('two runs for one output take turns, and the model is wholly that of the last', async (t) => {
  const [output, alone, order] = [scratchFile('out'), scratchFile('out'), []];
  const start = (seed: number) =>
    normalize.run({
      output,
      seed,
      saveEvery: 2,
      onProgress: ({ type }) => type === 'step' && order.push(seed),
    });
  await Promise.all([start(1), start(2)]);
  t.regex(order.join(''), /^(1+2+|2+1+)$/);
  await normalize.run({ output: alone, seed: order.at(-1) });
  t.deepEqual(contentOf(output), contentOf(alone));
});

for (const [name, { run }] of Object.entries(TASKS)) {
  test(`${name}: a loss that is not a number stops with advice, and leaves the old output`, async (t) => {
    const output = scratchFile('out');
    await run({ output });
    const before = contentOf(dirname(output));
    await fails(t, run({ output, learningRate: 1e30 }), 'DIVERGED', /Lower learningRate/);
    t.deepEqual(contentOf(dirname(output)), before);
  });
}
