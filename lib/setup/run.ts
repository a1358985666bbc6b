import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { throwIfAborted } from '../errors.js';

interface RunOptions {
  /** Added to this process's environment. */
  env?: Record<string, string>;
  input?: string;
  signal?: AbortSignal;
}

export interface RunResult {
  /** Whether the program exited with status 0. It is false if the program is not installed. */
  ok: boolean;
  /** Standard output and standard error together. */
  output: string;
}

/** Runs a program with no shell and collects what it prints. Rejects only when aborted. */
export async function run(command: string[], { env, input, signal }: RunOptions = {}): Promise<RunResult> {
  throwIfAborted(signal);
  const child = spawn(command[0], command.slice(1), { env: { ...process.env, ...env } });
  let output = '';
  const collect = (text: string) => {
    output += text;
  };
  child.stdout.setEncoding('utf8').on('data', collect);
  child.stderr.setEncoding('utf8').on('data', collect);
  child.on('error', (error) => collect(error.message));
  // A program may exit without reading its input. The exit status reports any real failure.
  child.stdin.on('error', () => {}).end(input);

  const stop = () => child.pid !== undefined && terminateTree(child.pid);
  signal?.addEventListener('abort', stop);
  const status = await new Promise((resolve) => child.on('close', resolve));
  signal?.removeEventListener('abort', stop);
  throwIfAborted(signal);
  return { ok: status === 0, output };
}

/**
 * Kills a process and its descendants. Build tools do not forward signals, and a separate process group would
 * not receive Ctrl-C.
 */
async function terminateTree(pid: number): Promise<void> {
  const children = await readFile(`/proc/${pid}/task/${pid}/children`, 'utf8').catch(() => '');
  try {
    process.kill(pid);
  } catch {
    // The process has already exited.
  }
  for (const child of children.match(/\d+/g) ?? []) await terminateTree(Number(child));
}
