import { Readable } from 'node:stream';
import test from 'ava';
import fc from 'fast-check';
import { readExamples } from '../../lib/data/examples.js';
import { textsOf } from '../../lib/data/phrases.js';
import type { Cell } from '../../lib/data/tables/cell.js';
import { originalCell } from '../../lib/data/tables/row.js';
import { openTable } from '../../lib/data/tables/table.js';
import { extendTable, writeTable } from '../../lib/data/tables/write.js';
import { mergedRanges } from '../../lib/data/tables/xlsx/merged.js';
import { BUILT_IN_FORMATS } from '../../lib/data/tables/xlsx/numbers.js';
import { TypedCell } from '../../lib/data/tables/xlsx/typed-cell.js';
import { loadTerminology } from '../../lib/terminology/load.js';
import { collect, editedWorkbook, listener, scratchFile, tableFixture } from './support.js';

const SHEET = /sheet1\.xml$/;

async function workbookOf(columns: string[], rows: Cell[][]): Promise<string> {
  const path = scratchFile('a.xlsx');
  await writeTable(path, {}, columns, rows);
  return path;
}

const rowsOf = async (path: string) =>
  collect((await openTable(path, { headerNames: ['text', 'code'] })).rows);

async function pairs(path: string, options = {}): Promise<string[]> {
  return (await readExamples(path, options)).examples.map(({ text, concepts }) => `${text}=${concepts}`);
}

async function* nothingAdded(texts: AsyncIterable<unknown>): AsyncIterable<Cell[]> {
  for await (const _ of texts) yield [];
}

test('a number is read as Excel shows it, and an id keeps its digits', async (t) => {
  const cases: [value: number, format: string, shown: string, id?: string][] = [
    [780.6, '0.00', '780.60'],
    [784, '0.0', '784.0'],
    [8.5, '000.0', '008.5'],
    [2321, '"HP:"0000000', 'HP:0002321'],
    [1.5, '[h]:mm:ss', '36:00:00'],
    [45_356.75, 'h:mm', '18:00:00'],
    [45_356, 'd-mmm-yy', '2024-03-05'],
    [0.125, '0.0%', '12.5%', '0.125'],
    [780.6, '0', '781', '780.6'],
    [25_064_002, '#,##0', '25,064,002', '25064002'],
    [25_064_002, '0.00', '25064002.00', '25064002'],
    [25_064_002, '0.00E+00', '2.51E+07', '25064002'],
    [42, ';;;', '42'],
  ];
  for (const [value, format, shown, id = shown] of cases) {
    const path = await workbookOf(['text', 'code'], [['sore', new TypedCell(value, format)]]);
    t.is((await rowsOf(path))[0].cells[1], shown);
    t.deepEqual(await pairs(path), [`sore=${id}`]);
    t.is((await loadTerminology(path)).concepts[0].id, id);
  }
  t.deepEqual(await pairs(tableFixture('decimal-codes.xlsx')), [
    'headache=784.00',
    'dizzy=780.40',
    'fever=780.60',
    'diabetes=250.00',
  ]);
});

test("a merged cell's value is on each of its rows", async (t) => {
  t.deepEqual(await pairs(tableFixture('merged-training.xlsx')), [
    'headache=HP:1',
    'sore head=HP:1',
    'nausea=HP:2',
    'feel sick=HP:2',
  ]);
  t.is(
    (await pairs(tableFixture('merged-overrides.xlsx'), { blankIsNone: true }))[1],
    'sore noggin=HP:0002315',
  );
});

test('a merged title or a tall header is not data', async (t) => {
  const plain = await workbookOf(['Symptoms of March'], [[], ['text', 'code'], [], ['sore', 'A11'], ['ill']]);
  const merges = ['A1:B2', 'A3:A4', 'B3:B4', 'B5:B6'].map((range) => `<mergeCell ref="${range}"/>`).join('');
  const path = await editedWorkbook(plain, SHEET, (xml) =>
    xml.replace('</sheetData>', `$&<mergeCells>${merges}</mergeCells>`),
  );
  t.deepEqual(await pairs(path), ['sore=A11', 'ill=A11']);
});

