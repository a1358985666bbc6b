import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import test from 'ava';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import { readCorpus } from '../../lib/data/corpus.js';
import { openTable } from '../../lib/data/tables/table.js';
import { readJsonLines } from '../../lib/io/json-lines.js';
import { LIMITS } from '../../lib/limits.js';
import { loadTerminology } from '../../lib/terminology/load.js';
import { unzipped, zipped } from '../../scripts/fuzz/mutate.js';
import { collect, pastLimit, scratchFile, scratchFolder, WORKBOOK } from './support.js';

const rowsOf = async (name: string, content: string | Buffer) =>
  collect((await openTable(scratchFile(name, content), { headerNames: ['text', 'code'] })).rows);
const terminologyOf = (name: string, content: string | Buffer) => loadTerminology(scratchFile(name, content));
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const numbered = (count: number, item: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => item(at));

async function workbookWith(rows: string, compress = true): Promise<Buffer> {
  const sheet = Buffer.from(`<worksheet><sheetData>${rows}</sheetData></worksheet>`);
  const files = await unzipped(readFileSync(WORKBOOK));
  return zipped(
    files.map(([name, bytes]) => [name, /sheet\d\.xml$/.test(name) ? sheet : bytes]),
    compress,
  );
}

/** The zip file with another size stated for its last entry. */
function claiming(zip: Buffer, size: number): Buffer {
  const changed = Buffer.from(zip);
  changed.writeUInt32LE(size, zip.lastIndexOf('PK\x01\x02') + 24);
  return changed;
}

