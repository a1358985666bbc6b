// Several heads on one encoder must give what each gives alone.

import test from 'ava';
import { EMBEDDINGS, Encoder } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { ContrastiveHead } from '../../lib/model/heads.js';
import { packLabels } from '../../lib/model/types.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { dot, largestGap, ONE_CORE, TINY_BERT } from '../tasks/support.js';
import { EXACT, gradientsOf, linearHead } from './support.js';

const TEXTS = ['sharp pain in the chest', 'tired', 'a bit queasy at night', 'rash'];
const POSITIONS = Int32Array.of(1, 2, 8, 11);
const labelsOf = (...columns: number[]) => packLabels(columns.map((column, row) => ({ row, column })));
const TARGETS = { tags: { ...labelsOf(0, 4, 2, 1), positions: POSITIONS }, topic: labelsOf(2, 0, 1, 1) };
const RATES = { encoder: 1e-2, head: 1e-2, weightDecay: 0.01, maxGradientNorm: 1 };

async function open(pooling: 'cls' | 'mean') {
  return Encoder.open(await openPretrained(TINY_BERT), {
    pooling,
    highway: 'softmax',
    maxTokens: 32,
    placement: ONE_CORE,
  });
}

for (const pooling of ['cls', 'mean'] as const) {
  test(`${pooling} pooling: one pass predicts for a token head and a phrase head as two passes do`, async (t) => {
    await using encoder = await open(pooling);
    await using tags = await linearHead(encoder, 5, 1);
    await using topic = await linearHead(encoder, 3, 2);
    const tokens = await encoder.tokenize(TEXTS);
    const readouts = {
      tags: tags.probabilities(POSITIONS),
      topic: topic.probabilities(),
      vectors: EMBEDDINGS,
    };
    for (const precision of encoder.precisions) {
      await encoder.prepare(precision);
      const together = await encoder.predict(tokens, precision, readouts);
      t.deepEqual([together.tags.length, together.topic.length], [4 * 5, 4 * 3]);
      for (const [name, readout] of Object.entries(readouts)) {
        const { alone } = await encoder.predict(tokens, precision, { alone: readout });
        t.true(largestGap(together[name], alone) < 1e-6, `${name} in ${precision}`);
      }
    }
  });

  test(`${pooling} pooling: a step's loss and gradients are the weighted sums of its heads' own`, async (t) => {
    await using encoder = await open(pooling);
    await using tags = await linearHead(encoder, 5, 1);
    await using topic = await linearHead(encoder, 3, 2);
    const tokens = await encoder.tokenize(TEXTS);
    const shared = ['embeddings.word_embeddings.weight', 'encoder.layer.0.attention.self.query.weight'];
    async function step(heads, lossWeights = {}) {
      await using trainer = await EncoderTrainer.create(encoder, heads, { ...EXACT, lossWeights });
      const gradients = await gradientsOf(trainer, { tokens, targets: TARGETS }, [
        ...shared,
        'rows',
        'tags.rows',
        'topic.rows',
      ]);
      return { ...gradients, loss: await trainer.takeLosses() };
    }
    const [first, second, both] = [
      await step({ tags }),
      await step({ topic }),
      await step({ tags, topic }, { topic: 0.25 }),
    ];
    for (const name of ['loss', ...shared]) {
      const expected = first[name].map((value, at) => value + 0.25 * second[name][at]);
      t.true(largestGap(expected, both[name]) < 1e-6, name);
    }
    t.true(largestGap(first.rows, both['tags.rows']) < 1e-6);
    t.true(
      largestGap(
        second.rows.map((value) => 0.25 * value),
        both['topic.rows'],
      ) < 1e-6,
    );
  });
}

test('a head without targets is left alone, and the best copy restores every head', async (t) => {
  await using encoder = await open('mean');
  await using tags = await linearHead(encoder, 5, 1);
  await using topic = await linearHead(encoder, 3, 2);
  await using trainer = await EncoderTrainer.create(encoder, { tags, topic }, EXACT);
  const tokens = await encoder.tokenize(TEXTS);
  const hashes = () => Promise.all([encoder, tags, topic].map(async (part) => String(await part.hash())));
  const before = await hashes();
  await trainer.saveBest();
  await trainer.step({ tokens, targets: { tags: TARGETS.tags } }, RATES, 1);
  t.deepEqual(
    (await hashes()).map((hash, at) => hash !== before[at]),
    [true, true, false],
  );
  await trainer.step({ tokens, targets: TARGETS }, RATES, 2);
  t.not((await hashes())[2], before[2]);
  await trainer.restoreBest();
  t.deepEqual(await hashes(), before);
});

test('the contrastive loss needs no rows, and a phrase without targets is only a negative', async (t) => {
  await using encoder = await open('mean');
  await using trainer = await EncoderTrainer.create(encoder, { pairs: new ContrastiveHead(12) }, EXACT);
  const labels = [
    { row: 0, column: 2, weight: 3 },
    { row: 2, column: 0, weight: 1 },
  ];
  const vectors = await encoder.embed(TEXTS, 'fp32');
  const odds = (row: number, column: number) =>
    row === column ? 0 : Math.exp(12 * dot(vectors[row], vectors[column]));
  const total = (row: number) => vectors.reduce((sum, _, column) => sum + odds(row, column), 0);
  const expected =
    labels.reduce(
      (sum, { row, column, weight }) => sum - weight * Math.log(odds(row, column) / total(row)),
      0,
    ) / 4;
  const batch = { tokens: await encoder.tokenize(TEXTS), targets: { pairs: packLabels(labels) } };
  for (let step = 0; step < 10; step++) await trainer.step(batch, RATES, step);
  const losses = await trainer.takeLosses();
  t.true(Math.abs(losses[0] - expected) < 1e-5, `${losses[0]} against ${expected}`);
  t.true(losses[9] < losses[0] / 2);
});
