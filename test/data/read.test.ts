import { PassThrough, Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import test from 'ava';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { type Example, readExamples } from '../../lib/data/examples.js';
import { readLines, readText } from '../../lib/data/text.js';
import { BertmcnError } from '../../lib/errors.js';
import { LIMITS } from '../../lib/limits.js';
import { collect, scratchFile, WORKBOOK } from './support.js';

type Options = Parameters<typeof readExamples>[1];

function inChunks(bytes: Buffer, size: number): Readable {
  const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => index * size);
  return Readable.from(starts.map((at) => bytes.subarray(at, at + size)));
}

async function decoded(bytes: Buffer, encoding?: string): Promise<string> {
  return (await collect(readText(inChunks(bytes, 2 ** 16), { encoding }))).join('');
}

/** Each example as `text=id|id`. */
async function pairs(source: Parameters<typeof readExamples>[0], options?: Options): Promise<string[]> {
  const { examples } = await readExamples(source, options);
  return examples.map(({ text, concepts }) => `${text}=${concepts.join('|')}`);
}

const ASCII_RUN = 'plain line\n'.repeat(20_000);

test('every encoding gives the same text, gzipped or not', async (t) => {
  const text = `${ASCII_RUN}Sjögren’s “flare”, „groß“ – 5 €\n`;
  for (const encoding of ['utf-8', 'utf-16le', 'utf-16be', 'windows-1252']) {
    for (const addBOM of [false, true]) {
      const bytes = iconv.encode(text, encoding, { addBOM });
      t.true((await decoded(bytes)) === text, encoding);
      t.true((await decoded(gzipSync(bytes))) === text, encoding);
    }
  }
});

test('mixed and foreign encodings are refused at their line', async (t) => {
  const [utf8, latin1] = [Buffer.from('café\n'), Buffer.from('café\n', 'latin1')];
  for (const [first, second] of [
    [utf8, latin1],
    [latin1, utf8],
  ]) {
    await t.throwsAsync(decoded(Buffer.concat([first, second])), { code: 'BAD_DATA', message: /:2: / });
    await t.throwsAsync(decoded(Buffer.concat([first, Buffer.from(ASCII_RUN), second])), {
      message: /:20002: /,
    });
  }
  const russian = iconv.encode('головная боль', 'windows-1251');
  await t.throwsAsync(decoded(russian), { message: /as encoding\./ });
  t.is(await decoded(russian, 'windows-1251'), 'головная боль');
  await t.throwsAsync(decoded(russian, 'runes'), { code: 'INVALID_OPTION' });
});

test('lines do not depend on their endings or on where chunks are cut', async (t) => {
  const lines = fc.array(fc.string({ unit: fc.constantFrom('a', ' ', 'é', '痛', '🤕') }), { minLength: 1 });
  const ending = fc.constantFrom('\n', '\r\n', '\r', '\r\r\n');
  const property = fc.asyncProperty(lines, ending, fc.integer({ min: 1, max: 9 }), async (all, end, size) => {
    const bytes = Buffer.from(all.map((line) => line + end).join(''));
    t.deepEqual((await collect(readLines(inChunks(bytes, size)))).flat(), all);
  });
  await fc.assert(property, { seed: 1 });
});

test('faults of the source have codes', async (t) => {
  await t.throwsAsync(collect(readLines(scratchFile('absent.txt'))), { code: 'NOT_FOUND' });
  await t.throwsAsync(decoded(gzipSync(ASCII_RUN).subarray(0, 90)), { code: 'BAD_DATA', message: /cut off/ });
  const endless = Readable.from(['a\n', 'b'.repeat(LIMITS.rowBytes + 1)]);
  await t.throwsAsync(collect(readLines(endless)), { code: 'LIMIT_EXCEEDED', message: /:2: / });
  const controller = new AbortController();
  const stalled = collect(readLines(new PassThrough(), { signal: controller.signal }));
  controller.abort();
  await t.throwsAsync(stalled, { code: 'ABORTED' });
});

