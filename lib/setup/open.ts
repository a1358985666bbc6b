import { once } from 'node:events';
import { constants } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { openCuda } from './cuda.js';
import { findLibtorch, TORCH_VERSION } from './libtorch.js';
import { setupError } from './platform.js';

/** Node has no constant for this flag. It keeps a library loaded after Node closes it for not being an addon. */
const RTLD_NODELETE = 0x1000;
/** Symbols stay local, because libtorch exports protobuf, ONNX and MKL, which could clash with other addons. */
const FLAGS = constants.dlopen.RTLD_LAZY | constants.dlopen.RTLD_LOCAL | RTLD_NODELETE;

const OPEN_LIBRARY = `
const { parentPort, workerData } = require('node:worker_threads');
try {
  process.dlopen({ exports: {} }, workerData.path, workerData.flags);
} catch ({ message }) {
  parentPort.postMessage(message.includes('did not self-register') ? undefined : message);
}`;

/** Loads a shared library and returns the error message, if any. A worker does it, as it takes half a second. */
async function openLibrary(path: string): Promise<string | undefined> {
  const worker = new Worker(OPEN_LIBRARY, { eval: true, execArgv: [], workerData: { path, flags: FLAGS } });
  const [loadError] = await once(worker, 'message');
  return loadError;
}

let whyCudaUnavailable: string | undefined;

/** Why CUDA is unavailable and how to fix it, if `openLibtorch` found a reason. */
export function whyNoCuda(): string | undefined {
  return whyCudaUnavailable;
}

/** Loads libtorch into the process, so that the addon can link to it wherever it is installed. */
export async function openLibtorch(): Promise<void> {
  const libtorch = await findLibtorch();
  if (!libtorch) {
    const advice = 'Run "bertmcn setup", or set LIBTORCH to its folder';
    throw setupError(`libtorch ${TORCH_VERSION} is not installed`, advice);
  }
  const loadError = await openLibrary(join(libtorch.root, 'lib', 'libtorch_cpu.so'));
  if (loadError) {
    const advice = 'Remove that copy and run "bertmcn setup"';
    throw setupError(`libtorch in ${libtorch.root} does not load (${loadError})`, advice);
  }
  // libtorch decides on first use whether it has CUDA, so this cannot wait until a model asks for it.
  whyCudaUnavailable = await openCuda(libtorch, openLibrary);
}
