import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import test from 'ava';
import fc from 'fast-check';
import { parseHTML } from 'linkedom';
import { type Summary, summarize } from '../../lib/index.js';
import { LIMITS } from '../../lib/limits.js';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, fails } from '../tasks/support.js';

const HEADER =
  'month,source,mention,start,negated,historical,subject,concept_id,concept_name,status,kind,hypothetical,role,drug_names,drug_ids';
const ROWS = [
  '01,2,aspirin,0,false,false,patient,D1,Aspirin,exact,drug,false,,,',
  '01,2,sick,9,false,false,patient,S4,Nausea,predicted,finding,false,reaction,Aspirin,D1',
  '01,2,queasy,20,false,false,patient,S4,Nausea,predicted,finding,false,reaction,Aspirin | Zorp,D1 | ',
  '01,2,headache,30,false,true,patient,S1,Headache,exact,finding,false,indication,Aspirin,D1',
  '01,3,aspirin,0,false,false,patient,D1,Aspirin,exact,drug,false,,,',
  '01,3,rash,12,TRUE,false,patient,S5,Rash,exact,finding,false,reaction,Aspirin,D1',
  '02,4,aspirin,0,true,false,patient,D1,Aspirin,exact,drug,false,,,',
  '02,4,nausea,9,false,false,family,S4,Nausea,exact,finding,false,,,',
  '02,4,rash,20,false,false,patient,S5,Rash,exact,finding,true,,,',
  '02,5,off,0,false,false,patient,,,unsure,finding,false,,,',
  '02,5,sore,5,false,false,patient,S1|S2,Headache|Stomach ache,reviewed,finding,false,reaction,,',
  '03,6,,,,,,,,,,,,,',
];
const tableOf = (rows: string[], header = HEADER) =>
  scratchFile('coded.csv', `${[header, ...rows].join('\n')}\n`);
const MENTIONS = tableOf(ROWS);

const counts = ({ rows }: Summary) =>
  rows.map(({ group, posts, ofPosts }) => `${Object.values(group).join(' ')} ${posts}/${ofPosts}`);
const leftOut = (summary: Summary) =>
  Object.fromEntries(summary.leftOut.map(({ reason, mentions }) => [reason, mentions]));
const predictions = (statuses: Record<string, number>) =>
  Object.entries(statuses).flatMap(([status, count]) =>
    Array(count).fill({ status, concept: status === 'exact' ? CONCEPTS[1] : null }),
  );

test('posts are counted once each, and every mention is accounted for', async (t) => {
  const summary = await summarize(MENTIONS);
  t.deepEqual(counts(summary), ['S1 Headache 2/5', 'S4 Nausea 1/5', 'S2 Stomach ache 1/5']);
  t.deepEqual(leftOut(summary), { negated: 2, drug: 2, hypothetical: 1, others: 1, unsure: 1 });
  t.like(summary, { posts: 5, mentions: 11, counted: { mentions: 4, posts: 2 }, warnings: [] });
  t.is(summary.rows[1].mentions, 2);
  t.deepEqual(
    summary.quality.map(({ measure, posts }) => `${measure} ${posts}`),
    ['unsure 1', 'empty 1', 'unread 0'],
  );
  const past = await summarize(MENTIONS, { leaveOut: ['historical'] });
  t.deepEqual(counts(past), ['S4 Nausea 2/5', 'S5 Rash 2/5', 'S1 Headache 1/5', 'S2 Stomach ache 1/5']);
});

test("a post's own columns and its drugs give the denominators", async (t) => {
  const by = async (...names: string[]) => counts(await summarize(MENTIONS, { by: names }));
  t.deepEqual(await by('Month'), ['01 1/2', '02 1/2', '03 0/1']);
  t.deepEqual(await by('month', 'reaction'), [
    '01 S4 Nausea 1/2',
    '02 S1 Headache 1/2',
    '02 S2 Stomach ache 1/2',
  ]);
  t.deepEqual(await by('drug'), ['D1 Aspirin 2/5']);
  t.deepEqual(await by('drug', 'reaction'), ['D1 Aspirin S4 Nausea 1/2', ' zorp S4 Nausea 1/1']);
  t.deepEqual(await by('drug_names', 'concept_name'), await by('drug', 'reaction'));
  t.true((await by('drug', 'role', 'concept')).includes('D1 Aspirin indication S1 Headache 1/2'));
  t.deepEqual(await by('kind'), ['drug 2/5', 'finding 2/5']);
  t.like(leftOut(await summarize(MENTIONS, { by: ['drug', 'reaction'] })), { notReaction: 2, noDrug: 1 });
});

