import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import test from 'ava';
import fc from 'fast-check';
import { postsOf } from '../../lib/cli/commands/annotate/posts.js';
import { readExamples } from '../../lib/data/examples.js';
import { textsOf } from '../../lib/data/phrases.js';
import { openTable } from '../../lib/data/tables/table.js';
import { LIMITS } from '../../lib/limits.js';
import { loadTerminology } from '../../lib/terminology/load.js';
import { collect, listener, scratchFile, tableFixture } from './support.js';

const csv = (content: string) => scratchFile('a.csv', content);
const unicodeText = (content: string) => scratchFile('a.txt', Buffer.from(`\uFEFF${content}`, 'utf16le'));

async function read(path: string, reader: typeof textsOf | typeof postsOf = textsOf) {
  const { messages, onProgress } = listener();
  const rows = await collect<{ text: string }>(reader(path, { onProgress }));
  return { texts: rows.map(({ text }) => text), notices: messages.join('\n') };
}

async function namesIn(path: string, options = {}): Promise<string[]> {
  const { concepts } = await loadTerminology(path, options);
  return concepts.map(({ id, name, synonyms = [] }) => [id, name, ...synonyms].join('='));
}

const CHOSEN: Record<string, [path: string, first: string, notice: RegExp]> = {
  'a numbered survey': [tableFixture('survey-numbered.csv'), 'my head hurts', /from 'Symptom description'/],
  VAERS: [
    tableFixture('report-export.csv'),
    'Sore arm, then a headache by evening.',
    /from 'SYMPTOM_TEXT', not 'STATE'/,
  ],
  "FAERS's reactions": [tableFixture('dollar.txt'), 'Headache', /from 'pt'/],
  'FAERS with recurrences': [
    csv('primaryid$caseid$pt$drug_rec_act\n11$1$Rash, itchy$Fever\n'),
    'Rash, itchy',
    /not 'drug_rec_act'/,
  ],
  "FAERS's drugs": [
    csv('primaryid$role_cod$drugname$route\n11$PS$"A" PILL$Oral\n'),
    '"A" PILL',
    /from 'drugname'/,
  ],
  'older FAERS': [
    scratchFile('REAC.TXT', 'ISR$PT\n4100$RASH$\n4101$COUGH$\n'),
    'RASH',
    /^[^\n]*from 'PT'[^\n]*$/,
  ],
  'yes and no under a good name': [
    csv('Symptoms,Description\nyes,sore\nno,\n'),
    'sore',
    /from 'Description'/,
  ],
  'empty comments': [csv('What symptoms did you have?,Comments\nsore,\n'), 'sore', /from 'What symptoms/],
  'a post beside its symptoms': [
    csv('post,main symptom\nso sore today,pain\n'),
    'so sore today',
    /not 'main symptom'/,
  ],
  'a vague name': [
    csv('comment,ward,symptom onset\nsore,North,today\n'),
    'sore',
    /from 'comment', not 'ward'/,
  ],
  'no header': [csv('11,sore\n12,ill\n'), 'sore', /from column 2/],
  'no header, with spaces': [csv('11, sore\n12, ill\n'), ' sore', /from column 2/],
  'a plain name': [csv('id,text,ward\n1,sore,North\n'), 'sore', /^$/],
  'a plain name and a remark': [csv('text,comment\nsore,thanks\n'), 'sore', /not 'comment'/],
  'a list with commas': [csv('sick, tired\nsore, hot, dizzy\nill\n'), 'sick, tired', /each line as one text/],
  'a list with tight commas': [
    csv('sick,tired\nsore,hot,dizzy\nill\n'),
    'sick,tired',
    /each line as one text/,
  ],
  'a list with prices': [
    scratchFile('a.txt', 'paid $5, felt sick\nUS$9 and a rash\n'),
    'paid $5, felt sick',
    /^$/,
  ],
};
for (const [name, [path, first, notice]] of Object.entries(CHOSEN)) {
  test(`finds the text of ${name}`, async (t) => {
    const { texts, notices } = await read(path);
    t.is(texts[0], first);
    t.regex(notices, notice);
  });
}

test('columns that could each be the text are listed, for coding and for training', async (t) => {
  const asked = { code: 'BAD_DATA', message: /Its columns are: 1 .*Pass textColumn/ };
  const error = await t.throwsAsync(read(tableFixture('survey.csv')), asked);
  t.like(error, { option: 'textColumn' });
  t.regex(error.message, /"Please describe your symptoms", 3 "Comments"/);
  await t.throwsAsync(read(csv("What's wrong?,Notes\nmy head hurts,thanks\nfeel sick,\n")), asked);
  await t.throwsAsync(read(csv('Response,Said\n1,sore\n2,ill\n')), asked);
  await t.throwsAsync(readExamples(csv('Main symptom,Comments,code\nsore,thanks,11\n')), asked);
});

test('whatever the headers, a choice among columns of words is refused or announced', async (t) => {
  const header = fc.constantFrom(
    'symptom',
    'comment',
    'notes',
    'Response',
    'ward',
    'Main symptom',
    'Why?',
    'narrative',
  );
  const property = fc.asyncProperty(
    fc.uniqueArray(header, { minLength: 2, maxLength: 4 }),
    async (headers) => {
      const row = (id: number) => [id, ...headers.map((name) => `about ${name}`)].join();
      const found = await read(csv(`id,${headers}\n${row(11)}\n${row(12)}\n`)).catch((error: Error) => error);
      if (found instanceof Error) t.true(headers.every((name) => found.message.includes(`"${name}"`)));
      else t.true(found.notices.includes(`from '${found.texts[0].slice('about '.length)}', not`));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a quote may be escaped with a backslash, and a cell may still end in one', async (t) => {
  const { texts, notices } = await read(tableFixture('backslash.csv'), postsOf);
  t.deepEqual(texts, ['she called it "odd", then had a rash', 'cough']);
  t.notRegex(notices, /cells/);
  const rows = '1,"a lump of 2\\", sore",x\n2,"C:\\notes\\",",y"\n3,"said \\"ow\\"\nand fell",z\n';
  t.deepEqual((await read(csv(`id,text,ward\n${rows}`))).texts, [
    'a lump of 2", sore',
    'C:\\notes\\',
    'said "ow"\nand fell',
  ]);
});

test('cells with backslashes and doubled quotes are read as written', async (t) => {
  const cell = fc.string({ unit: fc.constantFrom(...'a ,"\\\n') });
  const property = fc.asyncProperty(fc.array(fc.tuple(cell, cell), { minLength: 1 }), async (rows) => {
    const lines = rows.map((row) => `1,${row.map((text) => `"${text.replaceAll('"', '""')}"`)}\n`);
    const table = await openTable(csv(`id,text,code\n${lines.join('')}`), { headerNames: ['id', 'text'] });
    t.deepEqual(
      (await collect(table.rows)).map(({ cells }) => cells.slice(1)),
      rows.map((row) => [...row]),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test('every reader reports a ragged row in the same words', async (t) => {
  const path = csv('code,text\n11,sore\n12,sick, tired\n');
  const message =
    /a\.csv:3: the row has 3 cells but the table has 2 columns\. Put quotes around a cell that contains ","\./;
  for (const reader of [textsOf, postsOf]) t.regex((await read(path, reader)).notices, message);
  for (const reader of [readExamples, loadTerminology]) await t.throwsAsync(reader(path), { message });
  t.regex(
    (await read(csv('id,text,ward\n1,sick, tired,\n2\n'))).notices,
    /:2: the row has 4 cells.*\n.*:3: the row has 1 cell /,
  );
  t.is((await read(csv('id,text,ward\n1,sore,North,\n2,ill\n'))).notices, '');
  const many = await read(csv(`id,text\n${'1,sick, tired\n'.repeat(50)}`));
  t.is(many.notices.split('\n').length, 6);
  t.regex(many.notices, /50 rows in all/);
});

test("annotate reads Excel's Unicode Text and other exports as tables, and a document as one text", async (t) => {
  const texts = async (path: string) => (await read(path, postsOf)).texts;
  const expected = ['sore, "very"', 'ill'];
  t.deepEqual(await texts(unicodeText('Case\tSaid\r\n11\t"sore, ""very"""\r\n12\till\r\n')), expected);
  t.deepEqual(await texts(unicodeText('text\r\n"sore, ""very"""\r\nill\r\n')), expected);
  t.deepEqual(await texts(tableFixture('dollar.txt')), ['Headache', 'Nausea', 'Insomnia']);
  t.is(
    (await texts(scratchFile('a.csv.gz', gzipSync(readFileSync(tableFixture('report-export.csv')))))).length,
    2,
  );
  for (const note of [
    'Symptoms\nsore head\n',
    'Seen today.\nSymptom\tNote\nrash\tmild\n',
    '\tI was ill.\n\tIt passed.\n',
  ]) {
    t.deepEqual(await texts(scratchFile('a.txt', note)), [note]);
    t.deepEqual(await texts(unicodeText(note)), [note]);
  }
});

test('a line past the limit is refused with its file and line', async (t) => {
  const path = scratchFile('a.txt', `sore\n${'a'.repeat(LIMITS.documentLength + 1)}\n`);
  await t.throwsAsync(collect(postsOf(path, { lines: true })), {
    code: 'LIMIT_EXCEEDED',
    message: /a\.txt:2: /,
  });
});

test("SNOMED CT's `id |term|` is one concept, with its name", async (t) => {
  const { examples, names } = await readExamples(tableFixture('snomed-notation.csv'));
  t.deepEqual(
    examples.map(({ concepts }) => concepts),
    [['25064002'], ['422587007']],
  );
  t.deepEqual([...names.values()], ['Headache', 'Nausea']);
  const either = await readExamples(
    csv('sore,25064002|Headache| | 22253000 |Pain|\nill,25064002|22253000\n'),
  );
  for (const { concepts } of either.examples) t.deepEqual(concepts, ['25064002', '22253000']);
  await t.throwsAsync(
    readExamples(csv('text,code\nsore,22253000 |Pain| : 363698007 |Site| = 69536005 |Head|\n')),
    {
      message: /:2: the concept is an expression/,
    },
  );
  for (const header of ['', 'concept\n']) {
    const list = scratchFile('a.txt', `${header}25064002 |Headache (finding)|\n22253000 |Pain, any|\n`);
    t.deepEqual(await namesIn(list), ['25064002=Headache', '22253000=Pain, any']);
  }
  const tree = await loadTerminology(
    csv('code,parent\n22253000 |Pain|,\n25064002 |Headache|,22253000 |Pain|\n'),
  );
  t.like(tree.get('25064002'), { name: 'Headache', parents: ['22253000'] });
});

test('an id in scientific notation is read if it has every digit, and refused if not', async (t) => {
  const idOf = async (cell: string) =>
    (await readExamples(csv(`text;code\nsore;${cell}\n`))).examples[0].concepts[0];
  for (const cell of ['2.2253000E+07', '2,2253000E+07', '2.225300000e7']) t.is(await idOf(cell), '22253000');
  for (const cell of ['2.2253E+07', '3.877011000036100E+15'])
    await t.throwsAsync(idOf(cell), { message: /rounded/ });
  const property = fc.asyncProperty(fc.integer({ min: 10, max: 10 ** 15 - 1 }), async (id) => {
    t.is(await idOf(id.toExponential(String(id).length - 1)), String(id));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a terminology's names are not its groups or its definitions", async (t) => {
  const { messages, onProgress } = listener();
  const names = await namesIn(tableFixture('grading-list.csv'), { onProgress });
  t.deepEqual([names.length, names[0], names[5]], [6, '90000011=Nausea', '90000023=Seizure']);
  t.regex(messages.join(), /name from 'CTCAE Term'/);
  const rows = ['11,Gut,Nausea,mild', '12,Gut,Wind,bad', '13,Head,Tremor,worse', '14,Head,Fit,worst'];
  t.is((await namesIn(csv(rows.map((row) => row.replace(/,\w+$/, '')).join('\n'))))[0], '11=Nausea');
  await t.throwsAsync(namesIn(csv(`code,area,one,two\n${rows.join('\n')}`)), {
    message: /cannot tell which column holds the names, among code, area, one, two\. Name it with nameColumn/,
  });
});

test("CMS's code lists are read as they come", async (t) => {
  for (const options of [{}, { delimiter: ' ' }]) {
    const names = await namesIn(tableFixture('spaced-codes.txt'), options);
    t.deepEqual([names.length, names[2]], [5, '78701=Nausea with vomiting']);
  }
  const expected = ['R110=Nausea', 'R1110=Vomiting, unspecified', 'R519=Headache, unspecified'];
  const pairs = expected.map((pair) => pair.split('='));
  const layouts = [
    pairs.map(([id, name]) => id.padEnd(8) + name),
    pairs.map(([id, name]) => id.padEnd(8, '\xa0') + name),
    ['Code    Description', ...pairs.map(([id, name]) => id.padEnd(8) + name)],
    pairs.map(([id, name], at) => `0000${at} ${id.padEnd(7)} 1 ${name.slice(0, 5).padEnd(60)} ${name}`),
    [
      'DIAGNOSIS CODE\tSHORT DESCRIPTION\tLONG DESCRIPTION',
      ...pairs.map(([id, name]) => `${id}\t${name.slice(0, 5)}\t${name}`),
    ],
  ];
  for (const lines of layouts) t.deepEqual(await namesIn(scratchFile('a.txt', lines.join('\r\n'))), expected);
});

test('synonyms may be on the lines of a cell, while a wrapped name stays whole', async (t) => {
  t.is((await namesIn(tableFixture('synonyms-on-lines.xlsx')))[0], 'A1=Headache=sore head=head pain');
  t.regex((await namesIn(csv('id,name\nA1,"Tension\nheadache"\n')))[0], /^A1=Tension\sheadache$/);
});

test("OMOP's invalid_reason retires a concept", async (t) => {
  const { concepts, retired } = await loadTerminology(tableFixture('omop-concepts.tsv'));
  t.deepEqual(
    concepts.map(({ name }) => name),
    ['Headache', 'Nausea'],
  );
  t.deepEqual(retired, [
    { id: '2000000002', name: 'Headache NOS' },
    { id: '2000000004', name: 'Queasiness' },
  ]);
});
