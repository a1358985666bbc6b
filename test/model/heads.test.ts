import test from 'ava';
import {
  BaselineNetwork,
  BaselineTrainer,
  CharacterMarksHead,
  MarginRankingHead,
} from '../../lib/model/baselines.js';
import { choosePlacement } from '../../lib/model/device.js';
import { Encoder } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { MaskedLmHead } from '../../lib/model/heads.js';
import { TensorStore } from '../../lib/model/tensor-store.js';
import { packLabels, packTokens } from '../../lib/model/types.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { encodePairs } from '../../lib/tasks/pairs/encode.js';
import { classify, packLabelled } from '../../lib/tasks/shared/labelling/sequences.js';
import { windowsOf } from '../../lib/tasks/shared/labelling/windows.js';
import { fixture, largestGap, reference } from '../tasks/support.js';
import { EXACT, gradientsOf, linearHead, setTensors } from './support.js';

// `npm run test:gpu` runs these same tests on CUDA.
const placement = await choosePlacement({ device: process.env.BERTMCN_TEST_DEVICE ?? 'cpu', threads: 1 });
const { cases, head, ...data } = reference('umlsbert.json');

async function open(settings = {}) {
  const pretrained = await openPretrained(fixture('checkpoints', 'umlsbert'));
  return Encoder.open(pretrained, { pooling: 'cls', highway: false, maxTokens: 64, placement, ...settings });
}

async function referenceHead(encoder) {
  const linear = await linearHead(encoder, 3);
  await linear.store.set('rows', Float32Array.from(head.rows), [3, 32]);
  await linear.store.set('bias', Float32Array.from(head.bias));
  return linear;
}

/** Runs a step that changes nothing, and compares its loss and every gradient. */
async function compareStep(t, trainer, batch, expected, summarize) {
  const gradients = await gradientsOf(trainer, batch, Object.keys(expected.gradients));
  for (const [name, wanted] of Object.entries(expected.gradients)) {
    const gradient = gradients[name];
    const [theirs, ours, scale] = summarize(wanted, gradient);
    t.true(largestGap(theirs, ours) < 1e-4 * scale, name);
  }
  const [loss] = await trainer.takeLosses();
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
    const multiLabel = maskedLm === 'multi-label';
    await using lm = await MaskedLmHead.create(encoder, { tokenCounts: new Float64Array(), multiLabel });
    const { synonyms, typeOfToken } = encoder.pretrained.tokenTable;
    const ids = Int32Array.from(expected.ids);
    const tokens = {
      ids,
      lengths: Int32Array.from(expected.lengths),
      semanticTypes: ids.map((id) => typeOfToken[id]),
    };
    t.deepEqual([...tokens.semanticTypes], expected.semanticTypes);
    const right = expected.originals.map((id) => (multiLabel && synonyms.get(id)) || [id]);
    const labels = packLabels(right.flatMap((columns, row) => columns.map((column) => ({ row, column }))));
    const targets = { lm: { ...labels, positions: Int32Array.from(expected.positions) } };
    await using trainer = await EncoderTrainer.create(encoder, { lm }, EXACT);
    await compareStep(t, trainer, { tokens, targets }, expected, sampled);
  });
}

const SEQUENCES = {
  async tag(format) {
    const windowed = await Promise.all(data.texts.map((text) => windowsOf(text, format)));
    return windowed.map(({ windows: [window] }, at) => ({ ...window, labels: data.tags[at] }));
  },
  async pairs(format) {
    const pairs = await encodePairs(
      data.texts.map((first, at) => ({ first, second: data.seconds[at] })),
      format,
    );
    return pairs.map((sequence, at) => ({ ...sequence, labels: [data.pairLabels[at]] }));
  },
};

