// `npm run test:gpu`: everything that is to be learnt from a real GPU, from a fresh clone. docs/devices.md describes it.
import { messageOf } from '../../lib/errors.js';
import { hasNvidiaDriver } from '../../lib/setup/platform.js';
import { readWorkload } from './data.js';
import { installPeer, succeeds } from './processes.js';
import { type Race, race } from './race.js';
import { report } from './report.js';
import { settings } from './settings.js';

const CLI = 'dist/cli/main.js';
const TESTS = [
  'test/model/parity.test.ts',
  'test/model/heads.test.ts',
  'test/model/pointer.test.ts',
  // This compares a GPU with the CPU, so it needs one.
  ...(settings.onGpu ? ['test/cuda/cuda.test.ts'] : []),
];

function announce(step: string): void {
  console.log(`\n== [${Math.round(process.uptime())} s] ${step}`);
}

function fail(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

async function compareSpeed(python: string): Promise<void> {
  const workload = await readWorkload();
  const races: Race[] = [];
  for (const encoder of settings.encoders) {
    announce(`Speed with ${encoder}`);
    try {
      races.push(await race(encoder, workload, python));
    } catch (error) {
      fail(messageOf(error));
    }
  }
  if (races.length > 0) console.log(`\n${report(races, workload)}`);
}

/** After set-up, a failed step does not stop the later ones, so that one run on a rented GPU tells all that it can. */
async function main(): Promise<void> {
  if (settings.onGpu && !hasNvidiaDriver())
    return fail('This machine has no NVIDIA driver. To check the script alone, add: -- --device cpu --quick');

  announce('Set-up');
  const peer = settings.python ?? installPeer().catch((error: unknown) => fail(messageOf(error)));
  if (!(await succeeds([CLI, 'setup', ...(settings.onGpu ? ['--cuda'] : [])]))) return fail('Set-up failed.');
  if (!(await succeeds([CLI, 'doctor']))) return fail('Set-up is incomplete.');

  announce('Parity');
  const passed = await succeeds(['node_modules/.bin/ava', ...TESTS], {
    BERTMCN_TEST_DEVICE: settings.device,
  });
  if (!passed) process.exitCode = 1;

  const python = await peer;
  if (python) await compareSpeed(python);
  announce(`Parity ${passed ? 'passed' : 'FAILED'}`);
}

await main();
