import test from 'ava';
import {
  type Choice,
  fitChoices,
  type Prior,
} from '../../lib/tasks/normalize/calibrate/conditional-logit.js';
import { EarlyStopping, schedule } from '../../lib/training/loop.js';
import { addNoise, misspell } from '../../lib/training/noise.js';
import { Random } from '../../lib/training/random.js';
import { largestGap, reference } from '../tasks/support.js';

test('the rate rises, then falls, and no step is wasted at zero', (t) => {
  const shares = (total: number, warmup: number) =>
    Array.from({ length: total }, (_, step) => schedule(step, total, warmup));
  t.deepEqual(shares(6, 0.4), [0.5, 1, 1, 0.75, 0.5, 0.25]);
  t.deepEqual(shares(2, 0), [1, 0.5]);
  t.deepEqual(shares(1, 0.99), [1]);
});

test('an epoch is progress if it sets a record in accuracy or in loss', (t) => {
  const stopping = new EarlyStopping();
  const epochs = [
    [0.5, 2],
    [0.6, 3],
    [0.4, 1],
    [0.6, 1],
    [0.5, 1.5],
  ];
  t.deepEqual(
    epochs.map(([accuracy, loss], index) => stopping.improves(index + 1, { accuracy, loss })),
    [true, true, true, false, false],
  );
  t.is(stopping.bestEpoch, 3);
});

test('a random stream depends on its seed and its purpose alone', (t) => {
  const draw = (seed: number, purpose: string) => new Random(seed, purpose).integer();
  t.is(draw(1, 'epoch 1'), draw(1, 'epoch 1'));
  t.is(
    new Set([draw(1, 'epoch 1'), draw(1, 'epoch 2'), draw(0, 'epoch 1'), draw(2 ** 32 - 1, 'epoch 1')]).size,
    4,
  );
});

test('sample gives every order equally often, and no more than there is', (t) => {
  const counts = new Map<string, number>();
  for (let seed = 0; seed < 3000; seed++) {
    const order = new Random(seed, 'test').sample([...'abc']).join('');
    counts.set(order, (counts.get(order) ?? 0) + 1);
  }
  t.true(largestGap([...counts.values()], new Array(6).fill(500)) < 70);
  t.deepEqual(
    [2, 9].map((count) => new Random(1, 'test').sample([1, 2, 3], count).length),
    [2, 3],
  );
});

const models: Record<string, { choices: Choice[]; prior: Prior; weights: number[] }> =
  reference('statistics.json').choiceModels;

for (const [name, { choices, prior, weights }] of Object.entries(models)) {
  test(`fitChoices finds Python's weights for ${name}`, async (t) => {
    t.true(largestGap(await fitChoices(choices, prior), weights) < 5e-3);
  });
}

test('fitChoices keeps the prior with no data, and stays finite on separable data', async (t) => {
  const prior = { mean: [-3], deviation: [2] };
  t.deepEqual(await fitChoices([], prior), [-3]);
  const [weight] = await fitChoices(
    new Array(100).fill({ options: [[10], [0]], right: [true, false] }),
    prior,
  );
  // Where 1000 / (1 + exp(10 w)) = (w + 3) / 4.
  t.true(Math.abs(weight - 0.6985) < 5e-3, `${weight}`);
});

test('noise changes one long word a little, or drops one of many, at about its rate', (t) => {
  const random = new Random(1, 'noise');
  const slips = new Set(Array.from({ length: 200 }, () => misspell('no 😀 sleep', random)));
  const words = ['seep', 'slleep', 'selep', 'slep', 'sleeep', 'sleep', 'slepe'];
  t.deepEqual([...slips].sort(), words.map((word) => `no 😀 ${word}`).sort());
  t.is(addNoise('no leg pain', 1, random), 'no leg pain');
  const noisy = Array.from({ length: 2000 }, () => addNoise('a b c d', 0.25, random));
  t.deepEqual([...new Set(noisy)].sort(), ['a b c', 'a b c d', 'a b d', 'a c d', 'b c d']);
  t.true(Math.abs(noisy.filter((text) => text !== 'a b c d').length - 500) < 60);
});
