import { readFileSync } from 'node:fs';
import test from 'ava';
import { train } from '../../lib/index.js';
import { mergeUnread } from '../../lib/tasks/annotate/unread.js';
import { areForeign } from '../../lib/tasks/shared/language.js';
import { fixture, indexTiny, ONE_CORE, TINY_BERT } from './support.js';

const knowsNothing = () => false;
const GERMAN = 'Seit gestern habe ich starke Kopfschmerzen und mir ist schwindelig.';
const SPANISH = 'Mi madre tiene nausea &amp; dolor de cabeza\ndesde que toma las pastillas.';

test('short, misspelt, Latin and slangy English passes, and other languages do not', async (t) => {
  const rows = readFileSync(fixture('annotator', 'languages.tsv'), 'utf8')
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => line.split('\t'));
  const flags = await areForeign(
    rows.map(([, text]) => text),
    knowsNothing,
  );
  t.deepEqual(
    rows.filter(([language], at) => language === 'en' && flags[at]),
    [],
  );
  t.true(flags.filter(Boolean).length >= 135);

  const english = [
    '',
    '😷',
    '5 µg',
    'Zorvexa, Quilimab, Olvetrix, Trenzafil',
    'see https://beispiel.example/kopfschmerzen-und-fieber',
  ];
  const foreign = ['Mi madre', '痛', '服用ibuprofen后头痛', `${GERMAN} `.repeat(10_000)];
  t.deepEqual(await areForeign([...english, ...foreign], knowsNothing), [
    ...english.map(() => false),
    ...foreign.map(() => true),
  ]);
});

test('predict leaves another language unanswered, unless the model was taught it or is not for English', async (t) => {
  const taught = {
    data: [{ text: 'dolor de cabeza', concept: 'S1' }],
    overrides: [{ text: 'mir ist schwindelig', concept: 'S3' }],
  };
  await using english = await indexTiny({ ...taught, annotator: true });
  await using other = await indexTiny({ annotator: false });
  t.like(await english.predict('Mi madre'), {
    status: 'unsure',
    concept: null,
    confidence: 0,
    unsupportedLanguage: true,
  });
  t.deepEqual((await english.predict('болит голова', { explain: true })).candidates, []);
  const read = [
    ...(await english.predict(['dolor de cabeza', 'cabeza dolor', 'mir ist schwindelig', 'tinea pedis'])),
    await other.predict('Mi madre'),
  ];
  for (const prediction of read)
    t.true(prediction.candidates.length > 0 && !('unsupportedLanguage' in prediction), prediction.text);
});

test('annotate gives each run of foreign paragraphs one flagged mention, and reads the rest', async (t) => {
  const data = [{ text: 'a rash', mentions: [{ start: 2, end: 6 }] }];
  await using annotator = await train({ task: 'annotate', encoder: TINY_BERT, data, epochs: 1, ...ONE_CORE });
  await using model = await indexTiny();
  const tagger = {
    predict: async (text: string) => ({
      entities: [...text.matchAll(/nausea|rash/g)].map(({ 0: word, index }) => ({
        start: index,
        end: index + word.length,
      })),
    }),
  };
  const run = `Hallöchen,\r\n\r\n${GERMAN}\r\n \r\n${SPANISH}`;
  const text = `I have a <b>rash</b> today.\n\n${run}\n\nAnd some nausea as well.\n\n${GERMAN}\n`;
  const mentions = await model.annotate(text, { annotator, tagger });
  t.deepEqual(
    mentions.map(({ start, end, unsupportedLanguage }) => [text.slice(start, end), unsupportedLanguage]),
    [
      ['rash', undefined],
      [run, true],
      ['nausea', undefined],
      [GERMAN, true],
    ],
  );
  const unread = {
    text: GERMAN,
    status: 'unsure',
    concept: null,
    spanConfidence: 0,
    modelId: model.info.modelId,
  };
  const [only, ...others] = await model.annotate(GERMAN, { annotator, kinds: ['drug'], subtree: ['S0'] });
  t.like(only, unread);
  t.deepEqual([only.candidates, others], [[], []]);
  t.deepEqual(await model.annotate(GERMAN, { minResemblance: 1 }), []);

  const [rash, passage, nausea] = mentions;
  t.deepEqual(mergeUnread([{ ...rash, drugs: [1] }, nausea], [passage])[0].drugs, [2]);
});
