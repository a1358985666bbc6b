import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { loadTerminology, type TerminologyOptions } from '../../lib/terminology/load.js';
import { recorder, scratchFolder } from '../io/sandbox.js';
import { fixture } from './support.js';

const load = (path: string, options?: TerminologyOptions) => loadTerminology(fixture(path), options);
const ids = async (path: string, options: TerminologyOptions) =>
  (await load(path, options)).concepts.map(({ id }) => id);
const refused = (message: RegExp) => ({ code: 'INVALID_OPTION', message });

for (const file of ['symptoms.obo', 'symptoms.json']) {
  test(`${file}: own terms, scopes, links and history`, async (t) => {
    const { notices, onProgress } = recorder();
    const { info, concepts, retired } = await load(file, { onProgress });
    t.deepEqual(info, {
      name: 'Demo Findings',
      system: 'http://purl.obolibrary.org/obo/demo.owl',
      version: '2025-03-01',
      licence: 'https://creativecommons.org/publicdomain/zero/1.0/',
    });
    t.deepEqual(concepts, [
      { id: 'DEMO:0001', name: 'Finding', types: ['finding'] },
      {
        id: 'DEMO:0002',
        name: 'Vertigo',
        synonyms: ['Head spinning!', 'Rotary "spinning" sensation'],
        relatedNames: ['Dizziness', 'Giddiness'],
        types: ['finding'],
        parents: ['DEMO:0001'],
        xrefs: ['UMLS:C9000002'],
        altIds: ['DEMO:0020'],
      },
      { id: 'DEMO:0003', name: 'Ménière disease', types: ['disease'], parents: ['DEMO:0002'] },
    ]);
    t.deepEqual(retired, [
      { id: 'DEMO:0004', name: 'obsolete Whirling', replacedBy: ['DEMO:0002'], consider: ['DEMO:0003'] },
      { id: 'DEMO:0005', name: 'obsolete Turning', replacedBy: ['DEMO:0002'], consider: ['DEMO:0003'] },
    ]);
    t.regex(notices()[0], /imported .* 1 \(UPPER\)/);
  });

  test(`${file}: filters`, async (t) => {
    const formal = await load(file, { excludeSynonymTypes: ['layperson'] });
    t.deepEqual(formal.get('DEMO:0002')?.synonyms, ['Rotary "spinning" sensation']);
    t.deepEqual(await ids(file, { subtree: ['DEMO:0020'] }), ['DEMO:0002', 'DEMO:0003']);
    t.deepEqual(await ids(file, { types: ['disease'] }), ['DEMO:0003']);
    t.deepEqual(await ids(file, { sources: ['UPPER'] }), ['UPPER:0001']);
    await t.throwsAsync(load(file, { subtree: ['DEMO:0004'] }), refused(/is retired. Use DEMO:0002/));
    await t.throwsAsync(load(file, { types: ['x'] }), refused(/Choose from disease, finding/));
    const { notices, onProgress } = recorder();
    await load(file, { excludeSynonymTypes: ['lay'], onProgress });
    t.regex(notices()[0], /has lay\. Choose from layperson/);
  });
}

test('UMLS: names, types, parents, codes and history', async (t) => {
  const { info, concepts, retired } = await load('umls');
  t.deepEqual(info, {
    name: 'UMLS',
    system: 'http://terminology.hl7.org/CodeSystem/umls',
    version: '2025AA',
  });
  t.deepEqual(concepts, [
    { id: 'C9000001', name: 'Pain', types: ['T184'], xrefs: ['MSH:D901'] },
    {
      id: 'C9000002',
      name: 'Headache',
      synonyms: ['sore head', 'Head pain', 'Cephalalgia'],
      types: ['T184', 'T033'],
      parents: ['C9000001'],
      xrefs: ['MDR:19000003', 'MSH:D902', 'MDR:19000002'],
    },
    { id: 'C9000003', name: 'Migraine', types: ['T047'], parents: ['C9000002'], xrefs: ['HPO:HP:9000003'] },
  ]);
  t.deepEqual(retired, [
    { id: 'C9000010', replacedBy: ['C9000002'] },
    { id: 'C9000011', consider: ['C9000001'] },
    { id: 'C9000012' },
  ]);
  t.deepEqual((await load('umls/2025AA/META/MRCONSO.RRF')).concepts, concepts);
});

test('UMLS: filters', async (t) => {
  t.like((await load('umls', { sources: ['MDR'] })).concepts, [
    { name: 'Cephalalgia', synonyms: ['Head pain'] },
  ]);
  for (const language of ['fr', 'FRE']) t.is((await load('umls', { language })).concepts[0].name, 'Céphalée');
  t.deepEqual(await ids('umls', { types: ['T033', 'T047'] }), ['C9000002', 'C9000003']);
  t.deepEqual(await ids('umls', { types: ['T047'], subtree: ['C9000001'] }), ['C9000003']);
  await t.throwsAsync(load('umls', { sources: ['MEDDRA'] }), refused(/Choose from CHV, HPO, MDR, MSH/));
  await t.throwsAsync(load('umls', { language: 'de' }), refused(/GER. Choose from ENG, FRE/));
  await t.throwsAsync(load('umls', { types: ['T999'] }), refused(/Choose from T033/));
  await t.throwsAsync(load('umls/2025AA/META/MRSTY.RRF'), { code: 'BAD_DATA', message: /MRSTY.RRF:1: / });
});

