import { randomUUID } from 'node:crypto';
import { rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { BertmcnError, messageOf, systemCode } from '../errors.js';
import { download } from '../io/download.js';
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
import { fetchWheels, type WorkFolders } from './wheels.js';

const DOWNLOAD_SITE = 'https://download.pytorch.org/libtorch';

const CPU_FILES =
  /^torch\/(include\/|lib\/lib(torch_cpu\.so$|c10\.so$|gomp))|^nvidia\/cu13\/lib\/lib(cudart|cupti)\.so\.13$/;
const CUDA_FILES = /^torch\/include\/|^(torch|nvidia\/\w+)\/lib\/(?!libtorch_python)[^/]+\.so(\.\d+)*$/;

export interface InstallOptions extends ProgressOptions {
  /** Installs a copy that can use NVIDIA GPUs too. It takes several gigabytes. Default false. */
  cuda?: boolean;
}

/** Downloads libtorch from one source, and returns the paths of the archives. */
type Source = (folders: WorkFolders, cuda: boolean, options: ProgressOptions) => Promise<string[]>;

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** PyTorch publishes no hashes for these archives, so the checks are TLS and each entry's CRC. */
const fetchArchive: Source = async ({ saved }, cuda, { signal, onProgress }) => {
  const site = (process.env.BERTMCN_LIBTORCH_MIRROR || DOWNLOAD_SITE).replace(/\/+$/, '');
  const variant = cuda ? 'cu130' : 'cpu';
  const url = `${site}/${variant}/libtorch-shared-with-deps-${TORCH_VERSION}%2B${variant}.zip`;
  const archive = join(saved, 'libtorch.zip');
  await download(url, archive, { name: `libtorch ${TORCH_VERSION}`, signal, onProgress });
  return [archive];
};

async function unpack(
  archives: string[],
  folder: string,
  cuda: boolean,
  options: ProgressOptions,
): Promise<void> {
  const place = (entry: string) => {
    const path = entry.replace(/^libtorch\//, 'torch/');
    return (cuda ? CUDA_FILES : CPU_FILES).test(path) ? path : undefined;
  };
  for (const archive of archives) {
    const name = `unpacking ${basename(archive, '.zip').split('-')[0]}`;
    await unzip(archive, folder, { name, place, signal: options.signal, onProgress: options.onProgress });
  }
  const found = await inspectLibtorch(join(folder, 'torch'), 'cache');
  if (typeof found !== 'string' && found.cuda === cuda) return;
  const fault = typeof found === 'string' ? found : 'has no CUDA';
  throw new BertmcnError('DOWNLOAD_FAILED', `The downloaded libtorch ${fault}.`);
}

/** Downloads and unpacks beside `folder`, then renames. A rerun after a crash reuses the downloads. */
async function install(
  folder: string,
  cuda: boolean,
  assertLockHeld: AssertLockHeld,
  options: ProgressOptions,
): Promise<void> {
  const work = downloadsFolder(cuda);
  const failures: string[] = [];
  for (const [name, source] of Object.entries({ archive: fetchArchive, wheels: fetchWheels })) {
    let archives: string[] = [];
    // Each attempt gets a new folder, because a paused or orphaned process may still be writing to the last
    // one.
    const scratch = join(work, 'scratch', randomUUID());
    await remove(dirname(scratch));
    try {
      archives = await source({ saved: join(work, name), scratch }, cuda, options);
      const unpacked = join(scratch, 'unpacked');
      await unpack(archives, unpacked, cuda, options);
      await assertLockHeld();
      await remove(folder);
      await rename(unpacked, folder);
      return;
    } catch (error) {
      await assertLockHeld();
      const code = systemCode(error);
      if (code === 'DOWNLOAD_FAILED' || code === 'LIMIT_EXCEEDED') await Promise.all(archives.map(remove));
      if (code !== 'DOWNLOAD_FAILED') throw error;
      failures.push(messageOf(error));
    } finally {
      await remove(scratch);
    }
  }
  throw new BertmcnError(
    'DOWNLOAD_FAILED',
    `libtorch could not be installed.\n${failures.map((failure) => `- ${failure}\n`).join('')}` +
      `Run "bertmcn setup" again with a network, or set LIBTORCH to a copy of libtorch ${TORCH_VERSION}.`,
  );
}

/** Puts libtorch into our cache, unless it is there: from PyTorch's download site, or else through pip. */
export async function installLibtorch({ cuda = false, ...options }: InstallOptions = {}): Promise<Libtorch> {
  requireSupportedPlatform();
  const folder = resolve(cacheFolder(cuda));
  const announceAndInstall = (assertLockHeld: AssertLockHeld) => {
    inform(options, `Installing libtorch ${TORCH_VERSION} into ${folder} (${cuda ? 'about 4' : '0.5'} GB).`);
    return install(folder, cuda, assertLockHeld, options);
  };
  await makeOnce(folder, async () => (await findInCache(cuda)) !== undefined, announceAndInstall, options);
  await removeDownloads(cuda);
  return { root: join(folder, 'torch'), source: 'cache', cuda };
}
