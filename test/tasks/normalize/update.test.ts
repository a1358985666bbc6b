import { join } from 'node:path';
import test from 'ava';
import {
  load,
  loadTerminology,
  type Model,
  type Terminology,
  type TerminologyConcept,
  type UpdateReport,
} from '../../../lib/index.js';
import { buildTerminology } from '../../../lib/terminology/terminology.js';
import { scratchFile } from '../../data/support.js';
import { recorder, scratchFolder } from '../../io/sandbox.js';
import {
  answerOf,
  CONCEPTS,
  confidenceGap,
  fails,
  indexTiny,
  LEARNS,
  ONE_CORE,
  ranked,
  TRAINING,
  textsOf,
  VALIDATION,
} from '../support.js';

const overrides = [
  { text: 'woozy', concept: 'S3' },
  { text: 'blotchy', concept: 'S5' },
];
let model: Model;
test.before(async () => {
  model = await indexTiny({ data: TRAINING, validation: VALIDATION.slice(0, 40), overrides });
});
const DIZZY = TRAINING.filter(({ concept }) => concept === 'S3');

/** S9 replaces S3, S4 is merged into S2, S5 is renamed, and S6 is retired with only a suggestion. */
function nextRelease(): Promise<Terminology> {
  const changes: Record<string, Partial<TerminologyConcept>> = {
    S2: { altIds: ['S4'] },
    S5: { name: 'Skin rash' },
  };
  const kept = CONCEPTS.filter(({ id }) => !['S3', 'S4', 'S6'].includes(id));
  return buildTerminology(
    { version: '2' },
    [...kept.map((concept) => ({ ...concept, ...changes[concept.id] })), { id: 'S9', name: 'Room spinning' }],
    [
      { id: 'S3', replacedBy: ['S9'] },
      { id: 'S6', consider: ['S0'] },
    ],
  );
}

async function candidatesOf(from: Model, options = {}): Promise<string> {
  return ranked(await from.predict('sore', { topK: 100, ...options }))
    .sort()
    .join(' ');
}

test('an empty update gives the same model', async (t) => {
  await using next = await model.update({});
  t.deepEqual(next.info, model.info);
  const lists = {
    added: [],
    retired: [],
    changed: [],
    overrides: [],
    synonyms: [],
    codings: [],
    examples: [],
  };
  t.deepEqual(next.report, { ...lists, staleCalibration: false });
});

test('a retired concept is never served, and the old model is unchanged', async (t) => {
  const texts = ['Dizziness', 'woozy', ...textsOf(DIZZY)];
  const before = await model.predict(texts);
  await using next = await model.update({ retire: ['S3'] });
  const after = await next.predict(texts, { topK: 100 });
  t.false(after.some((prediction) => ranked(prediction).includes('S3')));
  t.deepEqual(answerOf(after[1]), ['unsure', undefined]);
  t.is(next.concept('S3'), undefined);
  const change = { id: 'S3', name: 'Dizziness', change: 'retired' };
  t.deepEqual(next.report.retired, [change]);
  t.deepEqual(next.report.overrides, [{ text: 'woozy', ...change }]);
  t.deepEqual(next.report.examples, [{ id: 'S3', count: DIZZY.length }]);
  t.not(next.info.modelId, model.info.modelId);
  for (const [index, again] of (await model.predict(texts)).entries()) {
    t.true(ranked(again)[0] === 'S3' && confidenceGap(again, before[index]) < 1e-4);
  }
  await using back = await next.update({ add: [{ id: 'S3', name: 'Dizziness' }] });
  t.deepEqual(answerOf(await back.predict('woozy')), ['exact', 'S3']);
});

test('retiring a concept leaves its descendants in the subtrees above it', async (t) => {
  await using next = await model.update({ retire: ['S1'] });
  t.is(await candidatesOf(next, { subtree: ['S0'] }), 'S0 S2 S8');
});

