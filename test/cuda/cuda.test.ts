// Every task on CUDA. `npm test` runs this on the stand-in, and `npm run test:gpu` on a real GPU. It is one file,
// so that libtorch is opened once.
import { spawnSync } from 'node:child_process';
import test, { type ExecutionContext } from 'ava';
import { distill, load, loadTorchScript, pretrain, train, trainEncoder } from '../../lib/index.js';
import { choosePlacement, type Device } from '../../lib/model/device.js';
import { Encoder } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { LinearHead } from '../../lib/model/heads.js';
import { packLabels } from '../../lib/model/types.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { results } from '../cli/support.js';
import { scratchFile } from '../data/support.js';
import { ONE_FOLD, study } from '../experiments/support.js';
import { HIDDEN_ENV, recorder } from '../io/sandbox.js';
import { linearHead, NO_CHANGE } from '../model/support.js';
import { labelledPairs, TINY, taggedTexts } from '../tasks/labelling/support.js';
import {
  answerOf,
  CONCEPTS,
  confidenceGap,
  fails,
  fixture,
  indexTiny,
  LEARNS,
  largestGap,
  ONE_CORE,
  reference,
  TESTING,
  TINY_BERT,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../tasks/support.js';
import { CONTROLS, openStandIn } from './stand-in/index.js';
import { annotatedPosts, asIfTracedOnGpu, closeTo } from './support.js';

// LIBTORCH may name the copy that has CUDA.
Object.assign(process.env, HIDDEN_ENV);
const realGpu = process.env.BERTMCN_TEST_DEVICE as Device | undefined;
const standIn = realGpu ? undefined : await openStandIn();
/** These tests break the stand-in or read its counters, so they run alone. */
const onStandIn = standIn ? test.serial : test.serial.skip;

/** The stand-in's second GPU, so that a tensor which is made on the default one fails. */
const GPU = { device: realGpu ?? 'cuda:1', threads: 1 } as const;
const placement = await choosePlacement(GPU);
const PHRASES = [...textsOf(TESTING.slice(0, 24)), 'knee swelling', 'spinning hed', 'zzz', ''];
const LABELLED = { ...LEARNS, data: TRAINING, validation: VALIDATION.slice(0, 60), terminology: CONCEPTS };
const SCRIPT = { tokenizer: TINY_BERT, labels: fixture('torchscript', 'labels.txt'), threads: 1 };
/** With nothing random and nothing rounded, a GPU must follow the CPU. */
const EXACT = { dropout: false, mixedPrecision: false };

/** Trains on the CPU and on the GPU, and compares the loss of every step. Returns what the GPU trained. */
async function trainOnBoth<Result>(t: ExecutionContext, run: (options: object) => Promise<Result>) {
  async function trainOn(device: object) {
    const { events, onProgress } = recorder();
    const result = await run({ ...device, onProgress });
    return { result, losses: events.flatMap((event) => (event.type === 'step' ? event.loss : [])) };
  }
  const [cpu, gpu] = [await trainOn(ONE_CORE), await trainOn(GPU)];
  await cpu.result[Symbol.asyncDispose]?.();
  t.true(cpu.losses.length > 1);
  t.deepEqual(closeTo(gpu.losses, cpu.losses, 5e-3), cpu.losses);
  return gpu.result;
}

/** Asks the same of a saved model on the CPU and on the GPU. */
async function answersAlike(t: ExecutionContext, folder: string, ask: (model) => Promise<unknown>) {
  await using cpu = await load(folder, ONE_CORE);
  await using gpu = await load(folder, GPU);
  t.is(gpu.info.device, placement.device);
  const expected = await ask(cpu);
  t.deepEqual(closeTo(await ask(gpu), expected, 1e-3), expected);
}

async function openTinyBert() {
  const settings = { pooling: 'mean', highway: false, maxTokens: 62, placement } as const;
  return Encoder.open(await openPretrained(TINY_BERT), settings);
}

async function batchOf(encoder: Encoder) {
  const labels = packLabels([0, 1].map((row) => ({ row, column: row })));
  return { tokens: await encoder.tokenize(PHRASES.slice(0, 2)), targets: { head: labels } };
}

// This comes first, because a GPU that has run a kernel is not probed again.
onStandIn("'auto' passes over a GPU with no kernels, 'cuda' refuses it, and doctor warns", async (t) => {
  const checkCuda = async () =>
    JSON.parse(await results('doctor', '--json')).checks.find(({ name }) => name === 'CUDA');
  const reason = /GPU 0 cannot run a kernel \(CUDA error: no kernel image [\w ]+\)\..* capability 7\.5/;
  const output = scratchFile('model');
  standIn.removeKernels(0);
  for (const open of [
    (options) => indexTiny({ ...options, output }),
    (options) => load(output, options),
    (options) => loadTorchScript(fixture('torchscript', 'traced-dict.pt'), { ...SCRIPT, ...options }),
  ]) {
    const { notices, onProgress } = recorder();
    await using model = await open({ device: 'auto', onProgress });
    t.is(model.info.device, 'cpu');
    t.is(notices().filter((text) => text.startsWith('Using the CPU') && reason.test(text)).length, 1);
  }
  await fails(t, load(output, { device: 'cuda' }), 'DEVICE_UNAVAILABLE', reason);
  await fails(t, load(output, { device: 'cuda:2' }), 'DEVICE_UNAVAILABLE', /there are 2 GPUs/);
  const { status, detail } = await checkCuda();
  t.is(status, 'warning');
  t.regex(detail, reason);

  standIn.removeKernels(-1);
  await using model = await load(output);
  t.is(model.info.device, 'cuda:0');
  t.like(await checkCuda(), { status: 'ok', detail: '2 GPUs' });
});

onStandIn('the stand-in fails on mixed devices', async (t) => {
  await using encoder = await openTinyBert();
  for (const device of ['cpu', 'cuda:0']) {
    const elsewhere = { labels: 2, width: encoder.width, placement: { device, threads: 1 } };
    await using head = await LinearHead.create(elsewhere, 1);
    const { tokens, targets } = await batchOf(encoder);
    const logits = { head: head.objective(targets.head).head, softmax: false };
    const scoring = encoder.store.addon.predict(encoder.network, tokens, 'fp32', [logits]);
    await fails(t, scoring, 'NATIVE_FAILURE', /Expected all tensors to be on the same device/);
  }
});

onStandIn("the stand-in crashes when the host reads a device's pointer", (t) => {
  const code = `const { readDevicePointer } = require(process.argv[1]); console.log('open'); readDevicePointer();`;
  const withoutCore = ['-c', 'ulimit -c 0; exec "$@"', 'sh', process.execPath, '--eval', code, CONTROLS];
  t.like(spawnSync('sh', withoutCore, { encoding: 'utf8' }), { stdout: 'open\n', signal: 'SIGSEGV' });
});

onStandIn("disposal gives the GPU's memory back", async (t) => {
  const before = standIn.counters().reservedBytes;
  const model = await trainTiny({ ...LABELLED, ...GPU, epochs: 1 });
  await model.predict(PHRASES);
  t.true(standIn.counters().reservedBytes > before + 100_000);
  await model.dispose();
  t.true(standIn.counters().reservedBytes <= before);
});

onStandIn('a training step never waits for the GPU', async (t) => {
  await using encoder = await openTinyBert();
  await using head = await linearHead(encoder, 2);
  const batch = await batchOf(encoder);
  for (const freeze of [false, 1] as const) {
    const settings = { freeze, dropout: true, mixedPrecision: true };
    await using trainer = await EncoderTrainer.create(encoder, { head }, settings);
    const { waits } = standIn.counters();
    for (const seed of [1, 2]) await trainer.step(batch, NO_CHANGE, seed);
    t.is(standIn.counters().waits, waits);
    await trainer.takeLosses();
    t.is(standIn.counters().waits, waits + 1);
  }
});

test('a model that is trained in bf16 learns, and answers alike in fp32, in fp16 and on the CPU', async (t) => {
  const output = scratchFile('model');
  await using trained = await trainTiny({ ...LABELLED, ...GPU, keepExamples: true, output });
  t.true((await trained.evaluate(TESTING.slice(0, 60))).accuracy > 0.9);
  await answersAlike(t, output, async (model) => [
    await model.predict(PHRASES),
    await model.predict(PHRASES[0]),
    await model.predict(PHRASES, { types: ['sign'], exactMatch: false }),
    await model.predict(PHRASES, { subtree: ['S0'] }),
    (await model.embed(PHRASES.slice(0, 3))).map((vector) => [...vector]),
  ]);

  await using half = await load(output, { ...GPU, precision: 'fp16' });
  const texts = PHRASES.slice(0, 24);
  const [exact, rounded] = [await trained.predict(texts), await half.predict(texts)];
  t.deepEqual(rounded.map(answerOf), exact.map(answerOf));
  const gap = Math.max(...exact.map((prediction, row) => confidenceGap(prediction, rounded[row])));
  t.true(gap > 0 && gap < 0.05, String(gap));
  await fails(t, load(output, { ...GPU, precision: 'int8' }), 'UNSUPPORTED', /use 'fp16'/);
});

for (const [name, options] of Object.entries({
  'the concept head': { head: 'concept', encoder: fixture('encoders', 'tiny-roberta') },
  'the concept head on MPNet': { head: 'concept', encoder: fixture('encoders', 'tiny-mpnet'), freeze: false },
  'the classifier': { head: 'classifier', highway: 'softmax' },
  'the classifier on MPNet': { head: 'classifier', encoder: fixture('encoders', 'tiny-mpnet'), freeze: 0 },
})) {
  test(`${name} trains and predicts as on the CPU`, async (t) => {
    const output = scratchFile('model');
    await using model = await trainOnBoth(t, (on) =>
      trainTiny({ ...LABELLED, ...EXACT, epochs: 1, ...options, ...on }),
    );
    await model.save(output);
    await answersAlike(t, output, (saved) => saved.predict(PHRASES));
  });
}

test('a large model ranks on the GPU as a full search does on the CPU', async (t) => {
  const folder = fixture('releases', 'model-format-2-shortlist', 'large');
  await using cpu = await load(folder, { ...ONE_CORE, exactSearch: true });
  await using gpu = await load(folder, GPU);
  const expected = await cpu.predict(PHRASES.slice(0, 8));
  t.deepEqual(closeTo(await gpu.predict(PHRASES.slice(0, 8)), expected, 1e-3), expected);
});

test('an aborted run carries on with the losses of an unbroken one', async (t) => {
  const options = { ...LABELLED, ...EXACT, ...GPU, epochs: 3, freeze: false, output: scratchFile('model') };
  const stop = new AbortController();
  const abortAtFirstEpoch = ({ type }) => type === 'epoch' && stop.abort();
  await fails(t, trainTiny({ ...options, signal: stop.signal, onProgress: abortAtFirstEpoch }), 'ABORTED');
  const { notices, onProgress } = recorder();
  await using resumed = await trainTiny({ ...options, onProgress });
  await using whole = await trainTiny({ ...options, output: undefined });
  t.regex(notices().join(), /Carrying on from/);
  t.is(whole.info.history.length, 3);
  t.deepEqual(closeTo(resumed.info.history, whole.info.history, 1e-3), whole.info.history);
});

test('update, calibrate and distill give the models that the CPU gives', async (t) => {
  const output = scratchFile('model');
  await (await trainTiny({ ...LABELLED, epochs: 3, keepExamples: true, output })).dispose();
  await answersAlike(t, output, async (model) => {
    await using updated = await model.update({
      add: [{ id: 'S9', name: 'Cough', parents: ['S0'] }],
      retire: ['S7'],
      synonyms: [{ text: 'off colour', concept: 'S4' }],
      examples: [{ text: 'worn out', concept: 'S6' }],
    });
    await using calibrated = await updated.calibrate(VALIDATION, { maxErrorRate: 0.2 });
    const texts = [...PHRASES, 'a cough', 'so worn out', 'a bit off colour'];
    const predictions = [...(await updated.predict(texts)), ...(await calibrated.predict(texts))];
    // A model's id is a hash of its exact numbers.
    return predictions.map(({ modelId, ...answer }) => answer);
  });

  await using teacher = await load(output, GPU);
  const student = scratchFile('student');
  const { events, onProgress } = recorder();
  await (
    await distill({ teacher, phrases: textsOf(TRAINING), steps: 12, output: student, onProgress })
  ).dispose();
  const losses = events.flatMap((event) => (event.type === 'step' ? event.loss : []));
  t.true(losses.at(-1) < losses[0]);
  await answersAlike(t, student, (model) => model.predict(PHRASES));
});

test('pretraining with semantic types follows the CPU', async (t) => {
  const terminology = [{ id: '1', name: 'and', synonyms: ['pain', 'tired'], types: ['a'] }];
  const options = { ...TINY, ...EXACT, corpus: textsOf(TRAINING), terminology, steps: 4, maxTokens: 16 };
  await trainOnBoth(t, (on) => pretrain({ ...options, output: scratchFile('encoder'), ...on }));
});

test('training an encoder follows the CPU', async (t) => {
  const options = { ...EXACT, encoder: TINY_BERT, terminology: CONCEPTS, data: TRAINING, batchSize: 32 };
  await trainOnBoth(t, (on) => trainEncoder({ ...options, steps: 4, output: scratchFile('encoder'), ...on }));
});

for (const [task, data, inputs] of [
  ['tag', taggedTexts(40, 'train'), textsOf(taggedTexts(4, 'test'))],
  ['pairs', labelledPairs(40, 'train'), labelledPairs(4, 'test').map(({ label, ...pair }) => pair)],
] as const) {
  test(`the task '${task}' trains and predicts as on the CPU`, async (t) => {
    const output = scratchFile('model');
    await using model = await trainOnBoth(t, (on) =>
      train({ task, ...TINY, ...EXACT, data, epochs: 2, ...on }),
    );
    await model.save(output);
    await answersAlike(t, output, (saved) => saved.predict(inputs));
  });
}

test("the annotator's heads train and annotate as on the CPU", async (t) => {
  const data = annotatedPosts(96);
  const options = { task: 'annotate', ...TINY, ...EXACT, data, holdout: 0 } as const;
  await using _compared = await trainOnBoth(t, (on) => train({ ...options, epochs: 1, ...on }));
  const [annotatorFolder, modelFolder] = [scratchFile('annotator'), scratchFile('model')];
  await (
    await train({ ...options, ...GPU, mixedPrecision: true, epochs: 8, output: annotatorFolder })
  ).dispose();
  await (await indexTiny({ output: modelFolder })).dispose();
  await answersAlike(t, modelFolder, async (model) => {
    await using annotator = await load(annotatorFolder, { device: model.info.device, threads: 1 });
    const found = await model.annotate(textsOf(data.slice(0, 8)), { annotator, kinds: ['finding', 'drug'] });
    t.true(found.flat().some(({ negated }) => negated));
    t.true(found.flat().some(({ drugs }) => drugs?.length > 0));
    return found;
  });
});

test('the shipped annotator and encoder answer as on the CPU', async (t) => {
  const output = scratchFile('model');
  await (await train({ ...GPU, terminology: CONCEPTS, epochs: 0, lend: false, output })).dispose();
  await answersAlike(t, output, async (model) => {
    const found = await model.annotate('Naproxen made my head spin, but I had no rash.');
    t.true(found.length > 0);
    return found;
  });
});

test('every baseline trains as on the CPU', async (t) => {
  const baselines = ['dnorm', 'logistic', 'cnn', 'char-cnn', 'gru', 'bert'];
  const options = {
    dataSets: [{ ...ONE_FOLD, data: TRAINING.slice(0, 48), test: TESTING.slice(0, 20) }],
    grid: {
      encoder: [TINY_BERT],
      baseline: baselines,
      epochs: [2],
      dropout: [false],
      mixedPrecision: [false],
    },
  };
  const [cpu, gpu] = [await study(options), await study({ ...options, ...GPU })];
  t.deepEqual(
    gpu.variants.map(({ runs }) => runs[0].device),
    baselines.map(() => placement.device),
  );
  const [expected, found] = [cpu, gpu].map(({ variants }) => variants.map(({ runs }) => runs[0].history));
  t.deepEqual(closeTo(found, expected, 1e-2), expected);
});

const scripts = reference('torchscript.json');

for (const [name, probabilities] of Object.entries<number[][]>(scripts.probabilities)) {
  test(`${name} runs on either device, whichever it was exported on`, async (t) => {
    const file = fixture('torchscript', name);
    for (const exported of [file, await asIfTracedOnGpu(file)]) {
      for (const device of [GPU.device, 'cpu'] as const) {
        await using model = await loadTorchScript(exported, { ...SCRIPT, device });
        const found = (await model.predict(scripts.texts)).flatMap(({ candidates }) =>
          scripts.labels.map((id) => candidates.find(({ concept }) => concept.id === id).confidence),
        );
        t.true(largestGap(found, probabilities.flat()) < 1e-4);
      }
    }
  });
}
