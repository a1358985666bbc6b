// Run by kernels.test.ts once for each set of kernels, as a process chooses its set only once.

import { Encoder } from '../../lib/model/encoder.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { fixture, TESTING, textsOf } from '../tasks/support.js';

const TEXTS = [...textsOf(TESTING.slice(0, 37)), '', 'a', 'so very tired '.repeat(30)];
const GRADIENTS = [
  'attention.self.query.weight',
  'attention.self.key.weight',
  'attention.self.value.bias',
  'output.dense.weight',
].map((name) => `encoder.layer.0.${name}`);

async function open(name: string, pooling, changes = {}) {
  const checkpoint = await openPretrained(name);
  const settings = {
    pooling,
    highway: false,
    maxTokens: 40,
    placement: { device: 'cpu', threads: 2 },
  } as const;
  return Encoder.open({ ...checkpoint, config: { ...checkpoint.config, ...changes } }, settings, {});
}

async function vectors(name: string, pooling, changes = {}) {
  await using encoder = await open(name, pooling, changes);
  const result = {};
  for (const precision of encoder.precisions) {
    await encoder.prepare(precision);
    const together = await encoder.embed(TEXTS, precision);
    const alone = await Promise.all(TEXTS.map(async (text) => (await encoder.embed([text], precision))[0]));
    result[precision] = { together: together.map((row) => [...row]), alone: alone.map((row) => [...row]) };
  }
  return result;
}

/** The gradients, and the loss's slope along the first by them and by finite differences. */
async function gradients(pooling, dropout: boolean) {
  await using encoder = await open(fixture('encoders', 'tiny-bert'), pooling, {
    hiddenDropout: 0.2,
    attentionDropout: 0.3,
  });
  const { addon, tensors, width } = encoder;
  const tokens = await encoder.tokenize(TEXTS);
  const targets = {
    vectors: Float32Array.from({ length: TEXTS.length * width }, (_, index) => Math.sin(index * index)),
  };
  async function step(seed: number) {
    const network = await addon.createNetwork(tensors, {
      encoder: encoder.checkpoint.config,
      pooling,
      gate: 'none',
    });
    const trainer = await addon.createTrainer(network, { dropout, mixedPrecision: false });
    await addon.forward(trainer, tokens, targets, seed);
    await addon.backward(trainer);
    const values = await Promise.all(
      GRADIENTS.map(async (name) => [...(await addon.gradient(trainer, name))]),
    );
    await addon.update(trainer, { encoder: 0, head: 0, weightDecay: 0, maxGradientNorm: 1 });
    const [loss] = await addon.takeLosses(trainer);
    await addon.release(trainer);
    return { values, loss };
  }
  const [{ values, loss }, other] = [await step(1), await step(2)];
  const weights = await addon.getTensor(tensors, GRADIENTS[0]);
  const slope = Math.hypot(...values[0]);
  const lossAt = async (distance: number) => {
    await addon.setTensor(
      tensors,
      GRADIENTS[0],
      weights.map((weight, at) => weight + (distance * values[0][at]) / slope),
      [width, width],
    );
    return (await step(1)).loss;
  };
  const measured = ((await lossAt(0.01)) - (await lossAt(-0.01))) / 0.02;
  return { values, slope, measured, losses: [loss, other.loss] };
}

const tiny = (name: string) => fixture('encoders', `tiny-${name}`);
await using first = await open(tiny('bert'), 'mean');
const result = {
  kernels: (await first.addon.describeRuntime()).kernels,
  vectors: {
    mean: await vectors(tiny('bert'), 'mean'),
    cls: await vectors(tiny('roberta'), 'cls', { activation: 'gelu_tanh' }),
    bias: await vectors(tiny('mpnet'), 'mean', { activation: 'relu' }),
    minilm: await vectors('minilm', 'mean'),
  },
  exact: [await gradients('mean', false), await gradients('cls', false)],
  dropped: [await gradients('mean', true), await gradients('cls', true)],
};
console.log(JSON.stringify(result));
