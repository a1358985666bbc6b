// The review page, in a real Chromium. The tests share it and one server, and each has a storage of its own.
import { readFileSync } from 'node:fs';
import test, { type ExecutionContext } from 'ava';
import Fastify from 'fastify';
import { type Browser, chromium, type Page } from 'playwright-core';
import { readPosts } from '../../lib/data/annotated/posts.js';
import { writeTable } from '../../lib/data/tables/write.js';
import { TypedCell } from '../../lib/data/tables/xlsx/typed-cell.js';
import { fastifyBertmcn } from '../../lib/server/index.js';
import { scratchFile } from '../data/support.js';
import { findProgram } from '../programs.js';
import { CONCEPTS, indexTiny } from '../tasks/support.js';
import { downloaded, drop, listed, openFile, press, saved, selectWords, shown } from './page-support.js';

const executablePath = findProgram('chromium');
const withChromium = executablePath ? test.serial : test.serial.skip;

const MARKUP = '<img src=x onerror="window.broken=1">';
const terminology = [...CONCEPTS, { id: '007', name: `Cough ${MARKUP}` }, { id: 'S9', name: 'Hypoglycemia' }];
const base = await indexTiny({ terminology, annotator: false });
// An override with no concept makes a phrase unsure, whatever the random weights make of it.
const UNSURE = ['tummy pain', 'sore knee', '=pain(1)', 'rash, "red"'];
const model = await base.update({
  overrides: [...UNSURE.map((text) => ({ text, concept: null })), { text: 'hyperglycemia', concept: 'S9' }],
  examples: [{ text: 'see you soon', concept: null }],
});
const watching = await model.update({ add: [{ id: 'HP:0001695', name: 'Cardiac arrest' }] });

const app = Fastify({ forceCloseConnections: true });
let served = model;
let browser: Browser;
let url: string;

