// Feeds damaged files to every parser. Usage: npx tsx scripts/fuzz/run.ts SEED SECONDS [READER]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { Random } from '../../lib/training/random.js';
import { mutate } from './mutate.js';
import { type Input, seedInputs, writeInput } from './targets.js';
import type { Reply, Request } from './worker.js';

/** The budget for one input. CPU time, unlike wall-clock time, does not depend on the machine's load. */
const MOST = { processorSeconds: 5, clockSeconds: 120, heapMb: 512 };
/** Reading the coverage costs as much as several inputs. */
const INPUTS_PER_ROUND = 8;
const LARGEST_KEPT_BYTES = 150_000;

function processorSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** The worker's next reply. If it hangs or dies first, it is stopped and the reply says so. */
function replyOf(worker: Worker, allowance = MOST.processorSeconds): Promise<Reply & { isStopped?: true }> {
  const [started, deadline] = [processorSeconds(), Date.now() + MOST.clockSeconds * 1000];
  return new Promise((resolve) => {
    const settle = (reply: Reply & { isStopped?: true }) => {
      clearInterval(watch);
      worker.off('message', settle).off('error', died);
      resolve(reply);
    };
    const stop = (fault: string) => {
      settle({ fault, isStopped: true });
      void worker.terminate();
    };
    const died = (error: Error) => stop(`A crash: ${error.stack}`);
    const watch = setInterval(() => {
      if (processorSeconds() - started > allowance || Date.now() > deadline) stop('A hang');
    }, 250);
    worker.on('message', settle).on('error', died);
  });
}

async function startWorker(): Promise<Worker> {
  const [tsx, entry] = ['tsx/esm/api', './worker.ts'].map((name) =>
    JSON.stringify(import.meta.resolve(name)),
  );
  const worker = new Worker(`import(${tsx}).then(({ register }) => (register(), import(${entry})))`, {
    eval: true,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: MOST.heapMb },
  });
  const { fault } = await replyOf(worker, Infinity);
  if (fault) throw new Error(fault);
  return worker;
}

const [seed, seconds] = process.argv.slice(2, 4).map(Number);
const only = process.argv[4];
const seeds = (await seedInputs()).filter(({ reader }) => reader === (only ?? reader));
if (!Number.isInteger(seed) || !(seconds > 0) || seeds.length === 0) {
  const readers = new Set((await seedInputs()).map(({ reader }) => reader));
  console.error(`Usage: npx tsx scripts/fuzz/run.ts SEED SECONDS [${[...readers].join('|')}]`);
  process.exit(2);
}

const folder = await mkdtemp(join(tmpdir(), 'bertmcn-fuzz-'));
const random = new Random(seed, 'fuzz');
const faults = new Set<string>();
const reached = new Set<string>();
let worker = await startWorker();
let tried = 0;

async function ask(request: Request): Promise<Reply> {
  worker.postMessage(request);
  const reply = await replyOf(worker);
  if (reply.isStopped) worker = await startWorker();
  return reply;
}

/** Runs one input and returns whether it passed. The first input that shows each kind of failure is saved. */
async function passes(input: Input): Promise<boolean> {
  tried++;
  const { fault } = await ask({ reader: input.reader, path: await writeInput(input, join(folder, 'input')) });
  if (!fault) return true;
  const kind = `${input.reader} ${input.path} ${fault.replaceAll(folder, '').replace(/\d+/g, '').slice(0, 70)}`;
  if (faults.has(kind)) return false;
  faults.add(kind);
  const path = await writeInput(input, join(folder, `fault-${faults.size}`));
  console.log(`Input ${tried}, ${input.reader}, ${path}\n  ${fault.split('\n', 3).join('\n')}`);
  return false;
}

async function reachesNewCode(): Promise<boolean> {
  const before = reached.size;
  for (const stretch of (await ask('coverage')).reached ?? []) reached.add(stretch);
  return reached.size > before;
}

for (const input of seeds) await passes(input);
await reachesNewCode();
const fromSeeds = reached.size;
/** One corpus per seed: the seed, and its mutants from the rounds that reached new code. */
const families = seeds.map((input) => [input]);
for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
  const [family] = random.sample(families, 1);
  const round: Input[] = [];
  for (let count = 0; count < INPUTS_PER_ROUND; count++) {
    const input = await mutate(family[random.below(3) ? random.below(family.length) : 0], random);
    const isSmall = input.files.every(([, bytes]) => bytes.length <= LARGEST_KEPT_BYTES);
    if ((await passes(input)) && isSmall) round.push(input);
  }
  if (await reachesNewCode()) family.push(...round);
}
await worker.terminate();
await rm(faults.size > 0 ? join(folder, 'input') : folder, { recursive: true });
console.log(
  `Seed ${seed}: ${tried} inputs, ${faults.size} faults. Stretches of code reached: ${reached.size}, by the fixtures alone ${fromSeeds}.`,
);
process.exitCode = faults.size > 0 ? 1 : 0;
