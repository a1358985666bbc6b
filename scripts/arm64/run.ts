// Cross-compiles the addon for Linux arm64, and runs tests on it under qemu-user. Arguments go to ava in place of
// the usual files. Each step reuses what an earlier run, from any checkout, left in the work folder.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { cachePath, packagePath } from '../../lib/io/paths.js';
import { run } from '../../lib/setup/run.js';
import { COMPILER, crossCompile } from './compile.js';
import { EMULATOR, emulatedNode } from './node.js';

const TESTS = ['test/model/parity.test.ts', 'test/model/kernels.test.ts', 'test/releases/precisions.test.ts'];
const WORK = cachePath('arm64');

const INSTALL_LIBTORCH = `
const { installLibtorch } = await import('./lib/setup/install.ts');
console.log((await installLibtorch()).root);`;

for (const program of [COMPILER, EMULATOR, 'cmake']) {
  if ((await run([program, '--version'])).ok) continue;
  console.error(`${program} is missing. Run "sudo apt install g++-aarch64-linux-gnu qemu-user cmake make".`);
  process.exit(1);
}

console.error(`Installing Node and libtorch for arm64 into ${WORK}, unless they are there.`);
const node = emulatedNode(join(WORK, 'node'));
const env = {
  ...process.env,
  ...node.env,
  BERTMCN_CACHE: WORK,
  // node-gyp-build looks for `build/Release` in this folder.
  BERTMCN_PREBUILD: WORK,
  BERTMCN_TEST_EMULATED: '1',
  LIBTORCH: '',
  // Spinning is even more wasteful under emulation.
  OMP_WAIT_POLICY: 'passive',
};
const options = { cwd: packagePath(), env };
const install = ['--import=tsx', '--input-type=module', '--eval', INSTALL_LIBTORCH];
crossCompile(WORK, String(execFileSync(node.path, install, options)).trim());

// ava itself runs on this machine's Node, and starts each test file on the emulated one.
const files = process.argv.length > 2 ? process.argv.slice(2) : TESTS;
const ava = [packagePath('node_modules', '.bin', 'ava'), '--timeout=30m', '--concurrency=1', ...files];
process.exitCode = spawnSync(process.execPath, ava, { ...options, stdio: 'inherit' }).status ?? 1;
