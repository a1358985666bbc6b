import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const execute = promisify(execFile);

/** Runs a contestant, as contestants/protocol.ts describes. */
export async function ask<Result>(
  [program, ...args]: string[],
  job: object,
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<Result> {
  const running = execute(program, args, { ...options, maxBuffer: 2 ** 26 });
  // A process that dies before it reads its job is reported by its exit.
  running.child.stdin?.on('error', () => {}).end(JSON.stringify(job));
  const { stdout } = await running;
  return JSON.parse(stdout.trim().split('\n').at(-1) ?? '');
}
