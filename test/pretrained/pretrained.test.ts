import { readFileSync } from 'node:fs';
import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { listPresets, openPretrained, savePretrained } from '../../lib/pretrained/index.js';
import { readSafetensors, writeSafetensors } from '../../lib/pretrained/safetensors.js';
import type { DType, TensorSource, TensorWriter } from '../../lib/pretrained/types.js';
import { ELEMENT_BYTES } from '../../lib/pretrained/weight-file.js';
import type { Progress } from '../../lib/progress.js';
import { fixture, folderWith, jsonOf } from './folders.js';

const TINY_BERT = 'encoders/tiny-bert';
const tinyBert = await openPretrained(fixture(TINY_BERT));
const bertConfig = await jsonOf(fixture(`${TINY_BERT}/config.json`));

function halfFloat(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  return (bits >> 15 ? -1 : 1) * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

const DECODERS: Record<DType, (bytes: Buffer, at: number) => number> = {
  float32: (bytes, at) => bytes.readFloatLE(at),
  float64: (bytes, at) => bytes.readDoubleLE(at),
  float16: (bytes, at) => halfFloat(bytes.readUInt16LE(at)),
  bfloat16: (bytes, at) => Buffer.of(0, 0, bytes[at], bytes[at + 1]).readFloatLE(),
  int32: (bytes, at) => bytes.readInt32LE(at),
  int64: (bytes, at) => Number(bytes.readBigInt64LE(at)),
};

/** Every tensor's elements in row-major order, read as native code would. */
function valuesOf(tensors: Map<string, TensorSource>): Map<string, number[]> {
  const values = ({ file, offset, dtype, shape, strides }: TensorSource) => {
    const bytes = readFileSync(file);
    const indices = shape.reduce(
      (starts, length, axis) =>
        starts.flatMap((start) => Array.from({ length }, (_, step) => start + step * strides[axis])),
      [0],
    );
    return indices.map((index) => DECODERS[dtype](bytes, offset + index * ELEMENT_BYTES[dtype]));
  };
  return new Map([...tensors].map(([name, tensor]) => [name, values(tensor)]));
}

function writerOf(values: Map<string, number[]>): TensorWriter {
  return async (name, file, offset) => {
    const bytes = Buffer.from(Float32Array.from(values.get(name) ?? []).buffer);
    const handle = await open(file, 'r+');
    await handle.write(bytes, 0, bytes.length, offset);
    await handle.close();
  };
}

/** A copy of tiny-bert whose tensors are zeros, under the keys that `rename` gives for each. */
async function withKeys(t: ExecutionContext, rename: (name: string) => string[], dtype: DType = 'float32') {
  const folder = await folderWith(t, TINY_BERT);
  const entries = [...tinyBert.tensors].flatMap(([key, { shape }]) =>
    rename(key).map((name) => ({ name, dtype, shape })),
  );
  await writeSafetensors(join(folder, 'model.safetensors'), entries, async () => {});
  return folder;
}

function refused(t: ExecutionContext, folder: string, message: RegExp) {
  return t.throwsAsync(openPretrained(folder), { code: 'BAD_CHECKPOINT', message });
}

test('the three architectures are described under one set of names', async (t) => {
  const [roberta, mpnet] = await Promise.all(
    ['roberta', 'mpnet'].map((name) => openPretrained(fixture(`encoders/tiny-${name}`))),
  );
  t.deepEqual(tinyBert.config, {
    architecture: 'bert',
    vocabSize: 308,
    hiddenSize: 32,
    layers: 2,
    heads: 4,
    intermediateSize: 64,
    maxPositions: 64,
    positionOffset: 0,
    typeVocabSize: 2,
    relativeBuckets: 0,
    semanticTypes: 0,
    layerNormEps: 1e-12,
    activation: 'gelu',
    hiddenDropout: 0,
    attentionDropout: 0,
  });
  t.like(roberta.config, {
    architecture: 'roberta',
    positionOffset: 2,
    typeVocabSize: 1,
    layerNormEps: 1e-5,
  });
  t.like(mpnet.config, { architecture: 'mpnet', positionOffset: 2, typeVocabSize: 0, relativeBuckets: 32 });
  t.deepEqual([...roberta.tensors.keys()], [...tinyBert.tensors.keys()]);
  t.deepEqual(
    [...mpnet.tensors.keys()].filter((name) => !tinyBert.tensors.has(name)),
    ['encoder.relative_attention_bias.weight'],
  );
  const stored = await readSafetensors(fixture('encoders/tiny-mpnet/model.safetensors'));
  t.deepEqual(
    mpnet.tensors.get('encoder.layer.1.attention.self.key.bias'),
    stored.get('encoder.layer.1.attention.attn.k.bias'),
  );
  t.is(tinyBert.pooling, undefined);
});

for (const [form, tolerance] of Object.entries({
  'legacy-bin': 0,
  'zip-bin': 0,
  'sharded-fp16': 2 ** -11,
  'sharded-bf16': 2 ** -8,
})) {
  test(`${form} holds tiny-bert's weights`, async (t) => {
    const warnings: Progress[] = [];
    const onProgress = (event: Progress) =>
      event.type === 'notice' && event.level === 'warning' && warnings.push(event);
    const { config, tensors } = await openPretrained(fixture(`checkpoints/${form}`), { onProgress });
    t.deepEqual([config, warnings], [tinyBert.config, []]);
    const actual = valuesOf(tensors);
    for (const [name, expected] of valuesOf(tinyBert.tensors)) {
      const values = actual.get(name) ?? [];
      t.true(
        expected.every(
          (value, index) => Math.abs(values[index] - value) <= tolerance * (Math.abs(value) + 1e-4),
        ),
        name,
      );
    }
  });
}

for (const base of [TINY_BERT, 'encoders/tiny-roberta', 'encoders/tiny-mpnet', 'checkpoints/legacy-bin']) {
  test(`${base} is saved from memory and opens as it was`, async (t) => {
    const folder = await folderWith(t, base);
    const before = await openPretrained(folder, { casing: 'cased' });
    const values = valuesOf(before.tensors);
    await rm(folder, { recursive: true });
    await savePretrained(folder, { ...before, pooling: 'cls' }, writerOf(values));

    const after = await openPretrained(folder);
    t.deepEqual([after.config, after.pooling, after.tokenizer.casing], [before.config, 'cls', 'cased']);
    t.deepEqual(valuesOf(after.tensors), values);
    t.deepEqual(
      await after.tokenizer.encode(['Sore throat'], 16),
      await before.tokenizer.encode(['Sore throat'], 16),
    );
    const python = fixture(`${base.startsWith('encoders') ? base : TINY_BERT}/model.safetensors`);
    const [ours, theirs] = await Promise.all(
      [join(folder, 'model.safetensors'), python].map(readSafetensors),
    );
    t.deepEqual([...ours.keys()].sort(), [...theirs.keys()].sort());
    t.is([...ours.values()][0].offset % 8, 0);
  });
}

test('a tokenizer.json too large for the event loop is saved as a small one is', async (t) => {
  const text = await readFile(fixture(`${TINY_BERT}/tokenizer.json`), 'utf8');
  const saved: string[] = [];
  for (const size of [0, 1_000_000]) {
    const folder = await folderWith(t, TINY_BERT, { 'tokenizer.json': text.padEnd(size) });
    await savePretrained(folder, await openPretrained(folder, { casing: 'cased' }), async () => {});
    saved.push(await readFile(join(folder, 'tokenizer.json'), 'utf8'));
  }
  t.is(saved[1], saved[0]);
  t.false(JSON.parse(saved[1]).normalizer.lowercase);
});

test('a missing pooler is allowed, and saved as zeros', async (t) => {
  const folder = await withKeys(t, (name) => (name.startsWith('pooler') ? [] : [name]));
  const asked: string[] = [];
  await savePretrained(folder, await openPretrained(folder), async (name) => void asked.push(name));
  t.is(asked.length, tinyBert.tensors.size - 2);
  t.deepEqual(valuesOf((await openPretrained(folder)).tensors).get('pooler.dense.bias'), Array(32).fill(0));
});

test('pooling is read in both spellings, and other modes are reported', async (t) => {
  const folder = await folderWith(t, TINY_BERT);
  await mkdir(join(folder, '1_Pooling'));
  const events: Progress[] = [];
  const poolingOf = async (stated: object) => {
    await writeFile(join(folder, '1_Pooling/config.json'), JSON.stringify(stated));
    return (await openPretrained(folder, { onProgress: (event) => events.push(event) })).pooling;
  };
  t.is(await poolingOf({ pooling_mode_cls_token: false, pooling_mode_mean_tokens: true }), 'mean');
  t.is(await poolingOf({ pooling_mode: 'cls' }), 'cls');
  t.is(await poolingOf({ pooling_mode_max_tokens: true }), undefined);
  t.regex(JSON.stringify(events), /pools by 'max'/);
});

test('configs that are unsupported or do not fit the weights are refused by name', async (t) => {
  const cases: [object, RegExp][] = [
    [{ model_type: 'distilbert', hidden_size: undefined }, /architecture 'distilbert'/],
    [{ model_type: undefined, architectures: ['AlbertModel'] }, /architecture 'AlbertModel'/],
    [{ position_embedding_type: 'relative_key' }, /position embedding 'relative_key'/],
    [{ hidden_act: 'silu' }, /activation 'silu'/],
    [{ is_decoder: true }, /is_decoder/],
    [{ num_attention_heads: 5 }, /5 heads do not divide/],
    [{ hidden_size: '32' }, /config\.json: hidden_size/],
    [{ vocab_size: 300 }, /tokenizer has 308 tokens, but the model only 300/],
    [{ num_hidden_layers: 3 }, /no floating-point tensor encoder\.layer\.2\./],
    [{ intermediate_size: 48 }, /intermediate\.dense\.weight has shape \[64,32\].*\[48,32\]/],
  ];
  for (const [change, message] of cases) {
    await refused(
      t,
      await folderWith(t, TINY_BERT, { 'config.json': { ...bertConfig, ...change } }),
      message,
    );
  }
});

test('weights that would be misread are refused, and unused ones reported', async (t) => {
  await refused(t, await withKeys(t, (name) => [`query.${name}`, `passage.${name}`]), /several encoders/);
  await refused(t, await withKeys(t, (name) => [`roberta.${name}`]), /RoBERTa's weights/);
  await refused(t, await withKeys(t, (name) => [name], 'int32'), /no floating-point tensor/);
  const events: Progress[] = [];
  const shallow = await folderWith(t, TINY_BERT, { 'config.json': { ...bertConfig, num_hidden_layers: 1 } });
  await openPretrained(shallow, { onProgress: (event) => events.push(event) });
  t.regex(JSON.stringify(events), /16 of the encoder's tensors are not used/);
});

test('incomplete folders say what is missing', async (t) => {
  const pointer = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n';
  const cases: [string, Parameters<typeof folderWith>[2], RegExp][] = [
    [TINY_BERT, { 'config.json': null }, /neither config\.json nor bert_config\.json/],
    [TINY_BERT, { 'model.safetensors': null }, /neither model\.safetensors nor pytorch_model\.bin/],
    [TINY_BERT, { 'model.safetensors': null, 'model.ckpt-100.index': '' }, /TensorFlow checkpoint.*convert/],
    [TINY_BERT, { 'model.safetensors': pointer }, /model\.safetensors.*git lfs pull/],
    [TINY_BERT, { 'model.safetensors': '<!doctype html><html>' }, /does not start like a safetensors/],
    ['checkpoints/zip-bin', { 'pytorch_model.bin': pointer }, /pytorch_model\.bin.*git lfs pull/],
    ['checkpoints/sharded-fp16', { 'model-00002-of-00002.safetensors': null }, /lists model-00002/],
    [
      'checkpoints/sharded-fp16',
      { 'model.safetensors.index.json': { weight_map: { a: '../a' } } },
      /beside the index/,
    ],
  ];
  for (const [base, files, message] of cases) await refused(t, await folderWith(t, base, files), message);
});

test('presets are documented, and names that lead nowhere say what to do', async (t) => {
  const docs = await readFile(fixture('../../docs/encoders.md'), 'utf8');
  for (const { name } of await listPresets()) t.true(docs.includes(`\n| \`${name}\` `), name);
  await t.throwsAsync(openPretrained('biobert-pmc'), {
    code: 'NOT_FOUND',
    message: /naver\/biobert-pretrained.*convert/,
  });
  await t.throwsAsync(openPretrained('biobret'), { code: 'NOT_FOUND', message: /Did you mean 'biobert'/ });
  await t.throwsAsync(openPretrained('./no/such'), { code: 'NOT_FOUND', message: /Check the path/ });
  await t.throwsAsync(openPretrained(fixture(`${TINY_BERT}/model.safetensors`)), {
    code: 'INVALID_OPTION',
    message: /is a file/,
  });
  await t.throwsAsync(openPretrained(fixture(TINY_BERT), { signal: AbortSignal.abort() }), {
    code: 'ABORTED',
  });
});
