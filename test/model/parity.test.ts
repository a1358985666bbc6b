import { readFileSync } from 'node:fs';
import test from 'ava';
import { packagePath } from '../../lib/io/paths.js';
import { choosePlacement } from '../../lib/model/device.js';
import { Encoder } from '../../lib/model/encoder.js';
import { openPretrained } from '../../lib/pretrained/index.js';

// `npm run test:gpu` runs these same tests on CUDA.
const device = process.env.BERTMCN_TEST_DEVICE ?? 'cpu';
const fixture = (...parts) => packagePath('test', 'fixtures', ...parts);
const reference = (name) => JSON.parse(readFileSync(fixture('reference', name), 'utf8'));
const largestGap = (a, b) => Math.max(...Array.from(a, (value: number, index) => Math.abs(value - b[index])));

async function open(name, settings = {}) {
  const checkpoint = await openPretrained(name);
  const placement = await choosePlacement({ device });
  return Encoder.open(
    checkpoint,
    { pooling: 'mean', highway: false, maxTokens: 62, placement, ...settings },
    {},
  );
}

/** Until an encoder is prepared, it runs on the plain operations. */
async function hiddenStateGap(encoder, { texts, ids, columns, hidden }) {
  const tokens = await encoder.tokenize(texts);
  if (String(tokens.ids) !== String(ids.flat())) return Infinity;
  const states = await encoder.addon.hiddenStates(encoder.network, tokens, 'fp32');
  const chosen = [...tokens.ids.keys()].flatMap((token) =>
    columns.map((column) => states[token * encoder.width + column]),
  );
  return largestGap(hidden.flat(2), chosen);
}

const hiddenStates = reference('hidden-states.json');

for (const [name, expected] of Object.entries(hiddenStates)) {
  const isTiny = name.startsWith('tiny-');
  const needsDownload = !isTiny && name !== 'sentence-transformers/all-MiniLM-L6-v2';
  const run = needsDownload && !process.env.BERTMCN_TEST_HUB ? test.serial.skip : test.serial;
  run(
    `${name}: hidden states match transformers within 1e-4, on the fast and the plain operations`,
    async (t) => {
      await using encoder = await open(isTiny ? fixture('encoders', name) : name);
      const plain = await hiddenStateGap(encoder, expected);
      await encoder.prepare('fp32');
      const fast = await hiddenStateGap(encoder, expected);
      t.log(`largest gap: ${fast.toExponential(1)} fast, ${plain.toExponential(1)} plain`);
      t.true(fast < 1e-4 && plain < 1e-4);
    },
  );
}

for (const [form, tolerance] of [
  ['legacy-bin', 1e-4],
  ['zip-bin', 1e-4],
  ['sharded-fp16', 2e-2],
  ['sharded-bf16', 2e-1],
]) {
  test(`tiny-bert stored as ${form} gives the same hidden states`, async (t) => {
    await using encoder = await open(fixture('checkpoints', form));
    t.true((await hiddenStateGap(encoder, hiddenStates['tiny-bert'])) < tolerance);
  });
}

// scripts/reference/save_as_biobert.py writes this folder.
(process.env.BERTMCN_TEST_BIOBERT ? test.serial : test.serial.skip)(
  'bert-base-cased saved as BioBERT is matches transformers',
  async (t) => {
    await using encoder = await open(process.env.BERTMCN_TEST_BIOBERT);
    t.true((await hiddenStateGap(encoder, hiddenStates['google-bert/bert-base-cased'])) < 1e-4);
  },
);

for (const name of ['tiny-bert', 'tiny-roberta', 'tiny-mpnet']) {
  test(`${name}: computing only [CLS] in the last layer gives the same vector`, async (t) => {
    const { texts, hidden } = hiddenStates[name];
    const expected = hidden.flatMap(([first]) => first.map((value) => value / Math.hypot(...first)));
    await using encoder = await open(fixture('encoders', name), { pooling: 'cls' });
    const gap = async () =>
      largestGap(
        expected,
        (await encoder.embed(texts, 'fp32')).flatMap((vector) => [...vector]),
      );
    t.true((await gap()) < 1e-5);
    await encoder.prepare('fp32');
    t.true((await gap()) < 1e-5);
  });
}

