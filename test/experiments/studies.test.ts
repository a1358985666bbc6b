import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'ava';
import { SaxesParser } from 'saxes';
import { findDataSet } from '../../lib/experiments/data/data-sets.js';
import { report } from '../../lib/experiments/index.js';
import { methodOf } from '../../lib/experiments/run/identity.js';
import { openStudy, PAPER_STUDIES } from '../../lib/experiments/study/study.js';
import { listVariants, publishedFor } from '../../lib/experiments/study/variants.js';
import { listPresets } from '../../lib/pretrained/index.js';
import { resolveTrainOptions } from '../../lib/tasks/normalize/train/options.js';
import { bertmcn, results } from '../cli/support.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { conllFile, labelledPairs, TINY, taggedTexts, UMLSBERT } from '../tasks/labelling/support.js';
import { CONCEPTS, fails, TESTING, TINY_BERT, TRAINING, trainTiny, VALIDATION } from '../tasks/support.js';
import { CLASSIFIER, ONE_FOLD, study } from './support.js';

const QUICK = { title: 'Quick', options: { ...CLASSIFIER, epochs: 1 } };
const tsv = (rows) => rows.map(({ text, concept }) => `${text}\t${concept}\n`).join('');
const textOf = (...path) => readFileSync(join(...path), 'utf8');

test('a run is what train and evaluate give, from fresh weights, with its rows written out', async (t) => {
  const { variants, comparisons, folds, output } = await study({
    study: {
      title: 'Epochs',
      options: CLASSIFIER,
      grid: { epochs: [1, 8] },
      published: [{ dataSet: 'tiny', where: { epochs: 8 }, score: 0.5 }],
    },
    dataSets: [ONE_FOLD],
    seeds: [1, 2],
  });
  await using model = await trainTiny({ ...CLASSIFIER, data: TRAINING, terminology: CONCEPTS, seed: 2 });
  const [short, long] = variants;
  t.like(long.runs[1], {
    fold: 0,
    seed: 2,
    accuracy: (await model.evaluate(ONE_FOLD.test)).accuracy,
    history: model.info.history,
  });
  t.deepEqual([short.published, long.published, long.unseen.examples], [undefined, 0.5, 120]);
  t.like(folds, [{ train: 120, test: 60, seen: 0 }]);
  t.like(comparisons, [{ first: 'epochs 1', second: 'epochs 8', rows: 60 }]);
  t.true(
    comparisons[0].adjustedP < 0.001 &&
      Math.abs(comparisons[0].difference - long.accuracy.mean + short.accuracy.mean) < 1e-12,
  );
  const rows = textOf(output, short.runs[0].predictions)
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((row) => row.split(','));
  t.deepEqual(
    rows.map(([, text]) => text),
    ONE_FOLD.test.map(({ text }) => text),
  );
  t.is(rows.filter(([, , expected, given]) => expected === given).length / 60, short.runs[0].accuracy);
  for (const file of ['report.html', 'report.md', 'report.json'])
    t.false(textOf(output, file).includes(rows[0][1]));
});

test('an interrupted study carries on, and only a changed input is run again', async (t) => {
  const encoder = scratchFolder({});
  cpSync(TINY_BERT, encoder, { recursive: true });
  const data = scratchFile('all.tsv', tsv(TRAINING));
  const [stop, output] = [new AbortController(), scratchFile('results')];
  const options = { study: QUICK, dataSets: [{ data, foldCount: 3 }], grid: { encoder: [encoder] }, output };
  const onProgress = ({ message }) => message?.startsWith('Run 3') && stop.abort();
  await fails(t, study({ ...options, signal: stop.signal, onProgress }), 'ABORTED');
  t.like(await study({ ...options, reportOnly: true }), {
    started: [],
    variants: [{ notRun: '1 of its 3 runs are not done.' }],
  });
  const count = async (changes) => (await study({ ...options, ...changes })).started.length;
  const { started, variants } = await study(options);
  t.is(started.length, 1);
  t.is(
    await count({
      grid: { encoder: [TINY_BERT], trainShare: [1] },
      threads: 2,
      study: { ...QUICK, title: 'Renamed' },
    }),
    0,
  );
  t.is(await count({ folds: [1], seeds: [1, 2] }), 1);
  writeFileSync(join(output, variants[0].runs[0].predictions.replace('.csv', '.json')), '{"seconds":');
  t.is(await count(), 1);
  writeFileSync(join(encoder, 'config.json'), textOf(encoder, 'config.json').replace('1e-12', '1e-6'));
  t.is(await count({ folds: [0] }), 1);
  writeFileSync(data, tsv(TRAINING.slice(1)));
  t.is(await count({ folds: [0] }), 1);
});

