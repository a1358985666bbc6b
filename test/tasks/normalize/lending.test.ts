import test from 'ava';
import { listMatches, load } from '../../../lib/index.js';
import { scratchFile } from '../../data/support.js';
import { recorder } from '../../io/sandbox.js';
import { ONE_CORE, trainTiny } from '../support.js';

const HOUSE_LIST = [
  { id: 'H1', name: 'Insomnia' },
  { id: 'H2', name: 'Diarrhoea (finding)' },
  { id: 'H3', name: 'Code 17', xrefs: ['HP:0002315'] },
  { id: 'H4', name: 'Late delivery of parcel' },
];
const lent = (options = {}) =>
  trainTiny({ terminology: HOUSE_LIST, epochs: 0, lend: true, balance: true, ...options });
const matchesOf = async (concepts) =>
  (await listMatches(concepts)).map(({ id, match, by }) => `${id} ${match.id} ${by}`);

/** The tiny encoder knows no English, so a phrase can find its concept only by being spelt like one of its rows. */
async function firstFor(model, text: string) {
  return (await model.predict(text)).candidates[0].concept.id;
}

test('concepts match by id, by name in any spelling, and by cross-reference', async (t) => {
  t.deepEqual(await matchesOf(HOUSE_LIST), ['H1 HP:0100785 name', 'H2 HP:0002014 name', 'H3 HP:0002315 id']);
  t.deepEqual(await matchesOf([{ id: 'X', name: 'Code 18', xrefs: ['SCTID:25064002'] }]), [
    'X HP:0002315 cross-reference',
  ]);
});

test("bare ids count as a system's codes only where the names bear that out", async (t) => {
  const unnamed = { id: '25064002', name: 'Code 18' };
  t.deepEqual(await matchesOf([unnamed]), []);
  t.deepEqual(await matchesOf([unnamed, { id: '422587007', name: 'Nausea' }]), [
    '25064002 HP:0002315 cross-reference',
    '422587007 HP:0002018 name',
  ]);
});

test('an acronym matches nothing, and two concepts may match one of ours', async (t) => {
  t.deepEqual(await matchesOf([{ id: 'A', name: 'ALL' }]), []);
  const both = [
    { id: 'B', name: 'Muscle pain' },
    { id: 'C', name: 'Myalgia' },
  ];
  t.deepEqual(await matchesOf(both), ['B HP:0003326 synonym', 'C HP:0003326 name']);
});

test('lent phrases find their concept, are counted in a notice, and survive saving and updating', async (t) => {
  const [{ phrases }, , headache] = await listMatches(HOUSE_LIST);
  const { notices, onProgress } = recorder();
  const output = scratchFile('model');
  await (await lent({ onProgress, output })).dispose();
  t.regex(notices().join('\n'), /3 of 4 concepts match a medical concept/);

  await using model = await load(output, ONE_CORE);
  t.is(model.info.training.lentConcepts, 3);
  t.is(await firstFor(model, phrases[1]), 'H1');
  t.not((await model.predict(phrases[1])).status, 'exact');
  t.deepEqual(model.terminology.get('H1'), HOUSE_LIST[0]);

  await using next = await model.update({ add: [{ id: 'H5', name: 'Tinnitus' }] });
  t.is(await firstFor(next, headache.phrases[1]), 'H3');
  t.is(await firstFor(next, (await listMatches(next.terminology))[3].phrases[1]), 'H5');
});

test('lending can be turned off, for all concepts or for some', async (t) => {
  await using off = await lent({ lend: false });
  await using some = await lent({ lendExcept: ['H1'] });
  await using none = await lent({ lendExcept: ['H1', 'H2', 'H3'] });
  t.deepEqual(
    [off, some].map(({ info }) => info.training.lentConcepts),
    [undefined, 2],
  );
  t.is(none.info.modelId, off.info.modelId);
  await using updated = await none.update({ retire: ['H4'] });
  t.is(updated.info.modelId, (await off.update({ retire: ['H4'] })).info.modelId);
  await t.throwsAsync(lent({ lendExcept: ['H9'] }), { code: 'INVALID_OPTION', message: /H9/ });
});

test("the user's own label for a phrase wins over ours", async (t) => {
  const [{ phrases }] = await listMatches(HOUSE_LIST);
  await using model = await lent({ data: [{ text: phrases[1], concept: 'H4' }] });
  t.is(await firstFor(model, phrases[1]), 'H4');
  await using corrected = await model.update({ examples: [{ text: phrases[2], concept: 'H2' }] });
  t.is((await corrected.predict(phrases[2])).concept?.id, 'H2');
});
