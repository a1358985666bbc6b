// Saves a model with a million names and random vectors, then reopens and queries it in a new process.
//   npx tsx scripts/bench/large-index.ts [NAMES]
import { execFileSync } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readExamples } from '../../lib/data/examples.js';
import { load, type TerminologyConcept, train } from '../../lib/index.js';
import { packagePath } from '../../lib/io/paths.js';
import { Encoder } from '../../lib/model/encoder.js';
import { Random } from '../../lib/training/random.js';

const NAMES_PER_CONCEPT = 3;
const { examples } = await readExamples(packagePath('models', 'starter', 'phrases.tsv'));

function* concepts(names: number): Iterable<TerminologyConcept> {
  const words = [...new Set(examples.flatMap(({ text }) => text.split(' ')))];
  const random = new Random(1, 'names');
  const name = () =>
    Array.from({ length: 3 + random.below(4) }, () => words[random.below(words.length)]).join(' ');
  for (let index = 0; index * NAMES_PER_CONCEPT < names; index++) {
    const synonyms = Array.from({ length: NAMES_PER_CONCEPT - 1 }, name);
    yield {
      id: `C${index}`,
      name: name(),
      synonyms,
      types: ['T184'],
      parents: index > 0 ? [`C${index >> 3}`] : [],
    };
  }
}

async function build(names: number, output: string): Promise<void> {
  // Encoding a million names takes most of an hour, and their values do not affect the times.
  Encoder.prototype.embedInto = function ({ addon, handle }, name, items) {
    const shape = [items.length, this.width];
    return addon.fillTensor(handle, name, {
      shape,
      dtype: 'float16',
      mean: 0,
      deviation: this.width ** -0.5,
      seed: 1,
    });
  };
  await (
    await train({ terminology: concepts(names), encoder: 'minilm', lend: false, epochs: 0, output })
  ).dispose();
}

async function measure(folder: string): Promise<void> {
  const start = performance.now();
  await using model = await load(folder);
  const seconds = (performance.now() - start) / 1000;
  const waits: number[] = [];
  for (const { text } of new Random(1, 'phrases').sample(examples, 21)) {
    const asked = performance.now();
    await model.predict(text);
    waits.push(performance.now() - asked);
  }
  waits.sort((a, b) => a - b);
  const memory = (process.resourceUsage().maxRSS / 1024).toFixed(0);
  console.log(
    `reopened in ${seconds.toFixed(2)} s; one phrase: median ${waits[10].toFixed(0)} ms, slowest ${waits[20].toFixed(0)} ms; peak ${memory} MB`,
  );
}

const [, script, first, saved] = process.argv;
if (first === '--measure') await measure(saved);
else {
  const folder = await mkdtemp(join(tmpdir(), 'bertmcn-'));
  try {
    await build(Number(first ?? 1_000_000), join(folder, 'model'));
    for (let run = 0; run < 3; run++) {
      execFileSync(process.execPath, [...process.execArgv, script, '--measure', join(folder, 'model')], {
        stdio: 'inherit',
      });
    }
  } finally {
    await rm(folder, { recursive: true });
  }
}
