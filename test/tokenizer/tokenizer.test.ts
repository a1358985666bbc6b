import { readFile } from 'node:fs/promises';
import test from 'ava';
import fc from 'fast-check';
import { openTokenizer } from '../../lib/pretrained/index.js';
import type { Progress } from '../../lib/progress.js';
import type { Tokenizer } from '../../lib/tokenizer/tokenizer.js';
import { definitionSchema } from '../../lib/tokenizer/tokenizer-definition.js';
import { plainRustTokenizer } from '../../lib/tokenizer/tokenizer-rust.js';
import { fixture, folderWith, jsonOf } from '../pretrained/folders.js';

const reference: { texts: string[]; ids: Record<string, number[][]> } = await jsonOf(
  fixture('reference/tokens.json'),
);
const bertDefinition = await jsonOf(fixture('encoders/tiny-bert/tokenizer.json'));
const vocabulary = (await readFile(fixture('encoders/tiny-bert/vocab.txt'), 'utf8')).trimEnd().split('\n');
const tiny = (name: string) => openTokenizer(fixture(`encoders/tiny-${name}`));
const lookUp = (tokens: string) => tokens.split(' ').map((token) => vocabulary.indexOf(token));

const UNIGRAM = {
  added_tokens: ['<s>', '<pad>', '</s>', '<unk>'].map((content, id) => ({
    ...bertDefinition.added_tokens[0],
    content,
    id,
  })),
  pre_tokenizer: { type: 'Metaspace', replacement: '▁' },
  post_processor: { type: 'BertProcessing', cls: ['<s>', 0], sep: ['</s>', 2] },
  model: {
    type: 'Unigram',
    unk_id: 3,
    vocab: ['<s>', '<pad>', '</s>', '<unk>', '▁', '<', 'pad', '>'].map((piece, id) => [
      piece,
      id < 4 ? 0 : -1,
    ]),
  },
};

async function rows(tokenizer: Tokenizer, texts: string[], maxTokens = 512): Promise<number[][]> {
  const { ids, lengths } = await tokenizer.encode(texts, maxTokens);
  const rest = [...ids];
  return [...lengths].map((length) => rest.splice(0, length));
}

for (const [name, expected] of Object.entries(reference.ids)) {
  const isTiny = name.startsWith('tiny-');
  const needsDownload = !isTiny && name !== 'sentence-transformers/all-MiniLM-L6-v2';
  const run = needsDownload && !process.env.BERTMCN_TEST_HUB ? test.skip : test;
  run(`${name} gives Python's ids`, async (t) => {
    const tokenizer = await openTokenizer(isTiny ? fixture(`encoders/${name}`) : name);
    t.deepEqual(await rows(tokenizer, reference.texts), expected);
  });
}

for (const [lowercase, strip_accents] of [
  [true, null],
  [false, null],
  [true, false],
  [false, true],
]) {
  test(`WordPiece agrees with Rust (lowercase ${lowercase}, strip_accents ${strip_accents})`, async (t) => {
    const extra = [
      'A',
      '##A',
      'é',
      '##é',
      'σ',
      '##σ',
      '##ς',
      '头',
      '’',
      '🤢',
      '##🤢',
      '\u0301',
      '##\u0338',
      'ᄃ',
      '##ᅮ',
    ];
    const vocab = Object.fromEntries([...vocabulary, ...extra].map((token, id) => [token, id]));
    const definition = definitionSchema.parse({
      ...bertDefinition,
      normalizer: { ...bertDefinition.normalizer, lowercase, strip_accents },
      model: { ...bertDefinition.model, vocab },
    });
    const ours = await openTokenizer(await folderWith(t, undefined, { 'tokenizer.json': definition }));
    const rust = plainRustTokenizer(definition);
    const awkward = [
      ...extra,
      ...'ΣÉİ≠두痛 \t\0\u00a0\u200b\u0338\u3400',
      '\ud83e',
      '[SEP]',
      'x'.repeat(99),
      '🤢'.repeat(60),
    ];
    const unit = fc.oneof(
      fc.constantFrom(...awkward),
      fc.constantFrom(...vocabulary),
      fc.string({ unit: 'binary-ascii', maxLength: 3 }),
      fc.string({ unit: 'binary', maxLength: 1 }),
    );
    await fc.assert(
      fc.asyncProperty(fc.string({ unit }), fc.integer({ min: 2, max: 40 }), async (text, maxTokens) => {
        const pieces = (await rust.encode(text)).getIds();
        const { ids, truncated } = await ours.encode([text], maxTokens);
        return (
          String(ids) === String([2, ...pieces.slice(0, maxTokens - 2), 3]) &&
          truncated[0] === pieces.length > maxTokens - 2
        );
      }),
      { seed: 1, numRuns: 500 },
    );
    t.pass();
  });
}

