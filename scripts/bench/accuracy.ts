// Trains on each fold of a public data set and scores its test part. See docs/results/accuracy.md.
//   npx tsx scripts/bench/accuracy.ts DATA_FOLDER SET [--folds 0,1] [--options JSON] [--work FOLDER]
// --tune scores validation data instead. --int8 predicts in int8. --distill JSON scores a student with these options.
// Each fold's model is saved under --work, so a run that was interrupted carries on.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { distill, type Evaluation, load, type TrainOptions, train } from '../../lib/index.js';
import { cachePath } from '../../lib/io/paths.js';
import { DATA_SETS, tuningFold } from './data-sets.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    folds: { type: 'string' },
    options: { type: 'string', default: '{}' },
    work: { type: 'string', default: cachePath('accuracy') },
    tune: { type: 'boolean' },
    int8: { type: 'boolean' },
    distill: { type: 'string' },
  },
});
const [root, name] = positionals;
const set = DATA_SETS[name];
if (!set) throw new Error(`Give the data's folder and one of: ${Object.keys(DATA_SETS).join(', ')}.`);
const options: TrainOptions = JSON.parse(values.options);
const { threads, ...deciding } = options;

const percent = (share: number | null | undefined) =>
  share == null || Number.isNaN(share) ? '-' : (100 * share).toFixed(1);
const total = (results: Evaluation[], count: (result: Evaluation) => number) =>
  results.reduce((sum, result) => sum + count(result), 0);

/** Accuracy is the mean over the folds, as papers report it. The other figures are pooled. */
function report(label: string, results: Evaluation[], seconds = ''): void {
  const rows = total(results, ({ examples }) => examples);
  const pooled = (share: (result: Evaluation) => number) =>
    total(results, (result) => share(result) * result.examples) / rows;
  const group = (key: 'seen' | 'unseen') => {
    const count = total(results, (result) => result[key]?.examples ?? 0);
    const right = total(results, (result) => (result[key]?.examples ?? 0) * (result[key]?.accuracy ?? 0));
    return `${percent(right / count)} (${count})`;
  };
  const coverage = pooled((result) => result.coverage);
  const cells = [
    label,
    percent(total(results, ({ accuracy }) => accuracy) / results.length),
    group('seen'),
    group('unseen'),
    percent(pooled(({ topKAccuracy }) => topKAccuracy)),
    percent(coverage),
    percent(pooled((result) => result.coverage * (result.errorRate ?? 0)) / coverage),
    percent(pooled(({ calibrationError }) => calibrationError)),
    seconds,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}

console.log(
  '| Fold | Accuracy | Seen (rows) | Unseen (rows) | Top 5 | Answered | Wrong answers | Calibration error | Seconds |',
);
const results: Evaluation[] = [];
for (const number of values.folds?.split(',').map(Number) ?? Array(set.folds).keys()) {
  const fold = await (values.tune ? tuningFold(set, root, number) : set.open(root, number));
  const start = performance.now();
  const folderFor = (...choices: unknown[]) => {
    const variant = createHash('sha256').update(JSON.stringify([deciding, values.tune, ...choices]));
    return join(values.work, `${name}-${variant.digest('hex').slice(0, 8)}-${number}`);
  };
  const [trained, output] = [folderFor(), values.distill ? folderFor(values.distill) : folderFor()];
  const isNew = !existsSync(output);
  if (!existsSync(trained)) await (await train({ ...fold.train, ...options, output: trained })).dispose();
  if (values.distill && isNew) {
    await using teacher = await load(trained, { threads });
    const { data: phrases, validation } = fold.train;
    await (await distill({ teacher, phrases, validation, ...JSON.parse(values.distill), output })).dispose();
  }
  const seconds = isNew ? ((performance.now() - start) / 1000).toFixed(0) : '';
  await using model = await load(output, { threads, precision: values.int8 ? 'int8' : 'fp32' });
  results.push(await model.evaluate(fold.test));
  report(String(number), results.slice(-1), seconds);
}
if (results.length > 1) report('All', results);
