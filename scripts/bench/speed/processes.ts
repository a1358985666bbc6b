// Installs the peers, and runs each contestant in a process of its own.
import { execFile } from 'node:child_process';
import { copyFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { ask } from './ask.js';
import { cachedFolder, digest } from './cache.js';
import { settings } from './settings.js';

const execute = promisify(execFile);
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

async function installed(name: string, list: string, install: (folder: string) => Promise<unknown>) {
  return cachedFolder(join(settings.work, `${name}-${digest(await readFile(list, 'utf8'))}`), install);
}

/** The folder that the JavaScript peers are installed in. */
export function nodePeers(): Promise<string> {
  const list = here('peers/package.json');
  return installed('node', list, async (cwd) => {
    await copyFile(list, join(cwd, 'package.json'));
    const env = { ...process.env, ONNXRUNTIME_NODE_INSTALL: 'skip' };
    await execute('npm', ['install', '--no-package-lock', '--no-audit', '--no-fund'], { cwd, env });
  });
}

async function python(): Promise<string> {
  if (settings.python) return settings.python;
  const list = here('peers/requirements.txt');
  const folder = await installed('python', list, async (draft) => {
    await execute('python3', ['-m', 'venv', draft]);
    await execute(join(draft, 'bin', 'python'), ['-m', 'pip', 'install', '--quiet', '-r', list]);
  });
  return join(folder, 'bin', 'python');
}

/** The contestant is compiled first, as a loader of TypeScript would add to every import's time, and to the memory. */
export async function runNode<Result>(name: string, job: object): Promise<Result> {
  const outfile = join(settings.work, 'contestants', `${name}.mjs`);
  await build({
    entryPoints: [here(`contestants/${name}.ts`)],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    define: { 'import.meta.url': JSON.stringify(new URL(`contestants/${name}.ts`, import.meta.url)) },
  });
  return ask([process.execPath, outfile], job);
}

export async function runPython<Result>(name: string, job: object): Promise<Result> {
  const threads = String(settings.threads);
  const env = {
    ...process.env,
    OMP_NUM_THREADS: threads,
    OPENBLAS_NUM_THREADS: threads,
    TOKENIZERS_PARALLELISM: 'false',
  };
  return ask([await python(), here(`peers/${name}.py`)], job, { env });
}

/** Such as "torch 2.11.0". */
export async function pythonVersions(...names: string[]): Promise<string[]> {
  const code = `import json, sys, importlib.metadata as m
print(json.dumps([f"{name} {m.version(name)}" for name in json.load(sys.stdin)]))`;
  return ask([await python(), '-c', code], names);
}

export async function nodeVersion(name: string): Promise<string> {
  const file = join(await nodePeers(), 'node_modules', name, 'package.json');
  return `${name} ${JSON.parse(await readFile(file, 'utf8')).version}`;
}

/** Runs the two by turns, and swaps who goes first each time. */
export async function interleave<Result>(
  ours: () => Promise<Result>,
  peer: () => Promise<Result>,
): Promise<{ ours: Result[]; peer: Result[] }> {
  const results = { ours: [] as Result[], peer: [] as Result[] };
  for (let run = 0; run < settings.runs; run++) {
    if (run % 2 === 0) results.ours.push(await ours());
    results.peer.push(await peer());
    if (run % 2 === 1) results.ours.push(await ours());
  }
  return results;
}
