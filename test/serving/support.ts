import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { train } from '../../lib/index.js';
import { loadRuntime } from '../../lib/model/device.js';
import type { Precision } from '../../lib/model/types.js';
import { scratchFile } from '../data/support.js';
import { labelledPairs, TINY, taggedTexts } from '../tasks/labelling/support.js';
import { indexTiny, TINY_BERT, TRAINING } from '../tasks/support.js';

/** Runs one of scenarios.ts. Rejects unless the child ends by itself, with status 0 and nothing on stderr. */
export async function play<Result>(scenario: string[], env = {}): Promise<Result> {
  const script = fileURLToPath(new URL('scenarios.ts', import.meta.url));
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--import=tsx', '--expose-gc', script, ...scenario],
    // On a busy machine, OpenMP's spinning threads would take most of the time.
    { env: { ...process.env, OMP_WAIT_POLICY: 'passive', ...env }, timeout: 500_000 },
  );
  if (stderr) throw new Error(stderr);
  return JSON.parse(stdout);
}

const { kernels } = await loadRuntime();
export const PRECISIONS: Precision[] = kernels === 'plain' ? ['fp32'] : ['fp32', 'int8'];

/** The folders of a barely trained model of each task. */
export async function saveEachKind(encoder = TINY_BERT) {
  const [concepts, tags, pairs] = [1, 2, 3].map(() => scratchFile('model'));
  const models = [
    await indexTiny({ encoder, data: TRAINING, highway: 'sigmoid', output: concepts }),
    await train({ ...TINY, encoder, task: 'tag', data: taggedTexts(16, 'few'), epochs: 3, output: tags }),
    await train({
      ...TINY,
      encoder,
      task: 'pairs',
      data: labelledPairs(16, 'few'),
      epochs: 1,
      output: pairs,
    }),
  ];
  for (const model of models) await model.dispose();
  return { concepts, tags, pairs };
}