const SAME_EXAMPLES = {
  'plain.csv': 'text,concept\n"sick, tired",007\nsore,12\n',
  'semicolons.csv': '\uFEFFPhrase;Concept ID\r\nsick, tired;007\r\n;\r\nsore;12\r\n',
  'stated.csv': 'sep=;\nsick, tired;007\nsore;12',
  'title.csv': 'Symptoms,\nExported,today\n\nCODE,Verbatim (as typed)\n007,"sick, tired"\n12,sore\n',
  'pandas.csv': ',text,label\n0,"sick, tired", 007 \n1,sore,12.0\n',
  'row-names.tsv': '"text"\t"label"\n"1"\t"sick, tired"\t"007"\n"2"\t"sore"\t"12"\n',
  'joined.csv': 'id,text,code\n1,"sick, tired",="007"\nid,text,code\n2,sore,\'12\n',
  'unknown-header.csv': 'Beschwerde,Schlüssel\n"sick, tired",007\nsore,12\n',
  'tabs.csv': '# an export\n\nsick, tired\t007\nsore\t12\n',
  'bars.txt': 'text|code\nsick, tired|007\nsore|12\n',
  'json.txt': '{"text":"sick, tired","concept":"007"}\n\n{"concept":12,"n":NaN,"text":"sore"}\n',
};
for (const [name, content] of Object.entries(SAME_EXAMPLES)) {
  test(`reads ${name}`, async (t) => {
    t.deepEqual(await pairs(scratchFile(name, content)), ['sick, tired=007', 'sore=12']);
  });
}

test('stray quotes in a TSV swallow no rows, while quoted cells keep their line breaks', async (t) => {
  const tsv = '11\t"wired\n12\tlump of 2"\n13\t"fuzzy" head\n14\t"two\nlines ""here"""\n15\t"open\n';
  const { examples } = await readExamples(scratchFile('a.tsv', tsv));
  t.deepEqual(
    examples.map(({ line, text }) => `${line} ${text}`),
    ['1 "wired', '2 lump of 2"', '3 "fuzzy" head', '4 two\nlines "here"', '6 "open'],
  );
});

test("a concept's name is never the phrase, even if thousands of rows have it as both", async (t) => {
  const names = Array.from({ length: 6000 }, (_, at) => [`${at + 100}`, `Name ${at}`, `Name ${at}`]);
  const phrases = Array.from({ length: 40 }, (_, at) => [`${at + 100}`, `Name ${at}`, `it hurts ${at}`]);
  const rows = [...names, ...phrases, ['100', 'Name 0, respelt', 'still hurts']];
  for (const order of [
    [0, 1, 2],
    [2, 1, 0],
  ]) {
    const content = rows.map((row) => order.map((at) => row[at]).join('\t')).join('\n');
    const { examples, names: found } = await readExamples(scratchFile('a.txt', content));
    t.deepEqual(examples.at(-1), { text: 'still hurts', concepts: ['100'], line: rows.length });
    t.is(found.get('100'), 'Name 0');
  }
});

test('columns that cannot be told apart are shown, and options settle them', async (t) => {
  const path = scratchFile('a.txt', '11\tNausea\tqueasy\n12\tHeadache\tsore head\n');
  await t.throwsAsync(pairs(path), { message: /2 "Nausea", 3 "queasy".*Pass textColumn with/ });
  const { examples, names } = await readExamples(path, { textColumn: '3' });
  t.is(examples[0].text, 'queasy');
  t.is(names.get('12'), 'Headache');
  await t.throwsAsync(pairs(path, { textColumn: 4 }), { code: 'INVALID_OPTION' });
  const headed = scratchFile('a.csv', 'Said,Means\nqueasy,Nausea\n');
  t.deepEqual(await pairs(headed, { textColumn: 'said', conceptColumn: 'MEANS' }), ['queasy=Nausea']);
});

test('labels may be words, and a name column is used only if it names concepts', async (t) => {
  const words = scratchFile('a.tsv', 'Nausea\tqueasy\nPain\tsore\nNausea\tsick\n');
  t.deepEqual(await pairs(words), ['queasy=Nausea', 'sore=Pain', 'sick=Nausea']);
  const people = await readExamples(scratchFile('a.csv', 'name,text,code\nA,queasy,11\nB,sick,11\n'));
  t.is(people.names.size, 0);
  const labelled = await readExamples(
    scratchFile('a.csv', 'id,label,text\n11,Nausea,queasy\n11,Nausea,sick\n'),
  );
  t.deepEqual([...labelled.names], [['11', 'Nausea']]);
});

test('ids keep their digits; several, or none, can be given', async (t) => {
  const csv = 'text,code\na,A1 | B2\nb,CUI-less\nc,NONE\nd,-\ne,784.0\nf,780.4\ng,1E50\n';
  t.deepEqual(await pairs(scratchFile('a.csv', csv)), [
    'a=A1|B2',
    'b=',
    'c=',
    'd=',
    'e=784.0',
    'f=780.4',
    'g=1E50',
  ]);
  const jsonl =
    '{"text":"a","code":900000000000207008}\n{"text":"b","code":null}\n{"text":"c","code":[900000000000207009,"x"]}';
  t.deepEqual(await pairs(scratchFile('a.jsonl', jsonl)), [
    'a=900000000000207008',
    'b=',
    'c=900000000000207009|x',
  ]);
  t.deepEqual(await pairs(scratchFile('a.csv', 'text,code\na,\n'), { blankIsNone: true }), ['a=']);
});

