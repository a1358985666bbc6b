import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { BertmcnError, messageOf, msg, option } from '../errors.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import { whyNoCuda } from '../setup/open.js';
import { loadAddon } from './addon.js';
import type { Placement } from './types.js';

export type Device = 'auto' | 'cpu' | 'cuda' | `cuda:${number}`;

export interface DeviceOptions {
  /** `'auto'`, the default, takes the first GPU if it works, else the CPU. `'cuda'` fails with the reason instead. */
  device?: Device;
  /** CPU threads. Default: the cores that this process may use, container limits included, up to 16. */
  threads?: number;
}

export const deviceOptionsShape = {
  device: z
    .custom<Device>(
      (value) => typeof value === 'string' && /^(auto|cpu|cuda(:(0|[1-9]\d?))?)$/.test(value),
      "expected 'auto', 'cpu', 'cuda' or 'cuda:N'",
    )
    .optional(),
  threads: z.int().min(1).max(256).optional(),
};

/** Batches of short phrases gain nothing from more threads than this. */
const MAX_DEFAULT_THREADS = 16;

/** The files that give a container's CPU quota and its period: one under cgroup v2, two under v1. */
const CPU_QUOTAS = [
  ['/sys/fs/cgroup/cpu.max'],
  ['/sys/fs/cgroup/cpu/cpu.cfs_quota_us', '/sys/fs/cgroup/cpu/cpu.cfs_period_us'],
];

export async function defaultThreads(): Promise<number> {
  let threads = Math.min(availableParallelism(), MAX_DEFAULT_THREADS);
  for (const files of CPU_QUOTAS) {
    const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
    const [quota, period] = texts.join(' ').trim().split(/\s+/).map(Number);
    if (quota > 0 && period > 0) threads = Math.min(threads, Math.max(1, Math.floor(quota / period)));
  }
  return threads;
}

/** Opens libtorch and the addon, and says what they can do here. Rejects with `SETUP_REQUIRED` if either is missing. */
export async function loadRuntime(): Promise<{ torchVersion: string; kernels: string; cudaDevices: number }> {
  return (await loadAddon()).describeRuntime();
}

const ARCHITECTURE_HINT = '. The CUDA 13 build needs compute capability 7.5 or later, as in a T4';

/** The GPUs that have run a kernel. A failure is not remembered, as a GPU that was full may have room later. */
const workingGpus = new Set<number>();

/** libtorch also counts GPUs that it has no kernels for, so only running one shows that a GPU works. */
async function probeGpu(index: number): Promise<string | undefined> {
  if (workingGpus.has(index)) return undefined;
  try {
    await (await loadAddon()).probeDevice({ device: `cuda:${index}`, threads: 1 });
  } catch (error) {
    // The lines after the first are libtorch's advice on debugging.
    const [cause] = messageOf(error).split('\n');
    const hint = cause.includes('no kernel image') ? ARCHITECTURE_HINT : '';
    return `GPU ${index} cannot run a kernel (${cause})${hint}`;
  }
  workingGpus.add(index);
  return undefined;
}

/** Why GPU number `index` cannot be used, or `undefined` if it can. */
export async function whyCudaUnavailable(index = 0): Promise<string | undefined> {
  const { cudaDevices } = await loadRuntime();
  if (index < cudaDevices) return probeGpu(index);
  if (cudaDevices > 0) return `there are ${cudaDevices} GPUs, numbered from 0`;
  return (
    whyNoCuda() ??
    "libtorch finds no GPU. Check nvidia-smi, CUDA_VISIBLE_DEVICES, and that the driver supports libtorch's CUDA version"
  );
}

export async function choosePlacement(options: DeviceOptions & ProgressOptions): Promise<Placement> {
  const { device = 'auto', threads } = options;
  const onCpu = { device: 'cpu', threads: threads ?? (await defaultThreads()) };
  if (device === 'cpu') return onCpu;
  const index = Number(device.split(':')[1] ?? 0);
  const reason = await whyCudaUnavailable(index);
  if (reason === undefined) return { ...onCpu, device: `cuda:${index}` };
  if (device === 'auto') {
    if ((await loadRuntime()).cudaDevices > 0) warn(options, `Using the CPU, because ${reason}.`);
    return onCpu;
  }
  const message = msg`Cannot use ${device}: ${reason}. Or use ${option('device', 'cpu')}.`;
  throw new BertmcnError('DEVICE_UNAVAILABLE', message, { option: 'device' });
}
