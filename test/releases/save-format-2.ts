// Saves a tiny one of each kind of folder that model format 2 added, with its answers. It was run once.
//   npx tsx test/releases/save-format-2.ts
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { train } from '../../lib/index.js';
import { writeManifest } from '../../lib/io/integrity.js';
import { CONCEPTS, fixture, LEARNS, ONE_CORE, TINY_BERT, TRAINING, trainTiny } from '../tasks/support.js';
import { answersOf } from './support.js';

const folder = fixture('releases', 'model-format-2');
if (existsSync(folder)) throw new Error(`${folder} is there already.`);
mkdirSync(folder);
process.chdir(folder);

const terminology = CONCEPTS.map((concept, at) => ({
  ...concept,
  system: `urn:system:${at % 2}`,
  version: '1',
}));
const posts = TRAINING.map(({ text, concept }, at) => ({
  text: `tummy and ${text}`,
  mentions: [
    { start: 0, end: 5, kind: 'drug' },
    { start: 10, end: 10 + text.length, concept, negated: at % 2 === 0, role: 'reaction', drugs: [0] },
  ],
}));
await using annotator = await train({
  task: 'annotate',
  encoder: TINY_BERT,
  data: posts,
  ...LEARNS,
  ...ONE_CORE,
  output: 'annotator',
});
await using balanced = await trainTiny({ ...LEARNS, data: TRAINING, terminology, balance: true });
await using calibrated = await balanced.calibrate(posts, { annotator, maxErrorRate: 0.5 });
await calibrated.save('balanced');

// A profile comes with the medical encoder, which is too large for a fixture.
for (const profile of ['medical-encoder', 'medical-model']) {
  await balanced.save(profile);
  const file = join(profile, 'bertmcn.json');
  await writeManifest(file, { ...JSON.parse(readFileSync(file, 'utf8')), profile });
}

const models = {};
for (const name of ['annotator', 'balanced', 'medical-encoder', 'medical-model'])
  models[name] = await answersOf(join(folder, name));
writeFileSync('expected.json', `${JSON.stringify({ models }, null, 1)}\n`);