const training = reference('training.json');

async function trainTenSteps(
  { head, pooling, highway, freeze },
  mixedPrecision,
  afterFirstBackward = async (_gradient) => {},
) {
  await using encoder = await open(fixture('encoders', 'tiny-bert'), { pooling, highway });
  const { addon, tensors, checkpoint } = encoder;
  for (const [name, values] of Object.entries(training.head)) {
    if (name.startsWith('highway.') && !highway) continue;
    const shape = Array.isArray(values[0]) ? [values.length, values[0].length] : [values.length];
    await addon.setTensor(tensors, name, Float32Array.from(values.flat()), shape);
  }
  const network = await addon.createNetwork(tensors, {
    encoder: checkpoint.config,
    pooling,
    gate: highway || 'none',
  });
  const trainer = await addon.createTrainer(network, {
    frozenLayers: freeze === false ? undefined : freeze,
    cosineScale: head === 'concept' ? 20 : undefined,
    dropout: true,
    mixedPrecision,
  });
  const tokens = await encoder.tokenize(training.texts);
  const { labels } = training;
  const targets = {
    phrases: Int32Array.from(labels.keys()),
    columns: Int32Array.from(labels),
    weights: new Float32Array(labels.length).fill(1),
    pairs: false,
  };
  for (let step = 0; step < 10; step++) {
    await addon.forward(trainer, tokens, targets, step);
    await addon.backward(trainer);
    if (step === 0)
      await afterFirstBackward((name) => addon.gradient(trainer, name), [...checkpoint.tensors.keys()]);
    await addon.update(trainer, { encoder: 1e-3, head: 1e-2, weightDecay: 0.01, maxGradientNorm: 1 });
  }
  const losses = await addon.takeLosses(trainer);
  if (losses.length !== 10) throw new Error(`Got ${losses.length} losses.`);
  return losses;
}

for (const expected of training.cases) {
  const { head, highway, freeze } = expected;
  test(`${head}, highway ${highway}, freeze ${freeze}: first gradients and ten losses match PyTorch`, async (t) => {
    const losses = await trainTenSteps(expected, false, async (gradientOf, names) => {
      for (const name of names.filter((name) => !(name in expected.gradients)))
        t.is(await gradientOf(name), undefined, name);
      for (const [name, { norm, sample }] of Object.entries(expected.gradients)) {
        const gradient = await gradientOf(name);
        const ours = sample.map(
          (_, index) => gradient[Math.floor((index * gradient.length) / sample.length)],
        );
        t.true(largestGap([norm, ...sample], [Math.hypot(...gradient), ...ours]) < 1e-4, name);
      }
    });
    t.true(largestGap(expected.losses, losses) < 1e-4, `${losses} against ${expected.losses}`);
  });
}

// The product offers fp16 only on CUDA, but the same code runs on a CPU.
for (const name of ['tiny-bert', 'tiny-mpnet']) {
  test(`${name}: fp16 follows fp32 closely, but not exactly`, async (t) => {
    await using encoder = await open(fixture('encoders', name), { pooling: 'cls' });
    const { addon, network } = encoder;
    const tokens = await encoder.tokenize(hiddenStates[name].texts);
    await addon.prepare(network, 'fp16');
    const gap = largestGap(
      await addon.embed(network, tokens, 'fp16'),
      await addon.embed(network, tokens, 'fp32'),
    );
    t.true(gap > 1e-6 && gap < 5e-3, String(gap));
  });
}

(device === 'cpu' ? test.skip : test)(
  'bf16 mixed precision follows the fp32 losses closely, but not exactly',
  async (t) => {
    const [expected] = training.cases;
    const gap = largestGap(expected.losses, await trainTenSteps(expected, true));
    t.true(gap > 1e-6 && gap < 0.1, String(gap));
  },
);