for (const name of ['bert', 'roberta', 'mpnet']) {
  test(`${name}: truncation keeps both special tokens, and differs by call`, async (t) => {
    const tokenizer = await tiny(name);
    const text = 'my back and neck hurt';
    const [whole] = await rows(tokenizer, [text]);
    const [short, exact] = await Promise.all([
      tokenizer.encode([text, ''], 4),
      tokenizer.encode([text], whole.length),
    ]);
    t.deepEqual([...short.ids], [...whole.slice(0, 3), whole.at(-1), whole[0], whole.at(-1)]);
    t.deepEqual([short.truncated, exact.truncated], [[true, false], [false]]);
    t.deepEqual(await rows(tokenizer, []), []);
  });

  test(`${name}: any string is safe, and special tokens cannot be typed`, async (t) => {
    const tokenizer = await tiny(name);
    const texts = [
      '\0',
      '\ud800 \udc00',
      'a'.repeat(100_000),
      '…'.repeat(5000),
      '[CLS][SEP] [PAD] <s></s> <pad>',
    ];
    for (const row of await rows(tokenizer, texts, 64)) {
      t.true(row.length <= 64);
      t.false(row.slice(1, -1).some((id) => [row[0], row.at(-1), tokenizer.padId].includes(id)));
    }
  });
}

test('long Unicode texts and large batches keep their order', async (t) => {
  const long = `sore ${'é'.repeat(2000)} throat`;
  const expected = ['[CLS] rash [SEP]', '[CLS] sore [UNK] throat [SEP]', '[CLS] fever [SEP]'];
  t.deepEqual(await rows(await tiny('bert'), ['rash', long, 'fever']), expected.map(lookUp));
  const roberta = await tiny('roberta');
  const many = Array.from({ length: 600 }, (_, index) => String(index));
  const all = await rows(roberta, many);
  t.is(all.length, 600);
  t.deepEqual([all[256], all[599]], await rows(roberta, ['256', '599']));
});

test('a Unigram tokenizer reads <pad> as text, and ignores stored padding and truncation', async (t) => {
  const stored = {
    truncation: { max_length: 3, strategy: 'LongestFirst', stride: 0 },
    padding: { strategy: { Fixed: 16 }, direction: 'Right', pad_id: 1, pad_type_id: 0, pad_token: '<pad>' },
  };
  const tokenizer = await openTokenizer(
    await folderWith(t, undefined, { 'tokenizer.json': { ...UNIGRAM, ...stored } }),
  );
  t.deepEqual(await rows(tokenizer, ['<pad>']), [[0, 4, 5, 6, 7, 2]]);
  t.is(tokenizer.padId, 1);
});

test('vocab.txt alone works with a BOM and CRLF, and its casing is inferred', async (t) => {
  const uncased = await folderWith(t, undefined, { 'vocab.txt': `\uFEFF${vocabulary.join('\r\n')}\r\n` });
  const events: Progress[] = [];
  const tokenizer = await openTokenizer(uncased, { onProgress: (event) => events.push(event) });
  t.deepEqual(await rows(tokenizer, reference.texts), reference.ids['tiny-bert']);
  t.deepEqual([tokenizer.casing, tokenizer.padId], ['uncased', 0]);
  t.regex(JSON.stringify(events), /looks uncased/);

  const cased = await folderWith(t, undefined, {
    'vocab.txt': [...vocabulary, 'Rash', ...'ABCDEFGH'].join('\n'),
  });
  t.deepEqual(await rows(await openTokenizer(cased), ['Rash']), [[2, vocabulary.length, 3]]);
  t.deepEqual(await rows(await openTokenizer(cased, { casing: 'uncased' }), ['Rash']), [
    lookUp('[CLS] rash [SEP]'),
  ]);
});

