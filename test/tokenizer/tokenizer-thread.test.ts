import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import test from 'ava';
import { fixture } from '../pretrained/folders.js';

const href = (name: string) => JSON.stringify(import.meta.resolve(name));

const PRELUDE = `
  (await import(${href('tsx/esm/api')})).register();
  const { openTokenizer } = await import(${href('../../lib/pretrained/index.ts')});
  const tiny = (name) => openTokenizer(${JSON.stringify(fixture('encoders/tiny-'))} + name);
  const idsOf = async (tokenizer, text = 'sore throat') => String((await tokenizer.encode([text], 16)).ids);
  const assert = await import('node:assert');
  const { setImmediate } = await import('node:timers/promises');
  const workers = [];
  process.on('worker', (worker) => workers.push(worker));
`;

const scriptOf = (body: string) => `(async () => { ${PRELUDE}; ${body}; console.log('done'); })()`;

/** A process that outlives its work fails by the suite's timeout, and one that leaves early prints nothing. */
async function outputOf(script: string): Promise<string> {
  return (await promisify(execFile)(process.execPath, ['--expose-gc', '--eval', script])).stdout;
}

test('one thread starts when needed, closes dropped tokenizers, and is replaced if it fails', async (t) => {
  const script = scriptOf(`
    const bert = await tiny('bert');
    await idsOf(bert, 'sore throat, café');
    await setImmediate();
    assert.equal(workers.length, 0);

    const roberta = await tiny('roberta');
    const ids = await idsOf(roberta);
    await idsOf(bert, 'é'.repeat(2000));
    assert.equal(workers.length, 1);

    const [worker] = workers;
    const jobs = [];
    const post = worker.postMessage.bind(worker);
    worker.postMessage = (request) => (jobs.push(request.job), post(request));
    await tiny('roberta').then(() => {});
    for (let round = 0; round < 20 && !jobs.includes('close'); round++) await setImmediate(gc());
    assert.deepEqual(jobs, ['open', 'close']);
    assert.equal(await idsOf(roberta), ids);

    worker.postMessage = () => post(null);
    await assert.rejects(idsOf(roberta), { code: 'NATIVE_FAILURE' });
    assert.equal(await idsOf(roberta), ids);
    assert.equal(workers.length, 2);
    await idsOf(bert, 'é'.repeat(2000))`);
  t.is(await outputOf(script), 'done\n');
});

test("it works inside the caller's own worker thread, which then ends", async (t) => {
  const script = scriptOf(`assert.match(await idsOf(await tiny('roberta')), /^0,.+,2$/)`);
  t.is(await outputOf(`new worker_threads.Worker(${JSON.stringify(script)}, { eval: true })`), 'done\n');
});
