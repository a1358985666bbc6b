// Builds the stand-in for CUDA in backend.cpp, and has the library open it as it would open the real one.
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { makeOnce } from '../../../lib/io/lock.js';
import { packagePath } from '../../../lib/io/paths.js';
import { loadRuntime } from '../../../lib/model/device.js';
import { findLibtorch } from '../../../lib/setup/libtorch.js';
import { run } from '../../../lib/setup/run.js';
import { pretendDriverIsInstalled } from '../driver.js';

/** controls.h describes these. */
export interface StandIn {
  counters(): { reservedBytes: number; bytesToHost: number; waits: number };
  removeKernels(device: number): void;
  readDevicePointer(): number;
}

const SOURCES = packagePath('test/cuda/stand-in');
const FOLDER = packagePath('build/cuda-stand-in');
/** A libtorch of links to the real one, but with the stand-in as its CUDA library. */
const ROOT = join(FOLDER, 'torch');
const BACKEND = join(ROOT, 'lib/libtorch_cuda.so');
const STAMP = join(FOLDER, 'sources.sha256');
export const CONTROLS = join(FOLDER, 'controls.node');

async function compile(source: string, output: string, flags: string[]): Promise<void> {
  const compiler = process.env.CXX?.trim().split(/\s+/) ?? ['c++'];
  const common = ['-std=c++20', '-O0', '-Wall', '-Wextra', '-shared', '-fPIC'];
  const result = await run([...compiler, ...common, join(SOURCES, source), '-o', output, ...flags]);
  if (!result.ok) throw new Error(`${source} failed to compile:\n${result.output}`);
}

async function build(libtorch: string): Promise<void> {
  await rm(FOLDER, { recursive: true, force: true });
  await mkdir(join(ROOT, 'lib'), { recursive: true });
  const libraries = (await readdir(join(libtorch, 'lib'))).filter((name) => name !== 'libtorch_cuda.so');
  for (const path of ['include', ...libraries.map((name) => join('lib', name))])
    await symlink(join(libtorch, path), join(ROOT, path));
  // A wheel's libraries find those that they need in the folders beside torch/.
  for (const name of ['nvidia', 'torch.libs']) await symlink(join(libtorch, '..', name), join(FOLDER, name));

  const lib = join(ROOT, 'lib');
  const link = [`-L${lib}`, `-Wl,-rpath,${lib}`];
  await compile('backend.cpp', BACKEND, ['-isystem', join(ROOT, 'include'), ...link, '-ltorch_cpu', '-lc10']);
  const nodeHeaders = packagePath('node_modules/node-api-headers/include');
  await compile('controls.cpp', CONTROLS, ['-isystem', nodeHeaders, ...link, '-ltorch_cuda']);
}

async function buildIfChanged(libtorch: string): Promise<void> {
  const hash = createHash('sha256').update(`${libtorch}\0${FOLDER}`);
  for (const name of (await readdir(SOURCES)).sort()) hash.update(await readFile(join(SOURCES, name)));
  const digest = hash.digest('hex');
  const isBuilt = async () => (await readFile(STAMP, 'utf8').catch(() => '')) === digest;
  await makeOnce(FOLDER, isBuilt, async () => {
    await build(libtorch);
    await writeFile(STAMP, digest);
  });
}

/** Gives this process two GPUs. It must come before anything else opens libtorch. */
export async function openStandIn(): Promise<StandIn> {
  const libtorch = await findLibtorch(false);
  if (!libtorch) throw new Error('libtorch is not installed. Run "npm run build".');
  await buildIfChanged(libtorch.root);
  process.env.LIBTORCH = ROOT;
  pretendDriverIsInstalled();
  await loadRuntime();
  return createRequire(import.meta.url)(CONTROLS);
}
