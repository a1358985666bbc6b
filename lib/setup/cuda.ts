// The NVIDIA driver, and libtorch's CUDA libraries.

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { inform } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { type Libtorch, TORCH_VERSION } from './libtorch.js';
import { hasNvidiaDriver, setupError } from './platform.js';
import { run } from './run.js';

/** The CUDA version of the libtorch that `setup --cuda` installs, and the first driver to support it. */
const CUDA_MAJOR = 13;
const OLDEST_DRIVER = 580;

/** Where NVRTC lies, from libtorch's root: in PyTorch's archive, and in the wheels for CUDA 13 and 12. */
const NVRTC_FOLDERS = ['lib', '../nvidia/cu13/lib', '../nvidia/cuda_nvrtc/lib'];
/** The archive puts a hash in some names. The wheels also hold `.alt` builds, which libtorch does not use. */
const NVRTC_LIBRARY = /^libnvrtc(-builtins)?(-[0-9a-f]+)?\.so(\.\d+)*$/;

/** Loads a shared library, and returns the error message if it cannot. */
type OpenLibrary = (path: string) => Promise<string | undefined>;

async function findNvrtc(root: string): Promise<string[]> {
  for (const folder of NVRTC_FOLDERS.map((path) => join(root, path))) {
    const names = (await readdir(folder).catch(() => [])).filter((name) => NVRTC_LIBRARY.test(name));
    if (names.length > 0) return names.sort().map((name) => join(folder, name));
  }
  return [];
}

/** Loads libtorch's CUDA library, and returns the reason if it cannot. */
export async function openCuda({ root, cuda }: Libtorch, open: OpenLibrary): Promise<string | undefined> {
  if (!hasNvidiaDriver()) return 'this machine has no NVIDIA driver';
  if (!cuda) return `libtorch in ${root} has no CUDA. Run "bertmcn setup --cuda"`;
  // NVRTC compiles some kernels at run time. It asks for its builtins by name alone, which finds a library
  // outside the system's folders only if that is loaded already.
  for (const path of [...(await findNvrtc(root)), join(root, 'lib', 'libtorch_cuda.so')]) {
    const failure = await open(path);
    if (failure) return `libtorch's CUDA library does not load (${failure}). Run "bertmcn setup --cuda"`;
  }
  return undefined;
}

/** The driver's version, and the newest CUDA that it supports. Either is absent where it cannot be read. */
async function readDriver(signal?: AbortSignal): Promise<{ version?: string; cuda?: string }> {
  const { output } = await run(['nvidia-smi'], { signal });
  const version = /Driver Version: *(\d[\d.]*)/.exec(output)?.[1];
  if (version) return { version, cuda: /CUDA Version: *(\d[\d.]*)/.exec(output)?.[1] };
  const kernelModule = await readFile('/proc/driver/nvidia/version', 'utf8').catch(() => '');
  return { version: /^NVRM version:.*? (\d+\.[\d.]+) /m.exec(kernelModule)?.[1] };
}

/** Refuses a driver that is too old for the CUDA build. An image may be built with no driver, so that is allowed. */
export async function requireCudaDriver(options: ProgressOptions): Promise<void> {
  const { version, cuda = '0' } = await readDriver(options.signal);
  const needs = `libtorch's CUDA ${CUDA_MAJOR} build needs NVIDIA driver ${OLDEST_DRIVER} or later`;
  if (version === undefined) return inform(options, `${needs}, and none was found. Installing it anyway.`);
  // NVIDIA's compatibility package lets an older driver run a newer CUDA.
  if (Number.parseInt(version, 10) >= OLDEST_DRIVER || Number.parseInt(cuda, 10) >= CUDA_MAJOR) return;
  const advice = `Update the driver, or set LIBTORCH to a CUDA 12 build of libtorch ${TORCH_VERSION}`;
  throw setupError(`${needs}, but this machine has ${version}`, advice);
}
