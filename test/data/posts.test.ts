import { join } from 'node:path';
import test from 'ava';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import { holdsPosts, peekPosts, readPosts } from '../../lib/data/annotated/posts.js';
import { fails } from '../tasks/support.js';
import { collect, scratchFile, scratchFolder } from './support.js';

async function read(source, options = {}) {
  const notices = [];
  const posts = await readPosts(source, { ...options, onProgress: ({ message }) => notices.push(message) });
  return { posts, mentions: posts.map(({ mentions }) => mentions), notices };
}

const jsonLines = (...items) =>
  scratchFile('a.jsonl', items.map((item) => `${JSON.stringify(item)}\n`).join(''));

const TEXT = 'At 54, Zocor 20mg for gout gave me neck and back pain, but no rash.';
const BRAT = `T4\tADR 35 39;49 53\tneck pain
T1\tDrug 7 12\tZocor
T2\tStrength 13 17\t20mg
T3\tDisease 22 26\tgout
T5\tSign_symptom 62 66\trash
T6\tAge 3 5\t54
E1\tSign_symptom:T5
M1\tNegation E1
A1\tSeverity T4 Mild
A2\tConfidence T4 High
R1\tStrength-Drug Arg1:T2 Arg2:T1
R2\tTreats Arg1:T1 Arg2:T3
R3\tADE-Drug Arg1:T4 Arg2:T1
R4\tBEFORE Arg1:T1 Arg2:T5
#1\tAnnotatorNotes T4\tHP:0000001
N1\tReference T4 HP:0030833\tNeck pain
#2\tAnnotatorNotes T3\t90560007 | Gout |
#3\tAnnotatorNotes T5\tB12 may be the cause
`;
const brat = (ann: string, text = TEXT) => scratchFolder({ 'a.txt': text, 'a.ann': ann });

test('brat gives pieces, codes, attributes, roles, links and doses', async (t) => {
  const folder = brat(BRAT);
  const { posts, notices } = await read(folder);
  const plain = { kind: 'finding', negated: false, severity: null };
  const mentions = [
    { start: 7, end: 12, kind: 'drug', negated: false, dose: '20mg' },
    { start: 22, end: 26, ...plain, role: 'indication', drugs: [0], concept: '90560007' },
    {
      ...{
        start: 35,
        end: 53,
        ...plain,
        role: 'reaction',
        drugs: [0],
        concept: 'HP:0030833',
        severity: 'mild',
      },
      parts: [
        [35, 39],
        [49, 53],
      ],
    },
    { start: 62, end: 66, ...plain, negated: true, role: null, drugs: [] },
  ];
  t.deepEqual(posts, [{ text: TEXT, mentions, source: join(folder, 'a.ann'), line: 1 }]);
  t.is(notices.length, 1);
  t.regex(
    notices[0],
    /ignored Age \(1\), the attribute Confidence \(1\), the relation BEFORE \(1\).*mentionTypes/,
  );
  const [{ entities }] = await readAnnotated(folder, {});
  t.deepEqual(entities[4], { start: 35, end: 53, type: 'ADR' });
});

test('an attribute has its default wherever the corpus uses it, and is otherwise left out', async (t) => {
  const gout = 'T1\tDisease 0 4\tgout\n';
  const files = { a: gout, b: `${gout}A1\tExperiencer T1 relative\n`, c: `${gout}A1\tSubject T1 cat\n` };
  const folder = scratchFolder(
    Object.fromEntries(
      Object.entries(files).flatMap(([name, ann]) => [
        [`${name}.ann`, ann],
        [`${name}.txt`, 'gout'],
      ]),
    ),
  );
  const { mentions, notices } = await read(folder);
  const span = { start: 0, end: 4, kind: 'finding' };
  t.deepEqual(mentions.flat(), [{ ...span, subject: 'patient' }, { ...span, subject: 'family' }, span]);
  t.regex(notices[0], /c\.ann:2: Subject has the unknown value 'cat'/);
});

test('pieces that only a line break parts are one, and a repeated span keeps every code', async (t) => {
  const ann = 'T1\tADR 0 4;5 9\tback pain\nT2\tSymptom 0 10\tback pain\nN1\tRef T1 X:1\nN2\tRef T2 X:2\n';
  const { mentions } = await read(brat(ann, 'back\npain again'));
  t.deepEqual(mentions, [[{ start: 0, end: 9, kind: 'finding', role: 'reaction', concept: ['X:1', 'X:2'] }]]);
});

test('mentionTypes maps types, and a corpus with no known type is refused', async (t) => {
  const folder = brat('T1\tBeschwerde 22 26\tgout\nT2\tAge 3 5\t54\n');
  await fails(t, readPosts(folder), 'BAD_DATA', /no finding or drug.*Beschwerde \(1\).*mentionTypes/);
  const { mentions, notices } = await read(folder, {
    mentionTypes: { beschwerde: 'indication', Age: 'ignore' },
  });
  t.deepEqual([mentions, notices], [[[{ start: 22, end: 26, kind: 'finding', role: 'indication' }]], []]);
});

