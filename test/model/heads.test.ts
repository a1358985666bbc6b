import test from 'ava';
import { loadAddon } from '../../lib/model/addon.js';
import { choosePlacement } from '../../lib/model/device.js';
import { Encoder } from '../../lib/model/encoder.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { classify, packLessons } from '../../lib/tasks/labelling/sequences.js';
import { encodePairs } from '../../lib/tasks/pairs/encode.js';
import { addMaskedLmHead } from '../../lib/tasks/pretrain/head.js';
import { windowsOf } from '../../lib/tasks/tag/windows.js';
import { fixture, largestGap, reference } from '../tasks/support.js';

// `npm run test:gpu` runs these same tests on CUDA.
const placement = await choosePlacement({ device: process.env.BERTMCN_TEST_DEVICE ?? 'cpu', threads: 1 });
const addon = await loadAddon();
const { cases, head, ...data } = reference('umlsbert.json');

async function open(settings = {}) {
  const checkpoint = await openPretrained(fixture('checkpoints', 'umlsbert'));
  return Encoder.open(
    checkpoint,
    { pooling: 'cls', highway: false, maxTokens: 64, placement, ...settings },
    {},
  );
}

/** Runs a step that changes nothing, and compares its loss and every gradient. */
async function compareStep(t, trainer, { tokens, targets }, expected, summarize) {
  await addon.forward(trainer, tokens, targets, 1);
  await addon.backward(trainer);
  for (const [name, wanted] of Object.entries(expected.gradients)) {
    const gradient = await addon.gradient(trainer, name);
    const [theirs, ours, scale] = summarize(wanted, gradient);
    t.true(largestGap(theirs, ours) < 1e-4 * scale, name);
  }
  await addon.update(trainer, { encoder: 0, head: 0, weightDecay: 0, maxGradientNorm: 1 });
  const [loss] = await addon.takeLosses(trainer);
  t.true(
    Math.abs(loss - expected.loss) < 1e-4 * Math.min(1, expected.loss),
    `${loss} against ${expected.loss}`,
  );
}

/** The multi-label loss's gradients are tiny, so the tolerance shrinks with a gradient's norm. */
function sampled({ norm, sample }, gradient) {
  const ours = sample.map((_, index) => gradient[Math.floor((index * gradient.length) / sample.length)]);
  return [[norm, ...sample], [Math.hypot(...gradient), ...ours], Math.min(1, Math.max(norm, 1e-3))];
}

for (const maskedLm of ['one-label', 'multi-label'] as const) {
  test(`${maskedLm} masked LM with semantic types: the loss and gradients match transformers`, async (t) => {
    const expected = cases[maskedLm];
    await using encoder = await open();
    await addMaskedLmHead(encoder, new Float64Array());
    const ids = Int32Array.from(expected.ids);
    const tokens = { ids, lengths: Int32Array.from(expected.lengths), semanticTypes: encoder.typesOf(ids) };
    t.deepEqual([...tokens.semanticTypes], expected.semanticTypes);
    const { synonyms } = encoder.checkpoint.tokenTable;
    const right = expected.originals.map((id) => (maskedLm === 'multi-label' && synonyms.get(id)) || [id]);
    const targets = {
      positions: Int32Array.from(expected.positions),
      phrases: Int32Array.from(right.flatMap((columns, row) => columns.map(() => row))),
      columns: Int32Array.from(right.flat()),
    };
    const trainer = await addon.createTrainer(encoder.network, {
      maskedLm,
      dropout: false,
      mixedPrecision: false,
    });
    await compareStep(t, trainer, { tokens, targets }, expected, sampled);
  });
}

const LESSONS = {
  async tag(encoder) {
    const windowed = await Promise.all(data.texts.map((text) => windowsOf(text, encoder)));
    return windowed.map(({ windows: [window] }, at) => ({ ...window, labels: data.tags[at] }));
  },
  async pairs(encoder) {
    const sequences = await encodePairs(
      data.texts.map((first, at) => ({ first, second: data.seconds[at] })),
      encoder,
    );
    return sequences.map((sequence, at) => ({ ...sequence, labels: [data.pairLabels[at]] }));
  },
};

