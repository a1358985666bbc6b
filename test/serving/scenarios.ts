// Run as a child process with a scenario's name, a saved model's folder and the scenario's own arguments.
// It prints its result as JSON.

import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { load } from '../../lib/index.js';
import { loadRuntime } from '../../lib/model/device.js';
import { disposeAll } from '../../lib/model/shared.js';
import { TensorStore } from '../../lib/model/tensor-store.js';
import { fixture, indexTiny, ONE_CORE, TESTING, TRAINING, textsOf, trainTiny } from '../tasks/support.js';

const [name, folder, ...rest]: string[] = isMainThread ? process.argv.slice(2) : workerData;
const PHRASES = textsOf(TESTING.slice(0, 20));
const open = (options = {}) => load(folder, { ...ONE_CORE, ...options });

function startWorker(scenario: string, ...more: string[]): Worker {
  const [tsx, self] = [import.meta.resolve('tsx/esm/api'), import.meta.url].map((url) => JSON.stringify(url));
  const code = `import(${tsx}).then(({ register }) => (register(), import(${self})))`;
  return new Worker(code, { eval: true, execArgv: [], workerData: [scenario, folder, ...more] });
}

async function forever(work: () => Promise<unknown>): Promise<never> {
  for (;;) await work();
}

/** Each resolves once its work is under way, which then goes on for good. The slowest to start comes first. */
const WORK: Record<string, () => Promise<unknown>> = {
  /** RoBERTa's tokenizer is in Rust, on a thread of its own. */
  async tokenizing() {
    const model = await indexTiny({ encoder: fixture('encoders', 'tiny-roberta') });
    void forever(() => model.embed(new Array(20).fill('ünï '.repeat(500))));
  },
  training: () =>
    new Promise((started) =>
      trainTiny({
        data: TRAINING,
        epochs: 10_000,
        patience: 10_000,
        onProgress: ({ type }) => type === 'step' && started(true),
      }),
    ),
  async batch() {
    const model = await open({ cache: 0, threads: 2 });
    void forever(() => model.predict(new Array(1000).fill(PHRASES.join(' '))));
  },
  async load() {
    void forever(async () => (await open()).dispose());
  },
};

const ENDS: Record<string, () => void> = {
  exit: () => process.exit(7),
  /** The library's own listener never runs. */
  'exit-again'() {
    process.prependListener('exit', () => process.exit(7));
    process.exit(0);
  },
  error() {
    throw new Error('on purpose');
  },
  signal: () => process.kill(process.pid, 'SIGTERM'),
};

async function collectGarbage(): Promise<void> {
  for (let turn = 0; turn < 3; turn++) {
    globalThis.gc?.();
    await setImmediate();
  }
  // Whatever was collected is freed by a job that comes before this one.
  await disposeAll(await TensorStore.create(ONE_CORE));
}

async function usage() {
  await collectGarbage();
  const [threads, files] = ['task', 'fd'].map((kind) => readdirSync(`/proc/self/${kind}`).length);
  const { rss, heapTotal, heapUsed } = process.memoryUsage();
  return {
    threads,
    files,
    heapMb: heapUsed / 2 ** 20,
    nativeMb: (rss - heapTotal) / 2 ** 20,
    rssMb: rss / 2 ** 20,
  };
}

const SCENARIOS: Record<string, (...parameters: string[]) => Promise<unknown>> = {
  /** Leaves its model open. */
  async predict() {
    const model = await open();
    const { kernels } = await loadRuntime();
    return { kernels, predictions: [await model.predict(PHRASES[0]), ...(await model.predict(PHRASES))] };
  },

  async collect() {
    let collected = 0;
    const registry = new FinalizationRegistry(() => collected++);
    const start = async (phrases: number) => {
      const model = await open();
      registry.register(model, undefined);
      return { busy: model.predict(new Array(phrases).fill('Rash')) };
    };
    const calls = [await start(0), await start(500), await start(500)].map(({ busy }) => busy);
    globalThis.gc?.();
    const answers = (await Promise.all(calls)).map((predictions) => predictions.at(-1)?.concept?.id);
    for (let turn = 0; turn < 20 && collected < 3; turn++) await collectGarbage();
    return { answers, collected, later: (await (await open()).predict('Rash')).concept?.id };
  },

  async work(kinds) {
    for (const kind of kinds.split(',')) await WORK[kind]();
  },

  /** Ends the process during these kinds of work, here and on a worker thread. */
  async end(how, here, there, delay = '50') {
    await Promise.all([SCENARIOS.work(here), there && once(startWorker('work', there), 'message')]);
    setTimeout(ENDS[how], Number(delay));
    await new Promise(() => {});
  },

  /** Four workers. One is terminated during each of these kinds of work, while the others predict. */
  async workers(kinds = Object.keys(WORK).join(), delay = '50') {
    const victim = startWorker('work', kinds);
    const others = [1, 2, 3].map(() => startWorker('steady'));
    await Promise.all([victim, ...others].map((worker) => once(worker, 'message')));
    await sleep(Number(delay));
    await victim.terminate();
    for (const other of others) other.postMessage('finish');
    const results = await Promise.all(others.map(async (other) => (await once(other, 'message'))[0]));
    return [...results, await SCENARIOS.predict()];
  },

  async steady() {
    const model = await open({ cache: 0 });
    let finished = false;
    parentPort?.once('message', () => (finished = true));
    parentPort?.postMessage('ready');
    while (!finished) await Promise.all([model.predict(PHRASES), sleep(20)]);
    return { predictions: await model.predict([PHRASES[0], ...PHRASES]) };
  },

  /** Calls that nobody awaits until all are made. Gives how they ended, and the most heap in use meanwhile. */
  async flood(verb, count, length) {
    const model = await open({ cache: 0 });
    const endings: Record<string, number> = {};
    const tally = (ending: string) => (endings[ending] = (endings[ending] ?? 0) + 1);
    let waiting = Number(count);
    const stop = new AbortController();
    for (let made = 0; made < Number(count); made++) {
      const text = Buffer.alloc(Number(length), `${made} rash `).toString();
      model[verb](text, { signal: stop.signal })
        .then(
          () => tally('answered'),
          ({ code }) => tally(code),
        )
        .finally(() => waiting--);
    }
    while (!endings.answered) await sleep(20);
    await collectGarbage();
    const heapMb = process.memoryUsage().heapUsed / 2 ** 20;
    stop.abort();
    while (waiting > 0) await sleep(20);
    return { endings, heapMb, later: (await model.predict('Rash')).concept?.id };
  },

  /** What the process holds after a warm-up, and after the cycles. `dispose` is left out for 'forget'. */
  async cycles(count, ending = 'dispose') {
    const cycle = async (times: number) => {
      for (let done = 0; done < times; done++) {
        const model = await open();
        await model.predict(model.info.labels?.includes('neither') ? { first: 'a', second: 'b' } : 'a');
        if (ending === 'dispose') await model.dispose();
        if (done % 20 === 0) await collectGarbage();
      }
      return usage();
    };
    return [await cycle(Number(count) / 5), await cycle(Number(count))];
  },
};

const result = await SCENARIOS[name](...rest);
if (parentPort) parentPort.postMessage(result);
else console.log(JSON.stringify(result));
