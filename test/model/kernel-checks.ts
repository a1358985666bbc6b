// Run by kernels.test.ts once for each set of kernels, as a process chooses its set only once.

import { load } from '../../lib/index.js';
import { loadRuntime } from '../../lib/model/device.js';
import { Encoder } from '../../lib/model/encoder.js';
import { EncoderTrainer } from '../../lib/model/encoder-trainer.js';
import { DistillationHead } from '../../lib/model/heads.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { fixture, ONE_CORE, TESTING, textsOf } from '../tasks/support.js';
import { EXACT, gradientsOf } from './support.js';

const TEXTS = [...textsOf(TESTING.slice(0, 37)), '', 'a', 'so very tired '.repeat(30)];
const GRADIENTS = [
  'attention.self.query.weight',
  'attention.self.key.weight',
  'attention.self.value.bias',
  'output.dense.weight',
].map((name) => `encoder.layer.0.${name}`);

async function open(name: string, pooling, changes = {}) {
  const pretrained = await openPretrained(name);
  const settings = {
    pooling,
    highway: false,
    maxTokens: 40,
    placement: { device: 'cpu', threads: 2 },
  } as const;
  return Encoder.open({ ...pretrained, config: { ...pretrained.config, ...changes } }, settings, {});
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
  const { store, width } = encoder;
  const tokens = await encoder.tokenize(TEXTS);
  const targets = {
    teacher: Float32Array.from({ length: TEXTS.length * width }, (_, index) => Math.sin(index * index)),
  };
  async function step(seed: number) {
    // A network keeps the tensors that it was made with, and `lossAt` replaces one.
    await using copy = await encoder.withLayers([...Array(encoder.pretrained.config.layers).keys()]);
    await using trainer = await EncoderTrainer.create(
      copy,
      { teacher: new DistillationHead() },
      { ...EXACT, dropout },
    );
    const byName = await gradientsOf(trainer, { tokens, targets }, GRADIENTS, { seed });
    const [loss] = await trainer.takeLosses();
    return { values: GRADIENTS.map((name) => [...byName[name]]), loss };
  }
  const [{ values, loss }, other] = [await step(1), await step(2)];
  const weights = await store.get(GRADIENTS[0]);
  const slope = Math.hypot(...values[0]);
  const lossAt = async (distance: number) => {
    await store.set(
      GRADIENTS[0],
      weights.map((weight, at) => weight + (distance * values[0][at]) / slope),
      [width, width],
    );
    return (await step(1)).loss;
  };
  const measured = ((await lossAt(0.01)) - (await lossAt(-0.01))) / 0.02;
  return { values, slope, measured, losses: [loss, other.loss] };
}

/** Each phrase's first candidate and confidence. The plain operations have no shortlist, and compare every row. */
async function shortlisted() {
  await using model = await load(fixture('releases', 'model-format-2-shortlist', 'large'), ONE_CORE);
  const predictions = await model.predict(textsOf(TESTING.slice(0, 30)));
  return predictions.map(({ candidates: [first] }) => [Number(first.concept.id), first.confidence]);
}

const tiny = (name: string) => fixture('encoders', `tiny-${name}`);
const result = {
  kernels: (await loadRuntime()).kernels,
  vectors: {
    mean: await vectors(tiny('bert'), 'mean'),
    cls: await vectors(tiny('roberta'), 'cls', { activation: 'gelu_tanh' }),
    bias: await vectors(tiny('mpnet'), 'mean', { activation: 'relu' }),
    // Under emulation, a real encoder takes too long.
    ...(!process.env.BERTMCN_TEST_EMULATED && { minilm: await vectors('minilm', 'mean') }),
  },
  shortlisted: await shortlisted(),
  exact: [await gradients('mean', false), await gradients('cls', false)],
  dropped: [await gradients('mean', true), await gradients('cls', true)],
};
console.log(JSON.stringify(result));
