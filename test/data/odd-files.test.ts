import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import { readExamples } from '../../lib/data/examples.js';
import { distinctNames } from '../../lib/data/tables/cell.js';
import { escapeFormula } from '../../lib/data/tables/spreadsheet-text.js';
import { loadTerminology } from '../../lib/terminology/load.js';
import { findFailure, type Input } from '../../scripts/fuzz/targets.js';
import { listener, scratchFile, scratchFolder } from './support.js';

/** A step that is quadratic in this many characters would outlast the test run. */
const long = (unit: string, length = 1_500_000) => unit.repeat(length / unit.length);
/** A pattern with a group for each of these characters would run out of stack. */
const huge = (unit: string) => long(unit, 12_000_000);
const TERM = '[Term]\nid: A:1\nname: a';

const ODD: [what: string, Input['reader'], file: string, content: () => string][] = [
  ['spaces in a token table', 'tokens', 'a.txt', () => `a${long(' ')}b|c\n`],
  ['spaces in a CoNLL token', 'annotated', 'a.conll', () => `a${long(' ')}b\tO\n`],
  ['a quote before a huge CoNLL token', 'annotated', 'a.conll', () => `"${huge('a')}\tO\n`],
  ['a blank type in CoNLL', 'annotated', 'a.conll', () => 'a B-\xa0 x\n'],
  ['a blank type in a .con file', 'annotated', 'a.con', () => 'c="a" 1:0 1:0||t=" "\n'],
  ['a blank type in i2b2', 'annotated', 'a.xml', () => '<TEXT><PHI TYPE=" ">a</PHI></TEXT>'],
  [
    'mentions as long as their text',
    'annotated',
    'a.txt',
    () => `1|t|${long('a ')}\n${'1\t0\t1500000\tb\tT\n'.repeat(20_000)}`,
  ],
  ['spaces in a concept', 'examples', 'a.csv', () => `text,code\na,b${long(' ')}c\n`],
  ['a long id', 'examples', 'a.csv', () => `text,code\na,${long('1')}E+5\n`],
  ['escapes in JSON Lines', 'texts', 'a.jsonl', () => `{"text":"${huge('\\n')}"}\n`],
  ['escaped quotes', 'texts', 'a.csv', () => `id,text\n1,"${long('\\"')}\n`],
  ['cells that end in a backslash', 'texts', 'a.csv', () => `id,text\n${long('"a\\",', 60_000)}\n`],
  ['bars and spaces in a concept', 'examples', 'a.csv', () => `text,code\na,123456 |${long('| ')}\n`],
  ['spaces in a list of codes', 'terminology', 'a.txt', () => `A00${long(' ')}\ta\nA01 b\n`],
  ['digits in a phrase', 'texts', 'a.csv', () => `note,b\na${long('1')},c\n`],
  ['a long header', 'pairs', 'a.csv', () => `${long('a')},sentence2,label\na,b,c\n`],
  [
    'an unclosed list of synonyms',
    'terminology',
    'a.tsv',
    () => `id\tname\tsynonyms\n1\ta\t['${long("\\'")}]\n`,
  ],
  ['a huge synonym', 'terminology', 'a.obo', () => `${TERM}\nsynonym: "${huge('a')}" EXACT []\n`],
  ['a huge xref', 'terminology', 'a.obo', () => `${TERM}\nxref: ${huge('a')}\n`],
  ['unclosed modifiers', 'terminology', 'a.obo', () => `${TERM}${long(' {a=')}\n`],
  ['continued lines', 'terminology', 'a.obo', () => `${TERM}${long('a\\\n', 3_000_000)}a\n`],
  ['a long property', 'terminology', 'a.obo', () => `${long('a')}/b: c\n${TERM}\n`],
  ['an id of one escaped space', 'terminology', 'a.obo', () => '[Term]\nid: \\W\nname: a\n'],
  ['a blank id in OBO JSON', 'terminology', 'a.json', () => '{"graphs":[{"nodes":[{"id":" ","lbl":"a"}]}]}'],
  ['a blank id in JSON', 'terminology', 'a.json', () => '{"":"a"}'],
  ['a long FHIR type', 'terminology', 'a.json', () => `{"resourceType":"${long('a')}"}`],
];

for (const [what, reader, file, content] of ODD) {
  test.serial(`${what}: read, or refused briefly and by name`, async (t) => {
    const folder = scratchFolder({ 'a.txt': 'a', [file]: content() });
    t.is(await findFailure(reader, join(folder, file)), undefined);
  });
}

test('long numbers and many equal names are written without delay', (t) => {
  t.is(escapeFormula(`-${long('1')}a`)[0], "'");
  t.is(distinctNames(Array(200_000).fill('a')).at(-1), 'a_200000');
});

test('a link back to a folder does not repeat its files', async (t) => {
  const folder = scratchFolder({ 'a.conll': 'gout\tB-Disease\n' });
  for (const name of ['x', 'y']) symlinkSync(folder, join(folder, name));
  t.is((await readAnnotated(folder, {})).length, 1);
});

test('a table is found below many blank lines', async (t) => {
  for (const start of ['\n'.repeat(70_000), '\nsep=;\n']) {
    const { examples } = await readExamples(scratchFile('a.csv', `${start}text;code\nsore;A1\n`));
    t.like(examples, [{ text: 'sore', concepts: ['A1'], line: start.split('\n').length + 1 }]);
  }
});

test("a spreadsheet's total is not an example", async (t) => {
  const { messages, onProgress } = listener();
  const { examples } = await readExamples(scratchFile('a.csv', 'text,code\ntotal,11\nsore,12\nTotal,23\n'), {
    onProgress,
  });
  t.deepEqual(
    examples.map(({ text }) => text),
    ['total', 'sore'],
  );
  t.regex(messages.join(), /a\.csv:4: .*total/);
});

test('RF2 that a spreadsheet saved loses its added quotes, unless its ids were rounded', async (t) => {
  const release = (module: string) =>
    loadTerminology(
      scratchFolder({
        'sct2_Concept_Snapshot.txt': `101\t20240101\t1\t${module}\t9\n`,
        'sct2_Description_Snapshot.txt': `11\t20240101\t1\t9\t101\tEN \t900000000000003001\t"""Puffy"" leg,\xa0left\xa0(finding)"\t9\n`,
      }),
    );
  t.like((await release('9')).concepts, [{ name: '"Puffy" leg,\xa0left', types: ['finding'] }]);
  await t.throwsAsync(release('9E+17'), {
    code: 'BAD_DATA',
    message: /Snapshot\.txt:1: .*as it was released/,
  });
});

test('offsets that Python counted past an emoji get a warning, and a JSON array gets advice', async (t) => {
  const { messages, onProgress } = listener();
  const item = { text: '🤕 a bad rash', entities: [{ start: 8, end: 12, type: 'ADR' }] };
  await readAnnotated(scratchFile('a.jsonl', JSON.stringify(item)), { onProgress });
  t.regex(messages.join(), /a\.jsonl:1: .*inside a word/);
  await t.throwsAsync(readAnnotated(scratchFile('a.json', JSON.stringify([item], null, 1)), {}), {
    message: /object on each line/,
  });
});
