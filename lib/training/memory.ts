// Linux kills a process that outgrows its memory, where an allocation might have failed. So we look first.
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { BertmcnError } from '../errors.js';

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
export interface Room {
  bytes: number;
  bound: string;
}

function kilobytes(text: string, name: string): number {
  return 1024 * Number(new RegExp(`^${name}:\\s+(\\d+) kB`, 'm').exec(text)?.[1]);
}

/** It errs on the high side: swap counts, and so does what a group's other processes use. */
export async function measureRoom(root = '/'): Promise<Room> {
  const read = (...path: string[]) => readFile(join(root, ...path), 'utf8').catch(() => '');
  const [system, status, limits, groups] = await Promise.all(
    ['meminfo', 'self/status', 'self/limits', 'self/cgroup'].map((file) => read('proc', file)),
  );
  const swap = kilobytes(system, 'SwapFree') || 0;
  const addressSpace = Number(/^Max address space\s+(\d+)/m.exec(limits)?.[1]);
  const rooms = [
    { bytes: kilobytes(system, 'MemAvailable') + swap, bound: 'the machine' },
    { bytes: addressSpace - kilobytes(status, 'VmSize'), bound: 'ulimit -v' },
  ];
  for (const { group, mount, file } of CGROUPS) {
    // A group above may have the limit, and a container sees its own group as the root.
    for (let path = group.exec(groups)?.[1]; path; path = path === '/' ? undefined : dirname(path)) {
      const limit = Number.parseInt(await read(mount, path, file), 10);
      rooms.push({ bytes: limit + swap - kilobytes(status, 'RssAnon'), bound: "the container's limit" });
    }
  }
  // What could not be read is NaN, which is never less.
  return rooms.reduce((least, room) => (room.bytes < least.bytes ? room : least), {
    bytes: Infinity,
    bound: 'the machine',
  });
}

export function sizeOf(bytes: number): string {
  return bytes < 1e9 ? `${(Math.max(0, bytes) / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** `bytes` is a lower bound, so only what cannot fit is refused. */
export function requireMemory(room: Room, bytes: number, what: string, advice: string): void {
  if (bytes <= room.bytes) return;
  const cause = `${what} needs at least ${sizeOf(bytes)} more memory, and ${room.bound} leaves ${sizeOf(room.bytes)}`;
  throw new BertmcnError('OUT_OF_MEMORY', `${cause}. ${advice}, or give it more memory.`);
}
