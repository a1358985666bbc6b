import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import type { Model, TrainOptions } from '../../../lib/index.js';
import { canonicalName } from '../../../lib/pretrained/keys.js';
import { readSafetensors } from '../../../lib/pretrained/safetensors.js';
import { recorder, scratchFolder } from '../../io/sandbox.js';
import {
  answerOf,
  CONCEPTS,
  fails,
  fixture,
  indexTiny,
  LEARNS,
  largestGap,
  ranked,
  TESTING,
  TINY_BERT,
  TRAINING,
  textsOf,
  trainTiny,
  VALIDATION,
} from '../support.js';

const BRIEF = { data: TRAINING.slice(0, 40), epochs: 2, batchSize: 16 };

async function tensorBytes(folder: string): Promise<Map<string, Buffer>> {
  const file = join(folder, 'model.safetensors');
  const bytes = await readFile(file);
  return new Map(
    [...(await readSafetensors(file))].map(([name, { offset, shape }]) => [
      canonicalName(name),
      bytes.subarray(offset, offset + 4 * shape.reduce((a, b) => a * b)),
    ]),
  );
}

/** How much closer vectors of one concept are than those of different ones. Spelling plays no part in it. */
async function separation(model: Model, rows: { text: string; concept: string }[]): Promise<number> {
  const vectors = await model.embed(textsOf(rows));
  const [different, same]: number[][] = [[], []];
  for (const [a, vector] of vectors.entries()) {
    for (const [b, other] of vectors.slice(0, a).entries()) {
      const cosine = vector.reduce((sum, value, at) => sum + value * other[at], 0);
      (rows[a].concept === rows[b].concept ? same : different).push(cosine);
    }
  }
  const mean = (values: number[]) => values.reduce((a, b) => a + b) / values.length;
  return mean(same) - mean(different);
}

for (const head of ['concept', 'classifier'] as const) {
  for (const highway of [false, 'softmax', 'sigmoid'] as const) {
    test(`the ${head} head learns, with highway ${highway}`, async (t) => {
      const options = { data: TRAINING, head, highway, freeze: false as const };
      await using model = await trainTiny({ ...options, ...LEARNS });
      await using untrained = await trainTiny({
        ...options,
        epochs: 1,
        learningRate: 0,
        headLearningRate: 0,
      });
      const unseen = TESTING.slice(0, 60);
      t.like(model.info, { head, highway, concepts: 6, dimensions: 32, encoder: 'tiny-bert' });
      t.true((await model.evaluate(unseen)).accuracy >= 0.95);
      t.true((await separation(model, unseen)) > 0.2 + (await separation(untrained, unseen)));
    });
  }
}

test('the highway layer learns under a frozen encoder', async (t) => {
  for (const highway of ['softmax', 'sigmoid'] as const) {
    await using still = await trainTiny({ ...BRIEF, highway, freeze: 2, headLearningRate: 0 });
    await using moved = await trainTiny({ ...BRIEF, highway, freeze: 2, headLearningRate: 0.05 });
    t.true(largestGap(await still.embed('tired'), await moved.embed('tired')) > 1e-3, highway);
  }
});

for (const freeze of [false, 0, 1, 2] as const) {
  test(`freeze ${freeze} leaves the frozen tensors bit for bit, and changes the others`, async (t) => {
    const output = join(await scratchFolder(t), 'model');
    await (await trainTiny({ ...BRIEF, head: 'classifier', freeze, output })).dispose();
    const after = await tensorBytes(output);
    for (const [name, before] of await tensorBytes(TINY_BERT)) {
      // The key bias has no true gradient, and the pooler is not used.
      if (/key\.bias|pooler/.test(name)) continue;
      const layer = Number(/layer\.(\d)/.exec(name)?.[1] ?? -1);
      t.is(after.get(name)?.equals(before), freeze !== false && layer < freeze, name);
    }
  });
}

test('a seed fixes the model, even with dropout and several trainings at once', async (t) => {
  const encoder = await scratchFolder(t);
  await cp(TINY_BERT, encoder, { recursive: true });
  const config = await readFile(join(encoder, 'config.json'), 'utf8');
  await writeFile(
    join(encoder, 'config.json'),
    config.replaceAll('dropout_prob": 0.0', 'dropout_prob": 0.2'),
  );
  for (const head of ['concept', 'classifier'] as const) {
    const idOf = async (options: TrainOptions) => {
      await using model = await trainTiny({ ...BRIEF, terminology: CONCEPTS, encoder, head, ...options });
      return model.info.modelId;
    };
    const alone = await idOf({ seed: 5 });
    const together = await Promise.all([{ seed: 5 }, { seed: 6 }, { seed: 5, dropout: false }].map(idOf));
    t.is(together[0], alone);
    t.is(new Set(together).size, 3);
  }
});

