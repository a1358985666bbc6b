// What SNOMED CT, FHIR and Mondo mean by their editions, dialects and flags.
import test from 'ava';
import { loadTerminology } from '../../lib/terminology/load.js';
import { versionOf } from '../../lib/terminology/snomed.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { recorder } from '../io/sandbox.js';

const SCT = 'http://snomed.info/sct';
const CORE = '900000000000207008';

/** RF2 rows from their ids, modules and own columns. An empty id becomes the row's number. */
const rows = (list: string[][]) =>
  list
    .map(([id, module, ...own], at) => `${[id || `m${at}`, '20240101', '1', module, ...own].join('\t')}\n`)
    .join('');

/** Each term of concept 102, with its language and the reference set that prefers it. */
const TERMS = [
  ['US', 'en', '900000000000509007'],
  ['GB', 'en', '900000000000508004'],
  ['NHS', 'en', '999001261000000100'],
  ['Australian', 'en', '32570271000036106'],
  ['Canadian', 'en', '19491000087109'],
  ['Patient', 'nl', '15551000146102'],
  ['Dutch', 'nl', '31000146106'],
];
/** Concept 103 has no national term, but for the NHS's pharmacy set. */
const OTHER_TERMS = [...TERMS.slice(0, 2), ['Pharmacy', 'en', '999000691000001104']];
const DESCRIPTIONS = [
  ...TERMS.map((term) => ['102', ...term]),
  ...OTHER_TERMS.map((term) => ['103', ...term]),
];

function release(more: Record<string, string> = {}): string {
  return scratchFolder({
    'sct2_Concept_Snapshot_INT_20240101.txt': rows([
      ['102', CORE, '1'],
      ['103', '900000000000012004', '1'],
    ]),
    'sct2_Description_Snapshot-en_INT_20240101.txt': rows(
      DESCRIPTIONS.map(([id, term, language], at) => [
        `d${at}`,
        CORE,
        id,
        language,
        '900000000000013009',
        term,
      ]),
    ),
    'der2_cRefset_LanguageSnapshot-en_INT_20240101.txt': rows(
      DESCRIPTIONS.map(([, , , refset], at) => ['', CORE, refset, `d${at}`, '900000000000548007']),
    ),
    'sct2_Relationship_Snapshot_INT_20240101.txt': rows([['', CORE, '103', '102', '0', '116680003']]),
    ...more,
  });
}

test('SNOMED CT: a dialect takes its national terms, and the international ones where it has none', async (t) => {
  const folder = release();
  const names = async (options) => (await loadTerminology(folder, options)).concepts.map(({ name }) => name);
  t.deepEqual(await names({}), ['US', 'US']);
  t.deepEqual(await names({ language: 'en-GB' }), ['NHS', 'Pharmacy']);
  t.deepEqual(await names({ language: 'en-AU' }), ['Australian', 'GB']);
  t.deepEqual(await names({ language: 'en-CA' }), ['Canadian', 'US']);
  t.deepEqual(await names({ language: 'nl' }), ['Dutch']);
  t.deepEqual(await names({ language: 'nl', languageRefsets: ['15551000146102'] }), ['Patient']);
  t.deepEqual(await names({ languageRefsets: ['19491000087109', '900000000000508004'] }), ['Canadian', 'GB']);
  const refused = (message: RegExp) => ({ code: 'INVALID_OPTION', message });
  await t.throwsAsync(names({ languageRefsets: ['1'] }), refused(/Choose from 15551000146102/));
  await t.throwsAsync(
    names({ languageRefsets: ['31000146106'] }),
    refused(/no name in en. Give their language/),
  );
});

test("SNOMED CT: the version is the edition's URI, with the date of its own files", async (t) => {
  async function version(modules: string[], dependencies: string[][] = []) {
    const { notices, onProgress } = recorder();
    const links = dependencies.map(([module, on]) => ['', module, '900000000000534007', on]);
    const folder = release({
      ...(modules.length > 0 && {
        'sct2_Concept_Snapshot_XX_20231115.txt': rows(modules.map((module) => ['102', module, '1'])),
      }),
      ...(links.length > 0 && { 'der2_ssRefset_ModuleDependencySnapshot_XX_20231115.txt': rows(links) }),
    });
    const { info } = await loadTerminology(folder, { onProgress });
    return [info.version, notices().join()];
  }
  const uri = (module: string) => `${SCT}/${module}/version/20231115`;
  t.deepEqual(await version([]), [`${SCT}/${CORE}/version/20240101`, '']);
  t.deepEqual(await version(['11000999101']), [uri('11000999101'), '']);
  t.deepEqual(await version(['11000999101', '21000999106'], [['21000999106', '11000999101']]), [
    uri('21000999106'),
    '',
  ]);
  const [dutch, guess] = await version(['15561000146104', '11000146104']);
  t.is(dutch, uri('11000146104'));
  t.regex(guess, /taken to be/);
  const [date, doubt] = await version(['11000999101', '21000999106']);
  t.is(date, '20240101');
  t.regex(doubt, /do not show which edition.*give its URI as version/);
});

