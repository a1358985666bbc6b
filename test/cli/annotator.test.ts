// The flags and routes that choose an annotator, on a tiny one that the command line trains.
import test from 'ava';
import { load } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { started } from '../server/support.js';
import { indexTiny, ONE_CORE } from '../tasks/support.js';
import { bertmcn, jsonLines, labelled, results, TINY } from './support.js';

const [MODEL, ANNOTATOR] = [scratchFile('model'), scratchFile('annotator')];
const GERMAN = 'Ich habe seit gestern starke Kopfschmerzen';
const POSTS = scratchFile('posts.csv', `id,text\na,rash\nb,\nc,${GERMAN}\n`);
const annotate = (...words: string[]) =>
  bertmcn(['annotate', MODEL, '-i', POSTS, '--threads', '1', ...words]);
let summary: string;

test.serial.before(async () => {
  await (await indexTiny({ annotator: true, output: MODEL })).dispose();
  const posts = ['rash', 'nausea', 'vertigo'].map((word) =>
    JSON.stringify({ text: `${word} at night`, mentions: [{ start: 0, end: word.length, negated: false }] }),
  );
  const data = scratchFile('posts.jsonl', `${posts.join('\n')}\n`);
  const rates = ['--epochs', '30', '--learning-rate', '5e-3', '--head-learning-rate', '2e-2'];
  summary = await results('train', data, '--task', 'annotate', ...TINY, ...rates, '-o', ANNOTATOR);
});

test.serial('train saves an annotator, and says how to use it', async (t) => {
  t.regex(summary, /\(annotator \w{16}\)\nPosts +3\nNext +bertmcn annotate .* --annotator /);
  for (const command of ['predict', 'annotate'])
    t.regex((await bertmcn([command, ANNOTATOR, 'rash'])).stderr, /is an annotator.*codes nothing itself/);
  t.regex((await annotate('--annotator', MODEL)).stderr, /needs an annotator/);

  const output = scratchFile('concepts');
  const train = ['train', labelled(['a']), ...TINY, '--epochs', '0', '--no-lend', '-o', output];
  t.like(await bertmcn([...train, '--annotator', ANNOTATOR]), { status: 2 });
  for (const flag of ['--annotator', '--no-annotator']) {
    await results(...train, flag);
    await using model = await load(output, ONE_CORE);
    t.is(model.info.annotator, flag === '--annotator');
  }
});

test.serial(
  'with an annotator every post has a row, and the unread and watched ones are counted',
  async (t) => {
    const { stdout, stderr } = await annotate('--annotator', ANNOTATOR, '--watch', 'S5');
    const rows = stdout.trimEnd().split('\n');
    t.deepEqual(
      rows.map((row) => row.split(',')).map((cells) => [cells[0], cells[2], ...cells.slice(-2)].join()),
      [
        'id,mention,watched,unsupported_language',
        'a,rash,true,false',
        'b,,false,false',
        `c,${GERMAN},false,true`,
      ],
    );
    t.regex(stderr, /Watched.*1 of 3 texts.*no triage tool.*\n.*Not English.*1 of 3 texts/);
    t.like(jsonLines((await annotate('--annotator', ANNOTATOR, '--kinds', 'drug', '--json')).stdout), [
      { mentions: { length: 0 }, unsupportedLanguage: false },
      { unsupportedLanguage: false },
      { unsupportedLanguage: true },
    ]);
  },
);

test.serial('the search keeps its table, unless a flag asks for more', async (t) => {
  const search = ['--min-resemblance', '1'];
  t.regex((await annotate(...search)).stdout, /^id,.*,model_id\na,.*\n$/);
  t.regex((await annotate('--no-annotator', '--explain')).stdout, /^id,.*,model_id,why\na,.*,"name.*Rash/);
  t.regex((await annotate(...search, '--details')).stdout, /,unsupported_language\na,.*\nb,.*\nc,.*\n$/);
  for (const [flags, message] of [
    [['--watch', 'nothing'], /--watch.*'nothing' is not a live concept/],
    [['--kinds', 'symptom'], /--kinds/],
    [['--entity-types', 'Drug'], /Give --tagger/],
    [['--annotator', ANNOTATOR], /--min-resemblance.*--annotator/],
  ] as const) {
    const { status, stderr } = await annotate(...search, ...flags);
    t.is(status, 2);
    t.regex(stderr, message);
  }
});

test.serial('predict has a column and a count for other languages', async (t) => {
  const predict = (...words: string[]) =>
    bertmcn(['predict', MODEL, 'rash', 'Mi madre', '--threads', '1', ...words]);
  t.regex((await predict()).stdout, /^Mi madre .* unsure, not English$/m);
  const { stdout, stderr } = await predict('--format', 'csv');
  t.regex(stdout, /,model_id,unsupported_language\n.*,false\n.*,true\n$/);
  t.regex(stderr, /Not English.*1 of 2 phrases/);
});

test.serial(
  'the server uses its annotator, and counts what is watched and what it could not read',
  async (t) => {
    await using annotator = await load(ANNOTATOR, { task: 'annotate', ...ONE_CORE });
    const { call, metric } = await started(t, () => load(MODEL, ONE_CORE), { annotator });
    const { json } = await call('/annotate', { text: ['rash', GERMAN], watch: ['S5'], kinds: ['finding'] });
    t.like(json, [[{ text: 'rash', watched: true, kind: 'finding' }], [{ unsupportedLanguage: true }]]);
    t.true((await call('/predict', { text: 'Mi madre' })).json.unsupportedLanguage);
    t.deepEqual((await call('/annotate', { text: GERMAN, minResemblance: 1 })).json, []);
    t.is(await metric('bertmcn_watched_mentions_total'), 1);
    t.is(await metric('bertmcn_unsupported_language_total'), 2);

    const { components, paths } = (await call('/openapi.json')).json;
    const body = paths['/annotate'].post.requestBody.content['application/json'].schema.properties;
    t.true(['kinds', 'watch', 'entityTypes'].every((name) => name in body));
    for (const name of Object.keys(json[1][0])) t.true(name in components.schemas.Mention.properties, name);
  },
);
