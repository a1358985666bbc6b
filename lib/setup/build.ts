import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { availableParallelism, totalmem } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { type BertmcnError, fileError } from '../errors.js';
import { exists } from '../io/files.js';
import { type AssertLockHeld, makeOnce } from '../io/lock.js';
import { inform } from '../io/notices.js';
import { packagePath } from '../io/paths.js';
import type { ProgressOptions } from '../progress.js';
import { type Libtorch, TORCH_VERSION } from './libtorch.js';
import { setupError } from './platform.js';
import { findBinary, missingSymbolVersions } from './prebuilt.js';
import { run } from './run.js';
import { requireTools } from './tools.js';

const require = createRequire(import.meta.url);

const ADDON = 'build/Release/bertmcn.node';
const STAMP = 'build/sources.sha256';
const PREBUILT_STAMP = 'prebuilds/sources.sha256';
/** The linker writes here, where node-gyp-build will not load a half-written file. */
const LINKED = 'build/linked/bertmcn.node';
/** This marker exists while the build tools run, so finding it later means that they were killed. */
const UNFINISHED = 'build/unfinished';
const LOG = 'build/build.log';
/** The memory needed to compile one file that includes libtorch's headers. */
const BYTES_PER_JOB = 2 * 2 ** 30;
const LINES_SHOWN = 30;
const SOURCE_ERROR = /\berror:|^CMake Error/m;
const KILLED = /Killed signal|memory exhausted/;
const NO_SPACE = /No space left on device|Disk quota exceeded/;
const REMEDIES: [RegExp, string][] = [
  [KILLED, 'The compiler ran out of memory. Set CMAKE_BUILD_PARALLEL_LEVEL=1'],
  [NO_SPACE, 'The disk is full. Free some space'],
];

async function hashSources(root: string): Promise<string> {
  const hash = createHash('sha256').update(TORCH_VERSION);
  const names = await readdir(join(root, 'native'), { recursive: true });
  for (const path of ['CMakeLists.txt', ...names.map((name) => join('native', name)).sort()]) {
    // Hidden files, such as editors' swap files, are not sources.
    if (basename(path).startsWith('.') || !(await stat(join(root, path))).isFile()) continue;
    hash.update(`\0${path}\0`).update(await readFile(join(root, path)));
  }
  return hash.digest('hex');
}

/** Explains why this system's libraries are too old for the addon's binary, or returns `undefined`. */
export async function binaryIncompatibility(root = packagePath()): Promise<string | undefined> {
  const binary = findBinary(root);
  const needs = binary ? await missingSymbolVersions(binary) : [];
  return needs.length > 0 ? `The prebuilt addon needs a newer ${needs.join(' and ')}.` : undefined;
}

/** Whether the package has a binary, local or prebuilt, that matches its sources and can run on this system. */
export async function addonIsCurrent(root = packagePath()): Promise<boolean> {
  if (!findBinary(root)) return false;
  const stamp = join(root, (await exists(join(root, ADDON))) ? STAMP : PREBUILT_STAMP);
  try {
    const built = await readFile(stamp, 'utf8').catch(() => '');
    return built === (await hashSources(root)) && !(await binaryIncompatibility(root));
  } catch (error) {
    throw fileError(error, 'read', root);
  }
}

function parallelJobs(): string {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const jobs = Math.max(1, Math.min(availableParallelism(), Math.floor(memory / BYTES_PER_JOB)));
  return process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(jobs);
}

function buildError(output: string, log: string): BertmcnError {
  const report = output.replace(/^ERROR OMG Process terminated.*/m, '');
  const lines = report.trim().split('\n');
  const firstError = lines.findIndex((line) => SOURCE_ERROR.test(line));
  const shown = firstError < 0 ? lines.slice(-LINES_SHOWN) : lines.slice(firstError).slice(0, LINES_SHOWN);
  const remedy = REMEDIES.find(([sign]) => sign.test(output))?.[1] ?? 'Put right what it reports';
  const cause = `The addon failed to compile:\n${shown.join('\n')}\nThe whole log is ${log}`;
  return setupError(cause, `${remedy} and run "bertmcn setup" again`);
}

/**
 * Removes CMake's cache, which goes stale when the folder moves or a tool changes. Object files are kept
 * unless the last build was killed.
 */
async function clearBuild(root: string): Promise<void> {
  const wasKilled = await exists(join(root, UNFINISHED));
  const doubtful = wasKilled ? ['build/CMakeFiles', 'build/.ninja_deps', 'build/.ninja_log'] : [];
  for (const path of ['build/CMakeCache.txt', LINKED, ...doubtful]) {
    await rm(join(root, path), { recursive: true, force: true, maxRetries: 3 });
  }
}

async function compile(
  libtorch: Libtorch,
  root: string,
  assertLockHeld: AssertLockHeld,
  options: ProgressOptions,
) {
  const reason = await binaryIncompatibility(root);
  await requireTools(reason);
  inform(options, `${reason ?? ''} Compiling the addon. The first time, this takes a few minutes.`.trim());
  const sources = await hashSources(root);
  const log = join(root, LOG);
  await clearBuild(root);
  await writeFile(join(root, UNFINISHED), '');

  const cmakeJs = [process.execPath, require.resolve('cmake-js/bin/cmake-js')];
  const flags = ['--config=Release', '--log-level=error', `--parallel=${parallelJobs()}`];
  const linkTo = dirname(join(root, LINKED));
  const defines = [`--CDLIBTORCH_ROOT=${libtorch.root}`, `--CDCMAKE_LIBRARY_OUTPUT_DIRECTORY=${linkTo}`];
  // cmake-js's "compile" command rebuilds everything after an error, so "build" is used instead.
  const command = [...cmakeJs, 'build', '--directory', root, ...flags, ...defines];
  const { ok, output } = await run(command, { signal: options.signal });
  await assertLockHeld();
  await writeFile(log, output);
  if (ok || (SOURCE_ERROR.test(output) && !KILLED.test(output) && !NO_SPACE.test(output)))
    await rm(join(root, UNFINISHED));
  if (!ok || !(await exists(join(root, LINKED)))) throw buildError(output, log);
  // The stamp is removed first and written last, so that a crash never leaves it beside the wrong binary.
  await rm(join(root, STAMP), { force: true });
  await mkdir(dirname(join(root, ADDON)), { recursive: true });
  await rename(join(root, LINKED), join(root, ADDON));
  await writeFile(join(root, STAMP), sources);
}

/** Compiles the addon of the package at `root` with cmake-js, unless it is current. */
export async function buildAddon(libtorch: Libtorch, options: ProgressOptions = {}, root = packagePath()) {
  const make = (assertLockHeld: AssertLockHeld) => compile(libtorch, root, assertLockHeld, options);
  await makeOnce(join(root, 'build', 'addon'), () => addonIsCurrent(root), make, options);
}