test('progress counts every step and epoch, and the rate rises and falls', async (t) => {
  const { events, onProgress } = recorder();
  const options = { head: 'classifier', epochs: 2, batchSize: 30, warmup: 0.25, learningRate: 6e-3 } as const;
  await using _ = await trainTiny({ data: TRAINING, validation: VALIDATION, ...options, onProgress });
  const steps = events.filter((event) => event.type === 'step');
  const epochs = events.filter((event) => event.type === 'epoch');
  t.deepEqual(
    steps.map(({ stage, epoch, done, total }) => [stage, epoch, done, total]),
    [1, 2, 3, 4, 5, 6, 7, 8].map((done) => ['train', Math.ceil(done / 4), done, 8]),
  );
  const rates = steps.map(({ learningRate }) => learningRate * 1000);
  t.true(largestGap(rates, [3, 6, 6, 5, 4, 3, 2, 1]) < 1e-9);
  t.is(epochs.length, 2);
  t.is(epochs[0].loss, steps.slice(0, 4).reduce((sum, { loss }) => sum + loss, 0) / 4);
  t.true(epochs.every(({ validation }) => validation && validation.loss > 0));
  t.like(events.at(-1), { type: 'encode', stage: 'evaluate', done: 200, total: 200 });
});

test('early stopping goes back to the best epoch', async (t) => {
  // Labels that training contradicts get less likely with every epoch.
  const validation = VALIDATION.slice(0, 20).map((row) => ({
    ...row,
    concept: row.concept === 'S1' ? 'S2' : 'S1',
  }));
  const { events, onProgress } = recorder();
  const options = { ...LEARNS, epochs: 30, head: 'classifier', freeze: false, patience: 2 } as const;
  await using model = await trainTiny({ data: TRAINING, validation, ...options, onProgress });
  const losses = events.flatMap((event) => (event.type === 'epoch' && event.validation?.loss) || []);
  const best = Number(model.info.training.bestEpoch);
  t.is(losses.length, best + 2);
  const predictions = await model.predict(textsOf(validation), { topK: 6 });
  const logs = predictions.map((prediction, row) =>
    Math.log(prediction.candidates[ranked(prediction).indexOf(validation[row].concept)].confidence),
  );
  const loss = -logs.reduce((a, b) => a + b) / logs.length;
  t.true(Math.abs(loss - losses[best - 1]) < 1e-3);
  t.true(Math.abs(loss - losses[best + 1]) > 1e-2);
});

test('held-out examples calibrate the model, and are then learnt too', async (t) => {
  for (const epochs of [0, 1]) {
    const { events, onProgress } = recorder();
    await using model = await trainTiny({ data: TRAINING, holdout: 0.3, epochs, onProgress });
    t.like(model.info, { calibrated: true, calibration: { source: 'held-out', examples: 36 } });
    t.is(events.filter((event) => event.type === 'epoch' && event.stage === 'held-out').length, epochs);
    t.like(await model.evaluate(TRAINING), { seen: { examples: 120, accuracy: 1 }, unseen: { examples: 0 } });
  }
});

test('a run that diverges says so, even at its last step', async (t) => {
  for (const head of ['concept', 'classifier'] as const) {
    for (const epochs of [1, 5]) {
      const options = { data: TRAINING.slice(0, 8), head, epochs, learningRate: 1e30 };
      await fails(t, trainTiny(options), 'DIVERGED', /Lower learningRate/);
    }
  }
});

test('wrong options are refused by name', async (t) => {
  const cases: [object, RegExp][] = [
    [{ epoch: 1 }, /unknown option 'epoch'. Did you mean 'epochs'/],
    [{ epochs: -1 }, /'epochs'.*got -1/],
    [{ highway: true }, /'highway'/],
    [{ device: 'gpu' }, /'device'.*'cuda:N'/],
    [{ data: 5 }, /'data': expected a path/],
    [{ data: undefined }, /give 'data'/],
    [{ freeze: 3 }, /has 2 layers, but got 3/],
    [{ maxTokens: 65 }, /at most 64 tokens/],
    [{ head: 'classifier', epochs: 0 }, /at least one epoch/],
    [{ maxErrorRate: 0.1, minConfidence: 0.5 }, /only one/],
    [{ data: undefined, terminology: CONCEPTS, maxErrorRate: 0.1 }, /needs labelled phrases/],
  ];
  for (const [options, message] of cases)
    await fails(t, trainTiny({ ...BRIEF, ...options }), 'INVALID_OPTION', message);
});

