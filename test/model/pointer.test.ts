import test from 'ava';
import { choosePlacement } from '../../lib/model/device.js';
import { Encoder, headReadout } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { PointerHead } from '../../lib/model/heads.js';
import { packLabels } from '../../lib/model/types.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { dot, largestGap, TINY_BERT } from '../tasks/support.js';
import { EXACT, gradientsOf } from './support.js';

const placement = await choosePlacement({ device: process.env.BERTMCN_TEST_DEVICE ?? 'cpu', threads: 1 });

test("a pointer's logits, loss and gradient match plain loops", async (t) => {
  const settings = { pooling: 'mean', highway: false, maxTokens: 64, placement } as const;
  await using encoder = await Encoder.open(await openPretrained(TINY_BERT), settings);
  const { width } = encoder;
  await using head = await PointerHead.create({ width, placement }, 1);
  for (const [seed, { name, shape }] of head.tensors.entries())
    await head.store.set(
      name,
      new Float32Array(shape.reduce((a, b) => a * b)).map((_, at) => Math.sin(at * 7 + seed) / 4),
      shape,
    );

  // The second text is longer than the distances that the bias tells apart.
  const tokens = await encoder.tokenize(['rash at night', 'pain and '.repeat(15)]);
  const counts = Int32Array.of(3, 30);
  const positions = Int32Array.from({ length: 33 }, (_, word) => (word < 3 ? word + 1 : word + 3));
  const { vectors, logits } = await encoder.predict(tokens, 'fp32', {
    vectors: headReadout({ kind: 'identity', positions }),
    logits: head.logits({ positions, counts }),
  });

  const [queries, keys] = await Promise.all(
    ['query', 'key'].map(async (name) => {
      const [weight, bias] = [await head.store.get(`${name}.weight`), await head.store.get(`${name}.bias`)];
      const rowOf = (matrix, row) => matrix.subarray(row * width, (row + 1) * width);
      return [...positions.keys()].map((word) =>
        bias.map((value, row) => value + dot(rowOf(weight, row), rowOf(vectors, word))),
      );
    }),
  );
  const distance = await head.store.get('distance');
  const reach = distance.length >> 1;
  const bucketOf = (row, column) =>
    reach + Math.max(-reach, Math.min(reach, column - (row < 3 ? row : row - 3)));
  function logitOf(row, column) {
    if (row < 3 && column >= 3) return -1e4;
    const key = keys[row < 3 ? column : column + 3];
    return dot(queries[row], key) / Math.sqrt(key.length) + distance[bucketOf(row, column)];
  }
  t.true(
    largestGap(
      logits,
      logits.map((_, at) => logitOf(Math.floor(at / 30), at % 30)),
    ) < 1e-4,
  );

  const cells = [
    [0, 2, 1],
    [2, 0, 0],
    [3, 29, 1],
    [32, 1, 0],
  ].map(([row, column, weight]) => ({ row, column, weight }));
  await using trainer = await EncoderTrainer.create(encoder, { head }, EXACT);
  const targets = { head: { positions, counts, ...packLabels(cells) } };
  const gradients = await gradientsOf(trainer, { tokens, targets }, ['distance']);
  const expected = { loss: 0, gradient: new Float32Array(distance.length) };
  for (const { row, column, weight } of cells) {
    const probability = 1 / (1 + Math.exp(-logitOf(row, column)));
    expected.loss -= Math.log(weight ? probability : 1 - probability) / cells.length;
    expected.gradient[bucketOf(row, column)] += (probability - weight) / cells.length;
  }
  t.true(largestGap(await trainer.takeLosses(), [expected.loss]) < 1e-4);
  t.true(largestGap(gradients.distance, expected.gradient) < 1e-4);
});
