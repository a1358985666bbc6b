// Rules that hold for any terminology and any text.
import test from 'ava';
import fc from 'fast-check';
import { listMatches, loadTerminology, train } from '../../lib/index.js';
import { Catalog } from '../../lib/tasks/normalize/index.js';
import { lendTexts } from '../../lib/tasks/normalize/lending.js';
import { BatchSampler, isLearnable } from '../../lib/tasks/train-encoder/batches.js';
import { readConceptTexts } from '../../lib/tasks/train-encoder/data.js';
import { readLexicon } from '../../lib/terminology/medical/lexicon.js';
import { fingerprint } from '../../lib/tokenizer/keys.js';
import { awkwardText } from '../data/support.js';
import { indexTiny, ONE_CORE, TINY_BERT } from './support.js';

const SEEDED = { seed: 1, numRuns: 60 };

const name = fc.oneof(
  awkwardText(),
  fc.constantFrom(
    'Headache',
    'HEADACHES',
    'Diarrhoea (finding)',
    'pain, chest',
    'Insomnia NOS',
    'MS',
    'of the',
  ),
);
const concepts = fc.uniqueArray(
  fc.record({
    id: fc.oneof(awkwardText(), fc.constantFrom('HP:0002315', '25064002', '__proto__', 'constructor:1')),
    name,
    synonyms: fc.array(name, { maxLength: 3 }),
    xrefs: fc.array(fc.oneof(awkwardText(), fc.constant('SCTID:422587007')), { maxLength: 2 }),
  }),
  { selector: ({ id }) => id, minLength: 1 },
);

test("matches do not depend on the concepts' order, and nothing lent is a name or a user's phrase", async (t) => {
  // This reference keeps the lexicon in memory.
  const lexicon = readLexicon();
  let lentTexts = 0;
  const property = fc.asyncProperty(concepts, async (list) => {
    const matches = await listMatches(list);
    t.deepEqual((await listMatches(list.toReversed())).toReversed(), matches);
    const catalog = await Catalog.of(await loadTerminology(list));
    const except = matches.slice(0, 1).map(({ id }) => id);
    const isLabelled = (key: number) => key % 3 === 0;
    const { texts, nearMisses } = await lendTexts(catalog, { except, isLabelled });
    t.deepEqual(
      [...texts.keys()].map((index) => catalog.concepts[index].id),
      matches.slice(1).map(({ id }) => id),
    );
    const lent = [...texts.values(), nearMisses].flat();
    t.false(lent.some((text) => isLabelled(fingerprint(text)) || catalog.named(text).length > 0));
    lentTexts += lent.length;
  });
  await fc.assert(property, SEEDED);
  t.true(lentTexts > 1000);
  await lexicon;
});

test("trainEncoder's inputs give batches whose positives mean the same, or are refused", async (t) => {
  const rows = fc.array(fc.tuple(awkwardText(), fc.nat()));
  let batches = 0;
  const property = fc.asyncProperty(
    concepts,
    rows,
    rows,
    fc.integer({ min: 4, max: 40 }),
    async (list, phrases, misses, batchSize) => {
      const terminology = list.map((concept, at) => ({ ...concept, id: `C${at}` }));
      const table = (some: typeof phrases) =>
        some.length > 0 ? some.map(([text, at]) => ({ text, concept: `C${at % list.length}` })) : undefined;
      const options = { terminology, data: table(phrases), nearMisses: table(misses), output: '' };
      const read = await readConceptTexts(options).catch((error) => void t.is(error.code, 'BAD_DATA'));
      if (!read) return;
      const pool = [...read.concepts.keys()].filter((at) => isLearnable(read.concepts[at]));
      const neighbours = new Map(pool.map((at) => [at, pool.filter((other) => other !== at)]));
      const settings = { batchSize, exampleShare: 0.7, minedNegatives: 3, noise: 0, seed: 1 };
      const { texts, positives } = new BatchSampler(read.concepts, neighbours, settings).batch(batches++);
      const meanings = read.concepts.map(({ names, examples }) => [...names, ...examples].map(fingerprint));
      const weights = texts.map(() => 0);
      for (const { row, column, weight } of positives) {
        const [a, b] = [texts[row], texts[column]].map(fingerprint);
        t.true(row !== column && (a === b || meanings.some((keys) => keys.includes(a) && keys.includes(b))));
        weights[row] += weight;
      }
      t.true(positives.length > 0 && weights.every((sum) => sum === 0 || Math.abs(sum - 1) < 1e-9));
    },
  );
  await fc.assert(property, SEEDED);
  t.true(batches > 30);
});

test('whatever an annotator makes of a text, its mentions are spans that evaluate reads back', async (t) => {
  // It has hardly learnt, so it marks words at random.
  const data = [
    {
      text: 'tummy so rash',
      mentions: [
        { start: 0, end: 5, kind: 'drug' },
        { start: 9, end: 13, drugs: [0] },
      ],
    },
  ];
  await using annotator = await train({ task: 'annotate', encoder: TINY_BERT, data, epochs: 1, ...ONE_CORE });
  await using model = await indexTiny();
  const options = { annotator, kinds: ['finding', 'drug'] };
  const piece = fc.oneof(
    fc.constantFrom(
      'rash',
      'tummy',
      'no',
      'and',
      ',',
      '.',
      '\r\n',
      '\n* ',
      '**',
      '<b>',
      '</p>',
      '&amp;',
      '&#x1f922;',
      '\u200b',
      '\ud83e',
    ),
    fc.string({ unit: 'binary', maxLength: 4 }),
  );
  let found = 0;
  const property = fc.asyncProperty(
    fc.array(piece, { maxLength: 60, size: 'max' }),
    fc.constantFrom(' ', ''),
    async (pieces, gap) => {
      const post = pieces.join(gap);
      const mentions = await model.annotate(post, options);
      for (const { text, start, end, drugs } of mentions) {
        t.true(start < end && post.slice(start, end) === text);
        t.true(drugs.every((drug) => mentions[drug].kind === 'drug'));
      }
      t.true(mentions.every(({ start }, at) => at === 0 || start >= mentions[at - 1].start));
      found += mentions.length;
      if (mentions.length > 0)
        await model.evaluate([{ text: post, mentions }], { task: 'annotate', ...options });
    },
  );
  await fc.assert(property, SEEDED);
  t.true(found > 100);
});
