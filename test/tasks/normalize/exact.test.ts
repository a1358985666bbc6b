import test from 'ava';
import { loadTerminology, type Prediction, toCodeableConcept } from '../../../lib/index.js';
import { recorder } from '../../io/sandbox.js';
import { answerOf, CONCEPTS, fails, fixture, indexTiny, LEARNS, ranked, TRAINING } from '../support.js';

const SHARING = [
  { id: 'C3', name: 'Chills', synonyms: ['Cold', 'Shaking'] },
  { id: 'C1', name: 'Low temperature', synonyms: ['cold'] },
  { id: 'C4', name: 'Cold' },
  { id: 'C2', name: 'Blood illness', synonyms: ['ALL'], relatedNames: ['Bad blood'] },
];

test('a name is answered outright, whatever its case and punctuation', async (t) => {
  await using model = await indexTiny();
  const prediction = await model.predict(' "HEAD-pain!" ');
  t.like(prediction, { status: 'exact', concept: { id: 'S1', name: 'Headache' }, confidence: 1 });
  t.is(prediction.candidates[0].matched, 'Head pain');
  t.not((await model.predict('head pain', { exactMatch: false })).status, 'exact');
  await using without = await indexTiny({ exactMatch: false });
  t.not((await without.predict('head pain')).status, 'exact');
  t.is((await without.predict('head pain', { exactMatch: true })).status, 'exact');
});

test('an acronym needs its case, and a related name or a bare code is never exact', async (t) => {
  await using model = await indexTiny({ terminology: [...SHARING, { id: '123', name: '123' }] });
  const [acronym, ...others] = await model.predict(['ALL', 'all', 'bad blood', '123']);
  t.deepEqual(answerOf(acronym), ['exact', 'C2']);
  t.false(others.some(({ status }) => status === 'exact'));
  t.like(others[1].candidates[0], { concept: { id: 'C2' }, matched: 'Bad blood' });
});

test('a shared name shows all its concepts in a stable order, and is reported', async (t) => {
  for (const terminology of [SHARING, SHARING.toReversed()]) {
    const { notices, onProgress } = recorder();
    await using model = await indexTiny({ terminology, onProgress });
    const prediction = await model.predict('cold');
    t.like(prediction, { status: 'unsure', concept: null, confidence: 1 / 3 });
    t.deepEqual(ranked(prediction), ['C4', 'C1', 'C3', 'C2']);
    t.deepEqual(answerOf(await model.predict('cold', { subtree: ['C3', 'C2'] })), ['exact', 'C3']);
    t.regex(notices().join(), /1 name belongs to several concepts/);
  }
  await using used = await indexTiny({
    terminology: SHARING,
    data: [{ text: 'shaking a lot', concept: 'C3' }],
  });
  t.deepEqual(ranked(await used.predict('cold')), ['C3', 'C4', 'C1', 'C2']);
});

test('the model decides a name that the examples contest', async (t) => {
  const { notices, onProgress } = recorder();
  const contesting = new Array(5).fill({ text: 'head pain', concept: 'S8' });
  const data = [{ text: 'rash', concept: 'S5' }, ...contesting];
  await using model = await indexTiny({ data, onProgress });
  const [contested, agreed] = await model.predict(['Head pain', 'Rash']);
  t.not(contested.status, 'exact');
  t.is(ranked(contested)[0], 'S8');
  t.is(agreed.status, 'exact');
  t.regex(notices().join(), /name is labelled as something else.*\(line 2\)/);
});

