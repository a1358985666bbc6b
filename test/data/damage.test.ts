import test from 'ava';
import fc from 'fast-check';
import { Random } from '../../lib/training/random.js';
import { mutate } from '../../scripts/fuzz/mutate.js';
import { findFailure, readInput, seedInputs, writeInput } from '../../scripts/fuzz/targets.js';
import { scratchFolder } from './support.js';

for (const input of await seedInputs()) {
  test.serial(`${input.reader}: a damaged ${input.path} is read, or refused by name`, async (t) => {
    const folder = scratchFolder({});
    await t.notThrowsAsync(readInput(input.reader, await writeInput(input, folder)));
    const property = fc.asyncProperty(fc.noBias(fc.nat()), async (seed) => {
      const damaged = await mutate(input, new Random(seed, input.path));
      return (await findFailure(input.reader, await writeInput(damaged, folder))) === undefined;
    });
    await fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true });
  });
}
