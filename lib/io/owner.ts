// Names a file after the thread that owns it, so that another process can tell when the owner has died.
import { createHash, randomUUID } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { lstat, lutimes, readFile } from 'node:fs/promises';
import { systemCode } from '../errors.js';

const HEARTBEAT_MS = 5_000;
const SILENT_MS = 60_000;

/** Reads the start time from a `/proc` stat line, to detect a reused thread id. A zombie gives `undefined`. */
function startTime(stat: string): string | undefined {
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** Identifies this thread as `scope_pid_tid_start`. Threads with the same scope can see each other in `/proc`. */
export function identifyThread(): string {
  try {
    const scope = createHash('sha256')
      .update(readFileSync('/proc/sys/kernel/random/boot_id'))
      .update(`${readlinkSync('/proc/self/ns/pid')} ${process.getuid?.()}`)
      .digest('hex')
      .slice(0, 16);
    const [pid, , tid] = readlinkSync('/proc/thread-self').split('/');
    return [scope, pid, tid, startTime(readFileSync('/proc/thread-self/stat', 'utf8'))].join('_');
  } catch {
    return randomUUID();
  }
}

/** Whether the thread that `owner` begins with is alive: by `/proc` if it is visible there, or else by `path`'s heartbeat. */
export async function isAlive(owner: string, path: string): Promise<boolean> {
  const [scope, pid, tid, start] = owner.split('_');
  if (identifyThread().startsWith(`${scope}_`)) {
    try {
      return startTime(await readFile(`/proc/${pid}/task/${tid}/stat`, 'utf8')) === start;
    } catch (error) {
      return systemCode(error) !== 'ENOENT' && systemCode(error) !== 'ESRCH';
    }
  }
  return lstat(path).then(
    ({ mtimeMs }) => Date.now() - mtimeMs < SILENT_MS,
    (error: unknown) => systemCode(error) !== 'ENOENT',
  );
}

/** Touches `path` every few seconds, until the timer is cleared. */
export function startHeartbeat(path: string): NodeJS.Timeout {
  return setInterval(() => lutimes(path, new Date(), new Date()).catch(() => {}), HEARTBEAT_MS).unref();
}