test('an added concept can win, and takes its place under existing parents', async (t) => {
  const { notices, onProgress } = recorder();
  const add = [
    { id: 'L1', name: 'Stiff neck', parents: ['S0'] },
    { id: 'S5', name: 'Dry skin' },
  ];
  await using next = await model.update({ add, onProgress });
  t.deepEqual(next.report.added, ['L1']);
  t.is(ranked(await next.predict('neck stiff'))[0], 'L1');
  t.like(await next.predict('dry skin'), { status: 'exact', concept: { id: 'S5', name: 'Rash' } });
  t.is(await candidatesOf(next, { subtree: ['S0'] }), 'L1 S0 S1 S2 S8');
  t.notRegex(notices().join(), /parent/);
});

const OWN_TABLE = 'id,name,parents,type\nL1,Stiff neck,S0,own\nL2,Neck cramp,L1,own\nL3,Odd,S0,other\n';
const OWN_OBO = '[Term]\nid: L1\nname: Stiff neck\nis_a: S0\n[Term]\nid: L2\nname: Neck cramp\nis_a: L1\n';
for (const [title, source] of Object.entries({
  'a table': async () => scratchFile('own.csv', OWN_TABLE.replace(/L3.*/, '')),
  'an OBO file': async () => scratchFile('own.obo', OWN_OBO),
  'a filtered Terminology': () => loadTerminology(scratchFile('own.csv', OWN_TABLE), { types: ['own'] }),
})) {
  test(`concepts added from ${title} keep their parents in the model`, async (t) => {
    const { notices, onProgress } = recorder();
    await using next = await model.update({ add: await source(), onProgress });
    t.is(await candidatesOf(next, { subtree: ['S0'] }), 'L1 L2 S0 S1 S2 S8');
    t.notRegex(notices().join(), /parent/);
  });
}

test("an added concept's unknown parent is reported", async (t) => {
  const { notices, onProgress } = recorder();
  await using next = await model.update({ add: [{ id: 'L1', name: 'Neck', parents: ['X9'] }], onProgress });
  t.deepEqual(next.report.added, ['L1']);
  t.regex(notices().join(), /parents.*X9/);
});

test('an added concept moves up when a release retires its parent', async (t) => {
  const terminology = CONCEPTS.filter(({ id }) => id !== 'S1' && id !== 'S8');
  await using edited = await model.update({ add: [{ id: 'L1', name: 'Stiff neck', parents: ['S8'] }] });
  await using next = await edited.update({ terminology });
  await using later = await next.update({ terminology });
  for (const each of [next, later]) t.is(await candidatesOf(each, { subtree: ['S0'] }), 'L1 S0 S2');
});

test('a new name that the examples dispute is not exact, until their concept goes', async (t) => {
  const { notices, onProgress } = recorder();
  const [disputed, agreed] = textsOf(DIZZY);
  const synonyms = [
    { text: disputed, concept: 'S7' },
    { text: agreed, concept: 'S3' },
  ];
  await using next = await model.update({ synonyms, onProgress });
  t.not((await next.predict(disputed)).status, 'exact');
  t.deepEqual(answerOf(await next.predict(agreed)), ['exact', 'S3']);
  t.regex(notices().join(), /1 name is.*the model decides/);
  await using unrelated = await next.update({ retire: ['S6'] });
  t.not((await unrelated.predict(disputed)).status, 'exact');
  await using retired = await unrelated.update({ retire: ['S3'] });
  t.deepEqual(answerOf(await retired.predict(disputed)), ['exact', 'S7']);
});

test('examples that follow a merge stop disputing the name of its target', async (t) => {
  await using first = await indexTiny({ data: [{ text: 'Stomach pain', concept: 'S4' }] });
  t.not((await first.predict('stomach pain')).status, 'exact');
  await using next = await first.update({ terminology: await nextRelease(), followReplacements: true });
  t.deepEqual(answerOf(await next.predict('stomach pain')), ['exact', 'S2']);
});

test('an unrelated update leaves an acronym exact beside an example in lower case', async (t) => {
  const terminology = [...CONCEPTS, { id: 'S9', name: 'ALL' }];
  await using first = await indexTiny({ terminology, data: [{ text: 'all', concept: null }] });
  await using next = await first.update({ retire: ['S6'] });
  t.deepEqual(answerOf(await next.predict('ALL')), ['exact', 'S9']);
});

