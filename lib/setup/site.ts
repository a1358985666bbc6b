// Downloads from PyTorch's own site, or from a mirror of it.

import { join } from 'node:path';
import { download } from '../io/download.js';
import type { ProgressOptions } from '../progress.js';
import { TORCH_VERSION } from './libtorch.js';
import type { WorkFolders } from './wheels.js';

const DOWNLOAD_SITE = 'https://download.pytorch.org/libtorch';
const ARM64_WHEEL = {
  file: `torch-${TORCH_VERSION}%2Bcpu-cp311-cp311-manylinux_2_28_aarch64.whl`,
  sha256: '46fbb0aa257bb781efbfad648f5b045c0e232573b661f1461593db61342e9096',
};

function site(): string {
  return (process.env.BERTMCN_LIBTORCH_MIRROR || DOWNLOAD_SITE).replace(/\/+$/, '');
}

/** Fetches the archive for x64. PyTorch publishes no hashes for it, so the checks are TLS and each entry's CRC. */
export async function fetchArchive({ saved }: WorkFolders, cuda: boolean, options: ProgressOptions) {
  const variant = cuda ? 'cu130' : 'cpu';
  const url = `${site()}/${variant}/libtorch-shared-with-deps-${TORCH_VERSION}%2B${variant}.zip`;
  const archive = join(saved, 'libtorch.zip');
  await download(url, archive, { ...options, name: `libtorch ${TORCH_VERSION}` });
  return [archive];
}

/** Fetches the CPU-only wheel for arm64, from `whl/` beside the site's `libtorch/`. It needs no other wheel. */
export async function fetchArm64Wheel({ saved }: WorkFolders, _cuda: boolean, options: ProgressOptions) {
  const { file, sha256 } = ARM64_WHEEL;
  const url = `${site().replace(/\/libtorch$/, '')}/whl/cpu/${file}`;
  const wheel = join(saved, 'libtorch.zip');
  await download(url, wheel, { ...options, sha256, name: `libtorch ${TORCH_VERSION}` });
  return [wheel];
}
