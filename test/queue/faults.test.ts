import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { BertmcnError, load } from '../../lib/index.js';
import { QUEUE_LIMITS } from '../../lib/limits.js';
import { predictOnWorkers } from '../../lib/queue/index.js';
import { bertmcn, results } from '../cli/support.js';
import { collect, scratchFile } from '../data/support.js';
import { recorder } from '../io/sandbox.js';
import { findProgram } from '../programs.js';
import { fails, ONE_CORE } from '../tasks/support.js';
import { FOLDER, model } from './models.js';
import { launch, MARK, phrases, startRedis, tableOf, until, workerOn } from './support.js';

const withRedis = findProgram('redis') ? test.serial : test.serial.skip;

const INPUT = tableOf(phrases(400));
/** Each row's id, phrase and concept. */
const rowsOf = (table: string) =>
  table.split('\n').map((row) => row.replace('\uFEFF', '').split(',').slice(0, 3));
let expected: string[][];

test.serial.before(async () => {
  expected = rowsOf(await results('predict', FOLDER, '-i', INPUT));
});

function workerProcess(t: ExecutionContext, url: string, HOLD = '') {
  return launch(t, ['worker', FOLDER, '--threads', '1'], { BERTMCN_REDIS_URL: url, HOLD });
}

async function submit(url: string, ...flags: string[]) {
  const output = scratchFile('out.csv');
  const { status, stderr } = await bertmcn([
    'predict',
    FOLDER,
    '-i',
    INPUT,
    '-o',
    output,
    '--redis',
    url,
    ...flags,
  ]);
  const written = readdirSync(dirname(output));
  return { status, stderr, written, rows: status === 0 ? rowsOf(readFileSync(output, 'utf8')) : [] };
}

/** A model that calls `before` ahead of each shard. */
async function meddling(t: ExecutionContext, before: (items: string[]) => unknown) {
  const meddled = await load(FOLDER, ONE_CORE);
  t.teardown(() => meddled.dispose());
  meddled.predictStream = async function* (items, options) {
    await before(items);
    yield* model.predictStream(items, options);
  };
  return meddled;
}

withRedis('killing one of three workers in the middle of a shard changes nothing', async (t) => {
  const redis = await startRedis(t);
  // Each holds its shard until all three have one.
  const workers = [1, 2, 3].map(() => workerProcess(t, redis.url, '2'));
  for (const { reported } of workers) await reported(/takes shards/);
  const job = submit(redis.url);
  for (const { reported } of workers) await reported(/Holding/);
  t.notRegex(await redis.everything(), new RegExp(MARK));
  const [killed, stopped, last] = workers;
  await killed.kill();
  stopped.child.kill('SIGTERM');
  await stopped.reported(/Stopping/);
  for (const { child } of [stopped, last]) child.stdin.write('\n');
  await stopped.ended;
  t.regex(stopped.log(), /Stopping.*\nFinished shard \d+ of job \w+\.\n$/);
  t.deepEqual((await job).rows, expected);
  t.true(new Set(expected.map(([, , concept]) => concept)).size > 4);
  await until(async () => (await redis.leftovers()).length === 0);
  t.notRegex((await redis.everything()) + last.log(), new RegExp(MARK));
});

for (const kept of ['nothing', 'an append-only file', 'an older dump']) {
  withRedis(`restarting Redis in the middle of a job, from ${kept}, changes nothing`, async (t) => {
    const redis = await startRedis(t, '--appendonly', kept.includes('append') ? 'yes' : 'no');
    const worker = workerProcess(t, redis.url, '8');
    await worker.reported(/takes shards/);
    const job = submit(redis.url);
    await worker.reported(/Finished shard 2/);
    if (kept.includes('dump')) await redis.client.save();
    await worker.reported(/Holding/);
    await redis.kill();
    await worker.reported(/connection is lost/);
    worker.child.stdin.write('\n');
    await redis.launch();
    const { rows, stderr } = await job;
    t.deepEqual(rows, expected);
    if (kept === 'nothing') t.regex(stderr, /in\.csv, lines \d+ to \d+: Redis has lost it/);
    await until(async () => (await redis.leftovers()).length === 0);
    t.notRegex(await redis.everything(), new RegExp(MARK));
    // It leaves even when Redis is gone for good.
    await redis.kill();
    await worker.kill('SIGTERM');
    t.is(worker.child.signalCode, null);
  });
}