const PUBTATOR =
  '7|t|Gout on aspirin\n7|a|A sore knee.\n7\t0\t4\tGout\tModifier\tD1|D2\n7\t8\t15\taspirin\tChemical\t-1\n7\t18\t27\tsore knee\tDisease\n7\tCID\tD1\tD2\n';

test('PubTator gives its ids', async (t) => {
  const { mentions } = await read(scratchFile('a.txt', PUBTATOR));
  t.deepEqual(mentions.flat(), [
    { start: 0, end: 4, kind: 'finding', concept: ['D1', 'D2'] },
    { start: 8, end: 15, kind: 'drug', concept: null },
    { start: 18, end: 27, kind: 'finding' },
  ]);
});

test("JSON Lines may be written by hand, by annotate or by a tagger, and links follow the mentions' order", async (t) => {
  const [gout, zocor] = [
    { start: 22, end: 26 },
    { start: 7, end: 12 },
  ];
  const { mentions } = await read(
    jsonLines(
      {
        text: TEXT,
        mentions: [
          { ...gout, concept: 90560007, drugs: [1], hypothetical: true },
          { ...zocor, kind: 'drug', concept: 'none' },
        ],
      },
      {
        text: TEXT,
        mentions: [
          {
            ...zocor,
            text: 'Zocor',
            status: 'unsure',
            concept: null,
            kind: 'drug',
            type: 'Rx',
            candidates: [],
          },
          { ...gout, status: 'exact', concept: { id: 'S1', name: 'Gout' }, role: null },
        ],
      },
      { text: TEXT, entities: [{ ...gout, type: 'ADE', confidence: 1 }] },
    ),
  );
  t.deepEqual(mentions, [
    [
      { ...zocor, kind: 'drug', concept: null },
      { ...gout, kind: 'finding', concept: '90560007', drugs: [0], hypothetical: true, uncertain: true },
    ],
    [
      { ...zocor, kind: 'drug' },
      { ...gout, kind: 'finding', concept: 'S1', role: null },
    ],
    [{ ...gout, kind: 'finding', role: 'reaction' }],
  ]);
});

test('a faulty post is refused with its file, line and cause', async (t) => {
  const faults: [object, RegExp][] = [
    [{ negated: 'yes' }, /mentions\[0\]\.negated: expected boolean/],
    [{ severity: 'bad' }, /mentions\[0\]\.severity: expected one of "mild"/],
    [{ concept: 2 ** 60 }, /mentions\[0\]\.concept: /],
    [{ drugs: [0] }, /mentions\[0\] is no drug/],
    [{ parts: [[0, 9]] }, /parts: each must be/],
    [{ end: 99 }, /the mention at 0 to 99 does not fit/],
  ];
  for (const [fault, cause] of faults) {
    const file = jsonLines(
      { text: 'ok', mentions: [] },
      { text: 'gout', mentions: [{ start: 0, end: 4, ...fault }] },
    );
    t.regex((await fails(t, readPosts(file), 'BAD_DATA', cause)).message, /a\.jsonl:2: /);
  }
  await fails(t, readPosts(brat('A1\tNegated T9\n')), 'BAD_DATA', /a\.ann:1: A1 is about 'T9'/);
  await fails(t, readPosts([]), 'BAD_DATA', /found no annotated post/);
});

test('whatever can be read as labelled phrases is not taken for posts', async (t) => {
  const post = { text: 'gout', mentions: [] };
  const folder = brat(BRAT);
  const posts = [
    folder,
    join(folder, 'a.ann'),
    [folder],
    [post],
    scratchFile('a.txt', PUBTATOR),
    jsonLines(post),
    jsonLines({ id: 'a', ...post }, { id: 'b', ...post }),
  ];
  const phrases = [
    scratchFile('a.tsv', 'gout\tD1\n'),
    scratchFile('a.txt', 'gout|t|D1\nrash|t|D2\n'),
    join(folder, 'missing.csv'),
    jsonLines({ ...post, code: 'D1' }),
    jsonLines({ id: 'D1', ...post }, { id: 'D1', ...post }),
    [{ ...post, concept: null }],
    [],
  ];
  for (const source of posts) t.true(await holdsPosts(source), String(source));
  for (const source of phrases) t.false(await holdsPosts(source), String(source));
  t.false(await holdsPosts(jsonLines({ ...post, mine: 'D1' }), { conceptColumn: 'mine' }));
  t.true(await holdsPosts(phrases[0], { task: 'annotate' }));
});

test('a generator loses no item to being looked at', async (t) => {
  for (const item of [
    { text: 'gout', mentions: [] },
    { text: 'gout', concept: 'D1' },
  ]) {
    const items = [item, item].values();
    t.false(await holdsPosts(items));
    await using peeked = await peekPosts(items, undefined);
    t.deepEqual(await collect(peeked['mentions' in item ? 'posts' : 'phrases']), [item, item]);
  }
});