for (const [task, lessonsOf] of Object.entries(LESSONS)) {
  test(`${task} with semantic types: the inputs, probabilities, loss and gradients match transformers`, async (t) => {
    const expected = cases[task];
    await using encoder = await open(task === 'pairs' ? { pooler: true, maxTokens: data.pairTokens } : {});
    await addon.setTensor(encoder.tensors, 'rows', Float32Array.from(head.rows), [3, 32]);
    await addon.setTensor(encoder.tensors, 'bias', Float32Array.from(head.bias), [3]);
    const lessons = await lessonsOf(encoder);
    const batch = packLessons(lessons);
    t.deepEqual([...batch.tokens.ids], expected.ids);
    t.deepEqual([...batch.tokens.semanticTypes], expected.semanticTypes);
    t.deepEqual([...(batch.tokens.segments ?? expected.ids.map(() => 0))], expected.segments);
    // First on the plain operations, then on our kernels.
    for (let pass = 0; pass < 2; pass++) {
      const probabilities = (await classify(encoder, lessons, 'fp32')).flatMap((row) => [...row]);
      t.true(largestGap(expected.probabilities, probabilities) < 1e-4);
      await encoder.prepare('fp32');
    }
    const trainer = await addon.createTrainer(encoder.network, { dropout: false, mixedPrecision: false });
    await compareStep(t, trainer, batch, expected, sampled);
  });
}

test('frozen layers tell apart sequences that differ only in segments or types', async (t) => {
  await using encoder = await open();
  await addon.setTensor(encoder.tensors, 'rows', Float32Array.from(head.rows), [3, 32]);
  await addon.setTensor(encoder.tensors, 'bias', Float32Array.from(head.bias), [3]);
  const plain = {
    ids: [2, 200, 3, 201, 3],
    segments: [0, 0, 0, 0, 0],
    semanticTypes: [0, 0, 0, 0, 0],
    labels: [0],
  };
  const lessons = [
    plain,
    { ...plain, segments: [0, 0, 0, 1, 1] },
    { ...plain, semanticTypes: [0, 2, 0, 0, 0] },
  ];
  const trainer = await addon.createTrainer(encoder.network, {
    frozenLayers: 1,
    dropout: false,
    mixedPrecision: false,
  });
  const expected = (await classify(encoder, lessons, 'fp32')).map(([right]) => -Math.log(right));
  t.is(new Set(expected).size, 3);
  for (const [index, lesson] of lessons.entries()) {
    const { tokens, targets } = packLessons([lesson]);
    t.true(Math.abs((await addon.score(trainer, tokens, targets)).losses[0] - expected[index]) < 1e-5);
  }
  const outside = packLessons([{ ...plain, semanticTypes: [0, 4, 0, 0, 0] }]).tokens;
  await t.throwsAsync(addon.classify(encoder.network, outside, 'fp32'), {
    message: /semantic type has no row/,
  });
});

const baselines = reference('baselines.json');

for (const [kind, expected] of Object.entries(baselines.cases)) {
  test(`the ${kind} baseline's answers, loss and gradients match PyTorch`, async (t) => {
    const { phrases, labels, names } = baselines;
    const tensors = addon.createTensors(placement);
    for (const [name, values] of Object.entries(expected.tensors)) {
      const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
      await addon.setTensor(tensors, name, Float32Array.from(values.flat()), shape);
    }
    const lists = {
      words: Int32Array.from(names.flat(2), ([word]) => word),
      weights: Float32Array.from(names.flat(2), ([, weight]) => weight),
      starts: Int32Array.from(names.flat(), (_, at) => names.flat().slice(0, at).flat().length),
      counts: Int32Array.from(names, ({ length }) => length),
    };
    for (const [name, values] of Object.entries(lists))
      await addon.setTensor(tensors, `names.${name}`, values, [values.length]);
    const { tokens, targets } = packLessons(phrases.map((ids, at) => ({ ids, labels: [labels[at]] })));
    Object.assign(targets, {
      features: Float32Array.from(baselines.features),
      tokenValues: Float32Array.from(baselines.tokenValues),
    });
    const trainer = await addon.createBaseline(tensors, { kind, trainsWords: true, dropout: false });
    const { best, probabilities } = await addon.score(trainer, tokens, targets);
    t.deepEqual([...best], expected.best);
    t.true(largestGap(expected.probabilities, probabilities) < 1e-5);
    await compareStep(t, trainer, { tokens, targets }, expected, (wanted, gradient) => [wanted, gradient, 1]);
  });
}