test('a correction replaces what was learnt for its phrase', async (t) => {
  const { notices, onProgress } = recorder();
  const [wrong, none] = textsOf(DIZZY);
  const examples = [
    { text: wrong, concept: 'S7' },
    { text: none, concept: null },
    { text: 'woozy', concept: 'S4' },
  ];
  await using next = await model.update({ examples, onProgress });
  t.deepEqual((await next.predict(textsOf(examples))).map(answerOf), [
    ['exact', 'S7'],
    ['no-match', undefined],
    ['exact', 'S3'],
  ]);
  t.regex(notices().join(), /line 3 disagrees with an override/);
  await using retired = await next.update({ retire: ['S3', 'S7'] });
  t.deepEqual(retired.report.examples, [
    { id: 'S3', count: DIZZY.length - 2 },
    { id: 'S7', count: 1 },
  ]);
  t.not((await retired.predict(wrong)).status, 'exact');
});

test('overrides come and go without making the calibration stale', async (t) => {
  await using next = await model.update({
    overrides: [{ text: 'Woozy', concept: 'S4' }],
    removeOverrides: ['BLOTCHY'],
  });
  const [replaced, removed] = await next.predict(['woozy', 'blotchy']);
  t.deepEqual(answerOf(replaced), ['exact', 'S4']);
  t.not(removed.status, 'exact');
  t.like(next.info, { overrides: 1, calibrated: true });
  t.not(next.info.modelId, model.info.modelId);
});

test('a new synonym is exact, and makes the calibration stale until it is measured again', async (t) => {
  const { notices, onProgress } = recorder();
  await using next = await model.update({ synonyms: [{ text: 'Throwing up', concept: 'S4' }], onProgress });
  t.deepEqual(answerOf(await next.predict('throwing up')), ['exact', 'S4']);
  t.like(next.info, { calibrated: false, calibration: { stale: true } });
  t.regex(notices().join(), /calibration is stale/);
  await using later = await next.update({});
  t.true(later.report.staleCalibration);
  await using measured = await later.calibrate(VALIDATION.slice(0, 40));
  t.true(measured.info.calibrated);
});

test("a release's changes are reported, and nothing is recoded", async (t) => {
  const codings = ['S1', 'S4', null, 'S5'].map((concept) => ({ text: 'earlier', concept }));
  await using next = await model.update({ terminology: await nextRelease(), codings });
  const replaced = { id: 'S3', name: 'Dizziness', change: 'retired', replacedBy: ['S9'] };
  const merged = { id: 'S4', name: 'Nausea', change: 'retired', replacedBy: ['S2'] };
  const renamed = { id: 'S5', name: 'Rash', change: 'renamed', newName: 'Skin rash' };
  t.deepEqual(next.report, {
    added: ['S9'],
    retired: [replaced, merged, { id: 'S6', name: 'Fatigue', change: 'retired', consider: ['S0'] }],
    changed: [renamed],
    overrides: [
      { text: 'woozy', ...replaced },
      { text: 'blotchy', ...renamed },
    ],
    synonyms: [],
    codings: [
      { line: 2, text: 'earlier', ...merged },
      { line: 4, text: 'earlier', ...renamed },
    ],
    examples: ['S3', 'S4', 'S6'].map((id) => ({
      id,
      count: TRAINING.filter(({ concept }) => concept === id).length,
    })),
    staleCalibration: true,
  });
  const [woozy, blotchy, oldName] = await next.predict(['woozy', 'blotchy', 'Rash']);
  t.is(woozy.status, 'unsure');
  t.deepEqual(blotchy.concept, { id: 'S5', name: 'Skin rash', version: '2' });
  t.not(oldName.status, 'exact');
});

test('followReplacements moves examples and overrides to a sole replacement', async (t) => {
  await using next = await model.update({ terminology: await nextRelease(), followReplacements: true });
  t.deepEqual(
    next.report.examples.map(({ movedTo }) => movedTo),
    ['S9', 'S2', undefined],
  );
  t.deepEqual(
    next.report.overrides.map(({ movedTo }) => movedTo),
    ['S9', undefined],
  );
  t.deepEqual(answerOf(await next.predict('woozy')), ['exact', 'S9']);
  t.is((await next.evaluate(DIZZY.map(({ text }) => ({ text, concept: 'S9' })))).accuracy, 1);
});