test('JSON and XML may nest only so deep, wherever they are read', async (t) => {
  const line = (depth: number) => `{"text":"[[{{\\"","id":"1","entities":[],"more":${nested(depth - 1)}}\n`;
  const readers = [
    (path: string) => openTable(path).then((table) => collect(table.rows)),
    (path: string) => readAnnotated(path, {}),
    (path: string) => readJsonLines(path, () => {}),
  ];
  for (const read of readers) {
    await t.notThrowsAsync(read(scratchFile('a.jsonl', line(LIMITS.nesting))));
    await pastLimit(t, read(scratchFile('a.jsonl', line(LIMITS.nesting + 1))), 'a.jsonl:1', /nested/);
  }
  const codeSystem = (depth: number) =>
    `{"resourceType":"CodeSystem"${numbered(depth, (at) => `,"concept":[{"code":"${at}"`).join('')}${'}]'.repeat(depth)}}`;
  t.is((await terminologyOf('a.json', codeSystem(99))).subtree(['0']).size, 99);
  await pastLimit(t, terminologyOf('a.json', codeSystem(100)), 'a.json', /nested/);
  const tags = '<a>'.repeat(LIMITS.nesting + 1);
  await pastLimit(t, collect(readCorpus(scratchFile('a.xml', tags), {})), 'a.xml', /nested/);
  await pastLimit(t, rowsOf('a.xlsx', await workbookWith(tags)), 'a.xlsx', /nested/);
});

test('a table has only so many columns, but a cell may have more commas', async (t) => {
  const wide = (count: number, cell: string) => `text,code\n${Array(count).fill(cell).join(',')}\n`;
  t.is((await rowsOf('a.csv', wide(LIMITS.columns, 'a')))[0].cells.length, LIMITS.columns);
  for (const cell of ['a', '"a"'])
    await pastLimit(t, rowsOf('a.csv', wide(LIMITS.columns + 1, cell)), 'a.csv:2', /columns/);
  t.is((await rowsOf('a.tsv', `text\tcode\n${'a,'.repeat(20_000)}\t1\n`))[0].cells[1], '1');
  const keys = numbered(LIMITS.columns + 1, (at) => `"k${at}":1`);
  await pastLimit(t, rowsOf('a.jsonl', `{${keys}}`), 'a.jsonl:1', /columns/);
  await pastLimit(t, rowsOf('a.jsonl', `{${keys.slice(1)}}\n{${keys[0]}}\n`), 'a.jsonl', /columns/);
  await pastLimit(t, rowsOf('a.xlsx', await workbookWith('<row><c r="XFE1"/></row>')), 'a.xlsx:1', /columns/);
  await pastLimit(t, rowsOf('a.xlsx', await workbookWith('<row r="1048577"/>')), 'a.xlsx', /rows/);
});

test('a few scattered values do not fill the memory with empty cells', async (t) => {
  const rows = '<row><c r="XFD"><v>1</v></c></row>'.repeat(1000);
  await pastLimit(t, rowsOf('a.xlsx', await workbookWith(rows)), 'a.xlsx', /cells are empty/);
  const lines = numbered(4000, (at) => `{"k${at}":1}\n`).join('');
  await pastLimit(t, rowsOf('a.jsonl', lines), 'a.jsonl', /cells are empty/);
});

test('a row is limited however it goes on', async (t) => {
  const [half, count] = ['a'.repeat(2 ** 19), (LIMITS.rowBytes / 2 ** 20) * 3];
  await pastLimit(
    t,
    rowsOf('a.csv', `text,code\n${`"${half}\n${half}",`.repeat(count)}`),
    'a.csv:2',
    /16 MiB/,
  );
  await pastLimit(
    t,
    rowsOf('a.csv', `text,code\n"${'a\n'.repeat(LIMITS.cellLines)}`),
    'a.csv:2',
    /not closed/,
  );
  await pastLimit(
    t,
    terminologyOf('a.obo', `[Term]\nname: ${`${half}\\\n`.repeat(count)}`),
    'a.obo',
    /16 MiB/,
  );
  const endless = half.repeat(count);
  await pastLimit(
    t,
    readJsonLines(scratchFile('a.jsonl', endless), () => {}),
    'a.jsonl:1',
    /16 MiB/,
  );
  await pastLimit(t, collect(readCorpus(scratchFile('a.xml', `<a>${endless}`), {})), 'a.xml', /16 MiB/);
  await pastLimit(
    t,
    readAnnotated(scratchFile('a.conll', `${half}\tO\n`.repeat(5)), {}),
    'a.conll:1',
    /Split it/,
  );
});

test('archives may expand only so far, whatever they state', async (t) => {
  const spaces = gzipSync(`${' '.repeat(2 ** 20)}\n`);
  const bomb = Buffer.concat([gzipSync('id,name\n1,a\n'), ...Array(70).fill(spaces)]);
  await pastLimit(t, terminologyOf('a.csv.gz', bomb), 'a.csv.gz', /200 times/);

  const zip = await zipped([['a.csv', Buffer.from('id,name\n1,a\n')]]);
  await pastLimit(t, terminologyOf('a.zip', claiming(zip, 2 ** 31)), 'a.zip', /200 times/);
  await pastLimit(t, rowsOf('a.xlsx', claiming(readFileSync(WORKBOOK), 2 ** 31)), 'a.xlsx', /200 times/);
  await t.throwsAsync(terminologyOf('a.zip', claiming(zip, 5)), {
    code: 'BAD_DATA',
    message: /a\.zip: .*too many bytes/,
  });

  // Neither layer alone expands 200 times.
  const member = gzipSync(
    `!${numbered(4000, (at) => (at * 7919).toString(36)).join('')}${' '.repeat(2 ** 20)}\n`,
  );
  const twice = await zipped([
    ['a.obo.gz', Buffer.concat([gzipSync('[Term]\n'), ...Array(70).fill(member)])],
  ]);
  await pastLimit(t, terminologyOf('a.zip', twice), 'a.obo.gz', /200 times/);
});

test('a changed byte inside a zip file does not pass for another code', async (t) => {
  const changed = (zip: Buffer) =>
    Buffer.from(zip.toString('latin1').replaceAll('404640003', '404640008'), 'latin1');
  const refusal = { code: 'BAD_DATA', message: /a\.(zip|xlsx): .*checksum/ };
  const release = await zipped([['a.csv', Buffer.from('id,name\n404640003,Dizziness\n')]], false);
  await t.throwsAsync(terminologyOf('a.zip', changed(release)), refusal);
  const workbook = await workbookWith('<row><c><v>404640003</v></c></row>', false);
  await t.throwsAsync(rowsOf('a.xlsx', changed(workbook)), refusal);
});

test('a hierarchy may be any depth, but chains of retired concepts are limited', async (t) => {
  const ring = numbered(30_000, (at) => `[Term]\nid: A:${at}\nname: a\nis_a: A:${(at + 1) % 30_000}\n`);
  t.is((await terminologyOf('a.obo', ring.join(''))).subtree(['A:7']).size, 30_000);
  const chain = (count: number) =>
    `${numbered(count, (at) => `[Term]\nid: A:${at}\nis_obsolete: true\nreplaced_by: A:${at + 1}\n`).join('')}[Term]\nid: A:${count}\nname: a\n`;
  t.deepEqual((await terminologyOf('a.obo', chain(500))).getRetired('A:0')?.replacedBy, ['A:500']);
  await pastLimit(t, terminologyOf('a.obo', chain(5000)), 'a.obo', /retired/);
});

test('folders may go only so deep', async (t) => {
  const folder = (depth: number) => scratchFolder({ [`${'a/'.repeat(depth)}a.conll`]: 'gout\tO\n' });
  t.is((await readAnnotated(folder(LIMITS.folderDepth), {})).length, 1);
  await pastLimit(t, readAnnotated(folder(LIMITS.folderDepth + 1), {}), 'case-', /levels deep/);
});
