// A stored model at each precision of the CPU. It is small enough for `npm run test:arm64` to run under emulation.
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { load } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { renewChecksums } from '../io/manifests.js';
import { dot, fixture, ONE_CORE } from '../tasks/support.js';

const { answers } = JSON.parse(readFileSync(fixture('releases', '0.1.0', 'expected.json'), 'utf8')).models
  .concept;
const decision = ({ status, concept }) => `${status} ${concept?.id}`;

for (const [precision, tolerance] of [
  ['fp32', 2e-3],
  ['int8', 5e-2],
] as const) {
  test.serial(`${precision}: a stored model gives the answers that it gave in fp32 on x64`, async (t) => {
    await using model = await load(fixture('releases', '0.1.0', 'concept'), { ...ONE_CORE, precision });
    const predictions = await model.predict(answers.map(({ text }) => text));
    t.is(model.info.precision, precision);
    t.deepEqual(predictions.map(decision), answers.map(decision));
    const gap = Math.max(
      ...predictions.map(({ confidence }, index) => Math.abs(confidence - answers[index].confidence)),
    );
    t.log(`largest gap in confidence: ${gap.toExponential(1)}`);
    t.true(gap < tolerance);
  });
}

test.serial('stored int8 weights give the vectors of weights that are rounded at load', async (t) => {
  const stored = fixture('releases', 'model-format-2-shortlist', 'large');
  const without = scratchFile('model');
  cpSync(stored, without, { recursive: true });
  rmSync(join(without, 'int8.safetensors'));
  await renewChecksums(without);
  const vectors = [];
  for (const folder of [stored, without]) {
    await using model = await load(folder, { ...ONE_CORE, precision: 'int8' });
    vectors.push(await model.embed(answers.map(({ text }) => text)));
  }
  t.true(vectors[0].every((vector, row) => dot(vector, vectors[1][row]) > 0.9995));
});
