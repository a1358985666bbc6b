import test from 'ava';
import { BertmcnError } from '../../lib/errors.js';
import { type Addon, loadAddon } from '../../lib/model/addon.js';
import { Encoder } from '../../lib/model/encoder.js';
import { FEATURES, featuresAt } from '../../lib/model/features.js';
import { openPretrained } from '../../lib/pretrained/index.js';
import { maskedLmShapes, WORD_EMBEDDINGS } from '../../lib/pretrained/keys.js';
import { scratchFile } from '../data/support.js';
import { fails, fixture, ONE_CORE } from '../tasks/support.js';

const addon = await loadAddon();
const pretrained = await openPretrained(fixture('checkpoints', 'umlsbert'));
const { hiddenSize: width, vocabSize, semanticTypes, maxPositions } = pretrained.config;
const ints = (...values: number[]) => Int32Array.from(values);
const floats = (count: number) => Float32Array.from({ length: count }, (_, index) => Math.sin(index + 1));
const random = (shape: number[], dtype = 'float32') => ({ shape, dtype, mean: 0, deviation: 0.1, seed: 1 });
const STEADY = { dropout: false, mixedPrecision: false };
const RATES = { encoder: 1e-3, head: 1e-3, weightDecay: 0, maxGradientNorm: 1 };

const BAGS = { ids: ints(2, 5, 3, 2, 3), lengths: ints(3, 2) };
const TOKENS = { ...BAGS, segments: ints(0, 0, 1, 0, 1), semanticTypes: ints(0, 1, 0, 0, 0) };
const LABELS = { rows: ints(0, 1), columns: ints(2, 0), weights: Float32Array.of(1, 1) };
const GRAMS = { grams: ints(7, 9), gramOffsets: ints(0, 1, 2) };
const EMBED = [{ head: { kind: 'embedding' }, softmax: false }];

async function store(values: Record<string, Int32Array | Float32Array | object>) {
  const tensors = addon.createStore(ONE_CORE);
  for (const [name, value] of Object.entries(values)) {
    if ('length' in value) await addon.setTensor(tensors, name, value, [value.length]);
    else await addon.fillTensor(tensors, name, value);
  }
  return tensors;
}

const INDEX = {
  rows: random([3, width], 'float16'),
  row_concepts: ints(0, 1, 2),
  row_counts: ints(0, 1, 0),
  concept_norms: Float32Array.of(1, 1),
  grams: ints(7, 8, 9),
  gram_offsets: ints(0, 1, 2, 3),
};
const INDEX_CONFIG = { concepts: 2, cosine: true, placement: ONE_CORE };
const DNORM = {
  similarity: random([6, 6]),
  'names.words': ints(0, 1, 2, 3),
  'names.starts': ints(0, 1, 3),
  'names.weights': floats(4),
  'names.counts': ints(1, 1, 1),
};
const DNORM_CONFIG = { kind: 'dnorm', dropout: false, width: 3 };

async function open() {
  const settings = { pooling: 'mean', highway: false, maxTokens: 64, placement: ONE_CORE } as const;
  const { network, store: weights, precisions } = await Encoder.open(pretrained, settings);
  const tensors = weights.handle;
  await addon.fillTensor(tensors, 'rows', random([3, width]));
  await addon.fillTensor(tensors, 'bias', random([3]));
  const quantized = await store({});
  await addon.quantize(network, TOKENS, quantized);
  for (const precision of precisions) await addon.prepare(network, precision, quantized);
  return { network, tensors, quantized, precision: precisions.at(-1) };
}

const parameter = (store, tensor: string, sparseRows = false) => ({
  name: tensor,
  store,
  tensor,
  group: 'head',
  decays: false,
  sparseRows,
});
const objective = (head, targets = LABELS, kind = 'cross-entropy') => ({
  head,
  loss: { kind, targets },
  weight: 1,
});

/** The arguments that make a trainer of a new network, and a linear head among its parameters. */
async function trainable(config = {}) {
  const { network, tensors } = await open();
  const parameters = [parameter(tensors, 'rows'), parameter(tensors, WORD_EMBEDDINGS, true)];
  return { made: [network, parameters, { ...STEADY, ...config }], linear: { kind: 'linear', tensors } };
}

