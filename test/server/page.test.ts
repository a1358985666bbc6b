// The review page, in a real Chromium.
import { readFileSync } from 'node:fs';
import test, { type ExecutionContext } from 'ava';
import Fastify from 'fastify';
import { type Browser, chromium, type Page } from 'playwright-core';
import { openTable } from '../../lib/data/tables/table.js';
import { fastifyBertmcn } from '../../lib/server/index.js';
import { collect, scratchFile, WORKBOOK } from '../data/support.js';
import { findProgram } from '../programs.js';
import { CONCEPTS, indexTiny } from '../tasks/support.js';

const executablePath = findProgram('chromium');
const withChromium = executablePath ? test.serial : test.serial.skip;
let browser: Browser;

const MARKUP = '<img src=x onerror="window.broken=1">';
const base = await indexTiny({ terminology: [...CONCEPTS, { id: '007', name: `Cough ${MARKUP}` }] });
// An override with no concept makes a phrase unsure, whatever the random weights make of it.
const UNSURE = ['tummy pain', 'sore knee', '=pain(1)', 'rash, "red"'];
const model = await base.update({ overrides: UNSURE.map((text) => ({ text, concept: null })) });

test.before(async () => {
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
test.after.always(() => browser?.close());

const TABLE = `id;Verbatim;status
1;sore knee;new
2;Headache;new
3;tummy pain;new
4;Tummy  pain.;new
5;;new
6;=pain(1);new
7;TUMMY PAIN;new
8;sore knee;old
`;

async function opened(t: ExecutionContext, options = {}) {
  const app = Fastify({ forceCloseConnections: true });
  await app.register(fastifyBertmcn, { model, prefix: '/coding', ...options });
  const url = await app.listen({ port: 0, host: '127.0.0.1' });
  const context = await browser.newContext();
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  t.teardown(() => Promise.all([context.close(), app.close()]));
  await page.goto(`${url}/coding`);
  return { page, faults };
}

const shown = (page: Page, selector: string, text: string | RegExp) =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();

const listed = (page: Page) =>
  page.$$eval('#groups tr', (rows) =>
    rows.map(({ cells }) => [0, 1, 4].map((at) => cells[at].textContent).join('|')),
  );

async function drop(page: Page, name: string, content: string): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    ([name, content]) => {
      const files = new DataTransfer();
      files.items.add(new File([content], name));
      return files;
    },
    [name, content],
  );
  await page.dispatchEvent('body', 'drop', { dataTransfer });
}

async function downloaded(page: Page, kind: string) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.click(`#download-${kind}`)]);
  const file = scratchFile(download.suggestedFilename());
  await download.saveAs(file);
  const { columns, rows } = await openTable(file, { header: true });
  const records = (await collect(rows)).map(({ cells }) =>
    Object.fromEntries(columns.map((name, at) => [name, cells[at]])),
  );
  return { file, records };
}

