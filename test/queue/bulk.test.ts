import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { load, train } from '../../lib/index.js';
import { QUEUE_LIMITS } from '../../lib/limits.js';
import { annotateOnWorkers, predictOnWorkers, startWorker } from '../../lib/queue/index.js';
import { addressOf } from '../../lib/queue/options.js';
import { bertmcn, results } from '../cli/support.js';
import { collect, scratchFile, scratchFolder } from '../data/support.js';
import { setEnv } from '../io/sandbox.js';
import { findProgram } from '../programs.js';
import { labelledPairs, TINY, taggedTexts } from '../tasks/labelling/support.js';
import { confidenceGap, fails, largestGap, ONE_CORE } from '../tasks/support.js';
import { FOLDER, model, OTHER_FOLDER, other } from './models.js';
import { launch, MARK, phrases, startRedis, tableOf, until, workerOn } from './support.js';

const withRedis = findProgram('redis') ? test.serial : test.serial.skip;

/** The texts are equal, but that a score may differ in its last digits with the batch that it was in. */
function alike(t: ExecutionContext, actual: string, expected: string): void {
  const score = /\d\.\d+(?:e-\d+)?/g;
  t.is(actual.replace(score, '#'), expected.replace(score, '#'));
  const [found, wanted] = [actual, expected].map((text) => text.match(score)?.map(Number) ?? []);
  t.true(largestGap(found, wanted) < 0.011);
}

withRedis('predict and annotate write what one process does, and Redis never has the text', async (t) => {
  const redis = await startRedis(t, '--appendonly', 'yes', '--slowlog-log-slower-than', '0');
  const workers = [await workerOn(t, redis.url, { model }), await workerOn(t, redis.url, { model })];
  const input = tableOf([...phrases(120), '', `no headache but nausea ${MARK}`]);
  const abbreviations = scratchFile('short.csv', `abbreviation,long form\n${MARK}1,red skin rash\n`);
  const manifestOnly = scratchFolder({ 'bertmcn.json': readFileSync(join(FOLDER, 'bertmcn.json')) });
  for (const [command, name, ...flags] of [
    ['predict', 'out.csv', '--top-k', '2', '--types', 'symptom'],
    ['predict', 'out.jsonl', '--json'],
    ['annotate', 'out.tsv', '--abbreviations', abbreviations],
    ['annotate', 'out.html'],
  ]) {
    const [here, there] = [scratchFile(name), scratchFile(name)];
    await results(command, FOLDER, '-i', input, '-o', here, ...flags);
    await results(command, manifestOnly, '-i', input, '-o', there, ...flags, '--redis', redis.url);
    alike(t, readFileSync(there, 'utf8'), readFileSync(here, 'utf8'));
  }
  t.is(
    await results('predict', model.info.modelId, 'nausea', '--redis', redis.url),
    await results('predict', FOLDER, 'nausea'),
  );
  for (const { notices } of workers) t.regex(notices().join(), /Finished shard/);
  await until(async () => (await redis.leftovers()).length === 0);
  const everything = await redis.everything();
  t.regex(everything, /input:1/);
  t.notRegex(everything + workers.flatMap(({ notices }) => notices()), new RegExp(`${MARK}|Headache`));
});

withRedis('the library keeps ids, order and odd text, and reads only so far ahead', async (t) => {
  const redis = await startRedis(t);
  await workerOn(t, redis.url, { model });
  const texts = [...phrases(50), '', '\ud800', 'a\0b', 'é'.repeat(60_000), 'rash'];
  const items = texts.map((text, at) => (at % 2 ? text : { id: BigInt(at), text }));
  const [there, here] = [
    await collect(predictOnWorkers(FOLDER, items, { redis: redis.url, topK: 3 })),
    await collect(model.predictStream(items, { topK: 3 })),
  ];
  const scoreless = ({ confidence, candidates, ...rest }) => rest;
  t.deepEqual(there.map(scoreless), here.map(scoreless));
  t.true(there.every((one, at) => confidenceGap(one, here[at]) < 1e-4));
  t.like(await collect(annotateOnWorkers(FOLDER, [{ id: 7, text: 'No rash' }], { redis: redis.url })), [
    { id: 7, mentions: [{ concept: { id: 'S5' }, negated: true }] },
  ]);

  let read = 0;
  function* endless() {
    for (;;) yield `rash ${read++}`;
  }
  let taken = 0;
  for await (const _ of predictOnWorkers(FOLDER, endless(), { redis: redis.url })) {
    if (++taken < 200) continue;
    const [hash] = await redis.client.keys('bertmcn:job:*');
    t.true((await redis.client.hkeys(hash)).filter((field) => field.startsWith('input')).length <= 3);
    break;
  }
  t.true(read <= 200 + (QUEUE_LIMITS.shardsAhead + 2) * QUEUE_LIMITS.shardRows, String(read));
  await until(async () => (await redis.leftovers()).length === 0);
});

