import test from 'ava';
import type { Prediction } from '../../lib/index.js';
import { LIMITS } from '../../lib/limits.js';
import { scratchFile } from '../data/support.js';
import { confidenceGap, indexTiny, TESTING, TRAINING, textsOf } from '../tasks/support.js';
import { play } from './support.js';

interface Predicted {
  kernels: string;
  predictions: Prediction[];
}

const folder = scratchFile('model');
const model = await indexTiny({ data: TRAINING, highway: 'sigmoid', output: folder });
const expected = await model.predict(textsOf([TESTING[0], ...TESTING.slice(0, 20)]));

const agrees = ({ predictions }: Predicted) =>
  expected.every((prediction, index) => confidenceGap(prediction, predictions[index]) < 1e-4);

for (const kernels of [process.arch === 'arm64' ? 'neon' : 'avx2', 'plain']) {
  test.serial(
    `the ${kernels} kernels predict the same, and an idle model lets the process end`,
    async (t) => {
      const result = await play<Predicted>(['predict', folder], { BERTMCN_KERNELS: kernels });
      // A CPU without AVX2 has only the plain ones.
      t.true([kernels, 'plain'].includes(result.kernels), result.kernels);
      t.true(agrees(result));
    },
  );
}

test.serial('a forgotten model finishes its work, and is then collected, as an idle one is', async (t) => {
  t.deepEqual(await play(['collect', folder]), { answers: [null, 'S5', 'S5'], collected: 3, later: 'S5' });
});

for (const [how, here, there, ending] of [
  ['exit', 'training,batch,load', 'tokenizing,batch', { code: 7, stderr: '' }],
  ['exit-again', 'batch', '', { code: 7, stderr: '' }],
  ['error', 'training,batch,load', '', { code: 1 }],
  ['signal', 'batch', '', { signal: 'SIGTERM', stderr: '' }],
] as const) {
  test.serial(`${how} ends the process cleanly, in the middle of work`, async (t) => {
    const failure = await t.throwsAsync(play(['end', folder, how, here, there]));
    t.like(failure, { ...ending, killed: false, stdout: '' });
    t.is(failure.message.includes('Error: on purpose'), how === 'error');
  });
}

test.serial(
  'one of four workers is terminated while it tokenizes, trains, predicts and loads, and harms no other thread',
  async (t) => {
    t.deepEqual((await play<Predicted[]>(['workers', folder])).map(agrees), [true, true, true, true]);
  },
);

for (const [verb, length, admitted] of [
  ['predict', 10, LIMITS.waitingCalls],
  ['embed', 5000, LIMITS.waitingCharacters / 5000],
  ['annotate', 100, LIMITS.waitingCalls],
] as const) {
  test.serial(
    `200,000 un-awaited calls to ${verb} are refused past the limit, in bounded memory`,
    async (t) => {
      const { endings, heapMb, later } = await play(['flood', folder, verb, '200000', String(length)]);
      t.deepEqual(
        [endings.QUEUE_FULL, endings.answered + (endings.ABORTED ?? 0)],
        [200_000 - admitted, admitted],
      );
      t.true(heapMb < 500, `${heapMb} MB`);
      t.is(later, 'S5');
    },
  );
}

test.serial('1,000 load and dispose cycles hold memory, threads and files flat', async (t) => {
  const [before, after] = await play(['cycles', folder, '1000']);
  t.log(before, after);
  t.deepEqual([after.threads, after.files], [before.threads, before.files]);
  // One model that stayed behind in each cycle would be over 100 MB.
  t.true(after.heapMb - before.heapMb < 5 && after.nativeMb - before.nativeMb < 25);
});