test('the order of the rows and columns changes nothing, and joined files keep their posts apart', async (t) => {
  const options = { by: ['month', 'drug', 'reaction'] };
  const expected = await summarize(MENTIONS, options);
  const shuffled = fc.shuffledSubarray(ROWS, { minLength: ROWS.length });
  for (const rows of fc.sample(shuffled, { seed: 1, numRuns: 10 }))
    t.deepEqual(await summarize(tableOf(rows), options), expected);
  const [header, ...reversed] = [HEADER, ...ROWS].map((row) => row.split(',').reverse().join());
  t.deepEqual(await summarize(tableOf(reversed, header), options), expected);
  t.is(counts(await summarize(tableOf([...ROWS, HEADER, ...ROWS])))[0], 'S1 Headache 4/10');
});

test("the user's own columns are not taken for the coding's", async (t) => {
  const header = 'case,subject,status,drug,concept_id,concept_id_2,concept_name,status_2,pt_id,pt_name';
  const rows = [
    'a,17,open,X,S9,S1,Headache,exact,P1,Head',
    'a,17,open,X,S9,S8,Sharp headache,exact,P1,Head',
    'b,18,shut,X,S9,,,unsure,P1,Head',
    'c,19,shut,Y,S9,,,no-match,,',
  ];
  const file = tableOf(rows, header);
  t.deepEqual(counts(await summarize(file)), ['S1 Headache 1/4', 'S8 Sharp headache 1/4']);
  t.deepEqual(counts(await summarize(file, { by: ['status'], postColumn: 'case' })), [
    'open 1/1',
    'shut 0/2',
  ]);
  t.deepEqual(counts(await summarize(file, { by: ['drug', 'pt'], postColumn: 'case' })), ['X P1 Head 2/2']);
});

test('a concept that was renamed keeps one name', async (t) => {
  const file = tableOf(
    ['1,S1,Headache,exact', '2,S1,Cephalgia,exact'],
    'year,concept_id,concept_name,status',
  );
  t.deepEqual(counts(await summarize(file, { by: ['year', 'concept'] })), [
    '1 S1 Headache 1/1',
    '2 S1 Headache 1/1',
  ]);
});

test('objects, JSON Lines and annotated posts count as a table does', async (t) => {
  const drug = { text: 'aspirin', kind: 'drug', status: 'exact', concept: { id: 'D1', name: 'Aspirin' } };
  const rash = { text: 'rash', status: 'exact', concept: CONCEPTS[5], role: 'reaction', drugs: [0] };
  const unread = { text: 'Kopfweh', status: 'unsure', concept: null, unsupportedLanguage: true };
  const posts = [[drug, rash], [drug, { ...rash, negated: true }], [], [unread]].map((mentions) => ({
    fields: { site: 1 },
    mentions,
  }));
  const options = { by: ['site', 'drug', 'reaction'] };
  const summary = await summarize(posts, options);
  t.deepEqual(counts(summary), ['1 D1 Aspirin S5 Rash 1/2']);
  t.deepEqual(summary.strata, [{ group: { site: '1' }, posts: 4, unsure: 0, empty: 1, unread: 1 }]);
  t.deepEqual(
    await summarize(
      scratchFile('posts.jsonl', posts.map((post) => JSON.stringify(post)).join('\n')),
      options,
    ),
    summary,
  );
  const labelled = scratchFile(
    'labelled.jsonl',
    JSON.stringify({ text: 'sore', mentions: [{ start: 0, end: 4, concept: ['S1', 'S2'] }] }),
  );
  t.deepEqual(counts(await summarize(labelled)), ['S1  1/1', 'S2  1/1']);
});

test('reviewed rows are rolled up afresh, since their ancestors may be stale', async (t) => {
  const file = tableOf(
    ['S1,Headache,exact,S0,Pain', 'S4,Nausea,reviewed,S0,Pain'],
    'concept_id,concept_name,status,ancestor_id,ancestor_name',
  );
  await fails(t, summarize(file, { by: ['ancestor'] }), 'BAD_DATA', /coded.csv:3: this row was reviewed/);
  t.deepEqual(counts(await summarize(file, { rollUp: ['S0'], terminology: CONCEPTS })), [
    '  1/2',
    'S0 Pain 1/2',
  ]);
  t.deepEqual(counts(await summarize(MENTIONS, { map: { S1: 'ache', S2: 'ache', S4: 'gut' } })), [
    'ache  2/5',
    'gut  1/5',
  ]);
});

