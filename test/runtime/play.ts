import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Runs one of scenarios.ts. Rejects unless the child ends by itself, with status 0 and nothing on stderr. */
export async function play<Result>(scenario: string[], env = {}): Promise<Result> {
  const script = fileURLToPath(new URL('scenarios.ts', import.meta.url));
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--import=tsx', '--expose-gc', script, ...scenario],
    // On a busy machine, OpenMP's spinning threads would take most of the time.
    { env: { ...process.env, OMP_WAIT_POLICY: 'passive', ...env }, timeout: 500_000 },
  );
  if (stderr) throw new Error(stderr);
  return JSON.parse(stdout);
}
