import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { exists, removeTree, replaceFile } from '../io/files.js';
import { cachePath } from '../io/paths.js';
import { hasNvidiaDriver, requireSupportedPlatform, setupError } from './platform.js';
import { run } from './run.js';

/** libtorch has no stable C++ ABI, so the addon works with this version alone. */
export const TORCH_VERSION = '2.11.0';

export interface Libtorch {
  /** The folder that holds `include/` and `lib/`. */
  root: string;
  source: 'LIBTORCH' | 'cache' | 'python';
  /** Whether `lib/libtorch_cuda.so` is there. */
  cuda: boolean;
}

/** The version macros have moved between releases. */
const VERSION_HEADERS = ['torch/headeronly/version.h', 'torch/csrc/api/include/torch/version.h'];

/** Prints where torch is without importing it, and without looking in the working folder. */
const LOCATE_TORCH = `
import sys
sys.path = [entry for entry in sys.path if entry]
from importlib.util import find_spec
print('torch:' + find_spec('torch').submodule_search_locations[0])`;

async function versionAt(root: string): Promise<string | undefined> {
  for (const header of VERSION_HEADERS) {
    const text = await readFile(join(root, 'include', header), 'utf8').catch(() => '');
    const parts = [...text.matchAll(/#define TORCH_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)/g)];
    if (parts.length === 3) return parts.map((part) => part[1]).join('.');
  }
  return undefined;
}

/** Describes the libtorch at `root`, or returns the reason why it cannot be used. */
export async function inspectLibtorch(root: string, source: Libtorch['source']): Promise<Libtorch | string> {
  if (!(await exists(root))) return 'does not exist';
  for (const library of ['lib/libtorch_cpu.so', 'lib/libc10.so']) {
    if (!(await exists(join(root, library)))) return `has no ${library}`;
  }
  const version = await versionAt(root);
  if (version === undefined) return "has none of libtorch's headers in include/";
  if (version !== TORCH_VERSION) return `holds libtorch ${version}`;
  return { root, source, cuda: await exists(join(root, 'lib/libtorch_cuda.so')) };
}

/** The cached libtorch's folder. It holds `torch/`, and also `nvidia/` if it was installed from wheels. */
export function cacheFolder(cuda: boolean): string {
  // Machines of both architectures may share a home folder.
  const suffix = process.arch === 'arm64' ? '-arm64' : '';
  return cachePath('libtorch', `${TORCH_VERSION}-${cuda ? 'cuda' : 'cpu'}${suffix}`);
}

/** The folder that holds an unfinished install's downloads. */
export function downloadsFolder(cuda: boolean): string {
  return `${resolve(cacheFolder(cuda))}.partial`;
}

/** Deletes the downloads after an install. Failure is ignored, because the cache may be read-only. */
export function removeDownloads(cuda: boolean): Promise<void> {
  return removeTree(downloadsFolder(cuda)).catch(() => {});
}

export async function findInCache(cuda: boolean): Promise<Libtorch | undefined> {
  const found = await inspectLibtorch(resolve(cacheFolder(cuda), 'torch'), 'cache');
  return typeof found === 'string' ? undefined : found;
}

function pythonTorchPathFile(): string {
  return cachePath('libtorch', `${TORCH_VERSION}-python.txt`);
}

/** Records where Python's torch is, so that it is still found when that Python is not on the PATH. */
export async function savePythonTorchPath({ root }: Libtorch): Promise<void> {
  await mkdir(dirname(pythonTorchPathFile()), { recursive: true });
  await replaceFile(pythonTorchPathFile(), (path) => writeFile(path, root));
}

async function findInPython(): Promise<Libtorch | undefined> {
  const { output } = await run(['python3', '-c', LOCATE_TORCH]);
  const active = await inspectPythonTorch(/^torch:(.+)$/m.exec(output)?.[1]);
  return active ?? inspectPythonTorch(await readFile(pythonTorchPathFile(), 'utf8').catch(() => undefined));
}

async function inspectPythonTorch(root: string | undefined): Promise<Libtorch | undefined> {
  if (root === undefined) return undefined;
  const found = await inspectLibtorch(root, 'python');
  if (typeof found === 'string') return undefined;
  // Only PyTorch's own builds bundle OpenMP. conda-forge's needs a newer libstdc++ than Node has loaded.
  const libraries = await readdir(join(root, 'lib'));
  return libraries.some((name) => name.startsWith('libgomp')) ? found : undefined;
}

async function requireNamed(root: string): Promise<Libtorch> {
  const found = await inspectLibtorch(resolve(root), 'LIBTORCH');
  if (typeof found !== 'string') return found;
  const advice = `Point it to the folder that holds include/ and lib/ of libtorch ${TORCH_VERSION}`;
  const cause = `LIBTORCH is set to ${root}, which ${found}`;
  throw setupError(cause, `${advice}, or unset it and run "bertmcn setup"`);
}

/**
 * Looks at `LIBTORCH`, then in our cache, then for Python's torch, and never downloads.
 * With `preferCuda`, a copy that has CUDA wins over an earlier one that does not.
 */
export async function findLibtorch(preferCuda = hasNvidiaDriver()): Promise<Libtorch | undefined> {
  requireSupportedPlatform();
  if (process.env.LIBTORCH) return requireNamed(process.env.LIBTORCH);
  const cached = (await findInCache(preferCuda)) ?? (await findInCache(!preferCuda));
  if (cached && (cached.cuda || !preferCuda)) return cached;
  const python = await findInPython();
  return python?.cuda ? python : (cached ?? python);
}
