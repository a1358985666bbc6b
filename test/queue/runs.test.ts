import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { experiment } from '../../lib/experiments/index.js';
import { experimentOnWorkers } from '../../lib/queue/index.js';
import { bertmcn } from '../cli/support.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { CLASSIFIER } from '../experiments/support.js';
import { recorder } from '../io/sandbox.js';
import { findProgram } from '../programs.js';
import { labelledPairs } from '../tasks/labelling/support.js';
import { CONCEPTS, fails, ONE_CORE, TINY_BERT, TRAINING } from '../tasks/support.js';
import { launch, MARK, startRedis, until, workerOn } from './support.js';

const withRedis = findProgram('redis') ? test.serial : test.serial.skip;

const ROWS = TRAINING.map(({ text, concept }) => ({ text: `${text} ${MARK}`, concept }));
const timeless = (report: object) =>
  JSON.stringify(report, (key, value) => (key === 'seconds' ? undefined : value));
const predictionsIn = (output: string) =>
  readdirSync(join(output, 'runs'))
    .filter((name) => name.endsWith('.csv'))
    .map((name) => [name, readFileSync(join(output, 'runs', name), 'utf8')]);

withRedis("workers give an experiment the report of one process, from the submitter's data", async (t) => {
  const redis = await startRedis(t, '--appendonly', 'yes');
  const workers = [await workerOn(t, redis.url), await workerOn(t, redis.url)];
  const overrides = scratchFile('overrides.csv', `text,concept\n${ROWS[0].text},S7\n`);
  const study = [
    {
      title: 'Concepts',
      options: { ...CLASSIFIER, epochs: 2 },
      variants: Object.entries({
        plain: {},
        same: {},
        overridden: { overrides, head: 'concept' },
        baseline: { baseline: 'logistic' },
        diverging: { learningRate: 1e30 },
      }).map(([name, options]) => ({ name, options })),
      dataSets: [{ data: ROWS, foldCount: 2, terminology: CONCEPTS }],
    },
    {
      title: 'Pairs',
      options: { encoder: TINY_BERT, epochs: 1 },
      dataSets: [{ task: 'pairs', data: labelledPairs(20, 'all'), foldCount: 2 }],
    },
  ];
  const [here, there] = [scratchFile('results'), scratchFile('results')];
  const expected = await experiment({ study, folds: [1], output: here, ...ONE_CORE });
  const { notices, onProgress } = recorder();
  const options = { study, folds: [1], output: there, redis: redis.url };
  const report = await experimentOnWorkers({
    ...options,
    onProgress(event) {
      // The workers must not read it.
      if (event.message?.startsWith('Using')) writeFileSync(overrides, '');
      onProgress(event);
    },
  });
  t.deepEqual(JSON.parse(timeless(report)), JSON.parse(timeless(expected)));
  t.deepEqual(predictionsIn(there), predictionsIn(here));
  t.is(notices().filter((notice) => /^Run \d/.test(notice)).length, 5);
  for (const worker of workers) t.regex(worker.notices().join(), /Started run/);
  await until(async () => (await redis.leftovers()).length === 0);
  t.notRegex((await redis.everything()) + workers.flatMap((one) => one.notices()), new RegExp(MARK));
  await fails(
    t,
    experimentOnWorkers({ ...options, threads: 1 }),
    'INVALID_OPTION',
    /unknown option 'threads'/,
  );
});

withRedis('a worker with other files takes no run', async (t) => {
  const redis = await startRedis(t);
  const [own, elsewhere] = [0, 1].map(() => scratchFolder({}));
  for (const folder of [own, elsewhere]) cpSync(TINY_BERT, join(folder, 'encoder'), { recursive: true });
  const config = join(elsewhere, 'encoder', 'config.json');
  writeFileSync(config, readFileSync(config, 'utf8').replace('1e-12', '1e-6'));
  const before = process.cwd();
  process.chdir(own);
  t.teardown(() => process.chdir(before));
  const data = scratchFile('rows.tsv', ROWS.map(({ text, concept }) => `${text}\t${concept}\n`).join(''));
  const flags = ['--grid', 'encoder=encoder', '--grid', 'epochs=4', '--folds', '0', '--redis', redis.url];
  const run = () => bertmcn(['experiment', '--data', data, ...flags, '-o', scratchFile('results')]);

  const wrong = launch(t, ['worker', '--redis', redis.url], { PWD: elsewhere });
  await wrong.reported(/takes experiments' runs/);
  const refused = await run();
  t.is(refused.status, 1);
  t.regex(
    refused.stderr,
    /error: No worker can take it\. Worker \S+: encoder is not what the experiment started with/,
  );
  t.regex(wrong.log(), /Refused run 1 of job \w+: encoder is not/);

  await workerOn(t, redis.url);
  t.is((await run()).status, 0);
  t.notRegex(wrong.log(), /Started/);
});

withRedis('a worker that is stopped hands its run to another', async (t) => {
  const redis = await startRedis(t);
  const seen: string[] = [];
  const first = await workerOn(t, redis.url, {
    onProgress(event) {
      seen.push(event.message ?? event.type);
      if (event.type === 'step') void first.close();
    },
  });
  const running = experimentOnWorkers({
    study: { title: 'Long', options: CLASSIFIER, dataSets: [{ data: ROWS }] },
    folds: [0],
    output: scratchFile('results'),
    redis: redis.url,
  });
  await until(() => seen.includes('step'));
  await first.close();
  const next = await workerOn(t, redis.url);
  t.is((await running).studies[0].dataSets[0].variants[0].runs[0].history.length, CLASSIFIER.epochs);
  t.notRegex(seen.join(), /Finished|Failed/);
  t.regex(next.notices().join(), /Started run 1/);
});
