import { randomUUID } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { BertmcnError, messageOf, systemCode } from '../errors.js';
import { removeTree } from '../io/files.js';
import { type AssertLockHeld, makeOnce } from '../io/lock.js';
import { inform } from '../io/notices.js';
import { unzip } from '../io/zip.js';
import type { ProgressOptions } from '../progress.js';
import {
  cacheFolder,
  downloadsFolder,
  findInCache,
  inspectLibtorch,
  type Libtorch,
  removeDownloads,
  TORCH_VERSION,
} from './libtorch.js';
import { requireSupportedPlatform } from './platform.js';
import { fetchArchive, fetchArm64Wheel } from './site.js';
import { fetchWheels, type WorkFolders } from './wheels.js';

/** On arm64, libtorch_cpu.so also links to Arm's Compute Library, and to NVPL or to OpenBLAS with Fortran's runtime. */
const CPU_FILES =
  /^torch\/(include\/|lib\/lib(torch_cpu\.so$|c10\.so$|gomp|arm_compute|nvpl_|openblas|gfortran))|^nvidia\/cu13\/lib\/lib(cudart|cupti)\.so\.13$/;
const CUDA_FILES = /^torch\/include\/|^(torch|nvidia\/\w+)\/lib\/(?!libtorch_python)[^/]+\.so(\.\d+)*$/;

export interface InstallOptions extends ProgressOptions {
  /** Installs a copy that can use NVIDIA GPUs too. It takes several gigabytes. Default false. */
  cuda?: boolean;
}

/** Downloads the zip files that hold libtorch, and gives their paths. */
type Source = (folders: WorkFolders, cuda: boolean, options: ProgressOptions) => Promise<string[]>;

/** The sources in the order to try them, each under the name of the folder for its downloads. */
function sourcesOf(cuda: boolean): Record<string, Source> {
  if (process.arch !== 'arm64') return { archive: fetchArchive, wheels: fetchWheels };
  // For arm64, PyTorch's site has no archives, and its CUDA wheel needs NVIDIA's wheels, which pip resolves.
  return cuda ? { wheels: fetchWheels } : { wheels: fetchWheels, archive: fetchArm64Wheel };
}

async function unpack(archives: string[], folder: string, cuda: boolean, options: ProgressOptions) {
  const place = (entry: string) => {
    const path = entry.replace(/^libtorch\//, 'torch/');
    return (cuda ? CUDA_FILES : CPU_FILES).test(path) ? path : undefined;
  };
  for (const archive of archives) {
    const name = `unpacking ${basename(archive, '.zip').split('-')[0]}`;
    await unzip(archive, folder, { ...options, name, place });
  }
  const found = await inspectLibtorch(join(folder, 'torch'), 'cache');
  if (typeof found !== 'string' && found.cuda === cuda) return;
  const fault = typeof found === 'string' ? found : 'has no CUDA';
  throw new BertmcnError('DOWNLOAD_FAILED', `The downloaded libtorch ${fault}.`);
}

/** Downloads and unpacks beside `folder`, then renames. A rerun after a crash reuses the downloads. */
async function install(cuda: boolean, assertLockHeld: AssertLockHeld, options: ProgressOptions) {
  const folder = resolve(cacheFolder(cuda));
  inform(options, `Installing libtorch ${TORCH_VERSION} into ${folder} (${cuda ? 'about 4' : '0.5'} GB).`);
  const work = downloadsFolder(cuda);
  const failures: string[] = [];
  for (const [name, source] of Object.entries(sourcesOf(cuda))) {
    let archives: string[] = [];
    // Each attempt gets a new folder, because a paused or orphaned process may still write to the last.
    const scratch = join(work, 'scratch', randomUUID());
    await removeTree(dirname(scratch));
    try {
      archives = await source({ saved: join(work, name), scratch }, cuda, options);
      const unpacked = join(scratch, 'unpacked');
      await unpack(archives, unpacked, cuda, options);
      await assertLockHeld();
      await removeTree(folder);
      await rename(unpacked, folder);
      return;
    } catch (error) {
      await assertLockHeld();
      const code = systemCode(error);
      if (code === 'DOWNLOAD_FAILED' || code === 'LIMIT_EXCEEDED')
        await Promise.all(archives.map(removeTree));
      if (code !== 'DOWNLOAD_FAILED') throw error;
      failures.push(`- ${messageOf(error)}\n`);
    } finally {
      await removeTree(scratch);
    }
  }
  const advice = `Run "bertmcn setup" again with a network, or set LIBTORCH to a copy of libtorch ${TORCH_VERSION}.`;
  const message = `libtorch could not be installed.\n${failures.join('')}${advice}`;
  throw new BertmcnError('DOWNLOAD_FAILED', message);
}

/** Puts libtorch into our cache, unless it is there: from PyTorch's download site or through pip. */
export async function installLibtorch({ cuda = false, ...options }: InstallOptions = {}): Promise<Libtorch> {
  requireSupportedPlatform();
  const folder = resolve(cacheFolder(cuda));
  const isInstalled = async () => (await findInCache(cuda)) !== undefined;
  await makeOnce(folder, isInstalled, (assertLockHeld) => install(cuda, assertLockHeld, options), options);
  await removeDownloads(cuda);
  return { root: join(folder, 'torch'), source: 'cache', cuda };
}
