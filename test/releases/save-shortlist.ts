// Saves a tiny model with the tables for a shortlist and with int8 weights, and its answers. It was run once.
//   npx tsx test/releases/save-shortlist.ts
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fixture, indexTiny, TINY_BERT } from '../tasks/support.js';
import { answersOf } from './support.js';

const folder = fixture('releases', 'model-format-2-shortlist');
if (existsSync(folder)) throw new Error(`${folder} is there already.`);
mkdirSync(folder);

const words = readFileSync(join(TINY_BERT, 'vocab.txt'), 'utf8')
  .match(/^[a-z]{3,5}$/gm)
  .slice(-72);
const names = words.flatMap((first) =>
  words.flatMap((second) => (first === second ? [] : `${first} ${second}`)),
);
const output = join(folder, 'large');
await (await indexTiny({ terminology: names.map((name, id) => ({ id: `${id}`, name })), output })).dispose();
const models = { large: await answersOf(output) };
writeFileSync(join(folder, 'expected.json'), `${JSON.stringify({ models }, null, 1)}\n`);
