// Runs tests on an addon built with AddressSanitizer and UBSan, once for each set of kernels that this CPU has.
// Arguments go to ava in place of the usual files. BERTMCN_KERNELS picks one set.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { packagePath } from '../lib/io/paths.js';
import { findLibtorch } from '../lib/setup/libtorch.js';

const KERNELS = [
  ...(process.arch === 'arm64' ? ['neon-dot', 'neon'] : ['avx512-vnni', 'avx512', 'avx2']),
  'plain',
];
const TESTS = ['native', 'runtime', 'tasks', 'training', 'experiments'].map(
  (name) => `test/${name}/*.test.ts`,
);
/** node-gyp-build looks for `build/Release` in the folder that BERTMCN_PREBUILD names. */
const FOLDER = packagePath('build', 'sanitized');
const REPORTS = join(FOLDER, 'reports');

const PROBE = `
import { readFileSync } from 'node:fs';
const { kernels } = await (await import('./lib/model/device.ts')).loadRuntime();
if (!readFileSync('/proc/self/maps', 'utf8').includes(process.env.BERTMCN_PREBUILD))
  throw new Error('Another addon than the sanitized one was loaded.');
console.log(kernels);`;

const libtorch = await findLibtorch();
if (!libtorch) throw new Error('libtorch is not installed. Run "npm run build" first.');
execFileSync(
  process.execPath,
  [
    createRequire(import.meta.url).resolve('cmake-js/bin/cmake-js'),
    'build',
    `--directory=${packagePath()}`,
    `--out=${join(FOLDER, 'build')}`,
    '--log-level=error',
    `--parallel=${process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? 2}`,
    `--CDLIBTORCH_ROOT=${libtorch.root}`,
    '--CDBERTMCN_SANITIZE=ON',
  ],
  { stdio: 'inherit' },
);

rmSync(REPORTS, { recursive: true, force: true });
mkdirSync(REPORTS);
// Reports go to files, so that a test that expects a child process to fail cannot swallow one.
const log = `log_path=${join(REPORTS, 'report')}`;
const env = {
  ...process.env,
  BERTMCN_PREBUILD: FOLDER,
  // Node itself is not built with the sanitizer, whose runtime must come first.
  LD_PRELOAD: execFileSync(process.env.CXX ?? 'c++', ['-print-file-name=libasan.so'], {
    encoding: 'utf8',
  }).trim(),
  // Node and libtorch keep memory until they exit. test/serving/lifetime.test.ts looks for leaks instead.
  ASAN_OPTIONS: `${log}:detect_leaks=0:allocator_may_return_null=1:handle_abort=1:malloc_context_size=8`,
  UBSAN_OPTIONS: `${log}:print_stacktrace=1`,
};

const files = process.argv.length > 2 ? process.argv.slice(2) : TESTS;
const results: string[] = [];
for (const kernels of process.env.BERTMCN_KERNELS ? [process.env.BERTMCN_KERNELS] : KERNELS) {
  const options = { cwd: packagePath(), env: { ...env, BERTMCN_KERNELS: kernels } };
  const chosen = execFileSync(
    process.execPath,
    ['--import=tsx', '--input-type=module', '--eval', PROBE],
    options,
  );
  if (String(chosen).trim() !== kernels) {
    results.push(`${kernels}: not run, as this CPU lacks them`);
    continue;
  }
  const ava = packagePath('node_modules', '.bin', 'ava');
  const { status } = spawnSync(ava, ['--timeout=30m', ...files], { ...options, stdio: 'inherit' });
  results.push(`${kernels}: ${status === 0 ? 'passed' : 'FAILED'}`);
  if (status !== 0) process.exitCode = 1;
}

const reports = readdirSync(REPORTS)
  .map((name) => readFileSync(join(REPORTS, name), 'utf8'))
  .filter((report) => /ERROR|runtime error/.test(report));
if (reports.length > 0) process.exitCode = 1;
console.log([...reports, ...results, `Sanitizer reports: ${reports.length}`].join('\n'));