test('what cannot be had or diverges is listed as not run, and the rest goes on', async (t) => {
  const { variants, report, output } = await study({
    study: QUICK,
    dataSets: [ONE_FOLD, 'twadr-l'],
    dataFolder: scratchFolder({}),
    grid: { encoder: ['biobert-pmc', TINY_BERT], learningRate: [1e30, 1e-3] },
  });
  t.deepEqual(
    variants.map(({ notRun }) => /no copy on the hub|loss became/.exec(notRun ?? '')?.[0]),
    ['no copy on the hub', 'no copy on the hub', 'loss became', undefined],
  );
  t.is(variants[3].runs.length, 1);
  const frozen = await study({ study: QUICK, dataSets: [ONE_FOLD], grid: { freeze: [3, 2] } });
  t.deepEqual(
    frozen.variants.map(({ notRun }) => /has 2 layers/.test(notRun)),
    [true, false],
  );
  t.regex(report.studies[0].dataSets[1].notRun, /TwADR-L\.fold-\{fold\}\.train\.txt.*zenodo/);
  t.regex(textOf(output, 'report.md'), /\| biobert-pmc, learningRate 1e-3 \| not run \|/);
  await fails(
    t,
    study({ study: QUICK, dataSets: [ONE_FOLD], grid: { encoder: ['biobert-pmc'] } }),
    'NOT_FOUND',
    /no copy/,
  );
});

test('a fault shows before any run, and leaves nothing behind', async (t) => {
  const output = scratchFile('results');
  const refused = (changes, ...error) =>
    fails(t, study({ study: QUICK, dataSets: [ONE_FOLD], output, ...changes }), ...error);
  await refused({ grid: { epoch: [1] } }, 'INVALID_OPTION', /Did you mean 'epochs'/);
  await refused({ grid: { batchSize: [4, 0] } }, 'INVALID_OPTION', /'batchSize'/);
  await refused({ grid: { tfidf: [false, true] } }, 'INVALID_OPTION', /tfidf needs a baseline/);
  await refused(
    { grid: { epochs: [...Array(40).keys()], patience: [...Array(40).keys()] } },
    'LIMIT_EXCEEDED',
  );
  await refused({ folds: [1] }, 'INVALID_OPTION', /tiny has no fold 1/);
  await refused({ study: 'table2' }, 'NOT_FOUND', /Did you mean 'table-2'/);
  await refused(
    { study: scratchFile('s.json', '{"title":"a","seed":[1]}') },
    'INVALID_OPTION',
    /s\.json: unknown option 'seed'/,
  );
  const folder = scratchFolder({
    'a1.tsv': tsv(TRAINING),
    'a2.tsv': `${tsv(TRAINING)}sore\tS99\n`,
    'b1.tsv': tsv(TESTING),
    'b2.tsv': tsv(TESTING),
  });
  await refused(
    { dataFolder: folder, dataSets: [{ data: 'a{fold}.tsv', test: 'b{fold}.tsv', terminology: CONCEPTS }] },
    'BAD_DATA',
    /a2\.tsv:121: concept 'S99'/,
  );
  t.false(existsSync(output));
  await refused({ output: folder }, 'OUTPUT_REFUSED', /holds other files/);
});