test('overrides win over names and examples, and their conflicts are reported', async (t) => {
  const { notices, onProgress } = recorder();
  const overrides = [
    { text: TRAINING[0].text, concept: 'S7' },
    { text: 'nausea', concept: 'S2' },
    { text: 'rash', concept: null },
    { text: 'sore', concept: 'S1' },
    { text: 'Sore.', concept: 'S2' },
  ];
  await using model = await indexTiny({ data: TRAINING, overrides, onProgress });
  const predictions = await model.predict([TRAINING[0].text, 'NAUSEA', 'Rash', 'sore'], {
    exactMatch: false,
    minConfidence: 0,
  });
  t.deepEqual(predictions.map(answerOf), [
    ['exact', 'S7'],
    ['exact', 'S2'],
    ['unsure', undefined],
    ['unsure', undefined],
  ]);
  t.is(ranked(predictions[2])[0], 'S5');
  t.deepEqual(ranked(predictions[3]).slice(0, 2), ['S1', 'S2']);
  t.is(model.info.overrides, 4);
  t.regex(notices().join('\n'), /conflicting overrides.*\(line 4\)/);
  t.regex(notices().join('\n'), /another concept's name.*\(line 2\)/);
  await fails(
    t,
    indexTiny({ overrides: [{ text: 'a', concept: 'X9' }] }),
    'BAD_DATA',
    /overrides:1: concept 'X9'/,
  );
});

test('an override with no concept goes to review even where nothing can be ranked', async (t) => {
  const overrides = [{ text: 'sore', concept: null }];
  await using model = await indexTiny({ data: TRAINING, head: 'classifier', epochs: 1, overrides });
  const predictions = await model.predict(['sore', 'stiff'], { subtree: ['S7'] });
  t.deepEqual(
    predictions.map(({ status }) => status),
    ['unsure', 'no-match'],
  );
});

test('MedDRA answers with current LLTs, and is scored and calibrated at PT too', async (t) => {
  // Nothing in a phrase tells the two LLTs of Headache apart.
  const rows = TRAINING.map(({ text, concept }, row) => ({
    text,
    concept: concept === 'S3' ? '19000004' : `1900000${1 + (row % 2)}`,
  }));
  const data = rows.slice(0, 50);
  const terminology = fixture('terminologies', 'meddra');
  await using model = await indexTiny({ terminology, data, head: 'classifier', ...LEARNS, epochs: 15 });
  const exact = await model.predict('"Splitting" head');
  t.like(exact, {
    concept: { id: '19000002', version: '99.0' },
    preferredTerm: { concept: { id: '19000001', name: 'Headache' }, confidence: 1 },
  });
  t.deepEqual(
    exact.concept?.levels?.map(({ name }) => name),
    ['Headache', 'Head pains', 'Nerve signs', 'Nerves'],
  );
  t.deepEqual(
    toCodeableConcept(exact)?.coding?.map(({ code }) => code),
    ['19000002', '19000001'],
  );
  t.is(toCodeableConcept(await model.predict('Headache'))?.coding?.length, 1);
  t.false(ranked(await model.predict('Headache NOS')).includes('19000003'));
  t.deepEqual(ranked(await model.predict('vertigo', { subtree: ['19300002'] })), ['19000004']);

  const unseen = rows.slice(50);
  await using strict = await model.calibrate(unseen, { maxErrorRate: 0.15 });
  const { accuracy, coverage, preferredTerm } = await strict.evaluate(unseen);
  t.true(accuracy < 0.8 && coverage < 0.4);
  t.true(preferredTerm && preferredTerm.accuracy > 0.9 && preferredTerm.coverage > 0.8);
  const vague = await strict.predict(unseen.find(({ concept }) => concept === '19000002')?.text ?? '');
  t.like(vague, { status: 'unsure', concept: null, preferredTerm: { concept: { id: '19000001' } } });
  t.deepEqual(
    toCodeableConcept(vague)?.coding?.map(({ code }) => code),
    ['19000001'],
  );
});

test('toCodeableConcept codes only answers, and gives nothing that FHIR forbids', async (t) => {
  const source = { system: 'http://example.org/symptoms', version: '2' };
  await using model = await indexTiny({ terminology: await loadTerminology(CONCEPTS, source) });
  const prediction = await model.predict('red skin');
  const coded = (change: Partial<Prediction>) => toCodeableConcept({ ...prediction, ...change });
  t.deepEqual(coded({}), {
    coding: [{ ...source, code: 'S5', display: 'Rash', userSelected: false }],
    text: 'red skin',
  });
  t.deepEqual(coded({ concept: { id: 'a  b', name: 'A', version: '2' } })?.coding, [
    { code: 'a b', display: 'A', userSelected: false },
  ]);
  t.deepEqual(coded({ status: 'unsure', concept: null, text: ' a\0b\n\ud800 ' }), { text: 'a b\n\ufffd' });
  t.is(toCodeableConcept(await model.predict(' \0')), undefined);
});