withRedis('taggers and classifiers of pairs work too, and annotating needs the same tagger', async (t) => {
  const redis = await startRedis(t);
  const [tags, pairs] = [scratchFile('tagger'), scratchFile('pairs')];
  await using tagger = await train({
    ...TINY,
    task: 'tag',
    data: taggedTexts(40, 'train'),
    epochs: 3,
    output: tags,
  });
  await using classifier = await train({
    ...TINY,
    task: 'pairs',
    data: labelledPairs(20, 'all'),
    epochs: 1,
    output: pairs,
  });
  const [{ text }] = taggedTexts(1, 'test');
  const workers = [
    await workerOn(t, redis.url, { model }),
    await workerOn(t, redis.url, { model: tagger }),
    await workerOn(t, redis.url, { model: classifier }),
  ];
  const annotate = ['annotate', FOLDER, text, '--tagger', tags];
  const { stderr } = await bertmcn([...annotate, '--redis', redis.url, '--wait', '0']);
  t.regex(stderr, new RegExp(`No worker with model \\w+ and tagger ${tagger.info.modelId}.*--tagger DIR`));
  workers.push(await workerOn(t, redis.url, { model, tagger }));
  for (const words of [
    ['predict', tags, text, 'a', '--format', 'csv'],
    ['predict', pairs, 'a', 'b', '--json'],
    annotate,
  ])
    alike(t, await results(...words, '--redis', redis.url), await results(...words));
  for (const worker of workers) await worker.close();
});

withRedis('a saved annotator needs a worker that has it, and the table has its columns', async (t) => {
  const redis = await startRedis(t);
  const folder = scratchFile('annotator');
  const data = [{ text: 'a rash', mentions: [{ start: 2, end: 6 }] }];
  await using annotator = await train({ ...TINY, task: 'annotate', data, epochs: 1, output: folder });
  const input = tableOf(['a rash', '', 'Ich habe seit gestern starke Kopfschmerzen']);
  const annotate = ['annotate', FOLDER, '-i', input];
  const workers = [await workerOn(t, redis.url, { model })];
  const { stderr } = await bertmcn([...annotate, '--annotator', folder, '--redis', redis.url, '--wait', '0']);
  t.regex(
    stderr,
    new RegExp(`No worker with model \\w+ and annotator ${annotator.info.modelId}.*--annotator DIR`),
  );
  workers.push(await workerOn(t, redis.url, { model, annotator }));
  for (const flags of [
    ['--annotator', folder],
    ['--no-annotator', '--watch', 'S5'],
  ]) {
    const there = await results(...annotate, ...flags, '--redis', redis.url);
    t.regex(there, /,watched,unsupported_language\n/);
    alike(t, there, await results(...annotate, ...flags));
  }
  for (const worker of workers) await worker.close();
});

withRedis('a worker with another model or precision is refused, and both sides say so', async (t) => {
  const redis = await startRedis(t);
  const predict = (...flags) => bertmcn(['predict', FOLDER, ...phrases(60), '--redis', redis.url, ...flags]);
  t.like(await predict('--wait', '0'), {
    status: 1,
    stderr: `error: No worker with model ${model.info.modelId} is at ${redis.url.slice(7)}. Start one with "bertmcn worker MODEL", and run the job again.\n`,
  });
  const wrong = await workerOn(t, redis.url, { model: other });
  const reason = new RegExp(
    `it has model ${other.info.modelId}, and the job needs model ${model.info.modelId}`,
  );
  t.regex((await predict('--wait', '0')).stderr, reason);
  await until(() => reason.test(wrong.notices().join()));

  // The job waits for the right one.
  const waiting = predict();
  await workerOn(t, redis.url, { model });
  const { status, stdout, stderr } = await waiting;
  t.deepEqual([status, stdout], [0, await results('predict', FOLDER, ...phrases(60))]);
  t.regex(stderr, reason);
  t.notRegex(wrong.notices().join(), /Finished/);
  t.regex((await predict('--wait', '0', '--precision', 'int8')).stderr, /No worker with model \w+-int8/);
  await using fast = await load(OTHER_FOLDER, { ...ONE_CORE, precision: 'int8' });
  await using _ = await startWorker({ redis: redis.url, model: fast });
  t.like(await collect(predictOnWorkers(OTHER_FOLDER, ['rash'], { redis: redis.url, precision: 'int8' })), [
    { modelId: fast.info.modelId },
  ]);
});

