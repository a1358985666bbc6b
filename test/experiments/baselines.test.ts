import { gzipSync } from 'node:zlib';
import test from 'ava';
import { bestCosines, TfIdf } from '../../lib/experiments/baselines/tfidf.js';
import { readWordVectors } from '../../lib/experiments/baselines/vector-file.js';
import { scratchFile } from '../data/support.js';
import {
  fails,
  LEARNS,
  largestGap,
  reference,
  TESTING,
  TINY_BERT,
  TRAINING,
  VALIDATION,
} from '../tasks/support.js';
import { ONE_FOLD, study } from './support.js';

test("tf-idf(max) agrees with scikit-learn's cosines", (t) => {
  const { names, learnt, texts, features } = reference('baselines.json').tfidf;
  t.true(largestGap(features, bestCosines(new TfIdf([...learnt, ...names.flat()]), names)(texts)) < 1e-6);
});

const ENTRIES = [
  ['Pain', [9, 9]],
  ['pain', [0.5, -1]],
  ['Tête', [2, 1e-3]],
  ['other', [3, 4]],
];
const LINES = ENTRIES.map(([word, vector]) => `${word} ${vector.join(' ')}`);
const binary = (entries, end) =>
  Buffer.concat([
    Buffer.from(`${entries.length} ${entries[0][1].length}\n`),
    ...entries.flatMap(([word, vector]) => [
      Buffer.from(`${word} `),
      Buffer.from(Float32Array.from(vector).buffer),
      Buffer.from(end),
    ]),
  ]);

test('word vectors are read from GloVe and from word2vec, text or binary', async (t) => {
  const filler = Array.from({ length: 9000 }, (_, at) => [`w${at}`, [at, 32]]);
  const files = {
    glove: `${LINES.join('\n')}\npain in@neck 7 7\n`,
    'text, from Windows': `\uFEFF4 2\r\n${LINES.join(' \r\n')}\r\n\r\n`,
    binary: binary(ENTRIES, '\n'),
    'binary in many chunks, gzipped': gzipSync(binary([...filler, ...ENTRIES], '')),
  };
  for (const [name, content] of Object.entries(files)) {
    const { width, vectors } = await readWordVectors(
      scratchFile('vectors', content),
      new Set(['pain', 'tête', 'absent']),
    );
    t.deepEqual(
      [width, ...vectors],
      [2, ['pain', Float32Array.of(0.5, -1)], ['tête', Float32Array.of(2, 1e-3)]],
      name,
    );
  }
  const read = (content) => readWordVectors(scratchFile('v.txt', content), new Set(['pain']));
  await fails(t, read('a 1 2\npain 1\n'), 'BAD_DATA', /v\.txt:2: expected a word and 2 numbers/);
  await fails(t, read('just some words here\n'), 'BAD_DATA', /v\.txt:1: expected a word and 3 numbers/);
  await fails(t, read(binary(ENTRIES, '\n').subarray(0, -4)), 'BAD_DATA', /ends after 3 of its 4 words/);
  await fails(t, read(''), 'BAD_DATA');
});

test('every baseline learns, the same way twice, and the report names its word vectors', async (t) => {
  const words = [...new Set([...TRAINING, ...TESTING].flatMap(({ text }) => text.split(' ')))];
  const vectors = scratchFile(
    'glove.txt',
    words
      .slice(1)
      .map((word, at) => `${word} ${words.map((_, axis) => Number(axis === at)).join(' ')}`)
      .join('\n'),
  );
  const variants = [
    ...['dnorm', 'logistic', 'cnn', 'char-cnn', 'gru'].map((baseline) => ({
      name: baseline,
      options: { baseline },
    })),
    { name: 'gru, more', options: { baseline: 'gru', tfidf: true, vectors } },
    { name: 'bert, more', options: { baseline: 'bert', tfidf: true, ...LEARNS } },
  ];
  const options = {
    study: { title: 'Baselines', options: { encoder: TINY_BERT, batchSize: 8, epochs: 8 }, variants },
    dataSets: [{ ...ONE_FOLD, validation: VALIDATION.slice(0, 30) }],
  };
  const [first, again] = [await study(options), await study({ ...options, variants: ['cnn', 'gru'] })];
  for (const { name, accuracy, runs } of first.variants) {
    // Logistic regression learns each word anew at each place. Chance is a sixth.
    const least = name === 'logistic' ? 0.6 : 0.8;
    t.true(accuracy.mean > least, `${name}: ${accuracy.mean}`);
    t.true(runs[0].history.at(-1).validation.accuracy > least, name);
  }
  const table = 'the word pieces of tiny-bert';
  t.deepEqual(
    first.variants.map((variant) => variant.vectors),
    [undefined, table, table, undefined, table, 'glove.txt', undefined],
  );
  t.deepEqual(
    again.variants.map(({ runs }) => runs[0].history),
    [2, 4].map((at) => first.variants[at].runs[0].history),
  );
});

test("tf-idf(max) lets a baseline answer by a name's word that no example has, and odd rows do no harm", async (t) => {
  const data = [...TRAINING, { text: '?!', concept: null }, { text: '🤢', concept: 'S4' }];
  const test = [
    { text: 'spinning', concept: 'S3' },
    { text: 'red skin', concept: 'S5' },
    { text: 'no energy', concept: 'S6' },
    { text: '…', concept: 'S7' },
  ];
  const { variants } = await study({
    dataSets: [{ ...ONE_FOLD, data, test }],
    grid: { encoder: [TINY_BERT], baseline: ['dnorm', 'char-cnn'], epochs: [1] },
  });
  t.is(variants[0].accuracy.mean, 0.75);
  t.true(variants[1].accuracy.mean < 0.75);
  const helped = await study({
    dataSets: [{ ...ONE_FOLD, data, test }],
    grid: { encoder: [TINY_BERT], baseline: ['gru'], tfidf: [false, true], epochs: [1] },
  });
  t.true(helped.variants[0].accuracy.mean < 0.75);
  t.is(helped.variants[1].accuracy.mean, 0.75);
});
