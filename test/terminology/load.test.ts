import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import test from 'ava';
import fc from 'fast-check';
import { LIMITS } from '../../lib/limits.js';
import { loadTerminology, type TerminologyOptions } from '../../lib/terminology/load.js';
import { buildTerminology } from '../../lib/terminology/terminology.js';
import { recorder, serve, setEnv } from '../io/sandbox.js';
import { fixture } from './support.js';

const scratch = await mkdtemp(join(tmpdir(), 'bertmcn-terminology-'));
test.after.always(() => rm(scratch, { recursive: true }));

async function loadText(content: string | Buffer, options?: TerminologyOptions) {
  const path = join(await mkdtemp(join(scratch, 'case-')), 'terms');
  await writeFile(path, content);
  return loadTerminology(path, options);
}

const PAIN_AND_NAUSEA = [
  { id: 'A01', name: 'Pain', synonyms: ['ache', 'soreness'] },
  { id: 'A02', name: 'Nausea' },
];

const SPELLINGS: Record<string, [string | Buffer, TerminologyOptions?]> = {
  'a row a name': ['A01\tPain\nA02\tNausea\nA01\tache\nA01\tsoreness\n'],
  'names before ids': ['Pain\tA01\nache\tA01\nsoreness\tA01\nNausea\tA02\n'],
  'no header': ['A01,Pain,ache|soreness\nA02,Nausea,\n'],
  'all names in one cell': ['A01\tPain|ache|soreness\nA02\tNausea\n'],
  'a name and a synonym a row': ['Code;Label;Synonym\nA01;Pain;ache\nA01;Pain;soreness\nA02;Nausea;NA\n'],
  'numbered columns': ['id,name,synonym 1,synonym 2\nA01,Pain,ache,soreness\nA02,Nausea,,\n'],
  'bars throughout': ['id|name|synonyms\nA01|Pain|ache|soreness\nA02|Nausea|\n'],
  'lists from pandas': [`,id,name,synonyms\n0,A01,Pain,"['ache', 'soreness']"\n1,A02,Nausea,[]\n`],
  'chosen columns': [
    'name,k,w,lay\nx,A01,Pain,ache|soreness\ny,A02,Nausea,\n',
    { idColumn: 'k', nameColumn: 3, synonymsColumn: 'Lay' },
  ],
  'columns chosen by numbers in strings': [
    'name,k,w,lay\nx,A01,Pain,ache|soreness\ny,A02,Nausea,\n',
    { idColumn: '2', nameColumn: '3', synonymsColumn: '4' },
  ],
  'a column whose name is a number': [
    '1999,1,w,synonyms\nB01,A01,Pain,ache|soreness\nB02,A02,Nausea,\n',
    { idColumn: '1', nameColumn: 'w' },
  ],
  'an object of names': ['{"A01": ["Pain", "ache", "soreness"], "A02": "Nausea"}'],
  'an array of concepts': [JSON.stringify(PAIN_AND_NAUSEA, null, 2)],
  gzip: [gzipSync('A01||Pain|ache|soreness\nA02||Nausea\n')],
  'OBO in several stanzas': [
    '[Term]\nid: A01\nexact_synonym: "ache" []\n[Term]\nid: A02\nname: Nau\\\nsea {a="b"}\n' +
      '[Term]\nid: A01\nname: Pain\n! remark\nsynonym: "soreness" EXACT\n',
  ],
};

for (const [title, [content, options]] of Object.entries(SPELLINGS)) {
  test(`reads ${title}`, async (t) => {
    t.deepEqual((await loadText(content, options)).concepts, PAIN_AND_NAUSEA);
  });
}

test('a key that JSON Lines first uses late is read', async (t) => {
  const rows = Array.from({ length: 9000 }, (_, id) => `{"id":${id},"name":"n"}\n`).join('');
  const terminology = await loadText(`${rows}{"id":123456789012345678,"name":"Pain","synonyms":["ache"]}`);
  t.deepEqual(terminology.get('123456789012345678')?.synonyms, ['ache']);
});