withRedis('a shard is tried again, and one that always fails ends the job with its cause', async (t) => {
  const redis = await startRedis(t, '--appendonly', 'yes');
  let [tries, failures] = [0, QUEUE_LIMITS.attempts - 1];
  const faulty = await meddling(t, (items) => {
    const phrase = items.find((text) => text.endsWith(`${MARK}45`));
    if (phrase && ++tries <= failures) throw new BertmcnError('NATIVE_FAILURE', `It choked on '${phrase}'.`);
  });
  const worker = await workerOn(t, redis.url, { model: faulty });
  t.deepEqual((await submit(redis.url)).rows, expected);
  [tries, failures] = [0, Infinity];
  const { status, stderr, written } = await submit(redis.url);
  t.deepEqual([status, written, tries], [1, [], QUEUE_LIMITS.attempts]);
  t.regex(
    stderr,
    /error: \S+in\.csv, lines 42 to 61: failed 3 times, last on worker \S+: It choked on '.*zyxq45'\.\n$/,
  );
  await until(async () => (await redis.leftovers()).length === 0);
  t.notRegex((await redis.everything()) + worker.notices(), new RegExp(MARK));
});

withRedis('a shard whose worker is lost every time ends the job', async (t) => {
  const redis = await startRedis(t);
  const limits = { ...QUEUE_LIMITS };
  t.teardown(() => void Object.assign(QUEUE_LIMITS, limits));
  QUEUE_LIMITS.leaseMs = 900;
  let drops = 0;
  // As a dead worker would, this loses its lock, and does nothing until BullMQ has noticed.
  const dying = await meddling(t, async () => {
    drops++;
    const [lock] = await redis.client.keys('*:lock');
    await redis.client.del(lock);
    await until(async () => (await redis.client.llen(lock.replace(/[^:]+:lock$/, 'active'))) === 0);
    throw new Error('gone');
  });
  await workerOn(t, redis.url, { model: dying });
  await fails(
    t,
    collect(predictOnWorkers(FOLDER, ['rash'], { redis: redis.url })),
    'WORKERS_UNAVAILABLE',
    /^Item 1: its worker died or fell silent 3 times/,
  );
  t.is(drops, 3);
});

withRedis('a job ends with the cause when Redis stays away or is full', async (t) => {
  const redis = await startRedis(t);
  const { notices, onProgress } = recorder();
  const predicting = () =>
    collect(predictOnWorkers(FOLDER, phrases(200), { redis: redis.url, wait: 0.5, onProgress }));
  let meddle = () => redis.client.config('SET', 'maxmemory', '1');
  await workerOn(t, redis.url, { model: await meddling(t, () => meddle()) });
  await fails(t, predicting(), 'WORKERS_UNAVAILABLE', /OOM|No worker/);
  await redis.client.config('SET', 'maxmemory', '0');
  meddle = redis.kill;
  await until(async () => (await redis.client.exists('bertmcn:workers')) === 1);
  await fails(t, predicting(), 'WORKERS_UNAVAILABLE', /^Cannot use Redis at .*connection is lost/);
  t.regex(notices().at(-1), /connection is lost\. Waiting for up to 0\.5 s/);
});

withRedis('an aborted job is removed, and that of a killed submitter expires', async (t) => {
  const redis = await startRedis(t);
  const stop = new AbortController();
  let meddle: () => unknown = () => stop.abort();
  await workerOn(t, redis.url, { model: await meddling(t, () => meddle()) });
  const options = { redis: redis.url, signal: stop.signal };
  await fails(t, collect(predictOnWorkers(FOLDER, phrases(200), options)), 'ABORTED');
  t.deepEqual(await redis.client.keys('bertmcn:job:*'), []);
  await until(async () => (await redis.leftovers()).length === 0);

  const submitter = launch(t, ['predict', FOLDER, '-i', INPUT, '--json', '--redis', redis.url]);
  meddle = () => submitter.kill();
  await submitter.ended;
  t.is((await redis.client.keys('bertmcn:job:*')).length, 1);
  t.notRegex(await redis.everything(), new RegExp(MARK));
  await until(async () => (await redis.leftovers()).length === 0);
});
