import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { PassThrough, Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import test from 'ava';
import fc from 'fast-check';
import { readExamples } from '../../lib/data/examples.js';
import { openTable } from '../../lib/data/tables/table.js';
import { extendTable, writeTable } from '../../lib/data/tables/write.js';
import { collect, scratchFile, WORKBOOK } from './support.js';

/** Reads one text ahead, as a model that works in batches does. */
async function* lengths(texts: AsyncIterable<{ text: string }>): AsyncIterable<number[]> {
  let held: string | undefined;
  for await (const { text: next } of texts) {
    if (held !== undefined) yield [held.length];
    held = next;
  }
  if (held !== undefined) yield [held.length];
}

async function extended(
  input: string | Readable,
  options: Parameters<typeof extendTable>[2] = {},
): Promise<string> {
  const output = new PassThrough();
  const written = text(output);
  await extendTable(input, output, options, ['size'], lengths);
  output.end();
  return written;
}

const piped = (content: string | Buffer) => Readable.from([content]);

/** What spreadsheets, XML and our own readers give a meaning to. */
const UNITS = [...'a0 ,;|\t"\'\n<&=+-@＝é🤕\0\x07\x1a\u2028\uFEFF\uFFFF', '_x0041_', '_x005F'];

for (const format of ['csv', 'tsv', 'jsonl', 'xlsx']) {
  test(`${format} gives back what was written`, async (t) => {
    // UTF-8 has no lone surrogates, and any line ending in a delimited file is read as \n.
    const more = format === 'jsonl' || format === 'xlsx' ? ['\r', '\ud800', '\udc00'] : [];
    const cell = fc.string({ unit: fc.constantFrom(...UNITS, ...more) });
    const id = fc.constantFrom('900000000000207008', '007', '1E50');
    const rows = fc.array(fc.tuple(cell, cell, id), { minLength: 1 });
    const property = fc.asyncProperty(cell, rows, async (heading, all) => {
      const [path, columns] = [scratchFile(`a.${format}`), ['text', `${heading}note`, 'code']];
      await writeTable(path, {}, columns, all);
      const table = await openTable(path, { headerNames: ['text', 'code'] });
      t.deepEqual(table.columns, columns);
      t.deepEqual(
        (await collect(table.rows)).map(({ cells }) => cells),
        all.map((row) => [...row]),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test(`${format}: corrections that look like formulas are read back as examples`, async (t) => {
    const path = scratchFile(`a.${format}`);
    const rows = ['- sore head', '+ve test', "'=quoted", '@home, dizzy', 'a\n\tb'].map((text) => [
      '007',
      text,
    ]);
    await writeTable(path, {}, ['concept', 'text'], rows);
    const { examples } = await readExamples(path);
    t.deepEqual(
      examples.map(({ text, concepts }) => [...concepts, text]),
      rows,
    );
  });
}

test('no cell of a CSV or TSV file starts a formula, whatever comes before its sign', async (t) => {
  const leads = ['', ' ', '\t', '\r', '\n', '\0', '\xa0', '\u200b', '\uFEFF'];
  for (const format of ['csv', 'tsv'] as const) {
    for (const cell of leads.flatMap((lead) =>
      ['=A1', '+A1', '-A1', '@A1', '＝A1', '--1'].map((rest) => lead + rest),
    )) {
      const output = new PassThrough();
      await writeTable(output, { format }, [cell], [[cell]]);
      t.is((await text(output.end())).replaceAll('"', ''), `'${cell}\n`.repeat(2));
    }
  }
});

test('NULs in the cells do not make a TSV look like UTF-16', async (t) => {
  const [path, row] = [scratchFile('a.tsv'), ['a\0'.repeat(50), '1']];
  await writeTable(path, {}, ['text', 'code'], [row]);
  t.deepEqual((await openTable(path, { header: true })).sample[0].cells, row);
});

test('a CSV file has a byte-order mark, and formulas in it are inert', async (t) => {
  const path = scratchFile('a.csv');
  await writeTable(
    path,
    {},
    ['=a'],
    [
      ['=1+1', ' @x', '-2+3', '+cmd', 'a;=b'],
      ['-1.5', -2, '-', null, { a: 1 }],
    ],
  );
  t.is(readFileSync(path, 'utf8'), `\uFEFF'=a\n'=1+1,' @x,'-2+3,'+cmd,"a;=b"\n-1.5,-2,-,,"{""a"":1}"\n`);
});

test('a failed write leaves the old file and nothing else', async (t) => {
  async function* failing(): AsyncIterable<string[]> {
    yield ['a'];
    throw new RangeError('no more');
  }
  for (const name of ['a.csv', 'a.xlsx']) {
    const path = scratchFile(name, 'old');
    await t.throwsAsync(writeTable(path, {}, ['text'], failing()), { message: 'no more' });
    await t.throwsAsync(writeTable(path, { signal: AbortSignal.abort() }, ['text'], [['a']]), {
      code: 'ABORTED',
    });
    t.is(readFileSync(path, 'utf8'), 'old');
    t.deepEqual(readdirSync(dirname(path)), [name]);
  }
  await t.throwsAsync(writeTable(scratchFile('a.xlsx'), {}, ['a'], [['a'.repeat(40_000)]]), {
    code: 'LIMIT_EXCEEDED',
  });
  await t.throwsAsync(writeTable(scratchFile('a.xls'), {}, ['a'], []), { code: 'INVALID_OPTION' });
  await t.throwsAsync(writeTable(scratchFile('absent/a.csv'), {}, ['a'], []), { code: 'NOT_FOUND' });
});

test('a private file stays private when it is replaced', async (t) => {
  const path = scratchFile('a.tsv', 'old');
  chmodSync(path, 0o600);
  await writeTable(path, {}, ['text'], []);
  t.is(statSync(path).mode & 0o777, 0o600);
});

test('every row and column is kept in order', async (t) => {
  const csv = 'Size,text,,x,x\n1,"sick, tired",a,b,c\n2,,a\n\n3,sore,a,b,c,extra\n\n';
  t.is(
    await extended(scratchFile('a.csv', csv)),
    'Size,text,,x,x,size_2\n1,"sick, tired",a,b,c,11\n2,,a,,,0\n,,,,,0\n3,sore,a,b,c,4,extra\n',
  );
  t.is(
    await extended(scratchFile('a.csv', 'text,,x,x\nsore,a,b,c,d\n'), { format: 'jsonl' }),
    '{"text":"sore","column 2":"a","x":"b","x_2":"c","size":4,"column 6":"d"}\n',
  );
  t.is(await extended(piped('id;text\n1;sick, tired\n')), 'id;text;size\n1;"sick, tired";11\n');
});

test('a plain list is not split at commas, but a piped table is', async (t) => {
  const list = 'sick, tired\npain, 10\n"fuzzy", dizzy\n';
  const expected = 'text,size\n"sick, tired",11\n"pain, 10",8\n"""fuzzy"", dizzy",14\n';
  t.is(await extended(piped(list)), expected);
  t.is(await extended(scratchFile('a.txt', list)), expected);
  t.is(await extended(scratchFile('a.csv', `text\n${list}`)), expected);
  t.is(await extended(piped('sore\nsymptoms\n')), 'text,size\nsore,4\nsymptoms,8\n');
  t.is(await extended(piped('case,said\n17,sore\n18,ill\n')), 'case,said,size\n17,sore,4\n18,ill,3\n');
  await t.throwsAsync(extended(scratchFile('a.csv', 'n,a,b\n17,sore,ill\n')), { message: /Pass textColumn/ });
});

test('JSON Lines pass through unchanged', async (t) => {
  const lines = ['{"id":900000000000207008,"text":"sore","m":{"a":[1.50,"},"]}', '{"size":null'];
  t.is(
    await extended(piped(lines.map((line) => `${line}}\n`).join(''))),
    `${lines[0]},"size_2":4}\n${lines[1]},"size_2":0}\n`,
  );
});

test('a key first seen after the sample is not lost', async (t) => {
  const input = `${'{"text":"sore"}\n'.repeat(10_000)}{"text":"ill","late":1}\n`;
  t.true((await extended(piped(input), { format: 'csv' })).endsWith('\nill,3,"{""late"":1}"\n'));
});

test("a workbook's dates, numbers and blank rows are kept, from a file or a stream", async (t) => {
  const expected = `Verbatim,Code,Seen,Serious,,size
head spinning,404640003,2024-03-05,TRUE,,13
,,,,,0
"sick & <tired>
all day",00042,2024-03-06 14:30:00,FALSE,,22
café upset,900000000000207008,,,0.3,10
`;
  t.is(await extended(WORKBOOK), expected);
  t.is(await extended(piped(readFileSync(WORKBOOK))), expected);
});

test('the output may not be the input, under any name', async (t) => {
  const [input, link] = [scratchFile('a.csv', 'text\nsore\n'), scratchFile('b.csv')];
  symlinkSync(input, link);
  await t.throwsAsync(extendTable(input, link, {}, ['size'], lengths), { code: 'OUTPUT_REFUSED' });
  t.is(await extendTable(input, scratchFile('b.xlsx'), {}, ['size'], lengths), 1);
});

test('endless input is read only as fast as it is written, and is released on a failure', async (t) => {
  let produced = 0;
  function* endless(): Iterable<string> {
    for (;;) {
      produced += 1000;
      yield 'a sore head\n'.repeat(1000);
    }
  }
  let writes = 0;
  const broken = Object.assign(new Error('closed'), { code: 'EPIPE' });
  const output = new Writable({
    write: (_chunk, _encoding, done) => setTimeout(done, 10, ++writes === 3 ? broken : null),
  });
  const input = Readable.from(endless());
  await t.throwsAsync(extendTable(input, output, {}, ['size'], lengths), { code: 'FILE_ACCESS' });
  t.true(produced < 50_000);
  t.true(input.destroyed);
});
