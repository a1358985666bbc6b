import { readFileSync } from 'node:fs';
import test from 'ava';
import { packagePath } from '../../lib/io/paths.js';
import { choosePlacement } from '../../lib/model/device.js';
import { EMBEDDINGS, Encoder, headReadout } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { CosineHead } from '../../lib/model/heads.js';
import { packLabels } from '../../lib/model/types.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { gradientsOf, linearHead, setTensors } from './support.js';

// `npm run test:gpu` runs these same tests on CUDA.
const device = process.env.BERTMCN_TEST_DEVICE ?? 'cpu';
const fixture = (...parts) => packagePath('test', 'fixtures', ...parts);
const reference = (name) => JSON.parse(readFileSync(fixture('reference', name), 'utf8'));
const largestGap = (a, b) => Math.max(...Array.from(a, (value: number, index) => Math.abs(value - b[index])));

async function open(name, settings = {}) {
  const pretrained = await openPretrained(name);
  const placement = await choosePlacement({ device });
  return Encoder.open(
    pretrained,
    { pooling: 'mean', highway: false, maxTokens: 62, placement, ...settings },
    {},
  );
}

/** Until an encoder is prepared, it runs on the plain operations. */
async function hiddenStateGap(encoder, { texts, ids, columns, hidden }) {
  const tokens = await encoder.tokenize(texts);
  if (String(tokens.ids) !== String(ids.flat())) return Infinity;
  const everyToken = headReadout({ kind: 'identity', positions: Int32Array.from(tokens.ids.keys()) });
  const { states } = await encoder.predict(tokens, 'fp32', { states: everyToken });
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
  { head: kind, pooling, highway, freeze },
  mixedPrecision,
  checkFirstGradients = (_gradients) => {},
) {
  await using opened = await open(fixture('encoders', 'tiny-bert'), { pooling, highway });
  const { rows, bias, ...highwayWeights } = training.head;
  if (highway) await setTensors(opened.store, highwayWeights);
  // A network keeps the tensors that it was made with, so the reference's highway layer needs a new one.
  await using encoder = await opened.withLayers([...Array(opened.pretrained.config.layers).keys()]);
  await using head =
    kind === 'concept'
      ? await CosineHead.create(encoder, { labels: rows.length, scale: 20, examples: [] })
      : await linearHead(encoder, rows.length);
  await setTensors(head.store, kind === 'concept' ? { rows } : { rows, bias });
  await using trainer = await EncoderTrainer.create(
    encoder,
    { head },
    { freeze, dropout: true, mixedPrecision },
  );
  const batch = {
    tokens: await encoder.tokenize(training.texts),
    targets: { head: packLabels(training.labels.map((column, row) => ({ row, column }))) },
  };
  const rates = { encoder: 1e-3, head: 1e-2, weightDecay: 0.01, maxGradientNorm: 1 };
  const names = [...encoder.store.tensors, ...head.tensors].map(({ name }) => name);
  checkFirstGradients(await gradientsOf(trainer, batch, names, { rates, seed: 0 }));
  for (let step = 1; step < 10; step++) await trainer.step(batch, rates, step);
  const losses = await trainer.takeLosses();
  if (losses.length !== 10) throw new Error(`Got ${losses.length} losses.`);
  return losses;
}

for (const expected of training.cases) {
  const { head, highway, freeze } = expected;
  test(`${head}, highway ${highway}, freeze ${freeze}: first gradients and ten losses match PyTorch`, async (t) => {
    const losses = await trainTenSteps(expected, false, (gradients) => {
      for (const name of Object.keys(gradients).filter((name) => !(name in expected.gradients)))
        t.is(gradients[name], undefined, name);
      for (const [name, { norm, sample }] of Object.entries(expected.gradients)) {
        const gradient = gradients[name];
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
    const tokens = await encoder.tokenize(hiddenStates[name].texts);
    await encoder.store.addon.prepare(encoder.network, 'fp16');
    const embed = async (precision) =>
      (await encoder.predict(tokens, precision, { vectors: EMBEDDINGS })).vectors;
    const gap = largestGap(await embed('fp16'), await embed('fp32'));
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