const { network, tensors, quantized, precision } = await open();
const index = await addon.createIndex(await store(INDEX), INDEX_CONFIG);
const SCRIPT = fixture('torchscript', 'scripted-tensor.pt');
const script = await addon.loadScript(SCRIPT, ONE_CORE);
const { made, linear } = await trainable();
const trainer = await addon.createEncoderTrainer(...made);
const [scratch, moments] = [await store({}), await store({})];
const frozen = await addon.createEncoderTrainer(...(await trainable({ frozenLayers: 1 })).made);
const table = () => store({ rows: random([6, width]) });
const released = await store({});
await addon.release(released);
const embed = (from = network) => addon.predict(from, TOKENS, 'fp32', EMBED);
const classify = (from, store, positions?) =>
  addon.predict(from, TOKENS, 'fp32', [
    { head: { kind: 'linear', tensors: store, positions }, softmax: true },
  ]);
const VECTORS = await embed();
const READOUTS = [
  ...EMBED,
  { head: { kind: 'linear', tensors, positions: ints(0, 4) }, softmax: true },
  {
    search: { index, trigrams: GRAMS, oovTrigrams: GRAMS, allowed: Uint8Array.of(1, 1) },
    scoring: { weights: featuresAt(floats(FEATURES.length)), count: 3, backgroundIsClass: false },
  },
];
const lm = await store({
  ...Object.fromEntries([...maskedLmShapes(pretrained.config)].map(([name, shape]) => [name, random(shape)])),
});
const OBJECTIVES = [
  objective({ ...linear, positions: ints(1, 3) }),
  objective({ kind: 'cosine', tensors, scale: 20 }, LABELS, 'margin-ranking'),
  objective({ kind: 'contrastive', scale: 20 }, { ...LABELS, columns: ints(1, 0) }, 'multi-label'),
  objective(
    { kind: 'masked-lm', tensors: lm, network, positions: ints(1, 3) },
    LABELS,
    'sparse-cross-entropy',
  ),
  objective({ kind: 'embedding' }, floats(2 * width), 'cosine-distance'),
];
const dnormWeights = await store(DNORM);

/** Right arguments for every function, in an order in which they can be called. */
const CALLS: Record<Exclude<keyof Addon, 'close'>, unknown[]> = {
  describeRuntime: [],
  probeDevice: [ONE_CORE],
  createStore: [ONE_CORE],
  readTensor: [scratch, 'read', pretrained.tensors.get(WORD_EMBEDDINGS), 'float32'],
  mapTensor: [scratch, 'mapped', pretrained.tensors.get(WORD_EMBEDDINGS), 'float32'],
  writeTensor: [tensors, 'bias', scratchFile('bytes', ''), 0],
  setTensor: [scratch, 'set', floats(6), [2, 3]],
  fillTensor: [scratch, 'filled', random([2, 3])],
  copyTensor: [scratch, 'copy', tensors, 'rows'],
  copyRows: [await table(), 'rows', tensors, ints(0, 2), ints(1, 5)],
  addMeanRows: [await store({ rows: random([2, width]) }), 'rows', await table(), 'rows', BAGS],
  setDiagonal: [await table(), 'rows', 1],
  cosines: [tensors, 'rows', await table(), 'rows'],
  normalizeTensor: [await table(), 'rows'],
  getTensor: [tensors, 'rows'],
  hashTensor: [tensors, 'rows'],
  createNetwork: [tensors, { encoder: pretrained.config, pooling: 'cls', gate: 'none', pooler: false }],
  hasKernels: [network],
  quantize: [network, TOKENS, await store({})],
  prepare: [(await open()).network, precision, quantized],
  isPrepared: [network, precision],
  predict: [network, TOKENS, precision, READOUTS],
  addEmbeddings: [network, TOKENS, await table(), 'rows', ints(0, 5), 'fp32'],
  measureNorms: [await store(INDEX), 2],
  addShortlistTables: [await store(INDEX), 2],
  createIndex: [await store(INDEX), INDEX_CONFIG],
  loadScript: [SCRIPT, ONE_CORE],
  runScript: [script, BAGS, 0, 2],
  createEncoderTrainer: (await trainable({ frozenLayers: 1 })).made,
  createBaselineTrainer: [dnormWeights, [parameter(dnormWeights, 'similarity')], DNORM_CONFIG],
  forward: [trainer, TOKENS, OBJECTIVES, 1],
  backward: [trainer],
  gradient: [trainer, 'rows'],
  update: [trainer, RATES],
  takeLosses: [trainer],
  score: [frozen, TOKENS, OBJECTIVES],
  loadWeights: [frozen, tensors],
  exportMoments: [frozen, moments],
  importMoments: [frozen, moments, 1],
  release: [await store({})],
};