const FAULTS: Record<string, [string | Buffer, RegExp]> = {
  'an empty file': ['', /is empty/],
  'a header alone': ['id,name\n', /no live concept/],
  'an unknown kind of node': ['{"graphs":[{"nodes":[{"id":"A:1","type":"class"}]}]}', /nodes.0.type/],
  'a rounded id': ['id,name\n12,Pain\n9.00E+17,Nausea\n', /terms:3: .*rounded/],
  'a missing id': ['id,name\n12,Pain\n,Nausea\n', /terms:3: this row has no id/],
  'an unquoted comma': ['id,name\n12,Pain\n13,Pain, abdominal\n14,Nausea\n', /terms:3: the row has 3 cells/],
  'a list with no ids': ['Pain\nNausea\n', /idColumn/],
  'JSON that is cut short': ['{"graphs": [{\n"nodes": [\n{"id": "a"', /terms:3: .*cut short/],
  'a numeric FHIR code': [
    '{"resourceType":"CodeSystem",\n"concept":[{"code":7}]}',
    /terms:2: concept.0.code/,
  ],
  'another FHIR resource': ['{"resourceType":"ValueSet"}', /FHIR ValueSet/],
  'an open quote in OBO': ['[Term]\nid: A:1\nsynonym: "ache EXACT []\n', /terms:3: .*double quotes/],
  OWL: ['<?xml version="1.0"?>\n<rdf:RDF>', /OBO or JSON edition/],
  'a damaged zip file': ['PK\x03\x04 and no more', /cannot read this zip file/],
};

for (const [title, [content, message]] of Object.entries(FAULTS)) {
  test(`refuses ${title}`, async (t) => {
    await t.throwsAsync(loadText(content), { code: 'BAD_DATA', message });
  });
}

test('refuses wrong calls', async (t) => {
  const obo = fixture('symptoms.obo');
  const invalid = (message: RegExp) => ({ code: 'INVALID_OPTION', message });
  await t.throwsAsync(loadTerminology(obo, { subtre: [] } as object), invalid(/Did you mean 'subtree'/));
  await t.throwsAsync(
    loadTerminology(obo, { idColumn: 1 }),
    invalid(/only to table, and this source is obo/),
  );
  await t.throwsAsync(loadTerminology({} as never), invalid(/expected a path/));
  await t.throwsAsync(loadTerminology(join(scratch, 'absent')), { code: 'NOT_FOUND' });
  await t.throwsAsync(loadTerminology(fixture('')), { code: 'BAD_DATA', message: /several terminologies/ });
  t.is((await loadTerminology(fixture(''), { format: 'meddra' })).info.name, 'MedDRA');
});

test('refuses a SNOMED CT Delta on its own', async (t) => {
  const folder = join(scratch, 'delta');
  await mkdir(folder);
  await writeFile(join(folder, 'sct2_Concept_Delta_INT_20250101.txt'), '');
  await t.throwsAsync(loadTerminology(folder), { code: 'BAD_DATA', message: /Delta cannot stand alone/ });
});

test("checks an iterable's items, and takes a terminology as it is", async (t) => {
  const numeric = [PAIN_AND_NAUSEA[0], { id: 7, name: 'Nausea' }] as never;
  await t.throwsAsync(loadTerminology(numeric), {
    code: 'BAD_DATA',
    message: /Concept 2 .* id: expected a string/,
  });
  const { notices, onProgress } = recorder();
  const terminology = await loadTerminology([{ id: 'a', name: 'Pain', synonym: 'ache' } as never], {
    onProgress,
  });
  t.regex(notices()[0], /ignored: synonym\./);
  t.is(await loadTerminology(terminology), terminology);
  t.deepEqual((await loadTerminology(terminology, { version: '2' })).info, { version: '2' });
  t.throws(() => Object.assign(terminology.concepts[0], { name: 'changed' }));
});

