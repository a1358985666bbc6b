import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { trainEncoder } from '../../lib/index.js';
import { BatchSampler } from '../../lib/tasks/train-encoder/batches.js';
import { packEncoder } from '../../scripts/medical/quantize.js';
import { scratchFile } from '../data/support.js';
import { recorder } from '../io/sandbox.js';
import { CONCEPTS, indexTiny, ONE_CORE, TESTING, TINY_BERT, TRAINING, textsOf } from './support.js';

const SHORT = {
  ...ONE_CORE,
  encoder: TINY_BERT,
  terminology: CONCEPTS,
  data: TRAINING,
  batchSize: 32,
  learningRate: 5e-3,
};
const weightsOf = (folder: string) => readFileSync(join(folder, 'model.safetensors'));

test('phrases that were learnt through the encoder find their names, also after packing in int8', async (t) => {
  const { encoder, history } = await trainEncoder({ ...SHORT, steps: 150, output: scratchFile('encoder') });
  t.true(history.at(-1).loss < history[0].loss);
  const packed = scratchFile('packed');
  await packEncoder(encoder, packed);
  await using before = await indexTiny();
  await using after = await indexTiny({ encoder });
  await using rounded = await indexTiny({ encoder: packed });
  t.true((await before.evaluate(TESTING)).accuracy < 0.5);
  t.true((await after.evaluate(TESTING)).accuracy > 0.9);

  const texts = textsOf(TESTING.slice(0, 20));
  const [exact, near] = [await after.embed(texts), await rounded.embed(texts)];
  const cosines = exact.map((vector, row) => vector.reduce((sum, x, at) => sum + x * near[row][at], 0));
  t.true(Math.min(...cosines) > 0.999);
  t.true(weightsOf(packed).length < weightsOf(encoder).length / 2);
});

test('an aborted run carries on to the same weights, and a finished one is not repeated', async (t) => {
  const options = { ...SHORT, steps: 12, nearMisses: [{ text: 'not tired', concept: 'S6' }] };
  const whole = await trainEncoder({ ...options, output: scratchFile('whole') });
  const output = scratchFile('broken');
  const stop = new AbortController();
  const abortAtFive = (event) => event.type === 'step' && event.done === 5 && stop.abort();
  await t.throwsAsync(trainEncoder({ ...options, output, signal: stop.signal, onProgress: abortAtFive }), {
    code: 'ABORTED',
  });
  const { notices, onProgress } = recorder();
  await trainEncoder({ ...options, output, onProgress });
  await trainEncoder({ ...options, output, onProgress });
  t.true(weightsOf(output).equals(weightsOf(whole.encoder)));
  t.regex(notices().join('\n'), /Carrying on from step 5 of 12.*holds this run already/s);
});

test('a terminology with nothing to learn, and an unknown concept, are refused', async (t) => {
  const options = { ...SHORT, output: scratchFile('encoder') };
  const terminology = CONCEPTS.map(({ id, name }) => ({ id, name }));
  await t.throwsAsync(trainEncoder({ ...options, terminology, data: undefined }), {
    code: 'BAD_DATA',
    message: /nothing to learn/,
  });
  await t.throwsAsync(trainEncoder({ ...options, definitions: [{ text: 'a pain', concept: 'S99' }] }), {
    code: 'BAD_DATA',
    message: /'S99' is not in the terminology/,
  });
});

test('a near miss is only a negative, a definition is a positive, and neighbours share a batch', (t) => {
  const none = { examples: [], definitions: [], nearMisses: [] };
  const concepts = [
    { ...none, names: ['high', 'raised'], nearMisses: ['fine'] },
    { ...none, names: ['low'], definitions: ['below the range'] },
    { ...none, names: ['far', 'unrelated'] },
  ];
  const settings = { batchSize: 5, exampleShare: 0.7, minedNegatives: 1, noise: 0, seed: 1 };
  const { texts, positives } = new BatchSampler(concepts, new Map([[0, [1]]]), settings).batch(0);
  t.deepEqual(texts.toSorted(), ['below the range', 'fine', 'high', 'low', 'raised']);
  t.deepEqual(positives.map(({ row, column }) => `${texts[row]}>${texts[column]}`).sort(), [
    'below the range>low',
    'high>raised',
    'low>below the range',
    'raised>high',
  ]);
});