const call = async (name: string, values: unknown[]) => addon[name](...values);
const isHandle = (value: unknown) => typeof value === 'object' && Object.getPrototypeOf(value) === null;

/** The value with one thing wrong, in every way that suits it, at any depth. */
function* spoilt(value: unknown): Iterable<unknown> {
  yield* [undefined, null, typeof value === 'string' ? 7 : {}];
  if (typeof value === 'number') yield* [-1, 0, value + 1, Number.NaN, 2 ** 53, -(2 ** 53)];
  else if (isHandle(value))
    yield* [released, tensors, network, index, script, frozen].filter((other) => other !== value);
  else if (value instanceof Int32Array || value instanceof Float32Array || value instanceof Uint8Array) {
    const detached = value.slice();
    structuredClone(detached.buffer, { transfer: [detached.buffer] });
    yield* [detached, value.slice(1), Float64Array.from(value), Int16Array.from(value), [...value]];
    for (const wrong of [-1, 1000, 2 ** 31 - 1, -(2 ** 31)])
      yield* [value.with(0, wrong), value.with(-1, wrong)];
  } else if (typeof value === 'object') {
    for (const [key, part] of Object.entries(value)) {
      for (const wrong of spoilt(part))
        yield Object.assign(Array.isArray(value) ? [] : {}, value, { [key]: wrong });
    }
  }
}

