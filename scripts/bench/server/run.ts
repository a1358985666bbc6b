// The server against the library's bulk rate, beside a bulk request, and at ten times its capacity.
//   npm run build && npx tsx scripts/bench/server/run.ts [MODEL] [PHRASES] [--precision int8] [--rounds 5]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { readPhrases } from '../../../lib/data/phrases.js';
import type { Precision } from '../../../lib/index.js';
import { packagePath } from '../../../lib/io/paths.js';
import { importBuild } from '../speed/contestants/library.js';
import { Client, type Latencies, requestOf } from './client.js';

const SECONDS = 5;
const OVERLOAD = { times: 10, connections: 2000, parts: 6 };
const OPTIONS = { exactMatch: false };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { precision: { type: 'string', default: 'fp32' }, rounds: { type: 'string', default: '5' } },
});
const [folder = 'starter', table = packagePath('models/starter/phrases.tsv')] = positionals;
const precision = values.precision as Precision;
const phrases = (await readPhrases(table, {})).slice(0, 4000);
const requests = phrases.map((text) => requestOf({ text, ...OPTIONS }));

function quantile(numbers: number[], share: number): number {
  return numbers.toSorted((a, b) => a - b)[Math.floor(share * (numbers.length - 1))];
}

function spread(milliseconds: number[] = []): string {
  const [p50, p99] = [0.5, 0.99].map((share) => quantile(milliseconds, share)?.toFixed(1));
  return `p50 ${p50} ms, p99 ${p99} ms`;
}

async function timed(work: () => Promise<Latencies>) {
  const start = performance.now();
  const latencies = await work();
  const rate = (status: number) =>
    ((latencies.get(status)?.length ?? 0) * 1000) / (performance.now() - start);
  const failed = [...latencies.keys()].find((status) => status !== 200 && status !== 429);
  if (failed) throw new Error(`The server answered ${failed}.`);
  return { latencies, answered: rate(200), refused: rate(429) };
}

await using model = await (await importBuild()).load(folder, { precision, cache: 0 });
async function bulkRate(): Promise<number> {
  const start = performance.now();
  let done = 0;
  while (performance.now() - start < 1000 * SECONDS) done += (await model.predict(phrases, OPTIONS)).length;
  return (1000 * done) / (performance.now() - start);
}

const words = ['serve', folder, '--port=0', '--cache=0', `--precision=${precision}`, '--quiet'];
const server = spawn(process.execPath, [packagePath('dist/cli/main.js'), ...words], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
process.on('exit', () => server.kill());
const port = Number(/:(\d+)\s*$/.exec(String(await once(server.stdout, 'data')))?.[1]);
const megabytes = () =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1]) >> 10;

async function compare(): Promise<number> {
  using client = await Client.open(port, 64, requests);
  await client.keepBusy(SECONDS);
  await bulkRate();
  const rounds: (Awaited<ReturnType<typeof timed>> & { bulk: number })[] = [];
  for (let round = 0; round < Number(values.rounds); round++)
    rounds.push({ bulk: await bulkRate(), ...(await timed(() => client.keepBusy(SECONDS))) });
  const ratios = rounds.map(({ answered, bulk }) => (100 * answered) / bulk);
  const [least, median, most] = [0, 0.5, 1].map((share) => quantile(ratios, share).toFixed(0));
  const [capacity, bulk] = (['answered', 'bulk'] as const).map((name) =>
    quantile(
      rounds.map((one) => one[name]),
      0.5,
    ),
  );
  console.log(
    `64 connections: ${capacity.toFixed(0)} a second, against ${bulk.toFixed(0)} in bulk: ${median}% (${least}-${most});`,
    spread(rounds.flatMap(({ latencies }) => latencies.get(200) ?? [])),
  );
  return capacity;
}

async function besideBulk(): Promise<void> {
  using single = await Client.open(port, 1, requests);
  using bulk = await Client.open(port, 4, [requestOf({ text: phrases, ...OPTIONS })]);
  console.log(`One connection: ${spread((await single.keepBusy(SECONDS)).get(200))}`);
  const [latencies] = await Promise.all([single.keepBusy(2 * SECONDS), bulk.keepBusy(2 * SECONDS)]);
  console.log(`The same beside four requests of ${phrases.length} phrases: ${spread(latencies.get(200))}`);
}

async function overload(capacity: number): Promise<void> {
  using client = await Client.open(port, OVERLOAD.connections, requests);
  const rate = OVERLOAD.times * capacity;
  const memory: number[] = [];
  const sampling = setInterval(() => memory.push(megabytes()), 2000 * SECONDS);
  const { latencies, answered, refused } = await timed(() =>
    client.offer(rate, 2 * SECONDS * OVERLOAD.parts),
  );
  clearInterval(sampling);
  console.log(
    `Offered ${rate.toFixed(0)} a second, of which ${(answered + refused).toFixed(0)} could be sent:`,
  );
  console.log(`  answered ${answered.toFixed(0)}: ${spread(latencies.get(200))}`);
  console.log(`  refused ${refused.toFixed(0)}: ${spread(latencies.get(429))}`);
  console.log(`  memory every ${2 * SECONDS} s: ${memory.join(', ')} MB`);
}

const capacity = await compare();
await overload(capacity);
await besideBulk();
server.kill();