test('options win over their recipe', async (t) => {
  await using model = await trainTiny({ ...BRIEF, recipe: 'bertmcn', highway: 'sigmoid' });
  t.like(model.info, { head: 'classifier', highway: 'sigmoid', training: { recipe: 'bertmcn', epochs: 2 } });
});

test('one class trains, from an iterable that can be read only once', async (t) => {
  for (const head of ['concept', 'classifier'] as const) {
    async function* once() {
      yield* [
        { text: 'tired', concept: '007' },
        { text: 'weak', concept: '007' },
      ];
    }
    await using model = await trainTiny({ data: once(), head, epochs: 2 });
    t.deepEqual(answerOf(await model.predict('tired')), ['predicted', '007']);
  }
});

test('conflicting labels are reported, and the commoner one wins', async (t) => {
  for (const head of ['concept', 'classifier'] as const) {
    const { notices, onProgress } = recorder();
    const data = ['A', 'B', 'B', 'B'].map((concept) => ({ text: 'sore', concept }));
    await using model = await trainTiny({ data, head, ...LEARNS, epochs: 20, onProgress });
    t.deepEqual(ranked(await model.predict('sore')), ['B', 'A']);
    t.regex(notices().join(), /different labels.*\(line 1\)/);
  }
});

test('text labelled as no concept gets no answer', async (t) => {
  const data = TRAINING.map(({ text, concept }) => ({ text, concept: concept === 'S6' ? null : concept }));
  for (const head of ['concept', 'classifier'] as const) {
    await using model = await trainTiny({ data, head, ...LEARNS, freeze: false });
    const predictions = await model.predict(textsOf(data.filter(({ concept }) => concept === null)));
    t.deepEqual([...new Set(predictions.map(({ status }) => status))], ['no-match']);
    t.is(model.info.concepts, 5);
  }
});

test('data that cannot be learnt fails by name', async (t) => {
  const one = (concept: string | null) => [{ text: 'sore', concept }];
  await fails(t, trainTiny({ data: [] }), 'BAD_DATA', /no examples/);
  await fails(t, trainTiny({ data: one(null) }), 'BAD_DATA', /no example has a concept/);
  await fails(t, indexTiny({ data: [...one('S1'), ...one('X9')] }), 'BAD_DATA', /:2: concept 'X9' is not in/);
  const meddra = { terminology: fixture('terminologies', 'meddra'), data: one('19000003') };
  await fails(t, indexTiny(meddra), 'BAD_DATA', /'19000003' is retired/);
  await fails(t, trainTiny({ data: [{ text: 'a'.repeat(100_001), concept: 'A' }] }), 'LIMIT_EXCEEDED');
});

test('a terminology alone teaches its synonyms', async (t) => {
  const names = CONCEPTS.flatMap(({ id, name, synonyms }) =>
    synonyms ? [name, ...synonyms].map((text) => ({ text, concept: id })) : [],
  );
  await using indexed = await indexTiny();
  await using model = await indexTiny({ ...LEARNS, freeze: false });
  t.true((await separation(model, names)) > 0.1 + (await separation(indexed, names)));
  t.like(model.info, { calibrated: false, training: { examples: 0 } });
});

test('epochs 0 leaves the encoder as it was', async (t) => {
  const output = join(await scratchFolder(t), 'model');
  await (await indexTiny({ data: TRAINING, output })).dispose();
  const after = await tensorBytes(output);
  for (const [name, before] of await tensorBytes(TINY_BERT)) t.true(after.get(name)?.equals(before), name);
});

test('a concept with no example can win', async (t) => {
  await using model = await trainTiny({ data: TRAINING, terminology: CONCEPTS, ...LEARNS });
  const predictions = await model.predict(['knee swelling', 'swelling knee'], { exactMatch: false });
  for (const { candidates } of predictions)
    t.like(candidates[0], { concept: { id: 'S7' }, matched: 'Knee swelling' });
});
