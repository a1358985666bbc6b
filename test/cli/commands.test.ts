import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import test from 'ava';
import { originalCell } from '../../lib/data/tables/row.js';
import { openTable } from '../../lib/data/tables/table.js';
import { writeTable } from '../../lib/data/tables/write.js';
import { TypedCell } from '../../lib/data/tables/xlsx/typed-cell.js';
import {
  type Evaluation,
  load,
  type ModelInfo,
  type Prediction,
  type UpdateReport,
} from '../../lib/index.js';
import { loadRuntime } from '../../lib/model/device.js';
import { scratchFile } from '../data/support.js';
import { bertmcn, fixture, jsonLines, labelled, results, TINY } from './support.js';

const DATA = labelled(['all day', 'at night', 'a lot', 'always']);
const MODEL = scratchFile('my model');
const ONE_THREAD = ['--threads', '1'];
const predict = (...words: string[]) => results('predict', MODEL, ...ONE_THREAD, ...words);

async function trained(...words: string[]): Promise<{ folder: string; info: ModelInfo }> {
  const folder = scratchFile('model');
  await results('train', ...TINY, '--output', folder, ...words);
  await using model = await load(folder, { threads: 1 });
  return { folder, info: model.info };
}

let training: Awaited<ReturnType<typeof bertmcn>>;
test.before(async () => {
  // A command would answer a missing addon by compiling it.
  await loadRuntime();
  training = await bertmcn(['train', DATA, ...TINY, '--epochs', '2', '--output', MODEL]);
});

test('train reports on stderr and sums up on stdout', (t) => {
  t.is(training.status, 0, training.stderr);
  t.regex(training.stderr, /^Training: epoch 2\/2, loss \d\.\d{3}$/m);
  t.regex(training.stdout, /^Concepts +3\b.*\nCalibration +none/m);
  t.true(training.stdout.endsWith(`bertmcn predict '${MODEL}' "a phrase"\n`));
});

test('flags win over a recipe, and those left out leave it alone', async (t) => {
  const recipe = JSON.parse(readFileSync(fixture('../../models/recipes/bertmcn.json'), 'utf8'));
  const given = ['--epochs', '1', '--highway', 'off', '--freeze', '0', '--no-dropout', '--warmup', '.25'];
  const { info } = await trained(DATA, '--recipe', 'bertmcn', ...given);
  const { encoder: _, ...kept } = recipe;
  t.like(info.training, { ...kept, epochs: 1, highway: false, freeze: 0, dropout: false, warmup: 0.25 });
  const opposite = ['--freeze', 'none', '--highway', 'sigmoid', '--no-merge-repeats', '--no-exact-match'];
  const plain = await trained('--data', DATA, '--epochs', '0', ...opposite);
  t.like(plain.info.training, { freeze: false, highway: 'sigmoid', mergeRepeats: false, exactMatch: false });
});

test('train filters a terminology', async (t) => {
  const filters = ['--subtree', 'DEMO:0002', '--system', 'urn:demo', '--terminology-version', '7'];
  const { info } = await trained(
    '--terminology',
    fixture('terminologies/symptoms.obo'),
    '--epochs=0',
    ...filters,
  );
  t.like(info, { concepts: 2, terminology: { system: 'urn:demo', version: '7' } });
  const table = scratchFile('names.txt', 'Rash;R1;skin\nCough;R2;chest\n');
  const columns = ['--no-terminology-header', '--id-column', '2', '--terminology-name-column', '1'];
  const { folder } = await trained('--terminology', table, '--epochs=0', ...columns);
  t.regex(await results('predict', folder, 'Cough', ...ONE_THREAD), /^Cough +Cough +R2 /m);
});