test.serial('every function answers or fails with a code, whichever argument is wrong', async (t) => {
  t.deepEqual([...Object.keys(CALLS), 'close'].sort(), Object.keys(addon).sort());
  for (const [name, values] of Object.entries(CALLS)) await t.notThrowsAsync(call(name, values), name);
  let refused = 0;
  for (const [name, values] of Object.entries(CALLS)) {
    for (const [place, value] of values.entries()) {
      // These would rightly end or change what the other calls use.
      const wrongs = [...spoilt(value)].filter((wrong) => !(name === 'release' && wrong && isHandle(wrong)));
      for (const wrong of place === 0 || name === 'addEmbeddings'
        ? wrongs.filter((one) => one !== tensors)
        : wrongs) {
        try {
          const result = await call(name, values.with(place, wrong));
          if (name === 'createNetwork') {
            await addon.prepare(result, 'fp32');
            await embed(result);
          }
        } catch (error) {
          if (!(error instanceof BertmcnError) || /frame #/.test(error.message)) t.fail(`${name}: ${error}`);
          refused++;
        }
      }
    }
  }
  t.true(refused > 1000, `${refused}`);
  t.deepEqual(await embed(), VECTORS);
});

test.serial('ids and lengths out of range are refused wherever tokens go', async (t) => {
  const wrongs = [
    ...[-1, vocabSize].map((id) => ({ ids: TOKENS.ids.with(1, id) })),
    ...[-1, 2].map((id) => ({ segments: TOKENS.segments.with(1, id) })),
    ...[-1, semanticTypes].map((id) => ({ semanticTypes: TOKENS.semanticTypes.with(1, id) })),
    ...[ints(), ints(3, 3), ints(5, 0), ints(6, -1)].map((lengths) => ({ lengths })),
    { segments: ints(0) },
    {
      ids: new Int32Array(maxPositions + 1),
      lengths: ints(maxPositions + 1),
      segments: undefined,
      semanticTypes: undefined,
    },
  ];
  for (const name of ['predict', 'addEmbeddings', 'forward', 'score']) {
    for (const wrong of wrongs) {
      await t.throwsAsync(call(name, CALLS[name].with(1, { ...TOKENS, ...wrong })), {
        instanceOf: BertmcnError,
      });
    }
  }
});

test.serial(
  'a target, row or position out of range is refused, and never counted from the end',
  async (t) => {
    const refused = (work: Promise<unknown>) => fails(t, work, 'NATIVE_FAILURE');
    const dnorm = await addon.createBaselineTrainer(await store(DNORM), [], DNORM_CONFIG);
    const weighted = { ...BAGS, weights: floats(5) };
    const ranking = (labels = LABELS) => [objective({ kind: 'identity' }, labels, 'margin-ranking')];
    await t.notThrowsAsync(addon.forward(dnorm, weighted, ranking(), 1));
    for (const wrong of [ints(0, -1), ints(0, 6), ints(0)]) {
      for (const one of [
        objective(linear, { ...LABELS, rows: wrong }),
        objective(linear, { ...LABELS, columns: wrong }),
        objective({ ...linear, positions: wrong }),
      ]) {
        await refused(addon.forward(trainer, TOKENS, [one], 1));
        await refused(addon.score(trainer, TOKENS, [one]));
      }
      await refused(addon.forward(dnorm, weighted, ranking({ ...LABELS, columns: wrong }), 1));
      await refused(call('addEmbeddings', CALLS.addEmbeddings.with(4, wrong)));
      for (const place of [3, 4]) await refused(call('copyRows', CALLS.copyRows.with(place, wrong)));
    }
    await refused(classify(network, tensors, ints(-1)));
    await refused(call('addMeanRows', CALLS.addMeanRows.with(4, { ...BAGS, ids: BAGS.ids.with(0, 6) })));
    for (const wrong of [{ 'names.starts': ints(0, 1000, 3) }, { 'names.words': ints(0, 1, 2, -1) }]) {
      const spoilt = await addon.createBaselineTrainer(await store({ ...DNORM, ...wrong }), [], DNORM_CONFIG);
      await refused(addon.score(spoilt, weighted, ranking()));
    }
  },
);

test.serial("an index's owners and trigrams must be in range", async (t) => {
  for (const wrong of [
    ...[ints(-1, 0, 1), ints(0, 1, 3), ints(1, 0, 2), ints(0, 1)].map((row_concepts) => ({ row_concepts })),
    ...[[3, width, 0], [3, 0], [3]].map((shape) => ({ rows: random(shape, 'float16') })),
  ]) {
    const tensors = await store({ ...INDEX, ...wrong });
    await fails(t, addon.createIndex(tensors, INDEX_CONFIG), 'BAD_MODEL');
    await fails(t, addon.measureNorms(tensors, 2), 'BAD_MODEL');
  }
  for (const wrong of [{ grams: ints(7, 8, 2 ** 18) }, { gram_offsets: ints(0, 9, 2, 3) }])
    await fails(t, addon.createIndex(await store({ ...INDEX, ...wrong }), INDEX_CONFIG), 'BAD_MODEL');
  const twice = { ...INDEX, rows: random([3, width]), bias: floats(3), row_concepts: ints(0, 0, 1) };
  await fails(
    t,
    addon.createIndex(await store(twice), { ...INDEX_CONFIG, cosine: false }),
    'BAD_MODEL',
    /two rows/,
  );
});

test.serial('weights that overflow give no vector and no label', async (t) => {
  const { network, tensors } = await open();
  await addon.setDiagonal(tensors, 'embeddings.word_embeddings.weight', Number.POSITIVE_INFINITY);
  await fails(t, embed(network), 'BAD_MODEL', /not finite/);
  await fails(t, classify(network, tensors), 'BAD_MODEL', /not finite/);
});

test.serial('handles that are released with work waiting let that work finish', async (t) => {
  const { network, tensors } = await open();
  const waiting = Array.from({ length: 20 }, () => embed(network));
  await Promise.all([network, tensors, network].map(addon.release));
  for (const vectors of await Promise.all(waiting)) t.deepEqual(vectors, VECTORS);
  await fails(t, embed(network), 'NATIVE_FAILURE', /released/);
});
