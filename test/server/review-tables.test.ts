import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import test from 'ava';
import { openTable } from '../../lib/data/tables/table.js';
import { tableFixture, WORKBOOK } from '../data/support.js';
import { started } from './support.js';

const upload = (body: string | Buffer) => ({ method: 'POST', body });

test('a table with several columns of text gets a question, or a notice, with the choices as data', async (t) => {
  const { call } = await started(t);
  const survey = upload(readFileSync(tableFixture('survey.csv')));
  const choices = [
    { number: 2, name: 'Please describe your symptoms', example: 'my head hurts' },
    { number: 3, name: 'Comments', example: 'thanks' },
  ];
  const { status, json } = await call('/review/read', undefined, survey);
  t.is(status, 400);
  t.like(json.error, { code: 'BAD_DATA', option: 'textColumn', choices });
  t.like((await call('/review/read?textColumn=2', undefined, survey)).json, { textColumn: 1, choices });
  const { notices } = (
    await call('/review/read?name=a.csv', undefined, upload('symptom,ward\nsick, tired,North\n'))
  ).json;
  t.regex(notices.join('\n'), /from 'symptom', not 'ward'.*\na\.csv:2: the row has 3 cells/);
});

test("a workbook's numbers, dates and booleans come back in its download", async (t) => {
  const { call, server } = await started(t);
  const { columns, rows, typedRows } = (await call('/review/read', undefined, upload(readFileSync(WORKBOOK))))
    .json;
  t.deepEqual(rows[0].slice(0, 4), ['head spinning', '404640003', '2024-03-05', 'TRUE']);
  const response = await fetch(`${server.url}/review/write`, {
    ...upload(JSON.stringify({ format: 'xlsx', columns, rows: typedRows })),
    headers: { 'content-type': 'application/json' },
  });
  await using table = await openTable(Readable.from([Buffer.from(await response.arrayBuffer())]), {
    header: true,
  });
  t.deepEqual(
    [...(table.sample[0].typed?.values() ?? [])].map(({ value }) => value),
    [404_640_003, 45_356, true],
  );
  const asCsv = async (cells: unknown) =>
    (await call('/review/write', { format: 'csv', columns, rows: cells })).text;
  t.is(await asCsv(typedRows), await asCsv(rows));
});