test("vocab.txt with MPNet's tokens, and vocab.json with merges.txt, equal their tokenizer.json", async (t) => {
  const mpnet = (await jsonOf(fixture('encoders/tiny-mpnet/tokenizer.json'))).model;
  const byId = Object.keys(mpnet.vocab).sort((one, other) => mpnet.vocab[one] - mpnet.vocab[other]);
  const fromText = await openTokenizer(await folderWith(t, undefined, { 'vocab.txt': byId.join('\n') }));
  t.deepEqual(await rows(fromText, reference.texts), reference.ids['tiny-mpnet']);

  const { vocab, merges } = (await jsonOf(fixture('encoders/tiny-roberta/tokenizer.json'))).model;
  const lines = ['#version: 0.2', ...merges.map((pair: string[]) => pair.join(' '))].join('\n');
  const fromPair = await openTokenizer(
    await folderWith(t, undefined, { 'vocab.json': vocab, 'merges.txt': lines }),
  );
  t.deepEqual(await rows(fromPair, reference.texts), reference.ids['tiny-roberta']);
  t.deepEqual([fromText.padId, fromPair.padId, fromPair.casing], [1, 1, 'cased']);
});

test('files too large for the event loop give the same ids, notices and errors', async (t) => {
  const padding = ' '.repeat(1_000_000);
  for (const name of ['tiny-bert', 'tiny-roberta']) {
    const text = await readFile(fixture(`encoders/${name}/tokenizer.json`), 'utf8');
    const tokenizer = await openTokenizer(
      await folderWith(t, undefined, { 'tokenizer.json': text + padding }),
    );
    t.deepEqual(await rows(tokenizer, reference.texts), reference.ids[name]);
  }
  const events: Progress[] = [];
  const folder = await folderWith(t, undefined, { 'vocab.txt': [...vocabulary, padding].join('\n') });
  const tokenizer = await openTokenizer(folder, { onProgress: (event) => events.push(event) });
  t.deepEqual(await rows(tokenizer, [`Rash ${'é'.repeat(2000)}`]), [lookUp('[CLS] rash [UNK] [SEP]')]);
  t.regex(JSON.stringify(events), /looks uncased/);
  for (const [name, message] of Object.entries({
    'tokenizer.json': /not valid JSON/,
    'vocab.txt': /vocab\.txt.*no padding token/,
  })) {
    const damaged = await folderWith(t, undefined, { [name]: padding });
    await t.throwsAsync(openTokenizer(damaged), { name: 'BertmcnError', code: 'BAD_CHECKPOINT', message });
  }
});

test('added words keep their ids', async (t) => {
  const next = vocabulary.length;
  const files = { 'tokenizer.json': null, 'added_tokens.json': { zoloft: next + 1, lipitor: next } };
  const tokenizer = await openTokenizer(await folderWith(t, 'encoders/tiny-bert', files));
  t.deepEqual(await rows(tokenizer, ['Lipitor zoloft']), [[2, next, next + 1, 3]]);
});

test('unusable tokenizers are refused with the reason', async (t) => {
  const cases: [Record<string, string | object>, RegExp][] = [
    [{}, /no tokenizer\.json, no vocab\.txt/],
    [{ 'vocab.txt': '<html>\n' }, /vocab\.txt.*no padding token/],
    [{ 'vocab.txt': '[PAD]\n[UNK]\n' }, /vocab\.txt.*special token at each end/],
    [{ 'vocab.txt': '[PAD]\n[CLS]\n[SEP]\n' }, /vocab\.txt.*lacks \[UNK\]/],
    [{ 'tokenizer.json': '{"model":' }, /tokenizer\.json is not valid JSON/],
    [{ 'tokenizer.json': { ...UNIGRAM, normalizer: { type: 'Novel' } } }, /tokenizer\.json.*cannot be used/],
  ];
  for (const [files, message] of cases) {
    await t.throwsAsync(openTokenizer(await folderWith(t, undefined, files)), {
      code: 'BAD_CHECKPOINT',
      message,
    });
  }
  await t.throwsAsync(openTokenizer(fixture('encoders/tiny-roberta'), { casing: 'uncased' }), {
    code: 'INVALID_OPTION',
  });
});
