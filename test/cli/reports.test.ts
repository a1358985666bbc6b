import { readFileSync } from 'node:fs';
import test from 'ava';
import type { Links, Summary } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, indexTiny } from '../tasks/support.js';
import { bertmcn, jsonLines, results } from './support.js';

const model = scratchFile('model');
const map = scratchFile('map.csv', 'id,code,name\nS1,R51,Head\n');
const LINKS = ['--xrefs', 'UMLS', '--map', map, '--roll-up', 'S0', '--threads', '1'];

test.before(async () => {
  const terminology = CONCEPTS.map((concept) => ({ ...concept, xrefs: [`UMLS:C${concept.id}`] }));
  await (await indexTiny({ terminology, output: model })).dispose();
});

test('predict gives links in text, JSON and tables', async (t) => {
  t.regex(
    await results('predict', model, 'headache', ...LINKS),
    /Links\n.*exact +UMLS:CS1; R51 Head; Pain\n/,
  );
  const [headache, blank] = jsonLines<Links>(
    await results('predict', model, 'headache', ' ', '--json', ...LINKS),
  );
  t.like(headache, {
    xrefs: ['UMLS:CS1'],
    mapped: [{ id: 'R51', name: 'Head' }],
    ancestors: [{ id: 'S0', name: 'Pain' }],
  });
  t.deepEqual([blank.xrefs, blank.mapped, blank.ancestors], [[], [], []]);
  const table = await results('predict', model, 'headache', '--format', 'csv', ...LINKS);
  t.regex(table, /,xrefs,mapped_id,mapped_name,ancestor_id,ancestor_name\n.*,UMLS:CS1,R51,Head,S0,Pain\n/);
  const { stdout } = await bertmcn(['summarize', '-', '--by', 'mapped', '-o', '-'], { input: table });
  t.regex(stdout, /^mapped_id,mapped_name,posts,of_posts,.*\nR51,Head,1,1,/);
  const other = scratchFile('other.csv', 'id,name,parents\nT,Top,\nS1,Headache,T\n');
  t.regex(
    await results('predict', model, 'headache', '--roll-up', 'T', '--terminology', other),
    /exact +Top\n/,
  );
});

test('whatever format annotate writes, summarize counts the same', async (t) => {
  const rows = ['A,Headache. Stomach ache.', 'A,No headache. Nausea.', 'B,My mother has a headache.', 'B,'];
  const posts = scratchFile('posts.csv', `source,text\n${rows.join('\n')}\n`);
  const search = ['--min-resemblance', '1', '--details', '--input', posts];
  for (const name of ['mentions.csv', 'mentions.xlsx', 'mentions.jsonl']) {
    const file = scratchFile(name);
    await results('annotate', model, ...search, ...LINKS, '--output', file);
    const summary: Summary = JSON.parse(
      await results('summarize', file, '--by', 'source,ancestor', '--json'),
    );
    const counts = summary.rows.map(({ group, posts, ofPosts, mentions }) => [
      group.source,
      group.ancestor_name,
      posts,
      ofPosts,
      mentions,
    ]);
    t.deepEqual(
      counts,
      [
        ['A', '', 1, 2, 1],
        ['A', 'Pain', 1, 2, 2],
      ],
      name,
    );
    t.deepEqual(
      summary.leftOut.map(({ reason }) => reason),
      ['negated', 'others'],
    );
    t.like(summary.quality[1], { measure: 'empty', posts: 1, ofPosts: 4 });
    t.regex(
      await results('summarize', file, '--leave-out', 'none'),
      /^concept +Posts +Of +Share\nHeadache +3 +4 +75.0%\n/,
    );
  }
});

test('links are refused where they cannot be written, and a map is never overwritten', async (t) => {
  const cases: [string[], RegExp][] = [
    [['predict', model, 'a', '--fhir', '--xrefs', 'all'], /--xrefs is for tables/],
    [['annotate', model, 'a', '--format', 'html', '--roll-up', 'S0'], /--roll-up is for tables/],
    [['annotate', model, 'a', '--terminology', 'hpo'], /--terminology is for --xrefs/],
    [['predict', model, 'a', '--roll-up', 'systems'], /--roll-up: the terminology has none/],
    [['predict', model, 'a', '--map', map, '--output', map], /same file/],
  ];
  for (const [words, message] of cases) t.regex((await bertmcn(words)).stderr, message);
  t.regex(readFileSync(map, 'utf8'), /^id,code,name/);
});