test('SNOMED CT: a bare date becomes a URI only where the concepts show the edition', async (t) => {
  const versionWith = async (...more: object[]) => {
    const concepts = [{ id: '25064002' }, ...more].map((concept) => ({ name: 'x', ...concept }));
    return versionOf(await loadTerminology(concepts, { system: SCT, version: '20240301' }));
  };
  const modules = [{ id: '900000000000443000' }, { id: CORE, parents: ['900000000000443000'] }];
  const extended = { id: '11111000119107' };
  t.is(await versionWith(), `${SCT}/${CORE}/version/20240301`);
  t.is(await versionWith(extended), '20240301');
  t.is(await versionWith(extended, ...modules), `${SCT}/${CORE}/version/20240301`);
  t.is(await versionWith(...modules, { id: '731000124108' }), `${SCT}/731000124108/version/20240301`);
});

const codeSystem = (resource: object) =>
  scratchFile(
    'codes.json',
    JSON.stringify({ resourceType: 'CodeSystem', url: 'urn:own', version: '7', ...resource }),
  );

test('FHIR: a notSelectable concept is no answer, and still groups its members', async (t) => {
  const group = (code: string, ...concept: object[]) => ({
    code,
    property: [{ code: 'heading', valueBoolean: true }],
    concept,
  });
  const file = codeSystem({
    property: [{ code: 'heading', uri: 'http://hl7.org/fhir/concept-properties#notSelectable' }],
    concept: [
      { code: 'root', concept: [group('outer', group('inner', { code: 'a', concept: [{ code: 'b' }] }))] },
      { code: 'c', property: [{ code: 'notSelectable', valueBoolean: false }] },
    ],
  });
  const terminology = await loadTerminology(file);
  t.deepEqual(
    terminology.concepts.map(({ id }) => id),
    ['root', 'c', 'a', 'b'],
  );
  t.deepEqual(terminology.get('a')?.parents, ['root']);
  t.deepEqual(terminology.getRetired('outer'), {
    id: 'outer',
    name: 'outer',
    notSelectable: true,
    consider: ['a'],
  });
  t.deepEqual(
    (await loadTerminology(file, { subtree: ['outer'] })).concepts.map(({ id }) => id),
    ['a', 'b'],
  );
});

test("FHIR: a supplement's codes belong to the system that it supplements", async (t) => {
  const concept = [{ code: '25064002', designation: [{ language: 'de', value: 'Kopfweh' }] }, { code: '1' }];
  const file = codeSystem({ content: 'supplement', supplements: 'urn:base|2', concept });
  const { info, concepts } = await loadTerminology(file, { language: 'de' });
  t.like(info, { system: 'urn:base', version: '2', language: 'de' });
  t.deepEqual(concepts, [{ id: '25064002', name: 'Kopfweh' }]);
  await t.throwsAsync(loadTerminology(file), { message: /no names in en. Choose from de/ });
  await t.throwsAsync(loadTerminology(codeSystem({ content: 'supplement', concept })), {
    code: 'BAD_DATA',
    message: /which code system it supplements/,
  });
});

test("only Mondo's equivalents are cross-references", async (t) => {
  const obo = `[Term]
id: MONDO:1
name: one
xref: MESH:D1 {source="DOID:1", source="MONDO:equivalentTo"} ! same
xref: ICD9:2 {source="MONDO:relatedTo", source="MONDO:i2s"}
xref: ICD10CM:3 {source="MONDO:mondoIsNarrowerThanSource"}
xref: MedDRA:4 {source="Orphanet:4/ntbt"}

[Term]
id: EFO:1
name: two
xref: MESH:D2 {source="DOID:2"}
xref: ICD9:2 {source="MONDO:relatedTo"}
`;
  const xrefsIn = async (name: string, text: string) =>
    (await loadTerminology(scratchFile(name, text))).concepts.map(({ xrefs }) => xrefs);
  t.deepEqual(await xrefsIn('mondo.obo', obo), [['MESH:D1'], ['MESH:D2']]);

  const sourced = (val: string, source: string) => ({
    val,
    meta: { basicPropertyValues: [{ pred: 'source', val: source }] },
  });
  const match = {
    pred: 'http://www.w3.org/2004/02/skos/core#exactMatch',
    val: 'http://www.orpha.net/ORDO/Orphanet_7',
  };
  const nodes = [
    { xrefs: [sourced('MESH:D1', 'MONDO:equivalentTo'), sourced('ICD9:2', 'MONDO:relatedTo')] },
    { xrefs: [{ val: 'Orphanet:7' }, { val: 'ICD9:2' }], basicPropertyValues: [match] },
    { xrefs: [{ val: 'ICD9:2' }] },
  ].map((meta, at) => ({ id: `MONDO:${at}`, lbl: 'x', meta }));
  t.deepEqual(await xrefsIn('mondo.json', JSON.stringify({ graphs: [{ nodes }] })), [
    ['MESH:D1'],
    ['Orphanet:7'],
    undefined,
  ]);
});