test("a user's own edits survive saving, and carry over to the next release", async (t) => {
  const folder = join(await scratchFolder(t), 'model');
  await using edited = await model.update({
    add: [{ id: 'L1', name: 'Stiff neck', parents: ['S0'] }],
    synonyms: [
      { text: 'Hot skin', concept: 'S5' },
      { text: 'Neck cramp', concept: 'L1' },
    ],
    retire: ['S7'],
  });
  await edited.save(folder);
  await using loaded = await load(folder, ONE_CORE);
  await using next = await loaded.update({ terminology: await nextRelease() });
  t.is(await candidatesOf(next), 'L1 S0 S1 S2 S5 S8 S9');
  t.is(await candidatesOf(next, { subtree: ['S0'] }), 'L1 S0 S1 S2 S8');
  t.deepEqual((await next.predict(['hot skin', 'neck cramp'])).map(answerOf), [
    ['exact', 'S5'],
    ['exact', 'L1'],
  ]);
  t.deepEqual(next.report.added, ['S9']);
});

test("a user's synonyms of a retired concept are reported, and move only when asked", async (t) => {
  const synonyms = [
    { text: 'Giddy', concept: 'S3' },
    { text: 'Green', concept: 'S4' },
    { text: 'Wiped out', concept: 'S6' },
  ];
  const moves = ({ synonyms }: UpdateReport) => synonyms.map(({ text, id, movedTo }) => [text, id, movedTo]);
  const exactIds = async (from: Model) =>
    (await from.predict(textsOf(synonyms))).map(({ status, concept }) => status === 'exact' && concept?.id);
  await using edited = await model.update({ synonyms });
  await using kept = await edited.update({ terminology: await nextRelease() });
  t.deepEqual(
    moves(kept.report),
    synonyms.map(({ text, concept }) => [text, concept, undefined]),
  );
  t.deepEqual(await exactIds(kept), [false, false, false]);

  await using moved = await edited.update({ terminology: await nextRelease(), followReplacements: true });
  await using movedLater = await kept.update({ followReplacements: true });
  await using again = await moved.update({ terminology: await nextRelease() });
  const expected = [
    ['Giddy', 'S3', 'S9'],
    ['Green', 'S4', 'S2'],
  ];
  t.deepEqual(moves(moved.report), [...expected, ['Wiped out', 'S6', undefined]]);
  t.deepEqual(moves(movedLater.report), expected);
  t.deepEqual(again.report.synonyms, []);
  for (const each of [moved, movedLater, again]) t.deepEqual(await exactIds(each), ['S9', 'S2', false]);
});

test('a correction that follows a replacement later is reported', async (t) => {
  await using corrected = await model.update({ examples: [{ text: 'giddy', concept: 'S3' }] });
  await using kept = await corrected.update({ terminology: await nextRelease() });
  await using moved = await kept.update({ followReplacements: true });
  t.deepEqual(moved.report.examples, [{ id: 'S3', count: 1, movedTo: 'S9' }]);
  t.deepEqual(answerOf(await moved.predict('giddy')), ['exact', 'S9']);
});

test("codings are read from predict's output, beside the input's own codes", async (t) => {
  const rows =
    'code,text,concept_id,status,model_id\nS1,sick,S4,exact,a\nS4,hm,,unsure,a\nS1,odd,X9,exact,a\n';
  const lines = (await model.predict(['Rash', 'Nausea'])).map((prediction) => JSON.stringify(prediction));
  const { notices, onProgress } = recorder();
  const rearranged = 'Model ID, Status, Concept ID, Text, Code\na, exact, S4, sick, S1\n';
  const files = { 'out.csv': rows, 'out.jsonl': lines.join('\n'), 'rearranged.csv': rearranged };
  for (const codings of Object.entries(files).map(([name, content]) => scratchFile(name, content))) {
    await using next = await model.update({ retire: ['S4'], codings, onProgress });
    t.deepEqual(
      next.report.codings.map(({ line, id }) => [line, id]),
      [[2, 'S4']],
    );
  }
  t.regex(notices().join(), /out\.csv:4: .*'X9'/);
  const rounded = scratchFile('out.csv', rows.replace('X9', '9.00E+17'));
  await fails(t, model.update({ codings: rounded }), 'BAD_DATA', /out\.csv:4: .*rounded/);
});

