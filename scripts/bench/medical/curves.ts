// Plots accuracy against how many concepts our text covers, and how many phrases each has. See docs/results/medical.md.
//   npx tsx scripts/bench/medical/curves.ts DATA_FOLDER CADEC_FOLDER
// The phrases are indexed as examples on MiniLM, which has not learnt them. The terminology is AskAPatient's.
import { writeFile } from 'node:fs/promises';
import { linePlot } from '../../../lib/experiments/report/plot.js';
import { listMatches, train } from '../../../lib/index.js';
import { packagePath } from '../../../lib/io/paths.js';
import { Random } from '../../../lib/training/random.js';
import { readCadec } from './sets.js';

const [root, posts] = process.argv.slice(2);
const { rows, large } = await readCadec(root, posts);
const random = new Random(1, 'curves');
const matches = random
  .sample(await listMatches(large))
  .map(({ id, phrases }) => ({ id, phrases: random.sample(phrases) }))
  .filter(({ phrases }) => phrases.length > 0);
const test = rows
  .filter(({ isTuning }) => isTuning)
  .map(({ text, expected }) => ({ text, concept: expected }));

async function accuracyWith(concepts: number, phrases: number): Promise<number> {
  const data = matches
    .slice(0, concepts)
    .flatMap((one) => one.phrases.slice(0, phrases).map((text) => ({ text, concept: one.id })));
  const options = { terminology: large, encoder: 'minilm', epochs: 0, holdout: 0, lend: false, threads: 1 };
  await using model = await train({ ...options, ...(data.length > 0 && { data }) });
  const accuracy = 100 * (await model.evaluate(test)).accuracy;
  console.log(`| ${concepts} | ${phrases} | ${data.length} | ${accuracy.toFixed(1)} |`);
  return accuracy;
}

async function plot(
  name: string,
  x: string,
  values: number[],
  measure: (value: number) => Promise<number>,
): Promise<void> {
  const points = [];
  for (const value of values) points.push({ x: value, y: await measure(value) });
  const svg = linePlot([{ name: 'CADEC, 1,036 names', points }], { x, y: 'Accuracy, %' });
  await writeFile(packagePath('docs', 'results', 'plots', `medical-${name}.svg`), svg);
}

console.log('| Concepts with phrases | Phrases for each, at most | Phrases | Accuracy |');
const counts = [0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * matches.length));
await plot('concepts', 'Concepts with phrases', counts, (count) => accuracyWith(count, 20));
await plot('phrases', 'Phrases for each concept, at most', [0, 2, 5, 10, 20, 40, 80], (count) =>
  accuracyWith(matches.length, count),
);