for (const path of ['snomed', 'snomed.zip']) {
  test(`${path}: a Snapshot edition with a Full extension`, async (t) => {
    const { info, concepts, retired } = await load(path);
    const version = 'http://snomed.info/sct/900000000000207008/version/20250101';
    t.deepEqual(info, { name: 'SNOMED CT', system: 'http://snomed.info/sct', version });
    t.deepEqual(concepts, [
      { id: '101', name: 'Clinical finding', types: ['finding'] },
      {
        id: '102',
        name: 'Leg edema',
        synonyms: ['Edema (swelling) of leg', 'Puffy "leg', 'Leg oedema'],
        types: ['disorder'],
        parents: ['101'],
      },
      { id: '999000000000000103', name: 'Ankle edema', types: ['disorder'], parents: ['102'] },
    ]);
    t.deepEqual(retired, [
      { id: '103', name: 'Leg dropsy', replacedBy: ['102'] },
      { id: '104', name: 'Heavy legs', consider: ['999000000000000103'] },
    ]);
  });
}

test('SNOMED CT: dialects, translations, and one file of a release', async (t) => {
  t.is((await load('snomed', { language: 'en-GB' })).get('102')?.name, 'Leg oedema');
  const swedish = await load('snomed', { language: 'sv' });
  t.deepEqual(swedish.get('102'), { id: '102', name: 'benödem', types: ['disorder'], parents: ['101'] });
  t.is(swedish.get('101')?.name, 'Clinical finding');
  await t.throwsAsync(load('snomed', { language: 'es' }), refused(/Choose from en, sv/));
  const edition = await load('snomed/edition/Snapshot/Terminology/sct2_Concept_Snapshot_INT_20240101.txt');
  t.like(edition.concepts, [{ id: '101' }, { name: 'Leg edema' }, { id: '104' }]);
});

test("a release's trailing spaces change nothing, and an empty file is reported", async (t) => {
  const folder = await scratchFolder(t);
  await cp(fixture('snomed/edition'), folder, { recursive: true });
  const language = join(folder, 'Snapshot/Refset/Language/der2_cRefset_LanguageSnapshot-en_INT_20240101.txt');
  await writeFile(language, (await readFile(language, 'utf8')).replace(/\r?\n/g, '  $&'));
  await writeFile(join(folder, 'Snapshot/Terminology/sct2_Relationship_Snapshot_INT_20240101.txt'), '');
  const { notices, onProgress } = recorder();
  t.is((await loadTerminology(folder, { onProgress })).get('102')?.name, 'Leg edema');
  t.regex(notices().join(), /sct2_Relationship.* is empty/);
});

test('MedDRA: current LLTs on their primary path', async (t) => {
  const meddra = await load('meddra');
  t.like(meddra.info, { name: 'MedDRA', version: '99.0' });
  const levels = [
    { level: 'PT', id: '19000001', name: 'Headache' },
    { level: 'HLT', id: '19100001', name: 'Head pains' },
    { level: 'HLGT', id: '19200001', name: 'Nerve signs' },
    { level: 'SOC', id: '19300001', name: 'Nerves' },
  ];
  t.deepEqual(meddra.concepts.slice(0, 2), [
    { id: '19000001', name: 'Headache', levels },
    { id: '19000002', name: '"Splitting" head', parents: ['19000001'], levels },
  ]);
  t.is(meddra.get('19000004')?.name, "Ménière's disease");
  t.deepEqual(meddra.retired, [{ id: '19000003', name: 'Headache NOS', consider: ['19000001'] }]);
  t.deepEqual([...meddra.subtree(['19300001'])], ['19000001', '19000002']);
  t.deepEqual(await ids('meddra/MedAscii/llt.asc', { subtree: ['19200002'] }), ['19000004']);
});

test('FHIR: nesting, properties and designations', async (t) => {
  const { info, concepts, retired } = await load('code-system.json');
  t.deepEqual(info, { name: 'Clinic symptoms', system: 'https://example.org/symptoms', version: '2.1' });
  t.deepEqual(concepts, [
    { id: '01', name: 'Pain' },
    { id: '04', name: 'Back pain', parents: ['01'] },
    { id: '05', name: 'Toothache', parents: ['01'] },
    { id: '02', name: 'Headache', synonyms: ['Sore head'], parents: ['01'] },
    { id: '03', name: 'Migraine', parents: ['02'] },
  ]);
  t.deepEqual(retired, [
    { id: '06', name: 'Lumbago', replacedBy: ['04'] },
    { id: '07', name: 'Vapours' },
  ]);
  const french = await load('code-system.json', { language: 'fr' });
  t.deepEqual(french.get('02'), { id: '02', name: 'Céphalée', parents: ['01'] });
});

test('MEDIC', async (t) => {
  t.deepEqual((await load('medic.txt')).concepts, [
    { id: 'D900001', name: 'Migraine', synonyms: ['Sick headache', 'Migraine, classic'], altIds: ['900100'] },
    { id: 'C900002', name: 'Sjögren syndrome' },
    { id: 'D900003', name: 'Nausea', synonyms: ['Queasiness'] },
  ]);
});

for (const file of ['symptoms.csv', 'symptoms.jsonl', 'symptoms.xlsx']) {
  test(`${file}: a row a concept`, async (t) => {
    const finding = { types: ['finding'], parents: ['007'] };
    t.deepEqual((await load(file)).concepts, [
      { id: '007', name: 'Pain', synonyms: ['ache', 'soreness'], types: ['finding'] },
      { id: '008', name: 'Pain, abdominal', synonyms: ['tummy ache', 'belly pain'], ...finding },
      { id: '009', name: "Sjögren's syndrome", types: ['disorder'] },
      { id: '123456789012345678', name: 'Headache', synonyms: ['sore head'], ...finding },
    ]);
  });
}
