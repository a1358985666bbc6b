// What users stored with any release opens whole. These tests change the working folder, so they run one at a time.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { experiment } from '../../lib/experiments/index.js';
import { load } from '../../lib/index.js';
import { scratchFile } from '../data/support.js';
import { CONCEPTS, fixture, ONE_CORE } from '../tasks/support.js';
import { answersOf, enterCopy, resume, STUDY } from './support.js';

/** Where `actual` lacks something of `expected`. It may have more, and other CPUs round otherwise. */
function differences(actual, expected, path = ''): string[] {
  if (typeof expected === 'number' && Math.abs(actual - expected) < 2e-3) return [];
  if (typeof expected !== 'object' || !expected || !actual || actual.length !== expected.length)
    return actual === expected ? [] : [`${path}: ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`];
  return Object.keys(expected).flatMap((key) => differences(actual[key], expected[key], `${path}/${key}`));
}

for (const release of readdirSync(fixture('releases'))) {
  const folder = fixture('releases', release);
  const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));

  for (const [name, answers] of Object.entries(expected.models)) {
    test.serial(`${release}: the ${name} model answers as it did, also when saved again`, async (t) => {
      t.deepEqual(differences(await answersOf(join(folder, name)), answers), []);
      await using model = await load(join(folder, name), ONE_CORE);
      const again = scratchFile('model');
      await model.save(again);
      t.deepEqual(differences(await answersOf(again), answers), []);
    });
  }

  // A folder for a new format has only the models that it added.
  if (!expected.losses) continue;

  test.serial(`${release}: a model's own edits carry over to its terminology's next release`, async (t) => {
    await using model = await load(join(folder, 'concept'), ONE_CORE);
    await using next = await model.update({ terminology: CONCEPTS });
    const answers = await next.predict(['cough', 'off colour', 'worn out', 'rash']);
    t.deepEqual(
      answers.map(({ status, concept }) => `${status} ${concept?.id}`),
      ['exact 007', 'exact S4', 'exact S6', 'exact S1'],
    );
    t.is(next.concept('S7'), undefined);
  });

  for (const [name, losses] of Object.entries(expected.losses)) {
    test.serial(
      `${release}: the checkpoint of the ${name} carries on, from the pre-trained encoder`,
      async (t) => {
        const taken = await resume(folder, name);
        t.regex(Object.keys(taken)[0], / 4$/);
        t.deepEqual(Object.keys(taken), Object.keys(losses));
        t.deepEqual(differences(taken, losses), []);
      },
    );
  }

  test.serial(`${release}: an experiment's runs are found again`, async (t) => {
    enterCopy(folder);
    const { studies } = await experiment({ ...STUDY, reportOnly: true });
    t.is(studies[0].dataSets[0].variants[0].accuracy?.mean, expected.accuracy);
  });
}
