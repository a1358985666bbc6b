// Simulates a team that labels what each method picks from a fold's training rows. See docs/results/labelling.md.
//   npx tsx scripts/bench/labelling/suggest.ts DATA_FOLDER SET [--folds 0,1] [--plot FILE] [--work FOLDER]
// --tune scores validation data instead. --train also trains a model on 200 suggested labels of the first fold.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { meanOf } from '../../../lib/experiments/metrics/statistics.js';
import { linePlot } from '../../../lib/experiments/report/plot.js';
import { type Model, train } from '../../../lib/index.js';
import { cachePath } from '../../../lib/io/paths.js';
import { fingerprint } from '../../../lib/tokenizer/keys.js';
import { Random } from '../../../lib/training/random.js';
import { type Fold, namesModel, ONE_THREAD, openFold, percent, printRow, type Row } from './folds.js';

const BUDGETS = [50, 100, 200, 400];
const TRAINED_BUDGET = 200;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    folds: { type: 'string', default: '0' },
    plot: { type: 'string' },
    work: { type: 'string', default: cachePath('labelling') },
    tune: { type: 'boolean' },
    train: { type: 'boolean' },
  },
});
const [root, name] = positionals;

/** Each method's picks for a budget. The labeller gives a phrase the label of its first row. */
async function methodsOf(model: Model, { pool }: Fold) {
  const phrases = new Map<number, Row & { count: number }>();
  for (const row of pool) {
    const phrase = phrases.get(fingerprint(row.text)) ?? { ...row, count: 0 };
    phrases.set(fingerprint(row.text), { ...phrase, count: phrase.count + 1 });
  }
  const shuffled = new Random(1, 'pool').sample([...phrases.values()]);
  const predictions = await model.predict(shuffled.map(({ text }) => text));
  const all = shuffled.map((row, at) => ({ ...row, prediction: predictions[at] }));
  const inexact = all.filter(({ prediction }) => prediction.status !== 'exact');
  const first = (rows: Row[]) => async (budget: number) => rows.slice(0, budget);
  return {
    Random: first(all),
    'Least confident': first(all.toSorted((a, b) => a.prediction.confidence - b.prediction.confidence)),
    'Most frequent, not exact': first(inexact.toSorted((a, b) => b.count - a.count)),
    suggest: async (budget: number) =>
      (
        await model.suggest(
          shuffled.flatMap(({ text, count }) => Array(count).fill(text)),
          { budget },
        )
      ).label.flatMap(({ text }) => phrases.get(fingerprint(text)) ?? []),
  };
}

async function reportTrained({ terminology, test }: Fold, data: Row[]): Promise<void> {
  await using model = await train({ terminology, data, ...ONE_THREAD });
  const { accuracy, coverage, errorRate, calibrationError } = await model.evaluate(test);
  const scores = [accuracy, coverage, errorRate ?? 0, calibrationError].map(percent);
  printRow('Trained', 'Calibrated on', 'Accuracy', 'Answered', 'Wrong answers', 'Calibration error');
  printRow(data.length, model.info.calibration?.examples ?? 0, ...scores);
}

/** By method: each fold's accuracy with no labels, and at each budget. */
const curves = new Map<string, number[][]>();
for (const [at, number] of values.folds.split(',').map(Number).entries()) {
  const fold = await openFold(root, name, number, values.tune);
  await using model = await namesModel(fold, join(values.work, name));
  const start = await model.evaluate(fold.test);
  console.log(
    `Fold ${number}: ${fold.test.length} test rows; calibration error ${percent(start.calibrationError)}.`,
  );
  const methods = await methodsOf(model, fold);
  for (const [method, pick] of Object.entries(methods)) {
    const curve = [start.accuracy];
    for (const budget of BUDGETS) {
      await using next = await model.update({ examples: await pick(budget) });
      curve.push((await next.evaluate(fold.test)).accuracy);
    }
    curves.set(method, [...(curves.get(method) ?? []), curve]);
  }
  if (values.train && at === 0) await reportTrained(fold, await methods.suggest(TRAINED_BUDGET));
}

const series = [...curves].map(([method, folds]) => ({
  name: method,
  points: [0, ...BUDGETS].map((x, at) => ({ x, y: 100 * meanOf(folds.map((curve) => curve[at])) })),
}));
printRow('Labels', 0, ...BUDGETS);
for (const { name: method, points } of series) printRow(method, ...points.map(({ y }) => y.toFixed(1)));
if (values.plot) await writeFile(values.plot, linePlot(series, { x: 'Labels', y: 'Accuracy, %' }));