test.before(async () => {
  await app.register(fastifyBertmcn, { model: () => served, prefix: '/coding' });
  await app.register(fastifyBertmcn, { model: watching, prefix: '/keyed', apiKey: 'key' });
  url = await app.listen({ port: 0, host: '127.0.0.1' });
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
test.after.always(() => Promise.all([browser?.close(), app.close()]));

const TABLE = `id;Verbatim;status
1;sore knee;new
2;Headache;new
3;tummy pain;new
4;Tummy  pain.;new
5;;new
6;=pain(1);new
7;TUMMY PAIN;new
8;sore knee;old
9;see you soon;new
`;
const NOTHING = 'Nothing is selected';

/** Opens the page. `faults` gathers its errors, its requests to other hosts, and any markup that it ran. */
async function opened(t: ExecutionContext, { prefix = 'coding', reviewer = 'R 1' } = {}) {
  const context = await browser.newContext({ viewport: { width: 960, height: 600 } });
  context.setDefaultTimeout(60_000);
  const errors: string[] = [];
  context.on('weberror', (error) => errors.push(error.error().message));
  context.on('request', (request) => request.url().startsWith(url) || errors.push(request.url()));
  t.teardown(() => context.close());
  const page = await context.newPage();
  await page.goto(`${url}/${prefix}`);
  await page.fill('#reviewer', reviewer);
  const faults = async () => [...errors, ...((await page.evaluate('window.broken')) ? ['markup'] : [])];
  return { page, faults };
}

const statuses = async (page: Page) => (await listed(page)).map((row) => row.split('|')[2]);

withChromium('a table is reviewed by keyboard, survives reloads, and a colleague carries on', async (t) => {
  const { page, faults } = await opened(t, { reviewer: '' });
  await drop(page, 'reports.csv', TABLE);
  await shown(page, '#progress', '9 rows, left: 3 unsure, 1 no-match');
  t.deepEqual(await listed(page), [
    ...['tummy pain|3|unsure', 'sore knee|2|unsure', '=pain(1)|1|unsure'],
    ...['see you soon|1|no-match', 'Headache|1|exact'],
  ]);
  t.deepEqual(await page.locator('#other-columns tr').allTextContents(), [
    'idstatus',
    '3new',
    '4new',
    '7new',
  ]);
  await page.click('#phrase');
  await page.keyboard.press('1');
  await shown(page, '#problem', 'your name');
  await page.keyboard.type('R 1\n');

  const [tummy, knee] = await model.predict(['tummy pain', 'sore knee']);
  const [first, second] = [tummy.candidates[0].concept.id, knee.candidates[1].concept.id];
  // The second press of a key that is held down is a repeat, which must decide nothing.
  await page.keyboard.down('1');
  await shown(page, '#phrase', 'sore knee');
  for (const action of ['down', 'up']) await page.keyboard[action]('1');
  await press(page, '2', '=pain');
  await press(page, 'j', 'see you soon');
  await page.reload();
  await shown(page, '#phrase', 'see you soon');
  await press(page, 'u', 'sore knee');

  await page.keyboard.type('/hyperglycemia');
  await shown(page, '#choices', /^No name matches.*Hypoglycemia S9by meaning/);
  await page.keyboard.press('Enter');
  t.is(await page.locator('#choices [aria-current]').count(), 0);
  await page.fill('#search', '007');
  await shown(page, '#choices [aria-current]', MARKUP);
  await page.keyboard.press('Shift+Enter');
  await shown(page, '#codes', MARKUP);
  await page.keyboard.type('/red sk');
  await shown(page, '#choices [aria-current]', 'Rash S5as "Red skin"');
  await page.click('#choices [data-add="0"]');
  await shown(page, '#codes', 'Rash');

  await press(page, 'n', '=pain');
  await page.click('#none');
  await shown(page, '#phrase', 'see you soon');
  // This is the second click of a double click, once the next phrase is on the card.
  await page.hover('#none');
  for (const action of ['down', 'up']) await page.mouse[action]({ clickCount: 2 });
  const coded = await downloaded(page, 'coded');
  await shown(page, '#progress', 'left: 1 no-match');
  t.deepEqual(
    coded.records.map((row) => `${row.id} ${row.status} ${row.concept_id} ${row.status_2}`),
    [
      ...['1 new 007|S5 reviewed', '2 new S1 exact', `3 new ${first} reviewed`, `4 new ${first} reviewed`],
      ...[
        '5 new  empty',
        '6 new  reviewed',
        `7 new ${first} reviewed`,
        '8 old 007|S5 reviewed',
        '9 new  no-match',
      ],
    ],
  );
  t.regex(readFileSync(coded.file, 'utf8'), /^\uFEFFid;Verbatim;status;concept_id;.*\n6;'=pain/s);
  const { records: log } = await downloaded(page, 'log');
  t.deepEqual(
    log.map(({ decision, concept_id }) => `${decision} ${concept_id}`),
    [
      `accepted ${first}`,
      `changed ${second}`,
      'undone ',
      `${knee.candidates[0].concept.id === '007' ? 'accepted' : 'changed'} 007`,
      'changed 007|S5',
      'none ',
    ],
  );
  t.like(log[0], { reviewer: 'R 1', text: 'tummy pain', rows: '3', model_id: model.info.modelId });
  t.regex(log[0].time, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);

  await page.fill('#reviewer', 'R 2');
  await openFile(page, coded.file);
  await shown(page, '#notices', 'Carrying on from 6 decisions');
  await shown(page, '#progress', '9 rows, left: 1 no-match');
  await page.click('#groups tr:has-text("sore knee")');
  await page.click('#codes [data-drop="S5"]');
  await shown(page, '#facts', 'R 2 chose Cough');
  await press(page, 'n', 'see you soon');
  await press(page, '0', NOTHING);
  await page.keyboard.press('1');
  await shown(page, '#progress', 'nothing left to review');
  const next = await downloaded(page, 'coded');
  t.deepEqual(next.columns, coded.columns);
  t.deepEqual(
    [0, 1, 2, 5, 8].map((row) => `${next.records[row].concept_id} ${next.records[row].reviewer}`),
    ['007 R 2', 'S1 ', `${first} R 1`, ' R 1', ' R 2'],
  );
  const { file } = await downloaded(page, 'corrections');
  await using taught = await base.update({ examples: file, codings: next.file, retire: ['S7'] });
  const answers = await taught.predict(['Tummy pain', 'sore knee', '=pain(1)']);
  t.deepEqual(
    answers.map(({ concept, status }) => concept?.id ?? status),
    [first, '007', 'no-match'],
  );
  t.deepEqual(await faults(), []);
});

withChromium('a tab replaces only what it has seen, and undoes only its own decisions', async (t) => {
  const { page, faults } = await opened(t);
  await drop(page, 'reports.csv', TABLE);
  await shown(page, '#phrase', 'tummy pain');
  const other = await page.context().newPage();
  await other.goto(page.url());
  await shown(other, '#phrase', 'tummy pain');
  await other.fill('#reviewer', 'R 2');
  await other.keyboard.press('Enter');

  await page.click('#phrase');
  await press(page, '1', 'sore knee');
  await shown(other, '#facts', 'R 1 chose');
  await other.keyboard.press('0');
  await shown(other, '#problem', 'R 1 changed this in another tab');
  await other.keyboard.press('u');
  await shown(other, '#problem', 'no decision to undo');
  await press(page, '1', '=pain');
  await other.keyboard.press('0');
  await shown(page, '#groups tr', /tummy pain.*no concept/);

  await press(page, 'u', 'sore knee');
  await page.keyboard.press('u');
  await shown(page, '#problem', 'changed in another tab');
  const { records } = await downloaded(page, 'log');
  t.deepEqual(
    records.map(({ reviewer, decision, text }) => `${reviewer} ${decision} ${text}`),
    ['R 1 accepted tummy pain', 'R 1 accepted sore knee', 'R 2 none tummy pain', 'R 1 undone sore knee'],
  );
  t.deepEqual(await faults(), []);
});

const POSTS = [
  '🤕 Aspirin gave me a headache. My mum had a headache too.\r\nNo rash. Bad nausea, so tired',
  'Tengo dolor de cabeza',
  'Dizziness',
];

/** What the annotator would find in `POSTS`, which the tiny model cannot. */
async function annotated(text: string) {
  async function mention(words: string, details = {}, start = text.indexOf(words)) {
    const plain = {
      kind: 'finding',
      negated: false,
      uncertain: false,
      historical: false,
      subject: 'patient',
    };
    return {
      ...(await model.predict(words)),
      start,
      end: start + words.length,
      ...plain,
      drugs: [],
      ...details,
    };
  }
  const uncoded = { status: 'unsure', concept: null, candidates: [] };
  if (text === POSTS[1]) return [await mention(text, { ...uncoded, unsupportedLanguage: true })];
  if (text === POSTS[2]) return [await mention(text, { watched: true })];
  return Promise.all([
    mention('Aspirin', { ...uncoded, kind: 'drug' }),
    mention('headache', { role: 'reaction', drugs: [0] }),
    mention(
      'headache',
      { subject: 'family', relative: 'mum', historical: true },
      text.lastIndexOf('headache'),
    ),
    mention('rash', { negated: true }),
    mention('nausea'),
  ]);
}

withChromium('mentions are corrected one by one, and the posts download as labels', async (t) => {
  const { page, faults } = await opened(t);
  await page.route('**/annotate', async (route) => {
    await route.fulfill({ json: await Promise.all(route.request().postDataJSON().text.map(annotated)) });
  });
  const rows = POSTS.map((text, at) => `${JSON.stringify({ post_id: `P${at + 7}`, text })}\n`);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('#choose-posts')]);
  await chooser.setFiles(scratchFile('forum.jsonl', rows.join('')));
  await shown(page, '#progress', '3 posts, left: 2 unsure, 1 watched, 3 posts to check');
  t.is((await listed(page))[0], 'Dizziness|3|exact');
  t.is(await page.textContent('#post-title'), 'post_id P9');
  await page.click('#download-corrected');
  await shown(page, '#problem', 'No post is reviewed yet');

  await press(page, 'j', 'Aspirin');
  const looks = await page.$$eval('#post mark', (marks) =>
    marks.map((mark) => `${getComputedStyle(mark).textDecorationLine} ${getComputedStyle(mark).borderStyle}`),
  );
  t.deepEqual(looks.slice(1, 4), ['none none', 'none dashed', 'line-through dashed']);
  await page.click('#post mark >> nth=2');
  await shown(page, '#facts', 'past, mum');
  await press(page, '0', 'rash');
  await page.keyboard.press('x');
  await shown(page, '#facts', 'removed');
  await press(page, 'j', 'nausea');
  await selectWords(page, 'Bad', 'nausea');
  await press(page, 'm', 'Bad nausea');
  await page.keyboard.type('/S4');
  await shown(page, '#choices [aria-current]', 'Nausea');
  await press(page, 'Enter', /^(?!Bad nausea)/);
  await page.click('#groups tr:has-text("Bad nausea")');
  await page.selectOption('[name=severity]', 'severe');
  await page.selectOption('[name=role]', 'reaction');
  await page.check('[name=drugs]');
  await page.check('[name=hypothetical]');
  await shown(page, '#facts', 'hypothetical, reaction, severe');

  await selectWords(page, 'too');
  await press(page, 'a', /^too$/);
  await press(page, 'u', NOTHING);
  await selectWords(page, 'tired');
  await page.click('[data-key=a]');
  await shown(page, '#phrase', 'tired');
  await page.keyboard.type('/fatigue');
  await shown(page, '#choices [aria-current]', 'Fatigue');
  await press(page, 'Enter', /^(?!tired)/);
  await page.reload();
  await shown(page, '#progress', '2 posts to check');

  const corrected = await saved(page, 'corrected');
  const [post, ...others] = await readPosts(corrected);
  t.deepEqual([post.text, others], [POSTS[0], []]);
  t.deepEqual(
    post.mentions.map(({ start, end, concept, drugs }) => [post.text.slice(start, end), concept, drugs]),
    [
      ['Aspirin', undefined, []],
      ['headache', 'S1', [0]],
      ['headache', null, []],
      ['Bad nausea', 'S4', [0]],
      ['tired', 'S6', []],
    ],
  );
  t.like(post.mentions[3], { role: 'reaction', severity: 'severe', hypothetical: true, uncertain: true });
  const { records } = await downloaded(page, 'corrections');
  t.deepEqual(
    records.map(({ text, concept_id }) => `${text} ${concept_id}`),
    ['Bad nausea S4', 'tired S6'],
  );
  const table = await downloaded(page, 'coded');
  t.like(table.records[3], { post_id: 'P7', mention: 'Bad nausea', drug_names: 'Aspirin', reviewer: 'R 1' });

  const all = await saved(page, 'posts');
  await openFile(page, all);
  await shown(page, '#progress', '3 posts, left: 2 unsure, 1 watched, 2 posts to check');
  t.deepEqual(
    await readPosts(await saved(page, 'corrected')).then(([{ mentions }]) => mentions),
    post.mentions,
  );
  await page.click('#groups tr:has-text("Tengo")');
  await shown(page, '#facts', 'cannot read this language');
  await press(page, 'c', 'Dizziness');
  t.like((await readPosts(await saved(page, 'corrected')))[1], { text: POSTS[1], mentions: [] });
  t.deepEqual(await faults(), []);
});

withChromium('pasted text stays text, and earlier work stays until it is deleted', async (t) => {
  const { page, faults } = await opened(t, { prefix: 'keyed' });
  await shown(page, '#problem', 'API key');
  await page.fill('#key', 'key');
  await page.fill('#text', `No headache. ${MARKUP} My mum has a rash`);
  await page.reload();
  await page.click('#code-post');
  await shown(page, '#post', MARKUP);
  const labels = await page.$$eval('#post .exact + small', (all) => all.map(({ dataset }) => dataset.label));
  t.deepEqual(labels, ['denied: Headache', 'mum: Rash']);
  const { records } = await downloaded(page, 'coded');
  t.like(records[0], { mention: 'headache', start: '3', negated: 'true', concept_id: 'S1', confidence: '1' });

  await page.fill('#text', 'rash, "red"\n\ncardiac arrest');
  await page.click('#code-list');
  await shown(page, '#progress', '2 rows');
  t.deepEqual(await listed(page), ['cardiac arrest|1|exact', 'rash, "red"|1|unsure']);
  page.on('dialog', (dialog) => dialog.accept());
  await page.click('#delete');
  await shown(page, '#post', MARKUP);
  t.is(await page.locator('#jobs option').count(), 1);
  t.deepEqual(await faults(), []);
});

withChromium(
  'a column is chosen for one file only, coding resumes, and a long list is easy to move in',
  async (t) => {
    const { page, faults } = await opened(t);
    const rows = Array.from(
      { length: 510 },
      (_, at) => `R${at},sore ${at} times,red ${at} spots,${at === 300}\n`,
    );
    await drop(page, 'diary.csv', `id,morning,evening,watched\n${rows.join('')}`);
    await shown(page, '#problem', /diary\.csv: cannot tell which column.*"Text column" under Table options/);
    const asked: number[] = [];
    await page.route('**/predict', async (route) => {
      asked.push(route.request().postDataJSON().text.length);
      if (asked.length !== 2) return route.continue();
      t.deepEqual([await page.textContent('#busy'), await page.isDisabled('#code-post')], ['Coding…', true]);
      return route.abort();
    });
    await page.selectOption('#textColumn', { label: '3: evening ("red 0 spots")' });
    await page.click('#read-again');
    await shown(page, '#problem', 'cannot be reached');
    t.true(await page.isDisabled('#download-coded'));
    await page.click('#resume');
    await shown(page, '#phrase', 'red 300 spots');
    t.deepEqual(asked, [500, 10, 10]);

    await page.selectOption('#order', 'highest');
    const confidences = await page.locator('#groups td:nth-child(4)').allTextContents();
    const numbers = confidences.slice(1).map((one) => Number.parseInt(one, 10) || 0);
    t.deepEqual(
      numbers,
      numbers.toSorted((a, b) => b - a),
    );
    await page.keyboard.press('Escape');
    await page.click('#next-page');
    await page.evaluate('scrollTo(0, 0)');
    await page.keyboard.type('j'.repeat(10));
    await page.keyboard.press('0');
    await shown(page, '#groups', 'no concept');
    t.regex(await page.textContent('#page'), /^13–24 of 510/);
    const [row, card] = await Promise.all(
      ['#groups [aria-current]', '#card'].map((one) => page.locator(one).boundingBox()),
    );
    t.true(row.y + row.height <= 600 && row.x + row.width < card.x, JSON.stringify([row, card]));
    await page.fill('#find', 'r477');
    await shown(page, '#page', '1 phrase');
    t.is(await page.textContent('#phrase'), 'red 477 spots');

    served = base;
    t.teardown(() => (served = model));
    await page.evaluate('dispatchEvent(new Event("focus"))');
    await shown(page, '#model', base.info.modelId);
    await shown(page, '#other-model', model.info.modelId);

    const workbook = scratchFile('cases.xlsx');
    const values = [new TypedCell(45000, 'yyyy-mm-dd'), 1.5, true];
    const cases = ['rash', 'nausea'].map((text) => [text, ...values]);
    await writeTable(workbook, {}, ['verbatim', 'onset', 'dose', 'serious'], cases);
    await openFile(page, workbook);
    await shown(page, '#notices', 'the column "verbatim"');
    await page.fill('#find', 's4');
    await shown(page, '#page', '1 phrase');
    await page.selectOption('#format', 'xlsx');
    await openFile(page, await saved(page, 'coded'));
    const [{ cells, typed }] = (await downloaded(page, 'coded')).rows;
    t.deepEqual(
      [cells[1], [1, 2, 3].map((column) => typed.get(column).value)],
      ['2023-03-15', [45000, 1.5, true]],
    );
    t.deepEqual(await faults(), []);
  },
);

withChromium(
  "every phrase of suggest's table waits, and its test sample stays out of the corrections",
  async (t) => {
    const { page } = await opened(t);
    await drop(
      page,
      'todo.csv',
      'text,count,set,concept\nrash,12,label,\ntummy pain,40,label,\nnausea,3,test,\nfatigue,1,test,\nqueasy,1,label,S4\n',
    );
    await shown(page, '#progress', '3 to confirm, 1 unsure');
    t.deepEqual((await listed(page)).slice(0, 2), ['rash|12|exact', 'tummy pain|40|unsure']);
    await page.click('#phrase');
    for (const [key, next] of [
      ['1', 'tummy pain'],
      ['0', 'nausea'],
      ['1', 'fatigue'],
    ])
      await press(page, key, next);
    const rowsOf = async (kind: string) =>
      (await downloaded(page, kind)).rows.map(({ cells }) => cells.join());
    t.deepEqual(await rowsOf('corrections'), ['queasy,S4,Nausea', 'rash,S5,Rash', 'tummy pain,none,']);
    t.deepEqual(await rowsOf('test'), ['nausea,S4,Nausea,3']);
  },
);

withChromium('the work that version 0.1 left in the browser still opens', async (t) => {
  const { page, faults } = await opened(t);
  const text = 'rash and rash';
  const rash = { ...(await model.predict('rash')), negated: false, subject: 'patient' };
  const marks = [0, 9].map((start) => ({ start, end: start + 4 }));
  const title = { name: 'old', created: '2026-01-01T00:00:00Z' };
  const table = {
    ...title,
    columns: ['text'],
    rows: [['rash'], ['rash']],
    phrases: ['rash', 'rash'],
    notices: [],
  };
  const entry = { time: title.created, reviewer: 'R 0', decision: 'changed', concept: model.concept('S4') };
  const stores = {
    titles: [1, 2].map((job) => ({ job, ...title })),
    jobs: [
      { job: 1, content: { ...table, keys: [0, 0] } },
      { job: 2, content: { ...table, keys: ['rash', 'rash'], post: { text, marks } } },
    ],
    predictions: [
      { job: 1, predictions: [rash] },
      { job: 2, predictions: marks.map((mark) => ({ ...rash, ...mark })) },
    ],
    log: [
      { job: 1, group: '[0,"S5"]', ...entry },
      { job: 2, group: '["rash","S5"]', ...entry },
    ],
  };
  await page.evaluate(async (stores) => {
    const opening = indexedDB.open('bertmcn /coding/');
    await new Promise((resolve) => opening.addEventListener('success', resolve));
    const transaction = opening.result.transaction(Object.keys(stores), 'readwrite');
    for (const [name, items] of Object.entries(stores))
      for (const item of items) transaction.objectStore(name).add(item);
    await new Promise((resolve) => transaction.addEventListener('complete', resolve));
  }, stores);
  await page.reload();
  await shown(page, '#post', text);
  t.deepEqual(await statuses(page), ['reviewed', 'reviewed']);
  await page.selectOption('#jobs', '1');
  await shown(page, '#facts', '2 rows · R 0 chose Nausea');
  t.deepEqual(await faults(), []);
});
