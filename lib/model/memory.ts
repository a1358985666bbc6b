// Linux kills a process that outgrows its memory instead of failing the allocation, so large work is checked first.

import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { BertmcnError, type Message, msg } from '../errors.js';
import { tensorShapes } from '../pretrained/keys.js';
import type { EncoderConfig } from '../pretrained/types.js';
import { elementCount } from '../pretrained/weight-file.js';
import { type TrainingScope, trainedTensors } from './parameters.js';
import type { Placement } from './types.js';

/** The file with a group's limit, under cgroup v2 and v1, and how /proc/self/cgroup names the process's group. */
const CGROUPS = [
  { group: /^0::(\/.*)$/m, mount: 'sys/fs/cgroup', file: 'memory.max' },
  {
    group: /^\d+:[^:]*\bmemory\b[^:]*:(\/.*)$/m,
    mount: 'sys/fs/cgroup/memory',
    file: 'memory.limit_in_bytes',
  },
];

/** How many more bytes this process can have at most, and what sets that bound. */
export interface FreeMemory {
  bytes: number;
  bound: string;
}

function kilobytes(text: string, name: string): number {
  return 1024 * Number(new RegExp(`^${name}:\\s+(\\d+) kB`, 'm').exec(text)?.[1]);
}

/** The result errs on the high side: swap counts as free, and so does what a cgroup's other processes use. */
export async function measureFreeMemory(root = '/'): Promise<FreeMemory> {
  const read = (...path: string[]) => readFile(join(root, ...path), 'utf8').catch(() => '');
  const [system, status, limits, groups] = await Promise.all(
    ['meminfo', 'self/status', 'self/limits', 'self/cgroup'].map((file) => read('proc', file)),
  );
  const swap = kilobytes(system, 'SwapFree') || 0;
  const addressSpace = Number(/^Max address space\s+(\d+)/m.exec(limits)?.[1]);
  const bounds = [
    { bytes: kilobytes(system, 'MemAvailable') + swap, bound: 'the machine' },
    { bytes: addressSpace - kilobytes(status, 'VmSize'), bound: 'ulimit -v' },
  ];
  for (const { group, mount, file } of CGROUPS) {
    // A group above may have the limit, and a container sees its own group as the root.
    for (let path = group.exec(groups)?.[1]; path; path = path === '/' ? undefined : dirname(path)) {
      const limit = Number.parseInt(await read(mount, path, file), 10);
      bounds.push({ bytes: limit + swap - kilobytes(status, 'RssAnon'), bound: "the container's limit" });
    }
  }
  // A bound that could not be read is NaN, which never compares as less.
  return bounds.reduce((least, next) => (next.bytes < least.bytes ? next : least), {
    bytes: Infinity,
    bound: 'the machine',
  });
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${(Math.max(0, bytes) / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** `bytes` is a lower bound, so only what cannot fit is refused. */
export function requireMemory(free: FreeMemory, bytes: number, what: string, advice: Message): void {
  if (bytes <= free.bytes) return;
  const cause = `${what} needs at least ${formatBytes(bytes)} more memory, and ${free.bound} leaves ${formatBytes(free.bytes)}`;
  throw new BertmcnError('OUT_OF_MEMORY', msg`${cause}. ${advice}, or give it more memory.`);
}

export const FLOAT_BYTES = 4;

export function weightBytes(config: EncoderConfig): number {
  return (
    FLOAT_BYTES * [...tensorShapes(config).values()].reduce((sum, shape) => sum + elementCount(shape), 0)
  );
}

/** The least that the gradients take. Each of AdamW's two moments takes as much. */
export function gradientBytes(parameters: { shape: number[]; sparseRows: boolean }[]): number {
  return (
    FLOAT_BYTES *
    parameters.reduce((sum, { shape, sparseRows }) => sum + (sparseRows ? 0 : elementCount(shape)), 0)
  );
}

/** Refuses an encoder that cannot fit, before its weights are read. Without `scope`, it is only run, not trained. */
export async function requireMemoryForEncoder(
  config: EncoderConfig,
  { device }: Placement,
  scope?: TrainingScope,
): Promise<void> {
  // A GPU's allocator fails cleanly by itself.
  if (device !== 'cpu') return;
  const optimizer = scope ? 3 * gradientBytes(trainedTensors(config, scope)) : 0;
  const [what, advice] = scope
    ? ['Training this encoder', `Use a smaller one${scope.tiedEmbeddings ? '' : ', freeze more layers'}`]
    : ['This encoder', 'Use a smaller one'];
  requireMemory(await measureFreeMemory(), weightBytes(config) + optimizer, what, advice);
}
