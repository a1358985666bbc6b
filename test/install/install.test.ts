// Installs the package as a user would, outside the checkout. It takes minutes: `npm run test:install`.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmod, cp, mkdir, mkdtemp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test, { type ExecutionContext } from 'ava';
import { exists } from '../../lib/io/files.js';
import { packagePath } from '../../lib/io/paths.js';
import { findLibtorch } from '../../lib/setup/libtorch.js';
import { readyModelFolder } from '../../lib/tasks/normalize/ready/ready-models.js';
import { serve, writeTree } from '../io/sandbox.js';
import {
  attempt,
  CHECKOUT,
  commitWorkingTree,
  linkNodeAlone,
  type Place,
  succeed,
  USER_ENV,
  zipLibtorch,
} from './support.js';

const WANTED = Boolean(process.env.BERTMCN_TEST_INSTALL);
const run = WANTED ? test.serial : test.serial.skip;
const runAsRoot =
  WANTED && spawnSync('unshare', ['--mount', '--net', 'true']).status === 0 ? run : test.serial.skip;

const INSTALL = ['npm', 'install', '--engine-strict', '--prefer-offline', '--no-audit', '--no-fund'];
const PREDICT = ['npx', '--no', 'bertmcn', 'predict', 'starter', 'awake all night'];
const ANSWER = /^awake all night +Insomnia /m;
const ONNX_RUNTIME = 'onnxruntime-node@1.30.0';

let folder: string;
let tarball: string;
/** The project that the tarball is installed in, on a machine with nothing but Node. */
let app: Place;

async function newProject(name: string, env: NodeJS.ProcessEnv): Promise<Place> {
  const cwd = join(folder, name);
  await writeTree(cwd, { 'package.json': '{ "private": true }' });
  await cp(packagePath('test/install/consumer'), cwd, { recursive: true });
  return { cwd, env: { ...USER_ENV, BERTMCN_CACHE: join(folder, 'cache'), LIBTORCH: '', ...env } };
}

/** What `import` and `require` answer. */
async function answers(place: Place, before: string[] = []): Promise<string[]> {
  const scripts = ['import.mjs', 'require.cjs'];
  const outcomes = await Promise.all(scripts.map((script) => succeed([...before, 'node', script], place)));
  return outcomes.map(({ stdout, stderr }) => `${stdout}${stderr}`.trim());
}

/** `medical` predicts and annotates, from code and from the command line, with the index that is in the cache. */
async function checkMedical(t: ExecutionContext, place: Place): Promise<void> {
  const models = join(String(place.env.BERTMCN_CACHE), 'models');
  const cached = await readdir(models);
  t.deepEqual(JSON.parse((await succeed(['node', 'medical.mjs'], place)).stdout), [
    ['predicted', 'Vertigo'],
    ['Atorvastatin', false],
    ['Headache', false],
    ['Nausea', true],
  ]);
  const annotate = ['npx', '--no', 'bertmcn', 'annotate', 'medical', 'Lipitor gave me a headache'];
  t.regex((await succeed(annotate, place)).stdout, /Atorvastatin.*Headache/s);
  t.deepEqual(await readdir(models), cached);
}

test.before(async () => {
  if (!WANTED) return;
  folder = await mkdtemp(join(tmpdir(), 'bertmcn-install-'));
  await chmod(folder, 0o755);
  await writeTree(packagePath(), { 'prebuilds/linux-x64/bertmcn.glibc.node': 'stale' });
  const { stdout } = await succeed(['npm', 'pack', '--silent', '--pack-destination', folder], CHECKOUT);
  tarball = join(folder, stdout.trim());

  await linkNodeAlone(join(folder, 'bin'));
  app = await newProject('app', { PATH: join(folder, 'bin') });
  await succeed([...INSTALL, '--ignore-scripts', tarball], app);
  // The checkout's copies save making them again. Their names show that the package has the same data.
  for (const name of ['starter', 'medical']) {
    const model = await readyModelFolder(name, {});
    await cp(model, join(folder, 'cache/models', basename(model)), { recursive: true });
  }
});

test.after.always(() => (folder ? rm(folder, { recursive: true, force: true }) : undefined));

run("the tarball has today's addon, and passes publint and attw", async (t) => {
  const installed = join(app.cwd, 'node_modules/bertmcn');
  const prebuilt = await readFile(join(installed, 'prebuilds/linux-x64/bertmcn.glibc.node'));
  t.true(prebuilt.equals(await readFile(packagePath('build/Release/bertmcn.node'))));
  t.false(await exists(packagePath('prebuilds')));
  await succeed(['npx', '--no', '--', 'publint', '--strict', tarball], CHECKOUT);
  await succeed(['npx', '--no', '--', 'attw', tarball], CHECKOUT);
  for (const path of await readdir(join(installed, 'dist'), { recursive: true })) {
    if (path.endsWith('.d.ts'))
      t.notRegex(await readFile(join(installed, 'dist', path), 'utf8'), /@internal/, path);
  }
});

run('every entry point loads both ways, without the optional peers', async (t) => {
  t.false(await exists(join(app.cwd, 'node_modules/bullmq')));
  const { stdout, stderr } = await succeed(['node', 'entry-points.cjs'], app);
  t.deepEqual([stdout, stderr], ['bertmcn\nbertmcn/experiments\nbertmcn/queue\nbertmcn/server\n', '']);
});

