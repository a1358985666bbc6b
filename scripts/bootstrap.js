// Brings a clone up to date: packages, dist/, libtorch and the addon. It runs before any package is
// installed, and on a Node that may be too old, so it imports only Node's own long-standing modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @typedef {{ version?: string, integrity?: string, optional?: boolean }} LockedPackage */

const script = fileURLToPath(import.meta.url);
const root = dirname(dirname(script));
const CLI = join(root, 'dist/cli/main.js');
const STAMP = join(root, 'dist/.sources.sha256');
const TSC = 'node_modules/typescript/bin/tsc';
const COMMONJS = 'scripts/commonjs.js';
const NO_NETWORK = /\b(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ECONNRESET|ENETUNREACH|EHOSTUNREACH|ETIMEDOUT)\b/;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @param {string} path */
function readJson(path) {
  return JSON.parse(readFileSync(join(root, path), 'utf8'));
}

/**
 * Runs a program in the clone. Gives `undefined` if it succeeds, and what it printed if not.
 * @param {string} program
 * @param {string[]} args
 */
function failureOf(program, args) {
  const result = spawnSync(program, args, { cwd: root, encoding: 'utf8', maxBuffer: Infinity });
  if (result.status === 0) return undefined;
  return result.error ? result.error.message : `${result.stdout}${result.stderr}`.trim();
}

function checkNode() {
  const oldest = readJson('package.json').engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) >= 0) return;
  fail(`bertmcn needs Node ${oldest} or later, but this is ${process.versions.node}. Install a newer Node.`);
}

/** Compares the lock file with the record that npm writes last, when an install has finished. */
function packagesAreCurrent() {
  /** @type {Record<string, LockedPackage>} */
  let installed;
  try {
    installed = readJson('node_modules/.package-lock.json').packages;
  } catch {
    return false;
  }
  /** @type {Record<string, LockedPackage>} */
  const locked = readJson('package-lock.json').packages;
  return Object.entries(locked).every(([path, { version, integrity, optional }]) => {
    const found = installed[path];
    // Optional packages include the binaries for every other platform.
    if (!found) return path === '' || optional;
    return found.version === version && found.integrity === integrity && existsSync(join(root, path));
  });
}

function installPackages() {
  console.error('Installing packages.');
  const output = failureOf('npm', [
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    // "npm pack --dry-run" would pass its flag on.
    '--no-dry-run',
    // With no network, npm's own pauses add up to more than a minute.
    '--fetch-retry-mintimeout=500',
    '--fetch-retry-maxtimeout=2000',
    // Only this level always tells why a request failed.
    '--loglevel=http',
  ]);
  if (output === undefined) return;
  const errors = output.replace(/^npm http .*\n?/gm, '');
  if (NO_NETWORK.test(output)) {
    fail(
      'npm cannot reach its registry. Check the network, set HTTPS_PROXY if you need a proxy, and try again.',
    );
  }
  fail(`${errors}\nThe packages could not be installed. Put right what npm reports, and try again.`);
}

/**
 * The paths of all files under one of the clone's folders.
 * @param {string} folder
 * @returns {string[]}
 */
function filesIn(folder) {
  if (!existsSync(join(root, folder))) return [];
  return readdirSync(join(root, folder), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.'))
    .flatMap((entry) => (entry.isDirectory() ? filesIn(join(folder, entry.name)) : join(folder, entry.name)))
    .sort();
}

/** @param {string} path A source in lib/ or an output in dist/. */
function moduleOf(path) {
  return path.replace(/^(lib|dist)\//, '').replace(/(\.d\.c?ts|\.ts|\.c?js)(\.map)?$/, '');
}

function compileIfChanged() {
  const sources = filesIn('lib');
  const hash = createHash('sha256');
  for (const path of ['tsconfig.json', 'package.json', 'package-lock.json', COMMONJS, ...sources]) {
    hash.update(`\0${path}\0`).update(readFileSync(join(root, path)));
  }
  const digest = hash.digest('hex');
  const stamp = () => [digest, ...filesIn('dist')].join('\n');
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === stamp()) return;

  if (!existsSync(join(root, TSC))) fail(`TypeScript is not installed. Run "npm run build" in ${root}.`);
  console.error('Compiling TypeScript.');
  rmSync(STAMP, { force: true });
  const modules = new Set(sources.map(moduleOf));
  for (const path of filesIn('dist')) if (!modules.has(moduleOf(path))) rmSync(join(root, path));
  const output =
    failureOf(process.execPath, [TSC, '--stripInternal']) ?? failureOf(process.execPath, [COMMONJS]);
  if (output !== undefined)
    fail(`${output}\nlib/ failed to compile. Put right the errors above, and try again.`);
  chmodSync(CLI, 0o755);
  writeFileSync(STAMP, stamp());
}

function prepareJavaScript() {
  checkNode();
  if (!packagesAreCurrent()) installPackages();
  compileIfChanged();
}

/** Does whatever is missing. On a failure it prints the remedy and ends the process. */
export function bootstrap() {
  prepareJavaScript();
  const { status } = spawnSync(process.execPath, [CLI, 'setup', '--quiet'], { stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}

if (process.argv[1] && existsSync(process.argv[1]) && realpathSync(process.argv[1]) === script) {
  // npm asks for dist/ alone in the temporary clone of an install from git, where an addon would be built in vain.
  if (process.argv.includes('--dist-only')) compileIfChanged();
  // `npm run test:gpu` goes on to run the set-up for CUDA, and has no use for the CPU's libtorch.
  else if (process.argv.includes('--no-setup')) prepareJavaScript();
  else bootstrap();
}