for (const [task, sequencesOf] of Object.entries(SEQUENCES)) {
  test(`${task} with semantic types: the inputs, probabilities, loss and gradients match transformers`, async (t) => {
    const expected = cases[task];
    await using encoder = await open(task === 'pairs' ? { pooler: true, maxTokens: data.pairTokens } : {});
    await using label = await referenceHead(encoder);
    const sequences = await sequencesOf({
      pretrained: encoder.pretrained,
      maxTokens: encoder.settings.maxTokens,
    });
    const batch = packLabelled(sequences);
    t.deepEqual([...batch.tokens.ids], expected.ids);
    t.deepEqual([...batch.tokens.semanticTypes], expected.semanticTypes);
    t.deepEqual([...(batch.tokens.segments ?? expected.ids.map(() => 0))], expected.segments);
    // First on the plain operations, then on our kernels.
    for (let pass = 0; pass < 2; pass++) {
      const probabilities = (await classify({ encoder, head: label, precision: 'fp32' }, sequences)).flatMap(
        (row) => [...row],
      );
      t.true(largestGap(expected.probabilities, probabilities) < 1e-4);
      await encoder.prepare('fp32');
    }
    await using trainer = await EncoderTrainer.create(encoder, { label }, EXACT);
    await compareStep(t, trainer, batch, expected, sampled);
  });
}

test('frozen layers tell apart sequences that differ only in segments or types', async (t) => {
  await using encoder = await open();
  await using label = await referenceHead(encoder);
  const plain = {
    ids: [2, 200, 3, 201, 3],
    segments: [0, 0, 0, 0, 0],
    semanticTypes: [0, 0, 0, 0, 0],
    labels: [0],
  };
  const sequences = [
    plain,
    { ...plain, segments: [0, 0, 0, 1, 1] },
    { ...plain, semanticTypes: [0, 2, 0, 0, 0] },
  ];
  await using trainer = await EncoderTrainer.create(encoder, { label }, { ...EXACT, freeze: 1 });
  const expected = (await classify({ encoder, head: label, precision: 'fp32' }, sequences)).map(
    ([right]) => -Math.log(right),
  );
  t.is(new Set(expected).size, 3);
  for (const [index, sequence] of sequences.entries()) {
    const { losses } = (await trainer.score(packLabelled([sequence]))).label;
    t.true(Math.abs(losses[0] - expected[index]) < 1e-5);
  }
  const outside = packLabelled([{ ...plain, semanticTypes: [0, 4, 0, 0, 0] }]).tokens;
  await t.throwsAsync(encoder.predict(outside, 'fp32', { label: label.probabilities() }), {
    message: /semantic type has no row/,
  });
});

const baselines = reference('baselines.json');

for (const [kind, expected] of Object.entries(baselines.cases)) {
  test(`the ${kind} baseline's answers, loss and gradients match PyTorch`, async (t) => {
    const { phrases, labels, names } = baselines;
    const { rows, bias, feature_rows, ...own } = expected.tensors;
    const store = await TensorStore.create(placement);
    await setTensors(store, own);
    const lists = {
      words: Int32Array.from(names.flat(2), ([word]) => word),
      weights: Float32Array.from(names.flat(2), ([, weight]) => weight),
      starts: Int32Array.from(names.flat(), (_, at) => names.flat().slice(0, at).flat().length),
      counts: Int32Array.from(names, ({ length }) => length),
    };
    for (const [name, values] of Object.entries(lists)) await store.set(`names.${name}`, values);
    await using network = new BaselineNetwork(kind, store, rows?.[0].length ?? names.length);
    await using label =
      kind === 'dnorm'
        ? new MarginRankingHead()
        : await linearHead({ width: network.width, settings: { placement } }, rows.length);
    if (rows) await setTensors(label.store, { rows, bias, feature_rows });
    const values = Float32Array.from(baselines.tokenValues);
    const batch = {
      tokens: { ...packTokens(phrases), weights: values },
      targets: {
        label: {
          ...packLabels(labels.map((column, row) => ({ row, column }))),
          features: Float32Array.from(baselines.features),
        },
        marks: kind === 'char-cnn' ? values : undefined,
      },
    };
    const heads = { label, marks: new CharacterMarksHead() };
    await using trainer = await BaselineTrainer.create(network, heads, { trainsWords: true, dropout: false });
    const { best, probabilities } = (await trainer.score(batch)).label;
    t.deepEqual([...best], expected.best);
    t.true(largestGap(expected.probabilities, probabilities) < 1e-5);
    await compareStep(t, trainer, batch, expected, (wanted, gradient) => [wanted, gradient, 1]);
  });
}
