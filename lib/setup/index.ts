import { inform } from '../io/notices.js';
import { addonIsCurrent, binaryIncompatibility, buildAddon } from './build.js';
import { requireCudaDriver } from './cuda.js';
import type { InstallOptions } from './install.js';
import {
  findLibtorch,
  type Libtorch,
  removeDownloads,
  savePythonTorchPath,
  TORCH_VERSION,
} from './libtorch.js';
import { hasNvidiaDriver, setupError } from './platform.js';
import { requireTools } from './tools.js';

export { checkTools } from './tools.js';

async function install(options: InstallOptions): Promise<Libtorch> {
  if (options.cuda) await requireCudaDriver(options);
  const { installLibtorch } = await import('./install.js');
  const libtorch = await installLibtorch(options);
  if (!libtorch.cuda && hasNvidiaDriver()) {
    inform(options, 'This machine has an NVIDIA driver. To use its GPU, run "bertmcn setup --cuda".');
  }
  return libtorch;
}

/** Installs libtorch and compiles the addon, where either is missing. */
export async function setup(options: InstallOptions = {}): Promise<Libtorch> {
  const found = await findLibtorch(options.cuda || hasNvidiaDriver());
  const suitable = options.cuda && !found?.cuda ? undefined : found;
  if (!suitable && found?.source === 'LIBTORCH') {
    const advice = `Point it to a CUDA build of libtorch ${TORCH_VERSION}, or unset it`;
    throw setupError(`LIBTORCH is set to ${found.root}, which has no CUDA`, advice);
  }
  // A missing tool should be reported before a long download, not after.
  if (!suitable && !(await addonIsCurrent())) await requireTools(await binaryIncompatibility());
  const libtorch = suitable ?? (await install(options));
  // An install that was killed just before it finished may have left its downloads behind.
  if (libtorch.source === 'cache') await removeDownloads(libtorch.cuda);
  // A read-only cache is not an error: Python's torch is then looked up again on each run.
  if (libtorch.source === 'python') await savePythonTorchPath(libtorch).catch(() => {});
  await buildAddon(libtorch, options);
  return libtorch;
}