test('building merges, cleans and reports each oddity once', async (t) => {
  const { notices, onProgress } = recorder();
  const concepts = [
    {
      id: ' a ',
      name: ' Pain ',
      synonyms: ['ache', 'Pain', ' ', 'ache '],
      parents: ['a', 'x', 'y', 'old-b'],
    },
    { id: 'b', name: '', synonyms: ['Finding'], altIds: ['old-b', 'a'] },
    { id: 'a', name: 'Hurt', relatedNames: ['ache', 'sting'] },
    { id: 'c', name: '' },
  ];
  const retired = [
    { id: 'r1', replacedBy: ['r2'] },
    { id: 'r2', replacedBy: ['r1', 'old-b'] },
    { id: 'r3', replacedBy: ['r3'], consider: ['r1'] },
    { id: 'a' },
  ];
  const built = await buildTerminology({}, concepts, retired, { onProgress });
  t.deepEqual(built.concepts, [
    { id: 'a', name: 'Pain', synonyms: ['ache', 'Hurt'], relatedNames: ['sting'], parents: ['b'] },
    { id: 'b', name: 'Finding', altIds: ['old-b', 'a'] },
  ]);
  t.deepEqual([built.get('a')?.id, built.get('old-b')?.id, built.get('c')], ['a', 'b', undefined]);
  t.deepEqual(built.retired, [
    { id: 'r1', replacedBy: ['b'] },
    { id: 'r2', replacedBy: ['b'] },
    { id: 'r3', consider: ['b'] },
  ]);
  t.is(notices().length, 8);
  t.true(notices().some((notice) => notice.endsWith('dropped: 2 (x, y).')));
});

test('a subtree is whatever reaches its root through parents, in any graph', async (t) => {
  const graphs = fc.array(fc.array(fc.nat(9), { maxLength: 3 }), { minLength: 1, maxLength: 8 });
  const property = fc.asyncProperty(graphs, async (graph) => {
    const reachesRoot = (node: number, steps: number): boolean =>
      node === 0 || (steps > 0 && (graph[node] ?? []).some((parent) => reachesRoot(parent, steps - 1)));
    const concepts = graph.map((parents, id) => ({ id: `${id}`, name: 'n', parents: parents.map(String) }));
    const expected = [...graph.keys()].filter((node) => reachesRoot(node, graph.length)).map(String);
    t.deepEqual([...(await loadTerminology(concepts)).subtree(['0', 'unknown'])].sort(), expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test('an endless source meets the limit, or the signal', async (t) => {
  function* endless(synonyms: string[]) {
    for (let id = 0; ; id++) yield { id: `${id}`, name: 'n', synonyms };
  }
  const crowded = buildTerminology({}, endless(Array(LIMITS.terminologyNames / 100).fill('s')), []);
  await t.throwsAsync(crowded, { code: 'LIMIT_EXCEEDED', message: /give sources such as/ });
  // The timer can fire only if loading lets the event loop run.
  await t.throwsAsync(loadTerminology(endless([]), { signal: AbortSignal.timeout(5) }), { code: 'ABORTED' });
});

test.serial('hpo is downloaded once, with its licence, unless such a file exists', async (t) => {
  const body = (await readFile(fixture('symptoms.obo'), 'utf8')).replace('ontology: demo', 'ontology: hp');
  const { url, requests } = await serve(t, (request, response) =>
    response.end(request.url === '/hp.obo' ? body.replaceAll('DEMO:', 'HP:') : 'out of order'),
  );
  setEnv(t, { BERTMCN_CACHE: join(scratch, 'cache'), BERTMCN_OBO_ENDPOINT: url });
  const home = process.cwd();
  t.teardown(() => process.chdir(home));
  process.chdir(scratch);

  await loadTerminology('hpo');
  const { notices, onProgress } = recorder();
  const { info } = await loadTerminology('hpo', { onProgress });
  t.is(requests.length, 1);
  t.like(info, { system: 'http://human-phenotype-ontology.org', version: '2025-03-01' });
  t.regex(info.licence ?? '', /hpo\.jax\.org/);
  t.regex(notices().at(-1) ?? '', /^Human Phenotype Ontology 2025-03-01\. HPO licence .* Delete .*hp\.obo/);
  await t.throwsAsync(loadTerminology('mondo'), { code: 'BAD_DATA', message: /Delete .*mondo\.obo/ });

  await writeFile('hpo', 'id,name\n12,Mine\n');
  t.is((await loadTerminology('hpo')).concepts[0].name, 'Mine');
});