withChromium(
  'a dropped table is reviewed by keyboard, survives reloads, and gives its three files',
  async (t) => {
    const { page, faults } = await opened(t);
    await drop(page, 'reports.csv', TABLE);
    await shown(page, '#progress', '8 rows, 3 of 3 unsure');
    t.deepEqual(await listed(page), [
      'tummy pain|3|unsure',
      'sore knee|2|unsure',
      '=pain(1)|1|unsure',
      'Headache|1|exact',
    ]);
    await page.keyboard.press('1');
    await shown(page, '#problem', 'your name');
    await page.keyboard.type('R 1\n');
    await page.locator('#card:focus').waitFor();

    const [tummy, knee] = await model.predict(['tummy pain', 'sore knee']);
    // The second press of a key that is held down is a repeat, which must decide nothing.
    for (const action of ['down', 'down', 'up']) await page.keyboard[action]('1');
    await shown(page, '#phrase', 'sore knee');
    await page.keyboard.type('2u');
    await page.waitForFunction(() => document.querySelectorAll('#groups .reviewed').length === 1);
    await page.keyboard.press('j');
    await shown(page, '#phrase', '=pain');
    await page.reload();
    await shown(page, '#progress', '2 of 3 unsure');
    t.deepEqual([await page.textContent('#phrase'), await page.inputValue('#reviewer')], ['=pain(1)', 'R 1']);

    await page.keyboard.press('0');
    await shown(page, '#phrase', 'sore knee');
    await page.keyboard.type('/007');
    await shown(page, '#choices [aria-current]', MARKUP);
    await page.keyboard.press('Enter');
    await shown(page, '#progress', 'nothing left');
    await page.reload();
    await shown(page, '#progress', 'nothing left');

    const [first, second] = [tummy.candidates[0].concept.id, knee.candidates[1].concept.id];
    const coded = await downloaded(page, 'coded');
    t.deepEqual(
      coded.records.map((row) => `${row.id} ${row.status} ${row.concept_id} ${row.status_2}`),
      [
        ...['1 new 007 reviewed', '2 new S1 exact', `3 new ${first} reviewed`, `4 new ${first} reviewed`],
        ...['5 new  empty', '6 new  reviewed', `7 new ${first} reviewed`, '8 old 007 reviewed'],
      ],
    );
    t.regex(readFileSync(coded.file, 'utf8'), /^\uFEFFid;Verbatim;status;concept_id;.*\n6;'=pain/s);

    const { records: log } = await downloaded(page, 'log');
    t.deepEqual(
      log.map(({ decision, concept_id }) => `${decision} ${concept_id}`),
      [`accepted ${first}`, `changed ${second}`, 'undone ', 'none ', 'changed 007'],
    );
    t.like(log[0], {
      reviewer: 'R 1',
      text: 'tummy pain',
      rows: '3',
      suggestion_id: first,
      model_id: model.info.modelId,
    });
    t.regex(log[0].time, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);

    for (const format of ['csv', 'xlsx']) {
      await page.selectOption('#format', format);
      const { file } = await downloaded(page, 'corrections');
      await using next = await base.update({ examples: file, codings: coded.file, retire: ['S7'] });
      const answers = await next.predict(['Tummy pain', 'sore knee', '=pain(1)']);
      t.deepEqual(
        answers.map(({ concept, status }) => concept?.id ?? status),
        [first, '007', 'no-match'],
      );
    }
    t.deepEqual([faults, await page.evaluate('window.broken')], [[], undefined]);
  },
);

withChromium(
  'a pasted post shows its mentions as text, and earlier work stays until it is deleted',
  async (t) => {
    const { page, faults } = await opened(t, { apiKey: 'key' });
    await shown(page, '#problem', 'API key');
    await page.fill('#key', 'key');
    const post = `No headache. ${MARKUP} My mum has a rash`;
    await page.fill('#text', post);
    await page.reload();
    await shown(page, '#model', model.info.modelId);
    await page.click('#code-post');
    await shown(page, '#post', MARKUP);
    const marks = await page.locator('#post mark.exact').allTextContents();
    t.deepEqual(marks, ['headacheHeadache; negated', 'rashRash; mum']);
    const { records } = await downloaded(page, 'coded');
    t.like(records[0], {
      mention: 'headache',
      start: '3',
      negated: 'true',
      concept_id: 'S1',
      confidence: '1',
    });

    await page.fill('#text', 'rash, "red"\n\nnausea');
    await page.click('#code-list');
    await shown(page, '#progress', '2 rows');
    t.deepEqual(
      (await listed(page)).map((row) => row.split('|')[0]),
      ['rash, "red"', 'nausea'],
    );
    page.on('dialog', (dialog) => dialog.accept());
    await page.click('#delete');
    await shown(page, '#post', MARKUP);
    await page.reload();
    await shown(page, '#post', MARKUP);
    t.is(await page.locator('#jobs option').count(), 1);
    t.deepEqual([faults, await page.evaluate('window.broken')], [[], undefined]);
  },
);

withChromium(
  'an unclear table asks for its column, and coding carries on after the server was away',
  async (t) => {
    const { page, faults } = await opened(t);
    const rows = Array.from({ length: 600 }, (_, at) => `sore ${at} times,red ${at} spots\n`);
    const table = `morning,evening\n${rows.join('')}`;
    await drop(page, 'diary.csv', table);
    await shown(page, '#problem', /diary\.csv: cannot tell which column.*Table options/);

    const asked: number[] = [];
    await page.route('**/predict', (route) => {
      asked.push(route.request().postDataJSON().text.length);
      return asked.length === 2 ? route.abort() : route.continue();
    });
    await page.fill('#textColumn', '2');
    await drop(page, 'diary.csv', table);
    await shown(page, '#problem', 'cannot be reached');
    t.true(await page.isDisabled('#download-coded'));
    await page.reload();
    await shown(page, '#progress', /^60\d rows/);
    t.deepEqual(asked.slice(0, 1), [500]);
    t.deepEqual(asked.slice(2), [asked[1]]);

    await page.setInputFiles('#file', WORKBOOK);
    await shown(page, '#notices', /The phrases are in the column/);
    await page.waitForFunction(() =>
      /reports\.xlsx/.test(document.querySelector('#jobs').selectedOptions[0].text),
    );
    t.deepEqual(faults, []);
  },
);