test('a MedDRA term under another PT is reported as moved', async (t) => {
  const release = (id: string) => [{ id: '1', name: 'Sore head', levels: [{ level: 'PT', id, name: id }] }];
  await using first = await indexTiny({ terminology: release('P1') });
  await using next = await first.update({ terminology: release('P2') });
  t.deepEqual(next.report.changed, [{ id: '1', name: 'Sore head', change: 'moved' }]);
  t.is((await next.predict('sore head')).preferredTerm?.concept?.id, 'P2');
});

test('a classifier retires concepts and takes corrections, but no new concepts', async (t) => {
  const classifier = await indexTiny({ data: TRAINING, head: 'classifier', ...LEARNS });
  await fails(t, classifier.update({ add: [{ id: 'L1', name: 'Stiff neck' }] }), 'UNSUPPORTED');
  await using next = await classifier.update({
    retire: ['S1'],
    examples: [{ text: 'stiff', concept: 'S7' }],
  });
  await classifier.dispose();
  t.is(await candidatesOf(next), 'S2 S3 S4 S5 S6');
  t.deepEqual(answerOf(await next.predict('stiff')), ['exact', 'S7']);
  t.is((await next.evaluate(TRAINING.filter(({ concept }) => concept !== 'S1'))).accuracy, 1);
});

test("a classifier's learnt row follows a replacement, or else withholds its phrases", async (t) => {
  await using classifier = await indexTiny({ data: TRAINING, head: 'classifier', ...LEARNS });
  const answers = async (from: Model, id: string) => {
    const predictions = await from.predict(textsOf(TRAINING.filter(({ concept }) => concept === id)));
    return [...new Set(predictions.map(({ concept }) => concept?.id))];
  };
  await using kept = await classifier.update({ terminology: await nextRelease() });
  t.deepEqual(kept.report.examples, [{ id: 'S3' }, { id: 'S4' }, { id: 'S6' }]);
  t.deepEqual(await answers(kept, 'S3'), [undefined]);

  const { notices, onProgress } = recorder();
  await using moved = await classifier.update({
    terminology: await nextRelease(),
    followReplacements: true,
    onProgress,
  });
  t.deepEqual(moved.report.examples, [{ id: 'S3', movedTo: 'S9' }, { id: 'S4' }, { id: 'S6' }]);
  t.deepEqual(await answers(moved, 'S3'), ['S9']);
  t.deepEqual(await answers(moved, 'S4'), [undefined]);
  t.deepEqual(await answers(moved, 'S2'), ['S2']);
  t.regex(notices().join(), /cannot join.*S4/);
  const [before, after] = await Promise.all([classifier, moved].map((from) => from.predict(DIZZY[0].text)));
  t.true(Math.abs(before.confidence - after.confidence) < 0.01);

  await using named = await classifier.update({ synonyms: [{ text: DIZZY[0].text, concept: 'S7' }] });
  t.deepEqual(answerOf(await named.predict(DIZZY[0].text)), ['predicted', 'S3']);
});

test('a wrong update is refused by name, and harms nothing', async (t) => {
  const to = (concept: string | null) => [{ text: 'sore', concept }];
  await fails(t, model.update({ retire: ['X9'] }), 'INVALID_OPTION', /no concept 'X9'/);
  await fails(
    t,
    model.update({ retire: CONCEPTS.map(({ id }) => id) }),
    'INVALID_OPTION',
    /no concept would be left/,
  );
  await fails(t, model.update({ removeOverrides: ['sore'] }), 'INVALID_OPTION', /index 0 has no override/);
  await fails(
    t,
    model.update({ terminology: [{ id: 'X9', name: 'Other' }] }),
    'BAD_DATA',
    /none of the model's/,
  );
  await fails(t, model.update({ examples: to('S1'), retire: ['S1'] }), 'BAD_DATA', /'S1' is retired/);
  for (const options of [
    { synonyms: to('X9') },
    { synonyms: to(null) },
    { synonyms: to('S1'), retire: ['S1'] },
  ]) {
    await fails(t, model.update(options), 'BAD_DATA', /needs a live concept/);
  }
  await fails(t, model.update({ removeOverrides: ['woozy'], signal: AbortSignal.abort() }), 'ABORTED');
  t.deepEqual(answerOf(await model.predict('woozy')), ['exact', 'S3']);
});
