// Saves a tiny one of everything that users store, with its answers, for all later releases to open.
// Run it once for a release that changes a format, and never change what an earlier release saved.
//   npx tsx test/releases/save.ts
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { experiment } from '../../lib/experiments/index.js';
import { distill, pretrain, train } from '../../lib/index.js';
import { PACKAGE } from '../../lib/package.js';
import { labelledPairs, TINY, taggedTexts } from '../tasks/labelling/support.js';
import { CONCEPTS, fixture, LEARNS, TRAINING, textsOf, trainTiny, VALIDATION } from '../tasks/support.js';
import { answersOf, resume, STUDY, UNFINISHED } from './support.js';

const folder = fixture('releases', PACKAGE.version);
if (existsSync(folder)) throw new Error(`${folder} is there already. Raise the package's version first.`);
mkdirSync(folder, { recursive: true });
process.chdir(folder);
const lines = (rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
writeFileSync('phrases.jsonl', lines(TRAINING));
writeFileSync('tagged.jsonl', lines(taggedTexts(40, 'train')));

const terminology = [{ id: '1', name: 'and', synonyms: ['pain', 'hea', 'fee'], types: ['a'] }];
await pretrain({
  ...TINY,
  corpus: textsOf(TRAINING),
  terminology,
  steps: 6,
  maxTokens: 16,
  output: 'encoder',
});

const labelled = { ...LEARNS, data: TRAINING, validation: VALIDATION, terminology: CONCEPTS };
await using trained = await trainTiny({ ...labelled, keepExamples: true });
await using edited = await trained.update({
  add: [{ id: '007', name: 'Cough', parents: ['S0'] }],
  retire: ['S7'],
  synonyms: [{ text: 'off colour', concept: 'S4' }],
  examples: [{ text: 'worn out', concept: 'S6' }],
  overrides: [{ text: 'rash', concept: 'S1' }],
});
await using concept = await edited.calibrate(VALIDATION, { maxErrorRate: 0.2 });
await concept.save('concept');
await distill({ teacher: concept, phrases: textsOf(TRAINING), steps: 30, output: 'student' });
const [roberta, mpnet] = ['tiny-roberta', 'tiny-mpnet'].map((name) => fixture('encoders', name));
await trainTiny({
  ...labelled,
  encoder: roberta,
  head: 'classifier',
  highway: 'softmax',
  output: 'classifier',
});
await trainTiny({
  encoder: mpnet,
  terminology: fixture('terminologies', 'meddra'),
  epochs: 0,
  output: 'meddra',
});
await train({ task: 'tag', ...TINY, encoder: 'encoder', data: 'tagged.jsonl', epochs: 20, output: 'tagger' });
await train({ task: 'pairs', ...TINY, data: labelledPairs(60, 'train'), epochs: 4, output: 'pairs' });

const expected = { models: {}, losses: {}, accuracy: 0 };
for (const name of ['concept', 'student', 'classifier', 'meddra', 'tagger', 'pairs'])
  expected.models[name] = await answersOf(join(folder, name));

for (const name of Object.keys(UNFINISHED)) {
  const stop = new AbortController();
  const onProgress = (event) => event.type === 'step' && event.done === 3 && stop.abort();
  await UNFINISHED[name]({ output: name, signal: stop.signal, onProgress }).catch((error) => {
    if (error.code !== 'ABORTED') throw error;
  });
}
const report = await experiment(STUDY);
expected.accuracy = report.studies[0].dataSets[0].variants[0].accuracy.mean;
for (const name of Object.keys(UNFINISHED)) expected.losses[name] = await resume(folder, name);
writeFileSync(join(folder, 'expected.json'), `${JSON.stringify(expected, null, 1)}\n`);