test("users' text stays text in the HTML, the Markdown and the plots", async (t) => {
  const hostile = '<script>|&"[a](b)\u0007';
  const { output } = await study({
    study: {
      ...QUICK,
      title: hostile,
      variants: [1, 2].map((at) => ({ name: hostile + at, options: {} })),
      grid: { freeze: [false, 1] },
    },
    dataSets: [
      {
        ...ONE_FOLD,
        name: `../${hostile}`,
        terminology: CONCEPTS.map((concept) => ({ ...concept, name: hostile + concept.id })),
      },
    ],
  });
  const [html, markdown] = [textOf(output, 'report.html'), textOf(output, 'report.md')];
  t.false(/<script|\p{Cc}(?<!\n)/u.test(html) || /(?<!\\)<script|(?<!\\)\[a\]/.test(markdown));
  t.notRegex(html, /(src|href)="(?!#)/);
  const plots = [...markdown.matchAll(/^!\[.*\]\((.*)\)$/gm)].map(([, path]) => path);
  t.deepEqual(
    plots.map((path) => path.split('/')[1]).sort(),
    readdirSync(join(output, 'report-plots')).sort(),
  );
  t.deepEqual([plots.length, html.match(/<svg/g).length], [4, 4]);
  for (const plot of plots) {
    const [parser, texts] = [new SaxesParser(), []];
    parser.on('text', (text) => texts.push(text));
    parser.write(textOf(output, plot)).close();
    t.true(
      texts.some((text) => text.startsWith('<script>|&"')),
      plot,
    );
  }
});

test("the paper's recipes are valid, leave no option to a default, and have a place for each published figure", async (t) => {
  const presets = (await listPresets()).map(({ name }) => name);
  const checkpoint = {
    name: 'base',
    config: { layers: 12, hiddenSize: 768, maxPositions: 512, positionOffset: 0 },
  };
  const sizes = {};
  for (const name of [...PAPER_STUDIES, 'gates', 'umlsbert']) {
    const { study } = await openStudy(name);
    const variants = listVariants(study, {}, name);
    const sets = await Promise.all(study.dataSets.map((set) => findDataSet(set)));
    sizes[name] = variants.length;
    t.is(
      sets.flatMap((set) => variants.flatMap((variant) => publishedFor(study, set.name, variant) ?? []))
        .length,
      study.published?.length ?? 0,
      name,
    );
    for (const { options } of variants) {
      t.true(presets.includes(options.encoder));
      const method = await methodOf(options, sets[0].task);
      if (method.kind === 'normalize') t.like(options, { head: 'classifier', exactMatch: false });
      const settings =
        method.kind === 'normalize' ? resolveTrainOptions(method.options, checkpoint, 100) : method.options;
      const unstated = Object.keys(settings).filter((option) => !(option in options));
      t.deepEqual(
        unstated.filter(
          (option) =>
            !['synonymsPerEpoch', 'lend', 'balance', 'foldCount', 'seed', 'casing'].includes(option),
        ),
        [],
        name,
      );
    }
  }
  t.deepEqual(sizes, {
    'table-2': 20,
    'table-3': 9,
    'figure-3': 8,
    'table-4': 9,
    'learning-rates': 5,
    gates: 3,
    umlsbert: 4,
  });
});

test('a study of tagging and pairs reports F1 or accuracy, validation, time and parameters', async (t) => {
  const { device, threads, ...options } = TINY;
  const { report, output } = await study({
    study: {
      title: 'Tasks',
      options: { ...options, epochs: 6, holdout: 0.1 },
      grid: { encoder: [TINY_BERT, UMLSBERT] },
      seeds: [1, 2],
    },
    dataSets: [
      { task: 'tag', data: conllFile(taggedTexts(80, 'train')), test: taggedTexts(20, 'test') },
      { task: 'pairs', data: labelledPairs(80, 'all'), foldCount: 2, split: 'random' },
    ],
    folds: [0],
  });
  const [tag, pairs] = report.studies[0].dataSets.map(({ variants }) => variants);
  t.true(tag[0].f1.mean > 0.9 && tag[0].validation.mean > 0.8, JSON.stringify(tag[0].f1));
  t.deepEqual(
    [tag[1].parameters - tag[0].parameters, tag[0].parameters - pairs[0].parameters],
    [4 * 32, 2 * 33],
  );
  t.deepEqual([pairs[0].f1, pairs[0].runs.length], [undefined, 2]);
  t.regex(
    textOf(output, 'report.md'),
    /\| Variant \| F1 \| Validation \| Runs \| Seconds a run \| Parameters \|/,
  );
  await fails(
    t,
    study({ study: QUICK, dataSets: [{ task: 'pairs', data: labelledPairs(9, 'few') }] }),
    'INVALID_OPTION',
    /pairs has no option 'head'/,
  );
});

test("one model's report has its scores, its learning curves and its confusions", async (t) => {
  const folder = scratchFile('model');
  await using model = await trainTiny({
    ...CLASSIFIER,
    epochs: 2,
    data: TRAINING,
    validation: VALIDATION,
    terminology: CONCEPTS,
    output: folder,
  });
  const [data, output] = [
    scratchFile('test.json', TESTING.map((row) => JSON.stringify(row)).join('\n')),
    scratchFile('r.json'),
  ];
  const evaluation = await report(model, data, { output });
  t.deepEqual(evaluation, await model.evaluate(data));
  const written = JSON.parse(textOf(output));
  t.like(written, { accuracy: evaluation.accuracy, unseen: evaluation.unseen, errors: undefined });
  t.is(written.riskCoverage.at(-1).risk, evaluation.errorRate);
  const page = join(dirname(output), 'r.html');
  t.regex(await results('evaluate', folder, data, '--report', page), /^Accuracy/m);
  t.is(textOf(page).match(/<svg/g).length, 3);
  t.true(textOf(page).includes(written.confusions[0].expected.name));
  await fails(t, report(model, data, { output: data }), 'OUTPUT_REFUSED');
  await fails(t, report(model, data, { output: 'r.pdf' }), 'INVALID_OPTION', /\.html, \.md or \.json/);
});

test("the command line runs a grid on the user's own data, and says what the paper's studies need", async (t) => {
  const [data, output] = [scratchFile('mine.tsv', tsv(TRAINING)), scratchFile('results')];
  const grid = [`encoder=${TINY_BERT}`, 'epochs=1', 'learning-rate=1e-3', 'highway=off,sigmoid'].flatMap(
    (axis) => ['--grid', axis],
  );
  const printed = await results(
    'experiment',
    'gates',
    '--data',
    data,
    '--fold-count',
    '2',
    ...grid,
    '--threads',
    '1',
    '-o',
    output,
  );
  t.regex(
    printed,
    /\(mine\.tsv, with .*tiny-bert\)\n.*\n +highway off +\d+\.\d\d ± \d+\.\d\d +2\n +highway sigmoid /,
  );
  const { status, stderr } = await bertmcn([
    'experiment',
    'table-4',
    '--data-folder',
    dirname(data),
    '-o',
    output,
  ]);
  t.is(status, 1);
  t.regex(stderr, /needs .*cadec-custom\/train_\{fold\}\.tsv.*github\.com.*--data-folder/);
  t.like(await bertmcn(['experiment', '--split', 'random', '-o', output]), {
    status: 2,
    stderr: 'error: --split describes your own data. Give --data too.\n',
  });
});
