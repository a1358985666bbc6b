// The shipped terminology and training text. None of this needs the encoder.
import test from 'ava';
import { loadTerminology } from '../../lib/index.js';
import { hasDoseOrForm, withoutDose } from '../../lib/tasks/normalize/medical/doses.js';
import { readNearMissGroups, readPhraseGroups } from '../../lib/terminology/medical/text.js';

const medical = await loadTerminology('medical');
const named = (name: string) => medical.concepts.filter((concept) => concept.name.toLowerCase() === name);

/** HPO files these under its modifiers, which the terminology leaves out. Their phrases are only lent. */
const MODIFIERS = ['0025804', '4000050', '6000048', '6000684', '6000707', '6001273', '6000040', '6000014'];

test('every phrase belongs to a concept that the terminology has', async (t) => {
  const groups = [...(await readPhraseGroups()), ...(await readPhraseGroups('drugs'))];
  const ids = [...groups.map(({ id }) => id), ...(await readNearMissGroups()).map(({ concept }) => concept)];
  t.deepEqual(
    [...new Set(ids.filter((id) => id && !medical.get(id)))],
    MODIFIERS.map((id) => `HP:${id}`),
  );
  t.deepEqual(
    groups.filter(({ name, terms, phrases }) => [name, ...terms, ...phrases].some((text) => !text.trim())),
    [],
  );
});

test("each concept has its source's id, system and version", (t) => {
  const systems = new Set(
    medical.concepts.map(({ id, system, version }) => `${id.split(':')[0]} ${system} ${Boolean(version)}`),
  );
  t.deepEqual([...systems].sort(), [
    'DRUGBANK https://www.drugbank.ca true',
    'HP http://human-phenotype-ontology.org true',
    'MESH https://www.nlm.nih.gov/mesh true',
    'MONDO http://purl.obolibrary.org/obo/mondo.owl true',
  ]);
});

test('it has events and no modifiers', (t) => {
  const ids = (name: string) => named(name).map(({ id }) => id);
  t.deepEqual(['left', 'severe', 'miscarriage', 'drug overdose', 'death'].map(ids), [
    [],
    [],
    ['HP:0005268'],
    ['MESH:D062787'],
    ['MESH:D003643'],
  ]);
});

test("what HPO and Mondo both have is one concept, HPO's, and Mondo's id resolves to it", (t) => {
  t.deepEqual(
    named('asthma').map(({ id }) => id),
    ['HP:0002099'],
  );
  t.is(medical.get('MONDO:0004979')?.id, 'HP:0002099');
  // A shared UMLS id is not enough where the two are different things.
  t.is(named('friedreich ataxia').length, 1);
});

test('doses, forms, salts and timing come off a drug', (t) => {
  const bare = {
    'Lipitor 20mg tablets, once a day': 'Lipitor',
    'metformin HCl ER 500 mg bid': 'metformin',
    'my ventolin inhaler': 'ventolin',
    'amoxicillin 250mg/5ml suspension': 'amoxicillin',
    'hydrocortisone 1% cream': 'hydrocortisone',
    'vitamin B12': 'vitamin B12',
    'potassium chloride': 'potassium chloride',
  };
  t.deepEqual(Object.keys(bare).map(withoutDose), Object.values(bare));
  t.deepEqual(['zocor 40mg', 'zocor 40 mg', 'sore head', 'fever for 3 days'].map(hasDoseOrForm), [
    true,
    true,
    false,
    false,
  ]);
});