test('predict aligns its text, lists candidates when unsure, and disarms control characters', async (t) => {
  const lines = (await predict('Headache', '\x1b[2Jhead\npain', '--min-confidence', '1', '-k', '2')).split(
    '\n',
  );
  t.regex(lines[0], /^Phrase +Concept +Id +Confidence {2}Status$/);
  t.regex(lines[1], /^Headache +Headache +007 +100\.0% {2}exact$/);
  t.is(lines[1].indexOf('007'), lines[0].indexOf('Id'));
  t.regex(lines[3], /^\\u001b\[2Jhead pain +- +(unsure|no-match)$/);
  t.regex(lines[4], /^ +1\. \w+ +00\d +\d+\.\d%$/);
  t.is((await predict('Headache')).split('\n').length, 3);
});

test('--json gives what the library gives, and --fhir a line for every row', async (t) => {
  const phrases = ['head pain at night', 'Nausea'];
  await using model = await load(MODEL, { threads: 1 });
  const options = { topK: 2, exactMatch: false };
  const printed = await predict(...phrases, '--json', '--top-k', '2', '--no-exact-match');
  t.deepEqual(jsonLines(printed), await model.predict(phrases, options));
  const [coded, blank] = jsonLines<object>(await predict('Nausea', '', '--fhir'));
  t.deepEqual(coded, { coding: [{ code: '008', display: 'Nausea', userSelected: false }], text: 'Nausea' });
  t.deepEqual(Object.keys(blank), ['extension']);
});

test('--input keeps every row and column', async (t) => {
  const input = scratchFile('in.csv', 'case,text,status\n01,Headache,open\n02,,shut\n03,"Nausea",open\n');
  const lines = (await predict('--input', input, '-k', '1')).replace(/[0-9a-f]{16}/g, 'ID').split('\n');
  t.deepEqual(lines, [
    'case,text,status,concept_id,concept_name,confidence,status_2,candidates,truncated,model_id,unsupported_language',
    '01,Headache,open,007,Headache,1,exact,007 Headache (1.00),false,ID,false',
    '02,,shut,,,0,empty,,false,ID,false',
    '03,Nausea,open,008,Nausea,1,exact,008 Nausea (1.00),false,ID,false',
    '',
  ]);
});

test('a terminal gets readable text, and no control character in any format', async (t) => {
  const input = 'text\nNausea\nhead\x9b\x1bpain\n';
  for (const flags of [[], ['--format', 'csv'], ['--json'], ['--fhir']]) {
    const { stdout } = await bertmcn(['predict', MODEL, ...ONE_THREAD, ...flags], { input, isTTY: true });
    t.regex(stdout, flags.length === 0 ? /^Phrase / : /Nausea/);
    t.notRegex(stdout, /[^\P{Cc}\n]/u);
    if (flags[0] === '--json') t.is(jsonLines<Prediction>(stdout)[1].text, 'head\x9b\x1bpain');
  }
});

test('an empty pipe gets a warning', async (t) => {
  const outcome = await bertmcn(['predict', MODEL, '--json'], { input: '' });
  t.like(outcome, {
    status: 0,
    stdout: '',
    stderr: 'warning: The input has no rows, so nothing was predicted.\n',
  });
});

test('a cell that is too long names its row, and leaves no output', async (t) => {
  const input = scratchFile('in.csv', `text\nNausea\n${'a'.repeat(100_001)}\n`);
  const output = scratchFile('out.csv');
  const { status, stderr } = await bertmcn(['predict', MODEL, ...ONE_THREAD, '-i', input, '-o', output]);
  t.is(status, 1);
  t.true(stderr.startsWith(`error: ${input}:3: the phrase has 100001 characters`));
  t.false(existsSync(output));
});

test('a MedDRA model adds its PT', async (t) => {
  const { folder } = await trained('--terminology', fixture('terminologies/meddra'), '--epochs', '0');
  const phrase = '"Splitting" head';
  const [row] = jsonLines(await results('predict', folder, phrase, '--format', 'jsonl', ...ONE_THREAD));
  t.like(row, {
    text: phrase,
    concept_id: '19000002',
    pt_id: '19000001',
    pt_name: 'Headache',
    pt_confidence: 1,
  });
  t.regex(await results('predict', folder, phrase, ...ONE_THREAD), /PT: Headache +19000001/);
  const data = scratchFile('test.csv', 'text,concept\nHeadache,19000002\n');
  const scores = await results('evaluate', folder, data, ...ONE_THREAD);
  t.regex(scores, /^Accuracy +0\.0%$.*^At preferred term \(PT\)\n {2}Accuracy +100\.0%$/ms);
});

test('evaluate gives percentages, or fractions as JSON', async (t) => {
  const data = scratchFile('test.tsv', 'Headache\t007\nNausea\t008\nInsomnia\t009\nNausea\t404\n');
  const words = ['evaluate', MODEL, data, '--no-header', ...ONE_THREAD];
  const evaluation: Evaluation = JSON.parse(await results(...words, '--json'));
  t.like(evaluation, { accuracy: 0.75, coverage: 1, errorRate: 0.25, unknownConcepts: ['404'] });
  const text = await results(...words);
  t.regex(
    text,
    /^Accuracy +75\.0%\n {2}seen in training +- {2}of 0 phrases\n {2}unseen +75\.0% {2}of 4 phrases$/m,
  );
  t.regex(text, /^Error among answers +25\.0%$.*count as wrong \(1\):\n {2}404$/ms);
});

test('a TorchScript file predicts and is evaluated', async (t) => {
  const labels = [
    '--labels',
    fixture('torchscript/labels.txt'),
    '--tokenizer',
    fixture('encoders/tiny-bert'),
  ];
  const script = [fixture('torchscript/traced-tuple.pt'), ...labels, ...ONE_THREAD];
  t.regex(await results('predict', ...script, 'dizzy'), /^dizzy +rash +rash +31\.6% +predicted$/m);
  const data = scratchFile('test.csv', 'text,concept\ndizzy,rash\ncannot sleep,insomnia\n');
  t.is(JSON.parse(await results('evaluate', ...script, data, '--json')).accuracy, 0.5);
});

test("calibrate and update may write to the model's own folder", async (t) => {
  const { folder } = await trained(DATA, '--epochs', '0');
  const endings = 'bad mild sharp severe constant little very really morning so too up'.split(' ');
  const inPlace = ['--output', folder, ...ONE_THREAD];
  const summary = await results(
    'calibrate',
    folder,
    labelled(endings),
    '--max-error-rate',
    '0.3',
    ...inPlace,
  );
  t.regex(summary, /^Calibration +on 36 validation phrases, for at most 30\.0% wrong answers$/m);

  const added = endings.map((end) => `X:${end},${end} itch\n`).join('');
  const changes = ['--add', scratchFile('new.csv', `id,name\n${added}`), '--retire', '008,009'];
  const { stdout, stderr } = await bertmcn(['update', folder, ...changes, ...inPlace, '--quiet']);
  t.regex(stdout, /^Added concepts \(12\):\n( {2}X:.* itch\n){10} {2}and 2 more; --json lists them all$/m);
  t.regex(stdout, /^Retired concepts \(2\):\n {2}008 +Nausea +retired$.*008 {2}4 examples dropped/ms);
  t.regex(stdout, /^Next +bertmcn calibrate /m);
  t.regex(stderr, /^warning: The calibration is stale[^\n]*\n$/);
  await using model = await load(folder, { threads: 1 });
  t.is(model.info.concepts, 13);
});

test('distill makes a student, which predicts at another precision', async (t) => {
  const output = scratchFile('student');
  const summary = await results(
    'distill',
    MODEL,
    DATA,
    '--steps',
    '2',
    '--hand-off-below',
    '0.5',
    '-o',
    output,
    ...ONE_THREAD,
  );
  await using student = await load(output, { threads: 1 });
  t.deepEqual(student.info.student, { layers: 1, handOffBelow: 0.5 });
  t.true(summary.includes(student.info.modelId));
  const { modelId } = JSON.parse(
    await results('predict', output, 'queasy', '--precision', 'int8', '--json', ...ONE_THREAD),
  );
  t.is(modelId, `${student.info.modelId}-int8`);
});

for (const [name, line, ...flags] of [
  ['out.csv', 4],
  ['out.tsv', 4],
  ['out.xlsx', 4],
  ['out.jsonl', 3],
  ['whole.jsonl', 3, '--json'],
  ['fhir.jsonl', 3, '--fhir'],
] as const) {
  test(`predict's ${name} serves as codings, whatever the input's own columns`, async (t) => {
    const rows = 'code,concept_id,said,note\n007,007,Headache,a b\n008,008,,c d\n007,007,Nausea,e f\n';
    const output = scratchFile(name);
    await predict('-i', scratchFile('in.csv', rows), '--text-column', 'said', '-o', output, ...flags);
    const changes = ['--retire', '008', '--codings', output, '-o', scratchFile('next'), ...ONE_THREAD];
    const { codings }: UpdateReport = JSON.parse(await results('update', MODEL, ...changes, '--json'));
    t.like(codings, [{ line, id: '008', change: 'retired' }]);
    t.is(codings.length, 1);
  });
}

test('any other table of codings is read with the column flags', async (t) => {
  const codings = scratchFile('coded.csv', 'a,b\n007,sore head\n008,so sick\n');
  const changes = ['--retire=008', '--codings', codings, '--text-column=b', '--concept-column=a'];
  const report = await results('update', MODEL, ...changes, '-o', scratchFile('next'), ...ONE_THREAD);
  t.regex(report, /^Earlier codings to review \(1\):\n {2}line 3 +so sick +008 +Nausea +retired$/m);
});

const OUT = ['--output', scratchFile('never')];
const TABLE = ['--terminology', fixture('terminologies/symptoms.csv')];
const REFUSALS: [words: string[], status: number, message: RegExp][] = [
  [[], 2, /^Usage: bertmcn/],
  [['trian'], 2, /Did you mean train/],
  [['train', DATA], 2, /required option '-o, --output/],
  [['train', ...OUT], 2, /^error: give DATA \(labelled phrases\), --terminology, or both\.\n$/],
  [['train', DATA, ...OUT, '--epochs', '0x2'], 2, /Expected a number/],
  [['train', DATA, ...OUT, '--batch-size', '0'], 2, /^error: --batch-size: expected number to be >=1/],
  [['train', DATA, ...OUT, '--highway', 'relu'], 2, /^error: --highway: .*'relu'/],
  [['train', DATA, ...OUT, '--language', 'en'], 2, /--language applies to --terminology/],
  [['train', ...OUT, ...TABLE, '--terminology-format', 'xml'], 2, /error: --terminology-format: /],
  [['train', DATA, ...OUT, '--text-column', 'said'], 2, /Pass one of them as --text-column\./],
  [['train', DATA, '--output', dirname(DATA)], 1, /^error: Will not write to/],
  [['calibrate', 'absent', DATA, '--output', dirname(DATA)], 1, /^error: Will not write to/],
  [['update', 'absent', '--retire', '007', '--output', DATA], 1, /^error: Will not write to/],
  [['update', MODEL, ...OUT], 2, /nothing to update/],
  [['update', MODEL, ...OUT, '--retire', 'a\\,b'], 2, /--retire: the model has no concept 'a,b'/],
  [['predict', MODEL], 2, /Give a phrase/],
  [['predict', MODEL, 'a', '-i', DATA], 2, /not both/],
  [['predict', MODEL, 'a', '--json', '--fhir'], 2, /cannot be used with/],
  [['predict', MODEL, 'a', '--top-k', '101'], 2, /^error: --top-k: /],
  [['predict', MODEL, 'a', '--subtree', 'X'], 2, /^error: --subtree: 'X' is not a live concept/],
  [['predict', MODEL, 'a', '--labels', DATA], 2, /--labels is for a TorchScript file/],
  [['predict', DATA, 'a'], 2, /give --tokenizer and --labels/],
  [['predict', 'absent', 'a', '-o', 'out.doc'], 2, /Cannot tell which format/],
  [['predict', 'absent', 'a', '-o', 'out.csv', '--json'], 2, /writes JSON Lines/],
  [['predict', 'absent', 'a'], 1, /^error: .*absent[^\n]*\n$/],
  [['predict', MODEL, '-i', DATA, '-o', DATA], 1, /same file/],
];
test('a wrong call ends with 2 and a failure with 1, with a message that names flags', async (t) => {
  const lines = scratchFile('in.jsonl', '"Nausea"\n');
  const overInput = ['predict', MODEL, '-i', lines, '-o', lines, '--json'];
  for (const [words, status, message] of [...REFUSALS, [overInput, 1, /same file/] as const]) {
    const outcome = await bertmcn([...words]);
    t.like(outcome, { status, stdout: '' }, words.join(' '));
    t.regex(outcome.stderr, message);
  }
});

test('doctor, --version and --help succeed', async (t) => {
  const { ok, checks } = JSON.parse(await results('doctor', '--json'));
  t.true(ok);
  t.true(checks.some(({ name }: { name: string }) => name === 'Kernels'));
  t.regex(await results('--version'), /^\d+\.\d+\.\d+\n$/);
  t.regex(await results('train', '--help'), /--no-merge-repeats/);
});

test("predict and annotate keep a workbook's dates and booleans, which JSON shows as text", async (t) => {
  const input = scratchFile('in.xlsx');
  const seen = new TypedCell(45_356, 'dd/mm/yyyy');
  await writeTable(input, {}, ['seen', 'serious', 'text'], [[seen, true, 'a bad headache']]);
  for (const command of ['predict', 'annotate']) {
    const output = scratchFile('out.xlsx');
    await results(command, MODEL, ...ONE_THREAD, '-i', input, '-o', output);
    await using table = await openTable(output, { header: true });
    t.deepEqual(
      [0, 1].map((at) => originalCell(table.sample[0], at)),
      [seen, new TypedCell(true)],
    );
    t.regex(
      await results(command, MODEL, ...ONE_THREAD, '-i', input, '--format', 'jsonl'),
      /"seen":"2024-03-05"/,
    );
  }
});