test('merged ranges are found wherever the XML is cut', async (t) => {
  const expected = Array.from({ length: 40 }, (_, at) => ({
    column: 27,
    first: 2 * at + 1,
    last: 2 * at + 2,
  }));
  const xml = expected.map(({ first, last }) => `<x:mergeCell ref="AB${first}:AC${last}" />`).join('');
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 500 }), async (size) => {
    t.deepEqual(
      await mergedRanges(Readable.from(xml.match(new RegExp(`.{1,${size}}`, 'g')) ?? [])),
      expected,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('a formula with no stored result is refused where it is needed, and reported elsewhere', async (t) => {
  const path = tableFixture('formula-without-result.xlsx');
  const refusal = { code: 'BAD_DATA', message: /xlsx:2: cell B2 is a formula with no stored result\. Open/ };
  const storing = (value: string) => editedWorkbook(path, SHEET, (xml) => xml.replaceAll('<v />', value));
  for (const file of [path, await storing(''), await storing('<v>0</v>')])
    await t.throwsAsync(collect(textsOf(file, {})), refusal);
  await t.throwsAsync(readExamples(path, { conceptColumn: 'raw' }), refusal);
  await t.throwsAsync(loadTerminology(path, { idColumn: 'raw' }), refusal);
  t.like(await collect(textsOf(await storing('<v>7</v>'), { textColumn: 'text' })), [{ text: '7' }]);
  const { messages, onProgress } = listener();
  t.like(await collect(textsOf(path, { textColumn: 'raw', onProgress })), [{ text: 'headache' }]);
  t.regex(messages.join('\n'), /^[^\n]*:2: cell B2 is a formula with no stored result[^\n]*$/);
});

test('a copied cell keeps its type, value and format', async (t) => {
  const format = fc.constantFrom(...BUILT_IN_FORMATS.values(), 'dd/mm/yyyy', '0.0" <mg> & more"', '00000');
  const cell = fc.oneof(
    fc.constantFrom('007', 'TRUE', '2024-03-05'),
    fc.boolean().map((value) => new TypedCell(value)),
    fc
      .tuple(fc.double({ noNaN: true, noDefaultInfinity: true }), format)
      .map(([value, code]) => new TypedCell(value + 0, code)),
  );
  const property = fc.asyncProperty(fc.array(cell, { minLength: 1, size: 'medium' }), async (cells) => {
    const output = scratchFile('b.xlsx');
    const input = await workbookOf(
      ['text', 'code'],
      cells.map((one) => ['sore', one]),
    );
    await extendTable(input, output, {}, [], nothingAdded);
    t.deepEqual(
      (await rowsOf(output)).map((row) => originalCell(row, 1)),
      cells,
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test('dates that count from 1904 are the same dates in a copy', async (t) => {
  const plain = await workbookOf(
    ['text', 'code'],
    [
      ['sore', new TypedCell(43_894, 'd-mmm-yy')],
      ['ill', 43_894],
    ],
  );
  const input = await editedWorkbook(plain, /workbook\.xml$/, (xml) =>
    xml.replace('<sheets>', '<workbookPr date1904="1"/>$&'),
  );
  const output = scratchFile('b.xlsx');
  await extendTable(input, output, {}, [], nothingAdded);
  t.deepEqual(
    (await rowsOf(output)).map(({ cells }) => cells[1]),
    ['2024-03-05', '43894'],
  );
});

test('a cell whose format Excel would refuse is written as text', async (t) => {
  const formats = ['[[', ...Array.from({ length: 300 }, (_, at) => `0" of ${at}"`)];
  const rows = await rowsOf(
    await workbookOf(
      ['text', 'code'],
      formats.map((format) => ['sore', new TypedCell(1, format)]),
    ),
  );
  t.deepEqual(
    [0, 300].map((at) => originalCell(rows[at], 1)),
    ['1', '1 of 299'],
  );
  t.true(originalCell(rows[1], 1) instanceof TypedCell);
});
