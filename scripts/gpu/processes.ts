import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cachePath, packagePath } from '../../lib/io/paths.js';
import { ask } from '../bench/speed/ask.js';
import { cachedFolder, digest } from '../bench/speed/cache.js';

const execute = promisify(execFile);
const PEER_VERSIONS = packagePath('scripts/bench/speed/peers/requirements.txt');

/** Installs torch and transformers into the cache, at the versions of the CPU benchmark. Returns their Python. */
export async function installPeer(): Promise<string> {
  const name = `python-gpu-${digest(await readFile(PEER_VERSIONS, 'utf8'))}`;
  const folder = await cachedFolder(cachePath('speed', name), async (draft) => {
    await execute('python3', ['-m', 'venv', draft]);
    const flags = ['--quiet', '--no-compile', `--constraint=${PEER_VERSIONS}`];
    await execute(join(draft, 'bin/python'), ['-m', 'pip', 'install', ...flags, 'torch', 'transformers']);
  });
  return join(folder, 'bin/python');
}

/** Runs a Node program from the repository's root, shows its output, and says whether it succeeded. */
export async function succeeds(args: string[], env: Record<string, string> = {}): Promise<boolean> {
  const options = { cwd: packagePath(), env: { ...process.env, ...env } };
  const [status] = await once(spawn(process.execPath, args, { ...options, stdio: 'inherit' }), 'close');
  return status === 0;
}

/** Runs a contestant from the repository's root. */
export function runContestant<Result>(command: string[], job: object): Promise<Result> {
  return ask(command, job, { cwd: packagePath() });
}
