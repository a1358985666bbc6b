import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { loadTorchScript, type Prediction, type TorchScriptOptions } from '../../lib/index.js';
import { buildTerminology } from '../../lib/terminology/terminology.js';
import { recorder, scratchFolder } from '../io/sandbox.js';
import { fails, fixture, largestGap, ONE_CORE, ranked, reference, TINY_BERT } from './support.js';

const expected: { texts: string[]; labels: string[]; probabilities: Record<string, number[][]> } =
  reference('torchscript.json');
const SCRIPTED = fixture('torchscript', 'scripted-tensor.pt');

function open(file: string, options: Partial<TorchScriptOptions> = {}) {
  const labels = fixture('torchscript', 'labels.txt');
  return loadTorchScript(file, { tokenizer: TINY_BERT, labels, ...ONE_CORE, ...options });
}

function probabilitiesOf(prediction: Prediction): number[] {
  return expected.labels.map((label) => prediction.candidates[ranked(prediction).indexOf(label)].confidence);
}

for (const [name, probabilities] of Object.entries(expected.probabilities)) {
  test(`${name} gives PyTorch's probabilities, alone and batched`, async (t) => {
    await using model = await open(fixture('torchscript', name));
    t.is(model.info.device, 'cpu');
    const batched = await model.predict(expected.texts);
    for (const [index, text] of expected.texts.entries()) {
      t.true(largestGap(probabilitiesOf(batched[index]), probabilities[index]) < 1e-4);
      t.true(largestGap(probabilitiesOf(await model.predict(text)), probabilities[index]) < 1e-4);
    }
    const best = probabilities.map((row) => expected.labels[row.indexOf(Math.max(...row))]);
    const evaluation = await model.evaluate(
      expected.texts.map((text, row) => ({ text, concept: best[row] })),
    );
    t.like(evaluation, { accuracy: 1, coverage: 1, seen: undefined });
    t.true((await model.predict('a '.repeat(100))).truncated);
  });
}

test('a terminology gives the labels their names, types and ancestors', async (t) => {
  const terminology = [
    { id: 'root', name: 'Symptom' },
    { id: 'nerves', name: 'Nerve symptom', parents: ['root'] },
    { id: 'dizziness', name: 'Dizziness', parents: ['nerves'], types: ['symptom'] },
    { id: 'rash', name: 'Skin rash', parents: ['root'], types: ['sign'] },
    { id: 'cough', name: 'Cough' },
  ];
  await using model = await open(SCRIPTED, { labels: expected.labels, terminology });
  t.deepEqual([model.concept('rash')?.name, model.concept('fatigue')?.name], ['Skin rash', 'fatigue']);
  t.deepEqual(ranked(await model.predict('dizzy', { types: ['symptom'] })), ['dizziness']);
  t.deepEqual(ranked(await model.predict('dizzy', { subtree: ['root'] })), ['rash', 'dizziness']);
  t.deepEqual(ranked(await model.predict('dizzy', { subtree: ['fatigue'] })), ['fatigue']);
  await fails(t, model.predict('dizzy', { subtree: ['cough'] }), 'INVALID_OPTION');
});

const [TEXT] = expected.texts;
const SCORES = expected.probabilities['scripted-tensor.pt'][0];
const BY_SCORE = expected.labels
  .map((id, at) => ({ id, name: id, score: SCORES[at] }))
  .sort((a, b) => b.score - a.score);

test('a retired label is reported and never served, and its phrases get no other code', async (t) => {
  const { notices, onProgress } = recorder();
  const [best, ...others] = BY_SCORE;
  const terminology = await buildTerminology({}, others, [{ id: best.id, replacedBy: [others[0].id] }]);
  await using model = await open(SCRIPTED, { labels: expected.labels, terminology, onProgress });
  const prediction = await model.predict(TEXT);
  t.like(prediction, { status: 'no-match', concept: null });
  t.deepEqual(
    ranked(prediction),
    others.map(({ id }) => id),
  );
  t.is(model.concept(best.id), undefined);
  t.regex(notices().join(), new RegExp(`retired.*${best.id} \\(replaced by ${others[0].id}\\)`));

  const last = await buildTerminology({}, BY_SCORE.slice(0, -1), BY_SCORE.slice(-1));
  await using unharmed = await open(SCRIPTED, { labels: expected.labels, terminology: last });
  t.like(await unharmed.predict(TEXT), { status: 'predicted', concept: { id: best.id } });
  const none = await buildTerminology({}, [{ id: 'other', name: 'Other' }], BY_SCORE);
  await fails(t, open(SCRIPTED, { labels: expected.labels, terminology: none }), 'BAD_DATA', /every label/);
});

test("a merged label counts for its concept's live id, and an unknown one is reported", async (t) => {
  const { notices, onProgress } = recorder();
  const [best, second, unknown, ...others] = BY_SCORE;
  const terminology = await buildTerminology({}, [{ ...second, altIds: [best.id] }, ...others], []);
  await using model = await open(SCRIPTED, { labels: expected.labels, terminology, onProgress });
  const { concept, confidence } = await model.predict(TEXT);
  t.is(concept?.id, second.id);
  t.true(Math.abs(confidence - best.score - second.score) < 1e-4);
  t.regex(
    notices().join(),
    new RegExp(`merged.*${best.id} \\(now ${second.id}\\).*not in the terminology.*${unknown.id}`),
  );
});

test('labels that do not fit are refused', async (t) => {
  await fails(t, open(SCRIPTED, { labels: ['a', 'b'] }), 'BAD_CHECKPOINT', /gives 5 scores.*2 labels/);
  await fails(t, open(SCRIPTED, { labels: [...'abcdef'] }), 'BAD_CHECKPOINT', /gives 5 scores.*6 labels/);
  await fails(t, open(SCRIPTED, { labels: [...'abcda'] }), 'BAD_DATA', /:5: 'a' is there twice/);
  const labels = join(await scratchFolder(t), 'labels.txt');
  await writeFile(labels, '\n');
  await fails(t, open(SCRIPTED, { labels }), 'BAD_CHECKPOINT', /0 labels/);
});

test('a file that is not TorchScript is refused by name', async (t) => {
  const cut = join(await scratchFolder(t), 'cut.pt');
  await fails(t, open(cut), 'NOT_FOUND', /cut\.pt/);
  await writeFile(cut, (await readFile(SCRIPTED)).subarray(0, 2000));
  const weights = ['zip-bin', 'legacy-bin'].map((form) => fixture('checkpoints', form, 'pytorch_model.bin'));
  for (const file of [cut, ...weights, join(TINY_BERT, 'model.safetensors')]) {
    t.true((await fails(t, open(file), 'BAD_CHECKPOINT', /TorchScript/)).message.includes(file));
  }
});
