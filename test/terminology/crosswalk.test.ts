import test from 'ava';
import { type CrosswalkOptions, loadCrosswalk, type Progress } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { fails, fixture } from '../tasks/support.js';

const terminology = [
  { id: 'HP:0000118', name: 'Abnormality' },
  { id: 'HP:0000707', name: 'Nerves', parents: ['HP:0000118'] },
  { id: 'HP:0000598', name: 'Ears', parents: ['HP:0000118'] },
  { id: 'HP:1', name: 'Balance', parents: ['HP:0000707'] },
  {
    id: 'HP:2',
    name: 'Vertigo',
    parents: ['HP:1', 'HP:0000598'],
    xrefs: ['UMLS:C1', 'MeSH:D1'],
    altIds: ['HP:20', 'MONDO:2'],
  },
  { id: 'HP:3', name: 'Loop', parents: ['HP:4'] },
  { id: 'HP:4', name: 'Loop again', parents: ['HP:3'] },
];
const meddra = fixture('terminologies', 'meddra');

async function ancestors(id: string, options: CrosswalkOptions) {
  return (await loadCrosswalk({ terminology, ...options }))(id).ancestors.map(({ name }) => name);
}

test('a concept rolls up to all its chosen ancestors, or to the nearest', async (t) => {
  t.deepEqual(await ancestors('HP:2', { rollUp: ['systems'] }), ['Nerves', 'Ears']);
  t.deepEqual(await ancestors('HP:20', { rollUp: ['systems'], rollUpRule: 'nearest' }), ['Ears']);
  t.deepEqual(await ancestors('HP:2', { rollUp: ['HP:1', 'HP:0000598'], rollUpRule: 'nearest' }), [
    'Balance',
  ]);
  t.deepEqual(await ancestors('HP:2', { rollUp: ['HP:0000598', 'HP:1'], rollUpRule: 'nearest' }), ['Ears']);
  t.deepEqual(await ancestors('HP:1', { rollUp: ['HP:1'] }), ['Balance']);
  t.deepEqual(await ancestors('HP:3', { rollUp: ['systems'] }), []);
});

test('MedDRA rolls up along its primary path', async (t) => {
  const cases = { systems: 'Nerves', hlt: 'Head pains', PT: 'Headache', 19200001: 'Nerve signs' };
  for (const [wanted, name] of Object.entries(cases))
    t.deepEqual(await ancestors('19000002', { terminology: meddra, rollUp: [wanted] }), [name]);
  t.deepEqual(await ancestors('19000004', { terminology: meddra, rollUp: ['19300001'] }), []);
});

test("Mondo's and SNOMED CT's systems are their own, unless HPO's are there too", async (t) => {
  const mondo = [
    { id: 'MONDO:0002025', name: 'psychiatric disorder' },
    { id: 'MONDO:1', name: 'depression', parents: ['MONDO:0002025'] },
  ];
  const rollUp = ['systems'];
  t.deepEqual(await ancestors('MONDO:1', { terminology: mondo, rollUp }), ['psychiatric disorder']);
  t.deepEqual(await ancestors('MONDO:1', { terminology: [...terminology, ...mondo], rollUp }), ['Nerves']);
  const concept = [{ code: '106048009', display: 'Breathing', concept: [{ code: '1', display: 'Cough' }] }];
  const codeSystem = (url: string) =>
    scratchFile('codes.json', JSON.stringify({ resourceType: 'CodeSystem', url, concept }));
  t.deepEqual(await ancestors('1', { terminology: codeSystem('http://snomed.info/sct'), rollUp }), [
    'Breathing',
  ]);
  await fails(
    t,
    ancestors('1', { terminology: codeSystem('urn:other'), rollUp }),
    'INVALID_OPTION',
    /body systems/,
  );
});

test("the medical terminology has one set of systems, and its merged concepts' codes", async (t) => {
  const linksOf = await loadCrosswalk({
    terminology: 'medical',
    rollUp: ['systems'],
    xrefs: ['ICD10CM', 'MONDO'],
  });
  const asthma = linksOf('HP:0002099');
  t.true(
    asthma.xrefs.includes('MONDO:0004979') && asthma.xrefs.includes('ICD10CM:J45'),
    String(asthma.xrefs),
  );
  t.true(asthma.ancestors.some(({ id }) => id === 'HP:0002086'));
  t.deepEqual(
    linksOf('MONDO:0005812').ancestors.map(({ id }) => id),
    ['HP:0002086', 'MONDO:0005550'],
  );
});

test('cross-references are chosen by prefix, and an unknown concept is warned of once', async (t) => {
  const notices: Progress[] = [];
  const linksOf = await loadCrosswalk({
    terminology,
    xrefs: ['mesh'],
    onProgress: (event) => notices.push(event),
  });
  t.deepEqual(
    ['HP:2', null, 'X:1', 'X:2'].map((id) => linksOf(id).xrefs),
    [['MeSH:D1'], [], [], []],
  );
  t.is(notices.length, 1);
  t.deepEqual((await loadCrosswalk({ terminology, xrefs: ['all'] }))('HP:2'), {
    xrefs: ['UMLS:C1', 'MeSH:D1', 'MONDO:2'],
  });
});

test('a map is read in its usual layouts', async (t) => {
  const both = [
    { id: '780.40', name: 'Giddy' },
    { id: '007', name: 'Other' },
  ];
  for (const content of [
    'hpo,icd,title\nHP:2,780.40,Giddy\nHP:20,007,Other\nHP:2,007,Other\nHP:1,,\n',
    'HP:2;Vertigo;780.40 | 007;Giddy | Other\nHP:1;Balance;781.2;Gait\n',
    'mapped_name,mapped_id,concept_id\nGiddy,780.40,HP:2\nOther,007,HP:2\n',
  ]) {
    const linksOf = await loadCrosswalk({ terminology, map: scratchFile('map.csv', content) });
    t.deepEqual(linksOf('HP:2'), { mapped: both }, content);
  }
  const groups = await loadCrosswalk({
    map: scratchFile('map.csv', 'concept,group\nHP:2,Balance and ears\n'),
  });
  t.deepEqual(groups('HP:2').mapped, [{ id: 'Balance and ears' }]);
  t.deepEqual((await loadCrosswalk({ map: { A: ['1', '2'] } }))('A').mapped, [{ id: '1' }, { id: '2' }]);
});

test('what cannot work is refused, with the remedy', async (t) => {
  const map = (content: string) => ({ terminology, map: scratchFile('map.csv', content) });
  await fails(t, loadCrosswalk({ terminology, xrefs: ['ICD'] }), 'INVALID_OPTION', /has MESH, MONDO, UMLS/);
  await fails(t, loadCrosswalk({ terminology, rollUp: ['SOC'] }), 'INVALID_OPTION', /'SOC' is no live/);
  await fails(t, loadCrosswalk({ rollUp: ['systems'] }), 'INVALID_OPTION', /needs the terminology/);
  await fails(t, loadCrosswalk({ rollUpRule: 'all' }), 'INVALID_OPTION', /is for rollUp/);
  await fails(t, loadCrosswalk(map('R42,HP:20\nR43,HP:21\n')), 'BAD_DATA', /none of its concepts \(R42/);
  await fails(
    t,
    loadCrosswalk(map('HP:20,R42,A10\nHP:21,R43,A11\n')),
    'BAD_DATA',
    /cannot tell which columns/,
  );
  await fails(
    t,
    loadCrosswalk(map('concept_id,mapped_id\nHP:2,9.00E+17\n')),
    'BAD_DATA',
    /map.csv:2: .* rounded/,
  );
});
