import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { BertmcnError, msg, option } from '../errors.js';
import { whyNoCuda } from '../setup/open.js';
import { loadAddon } from './addon.js';
import type { Placement } from './types.js';

export type Device = 'auto' | 'cpu' | 'cuda' | `cuda:${number}`;

export interface DeviceOptions {
  /** `'auto'`, the default, takes a GPU where there is one. `'cuda'` fails with the reason where there is none. */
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

/** Why GPU number `index` cannot be used, or `undefined` if it can. */
export async function whyCudaUnavailable(index = 0): Promise<string | undefined> {
  const { cudaDevices } = await loadRuntime();
  if (index < cudaDevices) return undefined;
  if (cudaDevices > 0) return `there are ${cudaDevices} GPUs, numbered from 0`;
  return (
    whyNoCuda() ??
    "libtorch finds no GPU. Check nvidia-smi, CUDA_VISIBLE_DEVICES, and that the driver supports libtorch's CUDA version"
  );
}

export async function choosePlacement({ device = 'auto', threads }: DeviceOptions): Promise<Placement> {
  const onCpu = { device: 'cpu', threads: threads ?? (await defaultThreads()) };
  if (device === 'cpu') return onCpu;
  const index = Number(device.split(':')[1] ?? 0);
  const reason = await whyCudaUnavailable(index);
  if (reason === undefined) return { ...onCpu, device: `cuda:${index}` };
  if (device === 'auto') return onCpu;
  const message = msg`Cannot use ${device}: ${reason}. Or use ${option('device', 'cpu')}.`;
  throw new BertmcnError('DEVICE_UNAVAILABLE', message, { option: 'device' });
}
