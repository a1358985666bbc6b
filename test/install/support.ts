import { execFile } from 'node:child_process';
import { cp, mkdir, readdir, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import yazl from 'yazl';
import { exists } from '../../lib/io/files.js';
import { packagePath } from '../../lib/io/paths.js';
import { HIDDEN_ENV } from '../io/sandbox.js';

// These tests reach the registry and the hub as the machine does.
Object.assign(process.env, HIDDEN_ENV);

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** The environment without what `npm run` adds, which would steer an npm that a test starts. */
export const USER_ENV: NodeJS.ProcessEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_|INIT_CWD$|NODE_ENV$|NODE_PATH$|LD_LIBRARY_PATH$)/.test(name),
  ),
);

export const CHECKOUT: Place = { cwd: packagePath(), env: USER_ENV };

export function attempt([program, ...words]: string[], place: Place) {
  return new Promise<{ ok: boolean; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(program, words, { ...place, maxBuffer: Infinity }, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr: stderr || (error?.message ?? '') }),
    );
    child.stdin?.end();
  });
}

export async function succeed(command: string[], place: Place) {
  const outcome = await attempt(command, place);
  if (!outcome.ok) throw new Error(`${command.join(' ')} failed:\n${outcome.stdout}${outcome.stderr}`);
  return outcome;
}

/** Fills `folder` so that, as the whole PATH, it offers Node, npm and a shell, and no compiler or Python. */
export async function linkNodeAlone(folder: string): Promise<void> {
  await mkdir(folder);
  for (const name of ['node', 'npm', 'npx', 'sh']) {
    const { stdout } = await succeed(['sh', '-c', `command -v ${name}`], CHECKOUT);
    await symlink(stdout.trim(), join(folder, name));
  }
}

/** Makes a repository of the working tree, with the changes that are not committed yet. */
export async function commitWorkingTree(folder: string): Promise<void> {
  const { stdout } = await succeed(
    ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'],
    CHECKOUT,
  );
  for (const path of stdout.split('\0').filter(Boolean)) {
    if (await exists(packagePath(path))) await cp(packagePath(path), join(folder, path));
  }
  const git = [
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
    '-c',
    'commit.gpgsign=false',
  ];
  for (const words of [['init'], ['add', '.'], ['commit', '-m', 'Working tree']]) {
    await succeed([...git, ...words], { cwd: folder, env: USER_ENV });
  }
}

/** An installed libtorch, as an archive like that of PyTorch's download site. */
export async function zipLibtorch(root: string): Promise<Readable> {
  const zip = new yazl.ZipFile();
  const folders = { libtorch: root, nvidia: join(dirname(root), 'nvidia') };
  for (const [name, folder] of Object.entries(folders)) {
    if (!(await exists(folder))) continue;
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile()) zip.addFile(path, join(name, relative(folder, path)), { compress: false });
    }
  }
  zip.end();
  return zip.outputStream as Readable;
}
