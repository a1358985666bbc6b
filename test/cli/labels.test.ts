// The commands that choose, check and compare labels.
import { readFileSync, writeFileSync } from 'node:fs';
import test from 'ava';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, LEARNS, TESTING, TRAINING, textsOf, trainTiny } from '../tasks/support.js';
import { bertmcn, results } from './support.js';

const model = scratchFile('model');
const run = (...words: string[]) => results(...words, '--threads', '1');
test.before(async () =>
  (await trainTiny({ terminology: CONCEPTS, data: TRAINING, ...LEARNS, output: model })).dispose(),
);

test('from suggest to compare, through a table that a person fills in', async (t) => {
  const reports = scratchFile('reports.csv', `text\n${textsOf(TESTING).join('\n')}\n`);
  const [sheet, next, suspects, changes] = ['labels.csv', 'next', 'suspects.csv', 'changes.csv'].map((name) =>
    scratchFile(name),
  );
  await run('suggest', model, reports, '--budget', '20', '-o', sheet);
  const [header, ...rows] = readFileSync(sheet, 'utf8').trim().split('\n');
  t.is(header, 'text,count,set,concept');
  t.deepEqual(
    rows.map((row) => row.replace(/^[^,]+/, '')),
    [...Array(20).fill(',1,label,'), ...Array(10).fill(',1,test,')],
  );
  const second = await run('suggest', model, reports, '--exclude', sheet);
  t.false(rows.some((row) => second.includes(`\n${row.split(',')[0]},`)));

  const filled = rows.map(
    (row, at) => row + (at ? TESTING.find(({ text }) => row.startsWith(`${text},`)).concept : 'S7'),
  );
  writeFileSync(sheet, [header, ...filled, 'knee swelling,1,label,S4'].join('\n'));
  t.regex((await bertmcn(['suggest', model, reports, '-o', sheet])).stderr, /may hold labels/);
  for (const _ of ['once', 'over its own output'])
    t.regex(
      await run('audit', model, sheet, '-o', suspects),
      /line 32 +knee swelling +is S4 Nausea +may be S7/,
    );
  t.regex(
    readFileSync(suspects, 'utf8'),
    /line,text,concept,concept_name,suggested_id,suggested_name,score\n32,/,
  );

  const more = scratchFile('more.csv', `text,concept\n${rows[1].split(',')[0]},S8\nzzz,S1\n`);
  const report = await run('update', model, '--examples', sheet, '--examples', more, '-o', next);
  t.regex(
    report,
    /^Took 22 corrections\.\n\nConflicts \(1\):\n.*now unsure .*\(labels.csv:3\) against S8 Sharp headache \(more.csv:2\)/,
  );
  t.regex(report, /Parent +[0-9a-f]{16}, by update \(corrections 22\)/);
  t.regex(
    await run('evaluate', next, sheet),
    /Phrases +10\n.*95% intervals\n +accuracy +[\d.]+% +to +[\d.]+%/s,
  );
  t.regex(
    await run('compare', model, next, sheet),
    /Phrases +10: .*Gain .* points, 95% interval -[\d.]+ to \+/s,
  );
  for (const _ of ['once', 'over its own output'])
    t.regex(await run('compare', model, next, reports, '-o', changes, '--explain'), /Changed \(\d+\):/);
  t.regex(readFileSync(changes, 'utf8'), /,changed,,.*,S7,Knee swelling,exact,1,correction labels.csv:2\n/);
});

test('--explain adds a last column, and only on request', async (t) => {
  const predict = (...flags: string[]) => run('predict', model, 'head pain', TRAINING[4].text, ...flags);
  t.regex(await predict('--format', 'csv'), /,model_id\n/);
  t.regex(
    await predict('--format', 'csv', '--explain'),
    /,model_id,why\n.*,"name ""Head pain"""\n.*,nearest example item 5\n$/,
  );
  t.regex(await predict('--explain'), /Status +Why\n.*exact +name "Head pain"/);
});

test('no flag silently replaces an earlier one', async (t) => {
  const refused = [
    ['update', model, '--synonyms', 'a.csv', '--synonyms', 'b.csv'],
    ['predict', model, '-k', '1', '--top-k', '2'],
    ['predict', model, '--format', 'csv', '--format', 'tsv'],
    ['predict', model, '--threads', '1', '--threads=2'],
    ['train', '--freeze', '1', '--freeze', 'off'],
    ['train', '--keep-examples', '--no-keep-examples'],
    ['evaluate', model, 'posts', '--mention-types', 'A=drug', '--mention-types', 'A=finding'],
  ];
  for (const words of refused) {
    const { status, stderr } = await bertmcn(words);
    t.is(status, 2);
    t.regex(stderr, /Give only one/, words.join(' '));
  }
  t.regex(
    await run('predict', model, 'rash', '--threads', '1', '--types', 'sign', '--types', 'symptom'),
    /S5/,
  );
});