test("drift has Newcombe's interval", async (t) => {
  // His worked example: 56 of 70 against 48 of 80 gives 0.0524 to 0.3339.
  const { quality } = await summarize(predictions({ unsure: 56, exact: 14 }), {
    baseline: predictions({ unsure: 48, exact: 32 }),
  });
  t.deepEqual(
    quality[0].change.interval.map((end) => end.toFixed(4)),
    ['0.0524', '0.3339'],
  );
  t.deepEqual(
    quality.map(({ change }) => change.drifted),
    [true, false, false],
  );
});

test('a table with no row for an empty post says so', async (t) => {
  const summary = await summarize(
    tableOf(['2,rash,0,false,S5,exact'], 'source,mention,start,negated,concept_id,status'),
  );
  t.regex(summary.warnings[0], /no row for a post with no mention/);
  t.false(summary.quality.some(({ measure }) => measure === 'empty'));
});

test('the table and the page hold text as text, and replace only their like', async (t) => {
  const attack = '=1<script>alert(1)</script>';
  const file = tableOf(ROWS.map((row) => row.replaceAll('Nausea', attack)));
  const [output, report] = [scratchFile('counts.csv'), scratchFile('summary.html')];
  for (const by of [['drug'], ['month', 'reaction']])
    await summarize(file, { by, output, report, baseline: MENTIONS });
  t.deepEqual(readFileSync(output, 'utf8').trim().split('\n').slice(0, 2), [
    'month,reaction_id,reaction_name,posts,of_posts,share,share_low,share_high,mentions',
    `01,S4,'${attack},1,2,0.5,0.09453,0.9055,2`,
  ]);
  const { document } = parseHTML(readFileSync(report, 'utf8'));
  t.deepEqual(
    ['script', 'svg'].map((tag) => document.querySelectorAll(tag).length),
    [0, 4],
  );
  t.true(document.querySelector('svg').textContent.includes(attack));
  await fails(t, summarize(file, { output: file }), 'OUTPUT_REFUSED');
  await fails(t, summarize(file, { output: MENTIONS }), 'OUTPUT_REFUSED');
  await fails(t, summarize(file, { report: scratchFile('mine.html', 'mine') }), 'OUTPUT_REFUSED');
});

test('bad input names its line and its cause', async (t) => {
  await fails(t, summarize(tableOf(['sore'], 'text')), 'BAD_DATA', /lacks the columns concept_id and status/);
  await fails(t, summarize(tableOf([])), 'BAD_DATA', /no rows/);
  await fails(t, summarize(tableOf([ROWS[0], 'Total,2,,0'])), 'BAD_DATA', /:3: this row has no status/);
  await fails(t, summarize([]), 'BAD_DATA', /no rows/);
  await fails(t, summarize(tableOf([ROWS[5].replace('TRUE', 'WAHR')])), 'BAD_DATA', /:2: negated is 'WAHR'/);
  await fails(t, summarize([[], { mentions: [{ negated: 'no' }] }]), 'BAD_DATA', /:2: .*mentions.0.negated/);
  await fails(t, summarize(MENTIONS, { postColumn: 'role' }), 'BAD_DATA', /:2: 'role' is empty/);
  await fails(
    t,
    summarize(MENTIONS, { by: ['year'] }),
    'INVALID_OPTION',
    /no column 'year'. Its columns are month/,
  );
  await fails(t, summarize(MENTIONS, { by: ['ancestor'] }), 'INVALID_OPTION', /Give rollUp and terminology/);
  await fails(
    t,
    summarize(MENTIONS, { by: ['month'], map: { S1: 'a' } }),
    'INVALID_OPTION',
    /Add that to by/,
  );
  await fails(t, summarize(MENTIONS, { signal: AbortSignal.abort() }), 'ABORTED');
});

test.serial('too many posts or groups are refused', async (t) => {
  for (const limit of ['summaryPosts', 'summaryGroups', 'summaryEntries']) {
    const usual = LIMITS[limit];
    LIMITS[limit] = 4;
    await fails(t, summarize(MENTIONS), 'LIMIT_EXCEEDED', /coded.csv.* the limit is 4/).finally(() => {
      LIMITS[limit] = usual;
    });
  }
});

test('a hundred thousand posts are counted as they stream', async (t) => {
  function* lines() {
    yield 'site,concept_id,status\n';
    for (let block = 0; block < 100; block++)
      yield Array.from({ length: 1000 }, (_, at) => `${at % 10},C${block},exact\n`).join('');
  }
  const { rows, posts } = await summarize(Readable.from(lines(), { objectMode: false }), {
    by: ['site', 'concept'],
  });
  t.deepEqual([posts, rows.length], [100_000, 1000]);
  t.true(rows.every((row) => row.posts === 100 && row.ofPosts === 10_000));
});
