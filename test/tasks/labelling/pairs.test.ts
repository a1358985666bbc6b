import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import test from 'ava';
import { load, type PairClassifier, pretrain, train } from '../../../lib/index.js';
import { bertmcn, results } from '../../cli/support.js';
import { collect, scratchFile, scratchFolder } from '../../data/support.js';
import { fails, fixture, ONE_CORE } from '../support.js';
import { labelledPairs, TINY, UMLSBERT } from './support.js';

const [DATA, CHECKS] = [labelledPairs(160, 'train'), labelledPairs(60, 'test')];
const FOLDER = scratchFile('pairs');
let model: PairClassifier;
test.before(async () => {
  model = await train({ task: 'pairs', ...TINY, encoder: UMLSBERT, data: DATA, epochs: 15, output: FOLDER });
});

test('a classifier of pairs learns which text is which, and is saved whole', async (t) => {
  const { accuracy, byLabel, examples } = await model.evaluate(CHECKS);
  t.true(accuracy > 0.95, String(accuracy));
  t.is(
    Object.values(byLabel).reduce((sum, { support }) => sum + support, 0),
    examples,
  );
  t.like(model.info, { task: 'pairs', labels: ['first', 'neither', 'second'], semanticTypes: 4 });
  await using loaded = await load(FOLDER, { task: 'pairs', ...ONE_CORE });
  t.deepEqual(await loaded.predict(CHECKS), await model.predict(CHECKS));
  const [streamed] = await collect(
    loaded.predictStream([{ id: 'a', first: 'and', second: 'pain '.repeat(100) }]),
  );
  t.like(streamed, { id: 'a', truncated: true });
  t.like(await model.evaluate([{ ...CHECKS[0], label: 'other' }]), {
    accuracy: 0,
    unknownLabels: ['other'],
    errors: [{ expected: 'other' }],
  });
  await fails(t, model.predict('pain'), 'INVALID_OPTION', /must be \{ first, second \}/);
  await fails(
    t,
    train({ task: 'pairs', ...TINY, data: DATA.map((pair) => ({ ...pair, label: 1 })) }),
    'BAD_DATA',
    /every pair has the label '1'/,
  );
});

test('an encoder with no segments, or whose saved pooler is zeros, learns pairs too', async (t) => {
  const noPooler = scratchFolder({});
  cpSync(TINY.encoder, noPooler, { recursive: true });
  const weights = `${noPooler}/model.safetensors`;
  writeFileSync(weights, readFileSync(weights, 'latin1').replaceAll('"pooler.', '"unused.'), 'latin1');
  const { encoder: zeros } = await pretrain({
    ...ONE_CORE,
    encoder: noPooler,
    corpus: ['pain'],
    steps: 1,
    output: scratchFile('zeros'),
  });
  for (const encoder of [fixture('encoders', 'tiny-roberta'), zeros]) {
    const output = scratchFile('model');
    await using trained = await train({
      task: 'pairs',
      ...TINY,
      encoder,
      pooling: 'cls',
      data: DATA,
      epochs: 20,
      output,
    });
    await using loaded = await load(output, { task: 'pairs', ...ONE_CORE });
    const { accuracy } = await loaded.evaluate(CHECKS);
    t.true(accuracy > 0.9, `${encoder}: ${accuracy}`);
    t.is(loaded.info.modelId, trained.info.modelId);
  }
});

(process.env.BERTMCN_TEST_HUB ? test : test.skip)(
  "bert-base-cased with 44 types and 3 labels has the paper's parameters",
  async (t) => {
    const words =
      'the of and in to was is for on as with that by he at from his it an are were which be this had or also has not her she but have one their first its after new who they two all'.split(
        ' ',
      );
    const tokenTable = scratchFile('table.txt', words.map((word, at) => `${word}|C${at}|T${at}\n`).join(''));
    const { encoder, semanticTypes } = await pretrain({
      encoder: 'bert-base-cased',
      tokenTable,
      corpus: ['the pain'],
      batchSize: 1,
      output: scratchFile('encoder'),
    });
    t.is(semanticTypes, 44);
    await using base = await train({
      task: 'pairs',
      encoder,
      data: DATA.slice(0, 12),
      epochs: 1,
      freeze: 12,
    });
    t.is(base.info.parameters, 108_346_371);
  },
);

test('the command line scores and labels pairs', async (t) => {
  const rows = CHECKS.map(({ first, second, label }) =>
    JSON.stringify({ sentence1: first, sentence2: second, gold_label: label }),
  );
  const file = scratchFile('mli_test_v1.jsonl', rows.join('\n'));
  t.regex(await results('evaluate', FOLDER, file), /^Accuracy +(9\d|100)\.\d%$/m);
  t.regex(await results('predict', FOLDER, 'pain and', 'it is'), /^pain and +\| +it is +first +\d/);
  const table = (await results('predict', FOLDER, '--input', file)).trimEnd().split('\n');
  t.deepEqual([table[0], table.length], ['line,first,second,label,confidence,truncated', 61]);
  t.like(await bertmcn(['predict', FOLDER, 'pain']), { status: 2 });
  const flags = ['--task', 'pairs', '--encoder', TINY.encoder, '--threads', '1', '-o', scratchFile('model')];
  t.regex(await results('train', file, ...flags, '--epochs', '1'), /Labels +first, neither, second/);
  t.regex(
    (await bertmcn(['train', file, ...flags, '--head', 'concept'])).stderr,
    /--head is not for --task pairs/,
  );
});
