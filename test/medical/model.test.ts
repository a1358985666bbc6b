// The real `medical` model. Unless the cache has it, the first test builds its index, which takes two minutes.
import { readFileSync } from 'node:fs';
import test from 'ava';
import { load, type Model, toCodeableConcept } from '../../lib/index.js';
import { fixture } from '../tasks/support.js';

const run = process.env.BERTMCN_TEST_HUB ? test.serial : test.serial.skip;
let model: Model;
test.before(async () => {
  if (process.env.BERTMCN_TEST_HUB) model = await load('medical', { device: 'cpu' });
});

async function namesOf(phrases: string[]) {
  const predictions = await model.predict(phrases);
  return Object.fromEntries(predictions.map(({ text, concept }) => [text, concept?.name ?? null]));
}

const ANSWERS = {
  'lay phrases, diseases and events': {
    'head spinning a little': 'Vertigo',
    'blood sugar went up': 'Hyperglycemia',
    'cholesterol too low': 'Hypocholesterolemia',
    thrombocytosis: 'Thrombocytosis',
    covid: 'COVID-19',
    'took an overdose': 'Drug Overdose',
  },
  misspellings: { miegrane: 'Migraine', diziness: 'Vertigo', 'metfromin 500 mg': 'Metformin' },
  'drugs by any name, whatever stands beside it': {
    lipitor: 'Atorvastatin',
    'Lipitor 20mg tablets, once a day': 'Atorvastatin',
    'my ventolin inhaler': 'Albuterol',
  },
  'what is no concept': {
    'blood pressure is fine': null,
    'sleeping well': null,
    'left knee': null,
    'see you on Tuesday': null,
    'zorblaxitab 10 mg': null,
  },
};

for (const [topic, answers] of Object.entries(ANSWERS))
  run(`medical knows ${topic}`, async (t) => t.deepEqual(await namesOf(Object.keys(answers)), answers));

run('medical gives no opposite, and no narrower concept than the phrase says', async (t) => {
  const wrong = {
    'blood pressure is uncontrolled': /hypotension/i,
    "can't stop sleeping": /insomnia/i,
    pregnant: /miscarriage/i,
    'a urine infection': /recurrent/i,
  };
  for (const [text, name] of Object.entries(await namesOf(Object.keys(wrong))))
    t.notRegex(name ?? '', wrong[text], text);
});

run('a phrase that names two things is unsure, and shows both', async (t) => {
  const [two, one] = await model.predict(['headache and nausea', 'pins and needles']);
  t.is(two.status, 'unsure');
  t.deepEqual(
    two.candidates
      .slice(0, 2)
      .map(({ concept }) => concept.name)
      .sort(),
    ['Headache', 'Nausea'],
  );
  t.is(one.concept?.name, 'Paresthesia');
});

run("each concept has its own system in FHIR, and Mondo's id finds HPO's concept", async (t) => {
  const predictions = await model.predict(['asthma', 'covid', 'aspirin']);
  t.deepEqual(
    predictions.map((prediction) => toCodeableConcept(prediction).coding[0].system),
    [
      'http://human-phenotype-ontology.org',
      'http://purl.obolibrary.org/obo/mondo.owl',
      'https://www.drugbank.ca',
    ],
  );
  t.is(model.concept('MONDO:0004979')?.id, 'HP:0002099');
});

run('at most a tenth of the frozen near misses get a wrong code', async (t) => {
  const rows = readFileSync(fixture('medical', 'near-misses.tsv'), 'utf8')
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((row) => row.split('\t'));
  const predictions = await model.predict(rows.map(([, text]) => text));
  const wrong = rows.filter(([, , accepted = ''], at) => {
    const { concept } = predictions[at];
    return concept && !accepted.split('|').some((id) => model.concept(id)?.id === concept.id);
  });
  t.log(`${wrong.length} of ${rows.length}`);
  t.true(wrong.length <= rows.length / 10);
});

run('medical codes the findings and drugs of a post, and ties them together', async (t) => {
  const mentions = await model.annotate(
    'I take Lipitor 20mg for high cholesterol. It gave me severe leg cramps, but no rash.',
  );
  t.like(mentions, [
    { kind: 'drug', concept: { name: 'Atorvastatin' }, dose: '20mg' },
    { kind: 'finding', concept: { name: 'Hypercholesterolemia' }, role: 'indication', drugs: [0] },
    { text: 'leg cramps', role: 'reaction', drugs: [0], severity: 'severe', watched: false },
    { concept: { name: 'Skin rash' }, negated: true, role: null, drugs: [] },
  ]);
  t.like(await model.annotate('Lipitor gave me a rash', { kinds: ['finding'] }), [
    { text: 'rash', role: 'reaction', drugs: [] },
  ]);
});

run('medical watches for serious events, or for the concepts that it is given', async (t) => {
  const watched = async (text, options = {}) =>
    (await model.annotate(text, options)).filter((one) => one.watched).length;
  t.is(await watched('I wanted to kill myself'), 1);
  t.is(await watched('After the second pill my throat closed up'), 1);
  t.is(await watched('I had a seizure and a headache', { watch: ['HP:0002315'] }), 1);
  t.is(await watched('I had a seizure and a headache', { watch: [] }), 0);
  t.is(await watched('A mild headache, and no seizures'), 0);
});

run('the words around a mention give its site, and the sense of an abbreviation', async (t) => {
  const firstOf = async (text) =>
    (await model.annotate(text)).map(({ candidates }) => candidates[0].concept.name);
  t.deepEqual(await firstOf('Neck and back pain for a week'), ['Neck pain', 'Back pain']);
  t.regex(
    (await firstOf('Her MS is treated by a neurologist, after optic neuritis.'))[0],
    /multiple sclerosis/i,
  );
  t.regex(
    (await firstOf('Echo showed MS, mitral regurgitation and aortic stenosis.'))[0],
    /mitral stenosis/i,
  );
});
