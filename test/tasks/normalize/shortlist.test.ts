// A model of 5,000 concepts or more scores a shortlist. Comparing every row is the reference.
import { cpSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { readExamples } from '../../../lib/data/examples.js';
import { load, loadTerminology, train } from '../../../lib/index.js';
import { packagePath } from '../../../lib/io/paths.js';
import { Random } from '../../../lib/training/random.js';
import { results } from '../../cli/support.js';
import { scratchFile } from '../../data/support.js';
import { fails, fixture, ONE_CORE, ranked, textsOf } from '../support.js';

const INT8 = { ...ONE_CORE, precision: 'int8', cache: 0 } as const;
const findings = (await loadTerminology('medical')).concepts.filter(({ types }) =>
  types?.includes('finding'),
);
const terminology = new Random(1, 'concepts')
  .sample(findings, 5000)
  .map(({ id, name }, at) => ({ id, name, types: [at % 100 === 0 ? 'rare' : 'common'] }));
const { examples } = await readExamples(packagePath('models', 'starter', 'phrases.tsv'));
const PHRASES = textsOf(new Random(1, 'phrases').sample(examples, 300));

const output = scratchFile('model');
await (await train({ terminology, epochs: 0, lend: false, ...ONE_CORE, output })).dispose();
const quick = await load(output, INT8);
const exact = await load(output, { ...INT8, exactSearch: true });

/** The share of phrases with the same first candidate, and the mean amount by which the shortlist is surer. */
async function compare(a, b, options = {}) {
  const [ours, reference] = [await a.predict(PHRASES, options), await b.predict(PHRASES, options)];
  const mean = (of) => ours.reduce((sum, one, at) => sum + of(one, reference[at]), 0) / ours.length;
  return {
    ours,
    agreement: mean((x, y) => Number(ranked(x)[0] === ranked(y)[0])),
    bias: mean((x, y) => x.confidence - y.confidence),
    gap: mean((x, y) => Math.abs(x.confidence - y.confidence)),
  };
}

test('a shortlist gives the first candidate and the confidence of the whole search', async (t) => {
  const { agreement, bias, gap } = await compare(quick, exact);
  t.log({ agreement, bias, gap });
  t.true(agreement >= 0.99 && Math.abs(bias) < 0.01 && gap < 0.02);
  t.true(gap > 1e-6, 'the two searches are not the same code');
});

test('a narrow scope is searched as well as the whole, and nothing outside it comes back', async (t) => {
  const { ours, agreement } = await compare(quick, exact, { types: ['rare'] });
  t.true(agreement >= 0.99);
  t.true(ours.every(({ candidates }) => candidates.length === 5));
  t.true(ours.flatMap(ranked).every((id) => quick.terminology.get(id).types.includes('rare')));
});

test("a long list of candidates is full, and does not change another call's answer", async (t) => {
  const alone = await quick.predict(PHRASES[0]);
  const [, long, beside] = await Promise.all([
    quick.predict(PHRASES[1]),
    quick.predict(PHRASES[2], { topK: 100 }),
    quick.predict(PHRASES[0]),
  ]);
  t.is(new Set(ranked(long)).size, 100);
  t.deepEqual(beside, alone);
});

test('an update is found at once, and the updated model is searched as its parent was', async (t) => {
  const [retired] = ranked(await quick.predict(PHRASES[0]));
  const changes = { add: [{ id: 'NEW', name: 'Purple fingernails after swimming' }], retire: [retired] };
  await using nextQuick = await quick.update(changes);
  await using nextExact = await exact.update(changes);
  t.is(ranked(await nextQuick.predict('nails go purple when I swim'))[0], 'NEW');
  const { ours, agreement, gap } = await compare(nextQuick, nextExact);
  t.false(ours.flatMap(ranked).includes(retired));
  t.true(agreement >= 0.99 && gap > 1e-6);
});

test('--exact-search compares every row', async (t) => {
  const printed = await results(
    'predict',
    output,
    PHRASES[0],
    '--json',
    '--precision',
    'int8',
    '--exact-search',
  );
  t.is(JSON.parse(printed).confidence, (await exact.predict(PHRASES[0])).confidence);
  t.not(JSON.parse(printed).confidence, (await quick.predict(PHRASES[0])).confidence);
});

function copyOfStored() {
  const folder = scratchFile('model');
  cpSync(fixture('releases', 'model-format-2-shortlist', 'large'), folder, { recursive: true });
  return folder;
}

test('an open model outlives its folder, whether that is renamed, deleted or saved over', async (t) => {
  for (const lose of [
    (folder) => renameSync(folder, `${folder}-moved`),
    (folder) => rmSync(folder, { recursive: true }),
    (folder, model) => model.save(folder),
  ]) {
    const folder = copyOfStored();
    await using model = await load(folder, INT8);
    const before = await model.predict(PHRASES.slice(0, 5));
    await lose(folder, model);
    const saved = scratchFile('saved');
    await model.save(saved);
    await using again = await load(saved, INT8);
    t.deepEqual(await model.predict(PHRASES.slice(0, 5)), before);
    // Saving rounds the weights again, which each CPU does a little differently.
    const resaved = await again.predict(PHRASES.slice(0, 5));
    t.true(resaved.every(({ confidence }, at) => Math.abs(confidence - before[at].confidence) < 5e-3));
  }
});

test('weights that were overwritten under an open model are never used', async (t) => {
  const folder = copyOfStored();
  await using model = await load(folder, INT8);
  const before = await model.predict(PHRASES[0]);
  writeFileSync(join(folder, 'model.safetensors'), 'other');
  t.deepEqual(await model.predict(PHRASES[0]), before);
  await fails(t, model.save(scratchFile('saved')), 'BAD_MODEL', /overwritten while the model was open/);
});