test('a row with no phrase is skipped with a notice', async (t) => {
  const notices: string[] = [];
  const path = scratchFile('a.csv', 'text,code\n ,11\nsore,12\n');
  const found = await pairs(path, {
    onProgress: (event) => event.type === 'notice' && notices.push(event.message),
  });
  t.deepEqual(found, ['sore=12']);
  t.regex(notices.join(), /:2: the phrase is blank/);
});

const REFUSED: Record<string, [string | Buffer, RegExp]> = {
  'a rounded id': ['text,code\na,9.00E+17\n', /:2: the id 9\.00E\+17 .* rounded/],
  'a blank concept': ['text,code\na,11\nb,\n', /:3: the concept is blank.*'none'/],
  'a missing first id': ['a\tn/a\nb\t11\nc\t12\n', /:1: the concept is blank/],
  'a missing key': ['{"text":"a","code":"11"}\n{"text":"b"}\n', /:2: the concept is blank/],
  'grouped digits': ['text;code\na;25.064.002\n', /:2: .* is not one id/],
  'an unquoted comma': ['text,code\na,11\nsick, tired,12\n', /:3: the row has 3 cells/],
  'an unclosed quote': ['text,code\n"a,11\nb,12\n', /:2: .* never closed/],
  'record numbers as concepts': ['id,text\n1,a\n2,b\n', /Pass conceptColumn/],
  'names under a vague header': ['code,term,said\n11,Nausea,sick\n11,Nausea,queasy\n', /Pass textColumn/],
  'names without phrases': ['11\tNausea\t\n11\tNausea\t\n', /Pass textColumn/],
  'a JSON array': ['[{"text":"a","code":"11"}]', /not JSON Lines/],
  'an empty file': ['', /no examples/],
  'an .xls file': [Buffer.from('d0cf11e0a1b11ae1', 'hex'), /\.xls\).*Save it as CSV/],
  'a damaged workbook': ['PK\x03\x04 and no more', /not a readable xlsx/],
};
for (const [name, [content, message]] of Object.entries(REFUSED)) {
  test(`refuses ${name}`, async (t) => {
    await t.throwsAsync(pairs(scratchFile('a.csv', content)), { code: 'BAD_DATA', message });
  });
}

test('a workbook gives the sheet with a header, and refuses long ids stored as numbers', async (t) => {
  t.deepEqual(await pairs(WORKBOOK), [
    'head spinning=404640003',
    'sick & <tired>\nall day=00042',
    'café upset=900000000000207008',
  ]);
  for (const sheet of ['rounded', 3])
    await t.throwsAsync(pairs(WORKBOOK, { sheet }), { message: /:2: .* rounded/ });
  await t.throwsAsync(pairs(WORKBOOK, { sheet: 'x' }), { code: 'INVALID_OPTION', message: /'Reports'/ });
});

test('iterables are read once and checked', async (t) => {
  async function* once(...items: unknown[]): AsyncIterable<Example> {
    yield* items as Example[];
  }
  const good = once(
    { text: 'a', concept: 12 },
    { text: 'b', concept: null },
    { text: 'c', concept: ['1', '2'] },
  );
  t.deepEqual(await pairs(good), ['a=12', 'b=', 'c=1|2']);
  for (const bad of [null, 'a', { text: 'a' }, { text: 'a', concept: 2 ** 60 }, { text: 'a', concept: '' }]) {
    await t.throwsAsync(pairs(once(bad)), { code: 'BAD_DATA', message: /examples:1: / });
  }
});

test('any text is read or refused with a code', async (t) => {
  const unit = fc.constantFrom(
    'text',
    'code',
    'a',
    '12',
    ',',
    ';',
    '\t',
    '|',
    '"',
    '\n',
    '\n',
    '\r',
    ' ',
    '{',
    '#',
    '\0',
  );
  const property = fc.asyncProperty(fc.string({ unit, maxLength: 30, size: 'max' }), async (content) => {
    await readExamples(scratchFile('a.csv', content)).catch((error: unknown) => {
      if (!(error instanceof BertmcnError)) throw error;
    });
  });
  await t.notThrowsAsync(fc.assert(property, { seed: 1, numRuns: 300 }));
});