run('the library names "bertmcn setup", and the command line fetches libtorch with a notice', async (t) => {
  const root = (await findLibtorch())?.root ?? '';
  const site = await serve(t, async (_, response) => (await zipLibtorch(root)).pipe(response));
  const place = { ...app, env: { ...app.env, BERTMCN_LIBTORCH_MIRROR: site.url, NO_PROXY: '127.0.0.1' } };
  const refused = await attempt(['node', 'import.mjs'], place);
  t.regex(refused.stderr, /Run "bertmcn setup".*SETUP_REQUIRED/s);
  t.is(site.requests.length, 0);

  const { stdout, stderr } = await succeed(PREDICT, place);
  t.regex(stderr, /libtorch is not installed.*Installing libtorch/s);
  t.regex(stdout, ANSWER);
  t.is(site.requests.length, 1);
  t.false(await exists(join(app.cwd, 'node_modules/bertmcn/build')));
  t.deepEqual(await answers(app), ['Insomnia', 'Insomnia']);
});

run('it runs after the project and the cache have moved', async (t) => {
  const [cwd, cache] = [join(folder, 'moved app'), join(folder, 'moved cache')];
  await rename(app.cwd, cwd);
  await rename(join(folder, 'cache'), cache);
  app = { cwd, env: { ...app.env, BERTMCN_CACHE: cache } };
  t.regex((await succeed(PREDICT, app)).stdout, ANSWER);
});

run('the medical model predicts and annotates, from the tarball', (t) => checkMedical(t, app));

/** Takes away the network, the right to write to the test's folder, and root. */
function confined(): string[] {
  const script = `mount -o bind,ro "$0" "$0" && cd "$PWD" &&
    exec setpriv --reuid=12345 --regid=12345 --clear-groups env HOME=/nonexistent TMPDIR="$0" PATH="$0/bin" "$@"`;
  return ['/usr/bin/env', `PATH=${USER_ENV.PATH}`, 'unshare', '--mount', '--net', 'sh', '-c', script, folder];
}

runAsRoot('it runs as another user, read-only, offline and without Python', async (t) => {
  t.regex((await attempt([...confined(), 'sh', '-c', ': > file'], app)).stderr, /Read-only/);
  const command = ['node_modules/.bin/bertmcn', ...PREDICT.slice(3)];
  t.regex((await succeed([...confined(), ...command], app)).stdout, ANSWER);
  t.deepEqual(await answers(app, confined()), ['Insomnia', 'Insomnia']);
});

run('the server serves its page, and ends well on SIGTERM', async (t) => {
  const server = spawn('node_modules/.bin/bertmcn', ['serve', 'starter', '--port', '0'], app);
  t.teardown(() => server.kill('SIGKILL'));
  const ended = once(server, 'exit');
  const url = await new Promise<string>((resolve, reject) => {
    let output = '';
    for (const stream of [server.stdout, server.stderr]) {
      stream.on('data', (text) => {
        output += text;
        const [address] = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec(output) ?? [];
        if (address) resolve(address);
      });
    }
    ended.then(() => reject(new Error(output)));
  });
  for (const path of ['/ready', '/']) t.is((await fetch(url + path)).status, 200, path);
  server.kill('SIGTERM');
  t.deepEqual(await ended, [0, null]);
});

run("a user's strict TypeScript compiles, as ESM and as CommonJS", async (t) => {
  await cp(join(app.cwd, 'types.ts'), join(app.cwd, 'types.mts'));
  await cp(join(app.cwd, 'types.ts'), join(app.cwd, 'types.cts'));
  const tsc = [
    'node',
    packagePath('node_modules/typescript/bin/tsc'),
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    'false',
  ];
  const flags = ['--target', 'es2022', '--lib', 'es2022', '--types', 'node', '--module', 'node16'];
  await succeed([...INSTALL, '--ignore-scripts', '@types/node@20'], app);
  t.like(await attempt([...tsc, ...flags, 'types.mts', 'types.cts'], app), { ok: true, stdout: '' });
});

run('it runs beside onnxruntime-node, whichever is loaded first', async (t) => {
  // Its install script would fetch CUDA libraries.
  await succeed([...INSTALL, '--ignore-scripts', ONNX_RUNTIME], app);
  for (const order of [
    ['onnx', 'bertmcn'],
    ['bertmcn', 'onnx'],
  ]) {
    t.is((await succeed(['node', 'beside-onnx.cjs', ...order], app)).stdout, '7,10,15,22 Insomnia\n');
  }
});

run('an install from git compiles the addon once, on first use, and runs the medical model', async (t) => {
  const repository = join(folder, 'repository');
  await mkdir(repository);
  await commitWorkingTree(repository);
  const address = `git+${pathToFileURL(repository)}`;
  const project = await newProject('from-git', {
    BERTMCN_CACHE: app.env.BERTMCN_CACHE,
    CMAKE_CXX_COMPILER_LAUNCHER: packagePath('test/install/reuse-objects.sh'),
    CHECKOUT_BUILD: packagePath('build'),
  });
  await succeed([...INSTALL, address], project);
  t.false(await exists(join(project.cwd, 'node_modules/bertmcn/build')));
  const first = await succeed(PREDICT, project);
  t.regex(first.stderr, /Compiling the addon/);
  t.regex(first.stdout, ANSWER);
  // The checkout's object files may stand in only if the package holds exactly the same sources.
  const sourcesHash = (root: string) => readFile(join(root, 'build/sources.sha256'), 'utf8');
  t.is(await sourcesHash(join(project.cwd, 'node_modules/bertmcn')), await sourcesHash(packagePath()));
  t.notRegex((await succeed(PREDICT, project)).stderr, /Compiling/);
  t.deepEqual(await answers(project), ['Insomnia', 'Insomnia']);
  await checkMedical(t, project);

  await rm(join(project.cwd, 'node_modules/bertmcn/dist'), { recursive: true });
  t.regex((await attempt(PREDICT, project)).stderr, /needs its "prepare" script/);
});