withRedis(
  'the address comes from the environment for bulk work, and its password is never shown',
  async (t) => {
    const redis = await startRedis(t, '--requirepass', 'right horse');
    const url = `${redis.url}?password=right%20horse`;
    await workerOn(t, url, { model });
    setEnv(t, { BERTMCN_REDIS_URL: url });
    const bulk = (...flags) => bertmcn(['predict', FOLDER, ...flags], { input: 'rash\nnausea\n' });
    const shared = await bulk('--threads', '1');
    t.regex(shared.stderr, /^--threads is ignored.*\nUsing 1 worker at \S+sock\.\n$/);
    t.deepEqual(await bulk('--no-redis'), { ...shared, stderr: '' });
    t.is((await bertmcn(['predict', FOLDER, 'rash'])).stderr, '');
    for (const [address, status, message] of [
      [`${redis.url}?password=wrong%20horse`, 1, /WRONGPASS/],
      [redis.url, 1, /NOAUTH/],
      [`${redis.url}.none?password=horse`, 1, /ENOENT.*that it is running/],
      ['redis://:horse@', 2, /not valid/],
      ['redis://:horse%@name', 2, /not valid/],
      ['horse', 2, /not valid/],
    ] as const) {
      for (const failed of [await bulk('--redis', address), await bertmcn(['worker', '--redis', address])]) {
        t.is(failed.status, status);
        t.regex(failed.stderr, message);
        t.notRegex(failed.stderr, /horse/);
      }
    }
    t.deepEqual(addressOf('rediss://me:a%40b@queue.example:7000/2'), {
      name: 'queue.example:7000',
      connection: {
        host: 'queue.example',
        port: 7000,
        tls: { servername: 'queue.example' },
        db: 2,
        username: 'me',
        password: 'a@b',
      },
    });
  },
);

withRedis('wrong calls are refused by name', async (t) => {
  const { url: redis } = await startRedis(t);
  const predicting = (items, options) => collect(predictOnWorkers(FOLDER, items, options));
  await fails(t, predicting(['a'], {}), 'INVALID_OPTION', /BERTMCN_REDIS_URL/);
  await fails(t, predicting(['a'], { redis, topk: 1 }), 'INVALID_OPTION', /Did you mean 'topK'/);
  await fails(t, predicting('a', { redis }), 'INVALID_OPTION', /expected an iterable/);
  await fails(t, predicting([{ text: null }], { redis }), 'INVALID_OPTION', /item 1 must be a string/);
  await fails(t, collect(predictOnWorkers(scratchFile('none'), ['a'], { redis })), 'NOT_FOUND');
  await fails(t, startWorker({ redis, model: FOLDER }), 'INVALID_OPTION', /a model that load has opened/);
  t.deepEqual(await predicting([], { redis }), []);
  await workerOn(t, redis, { model });
  t.is((await fails(t, predicting(['a'], { redis, types: ['none'] }), 'INVALID_OPTION')).option, 'types');
  const words = ['predict', FOLDER, 'a', '--types', 'none'];
  t.deepEqual(await bertmcn([...words, '--redis', redis, '-q']), await bertmcn(words));
  t.like(await bertmcn(['predict', FOLDER, 'a', '--wait', '1']), { status: 2 });
  t.like(await bertmcn(['worker', '--precision', 'int8', '--redis', redis]), { status: 2 });
});

withRedis('without the optional packages, it names the command that installs them', async (t) => {
  const hook = `export const resolve = (name, context, next) => next(name === 'bullmq' ? 'not-installed' : name, context)`;
  const hooks = `import { register } from 'node:module'; register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});`;
  const words = ['predict', FOLDER, 'rash', '--redis', `unix://${scratchFile('none.sock')}`];
  const { ended, log } = launch(t, words, { NODE_OPTIONS: `--import=${scratchFile('hooks.mjs', hooks)}` });
  t.is((await ended)[0], 1);
  t.is(log(), 'error: Workers need two more packages. Run "npm install bullmq@6 ioredis@6".\n');
});
