// How long the event loop waits while models load, train and predict, and how soon another model answers.
//   npx tsx scripts/bench/event-loop.ts [ENCODER]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { readExamples } from '../../lib/data/examples.js';
import { load, train } from '../../lib/index.js';
import { packagePath } from '../../lib/io/paths.js';

const encoder = process.argv[2] ?? 'minilm';
const { examples } = await readExamples(packagePath('models', 'starter', 'phrases.tsv'));
const data = examples.slice(0, 640).map(({ text, concepts }) => ({ text, concept: concepts }));

async function watch<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
  const delays = monitorEventLoopDelay({ resolution: 1 });
  const start = performance.now();
  delays.enable();
  const result = await work();
  await sleep(2);
  delays.disable();
  const [p99, worst] = [delays.percentile(99), delays.max].map((nanoseconds) =>
    (nanoseconds / 1e6).toFixed(1),
  );
  console.log(
    `${what}: ${((performance.now() - start) / 1000).toFixed(1)} s, delay p99 ${p99} ms, worst ${worst} ms`,
  );
  return result;
}

const folder = await mkdtemp(join(tmpdir(), 'bertmcn-'));
try {
  await using other = await watch('load, libtorch included', () => load('starter'));
  const waits: number[] = [];
  let training = true;
  const keepAsking = async () => {
    while (training) {
      const start = performance.now();
      await other.predict('head spinning a little');
      waits.push(performance.now() - start);
      await sleep(100);
    }
  };
  const asking = keepAsking();
  const options = {
    data,
    encoder,
    lend: false,
    freeze: false,
    epochs: 1,
    output: join(folder, 'model'),
  } as const;
  await using model = await watch('train and save', () => train(options).finally(() => (training = false)));
  await asking;
  console.log(
    `another model meanwhile: ${waits.length} answers, the slowest in ${Math.max(...waits).toFixed(0)} ms`,
  );
  await watch(`predict ${examples.length} phrases`, () => model.predict(examples.map(({ text }) => text)));
} finally {
  await rm(folder, { recursive: true });
}
