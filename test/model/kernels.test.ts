import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import test from 'ava';
import { dot, largestGap } from '../tasks/support.js';

async function check(kernels: string) {
  const script = fileURLToPath(new URL('kernel-checks.ts', import.meta.url));
  const options = { env: { ...process.env, BERTMCN_KERNELS: kernels }, maxBuffer: 2 ** 26 };
  return JSON.parse((await promisify(execFile)(process.execPath, ['--import=tsx', script], options)).stdout);
}

const rowGap = (a: number[][], b: number[][]) =>
  Math.max(...a.map((row, index) => largestGap(row, b[index])));
const plain = await check('plain');
const sets = new Map();
const names = process.arch === 'arm64' ? ['neon', 'neon-dot'] : ['avx2', 'avx512', 'avx512-vnni'];
for (const kernels of names) sets.set(kernels, await check(kernels));

for (const [kernels, fast] of sets) {
  const run = fast.kernels === kernels ? test : test.skip;

  run(`${kernels}: fp32 gives the plain operations' vectors`, (t) => {
    t.is(plain.kernels, 'plain');
    for (const [name, { fp32 }] of Object.entries(fast.vectors)) {
      t.true(rowGap(fp32.together, plain.vectors[name].fp32.together) < 1e-5, name);
    }
  });

  run(`${kernels}: int8 rounds, but keeps each vector's direction`, (t) => {
    for (const [name, { fp32, int8 }] of Object.entries(fast.vectors)) {
      const least = Math.min(...int8.together.map((row, index) => dot(row, fp32.together[index])));
      t.log(`${name}: least cosine ${least.toFixed(5)}`);
      t.true(least > 0.995 && rowGap(int8.together, fp32.together) > 1e-5, name);
    }
  });

  run(`${kernels}: a phrase has the same vector alone and in a batch, at each precision`, (t) => {
    for (const { fp32, int8 } of Object.values(fast.vectors)) {
      for (const { alone, together } of [fp32, int8]) t.true(rowGap(alone, together) < 1e-6);
    }
  });

  run(`${kernels}: a shortlist gives the plain search's answers`, (t) => {
    t.true(rowGap(fast.shortlisted, plain.shortlisted) < 5e-3);
  });

  run(`${kernels}: gradients are the plain operations'`, (t) => {
    for (const [index, { values, losses }] of fast.exact.entries()) {
      t.true(rowGap(values, plain.exact[index].values) < 1e-5);
      t.is(losses[0], losses[1]);
    }
  });

  run(`${kernels}: dropout follows the seed, and its gradient agrees with finite differences`, (t) => {
    for (const { slope, measured, losses } of fast.dropped) {
      t.true(Math.abs(measured / slope - 1) < 0.02, `${measured} against ${slope}`);
      t.not(losses[0], losses[1]);
    }
  });
}

test('the plain operations have no int8', (t) => {
  t.deepEqual(Object.keys(plain.vectors.mean), ['fp32']);
});
