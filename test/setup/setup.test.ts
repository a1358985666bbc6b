import { cp, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { exists } from '../../lib/io/files.js';
import { addonIsCurrent, buildAddon } from '../../lib/setup/build.js';
import { checkTools, setup } from '../../lib/setup/index.js';
import { installLibtorch } from '../../lib/setup/install.js';
import { findLibtorch, type Libtorch, savePythonTorchPath } from '../../lib/setup/libtorch.js';
import { run } from '../../lib/setup/run.js';
import { recorder, scratchFolder, setEnv, writeTree } from '../io/sandbox.js';
import { bareMachine, libtorchFiles, zipOf } from './support.js';

test.serial('the search goes LIBTORCH, cache, Python, except for CUDA', async (t) => {
  const { folder } = await bareMachine(t, { python3: 'echo "torch:$BERTMCN_CACHE/python"' });
  t.is(await findLibtorch(false), undefined);
  await writeTree(folder, libtorchFiles('python', { minor: 10 }));
  t.is(await findLibtorch(false), undefined);
  await writeTree(folder, libtorchFiles('python', { cuda: true }));
  const python = { root: join(folder, 'python'), source: 'python', cuda: true };
  t.deepEqual(await findLibtorch(false), python);
  await writeTree(folder, libtorchFiles('libtorch/2.11.0-cpu/torch'));
  t.like(await findLibtorch(false), { source: 'cache', cuda: false });
  t.deepEqual(await findLibtorch(true), python);
  await writeTree(folder, {
    ...libtorchFiles('libtorch/2.11.0-cuda/torch', { cuda: true }),
    ...libtorchFiles('own'),
  });
  t.like(await findLibtorch(true), { source: 'cache', cuda: true });
  setEnv(t, { LIBTORCH: join(folder, 'own') });
  t.deepEqual(await findLibtorch(true), { root: join(folder, 'own'), source: 'LIBTORCH', cuda: false });
  await t.throwsAsync(setup({ cuda: true }), { code: 'SETUP_REQUIRED', message: /has no CUDA/ });
});

test.serial("Python's torch, once set up, is found without Python", async (t) => {
  const { folder } = await bareMachine(t);
  await writeTree(folder, libtorchFiles('python'));
  const python: Libtorch = { root: join(folder, 'python'), source: 'python', cuda: false };
  await savePythonTorchPath(python);
  t.deepEqual(await findLibtorch(false), python);
  await rm(python.root, { recursive: true });
  t.is(await findLibtorch(false), undefined);
});

test.serial('a wrong LIBTORCH is explained', async (t) => {
  const { folder } = await bareMachine(t);
  await writeTree(folder, libtorchFiles('old', { minor: 5 }));
  const faults = {
    old: /holds libtorch 2\.5\.0.*2\.11\.0/,
    'old/lib': /has no lib\//,
    absent: /does not exist/,
  };
  for (const [path, message] of Object.entries(faults)) {
    setEnv(t, { LIBTORCH: join(folder, path) });
    await t.throwsAsync(findLibtorch(), { code: 'SETUP_REQUIRED', message });
  }
});

/** Has Node report another platform or architecture until the test ends. */
function pretend(t: ExecutionContext, name: 'platform' | 'arch', value: string): void {
  const real = process[name];
  t.teardown(() => Object.defineProperty(process, name, { value: real }));
  Object.defineProperty(process, name, { value });
}

for (const [platform, arch] of [
  ['darwin', 'arm64'],
  ['win32', 'x64'],
  ['linux', 'arm'],
]) {
  test.serial(`${platform} ${arch} is refused, and told of Docker and WSL`, async (t) => {
    pretend(t, 'platform', platform);
    pretend(t, 'arch', arch);
    const message = new RegExp(
      `Linux x64 or arm64 with glibc, but this is ${platform} ${arch}\\..*Docker.*WSL`,
    );
    await t.throwsAsync(findLibtorch(), { code: 'SETUP_REQUIRED', message });
  });
}

test.serial(
  "arm64 asks pip for its own wheels, then the site for a pinned one, and ignores x64's copy",
  async (t) => {
    pretend(t, 'arch', 'arm64');
    const pip = `[ "$1" = download ] || exit 0
    echo "$@" > "$BERTMCN_CACHE/arguments"; echo no such wheel; exit 1`;
    const { folder, site } = await bareMachine(t, { pip }, await zipOf(libtorchFiles('torch')));
    await writeTree(folder, libtorchFiles('libtorch/2.11.0-cpu/torch'));
    const message = /- pip failed: no such wheel\n- .*checksum/;
    await t.throwsAsync(installLibtorch(), { code: 'DOWNLOAD_FAILED', message });
    const asked = await readFile(join(folder, 'arguments'), 'utf8');
    t.true(asked.includes('--platform=manylinux_2_28_aarch64') && !asked.includes('x86_64'), asked);
    // The site has nothing for CUDA on arm64, so this adds no request.
    await t.throwsAsync(installLibtorch({ cuda: true }), { code: 'DOWNLOAD_FAILED' });
    t.deepEqual(
      [...new Set(site.requests.map(({ url }) => url))],
      ['/whl/cpu/torch-2.11.0%2Bcpu-cp311-cp311-manylinux_2_28_aarch64.whl'],
    );
  },
);

for (const [variant, extra] of Object.entries({ cpu: [], cu130: ['libtorch.so', 'libtorch_cuda.so'] })) {
  test.serial(`the ${variant} archive is installed once, with only the files needed`, async (t) => {
    const cuda = variant !== 'cpu';
    const others = { 'libtorch/lib/libtorch.so': '', 'libtorch/lib/libtorch_python.so': '' };
    const { folder, site } = await bareMachine(
      t,
      {},
      await zipOf({ ...libtorchFiles('libtorch', { cuda }), ...others }),
    );
    const name = cuda ? '2.11.0-cuda' : '2.11.0-cpu';
    await writeTree(folder, {
      [`libtorch/${name}.partial/scratch/earlier/unpacked/torch/lib/left-by-a-crash.so`]: '',
    });
    const expected = { root: join(folder, 'libtorch', name, 'torch'), source: 'cache', cuda };
    t.deepEqual(await Promise.all([installLibtorch({ cuda }), installLibtorch({ cuda })]), [
      expected,
      expected,
    ]);
    const urls = site.requests.map(({ url }) => url);
    t.deepEqual(urls, [`/${variant}/libtorch-shared-with-deps-2.11.0%2B${variant}.zip`]);
    t.deepEqual(await readdir(join(folder, 'libtorch')), [name]);
    const libraries = await readdir(join(expected.root, 'lib'));
    t.deepEqual(libraries.sort(), ['libc10.so', 'libgomp.so.1', 'libtorch_cpu.so', ...extra].sort());
  });
}

test.serial('a damaged archive is dropped, and each source says why it failed', async (t) => {
  const archive = await zipOf(libtorchFiles('libtorch'));
  archive.write('X', archive.indexOf('machine code'));
  const { folder } = await bareMachine(t, {}, archive);
  const message = /damaged.*libtorch_cpu\.so does not match.*\n- pip.*not installed.*\n.*set LIBTORCH/;
  await t.throwsAsync(installLibtorch(), { code: 'DOWNLOAD_FAILED', message });
  t.is(await findLibtorch(), undefined);
  t.deepEqual(await readdir(join(folder, 'libtorch/2.11.0-cpu.partial/archive')), []);
});

test.serial('pip is the fallback, and a wheel with another hash is refused', async (t) => {
  const pip = `[ "$1" = download ] || exit 0
    echo "$@" > "$BERTMCN_CACHE/arguments"
    /bin/mkdir -p "\${2#--dest=}"
    echo other > "\${2#--dest=}/torch-2.11.0-cp311-cp311-manylinux_2_28_x86_64.whl"`;
  const { folder } = await bareMachine(t, { pip });
  const message = /404.*\n- pip's copy of torch 2\.11\.0 does not match its checksum/;
  await t.throwsAsync(installLibtorch(), { code: 'DOWNLOAD_FAILED', message });
  t.regex(
    await readFile(join(folder, 'arguments'), 'utf8'),
    /--python-version=3\.11 .*--no-deps torch===2\.11\.0/,
  );
});

test.serial('a wheel that was cut short is fetched again, and a disk that pip fills is named', async (t) => {
  const pip = `[ "$1" = download ] || exit 0
    : > "$TMPDIR/half.whl"
    echo "OSError: [Errno 28] No space left on device"; exit 2`;
  const { folder } = await bareMachine(t, { pip });
  await writeTree(folder, { 'libtorch/2.11.0-cpu.partial/wheels/torch-2.11.0.whl': 'cut short' });
  await t.throwsAsync(installLibtorch(), { code: 'FILE_ACCESS', message: /the disk is full/ });
  const left = await readdir(folder, { recursive: true });
  t.deepEqual(
    left.filter((path) => path.endsWith('.whl')),
    [],
  );
});

/** Rewrites the unpacked size that the archive's index gives for each entry. */
function claiming(size: number, archive: Buffer): Buffer {
  const signature = Buffer.from('PK\x01\x02', 'latin1');
  for (let at = archive.indexOf(signature); at >= 0; at = archive.indexOf(signature, at + 1)) {
    archive.writeUInt32LE(size, at + 24);
  }
  return archive;
}

for (const [fault, size, code, message] of [
  ['would expand past the limit', 2 ** 31, 'LIMIT_EXCEEDED', /past the limit/],
  ['expands to more than it says', 10, 'DOWNLOAD_FAILED', /damaged \(too many bytes/],
] as const) {
  test.serial(`an archive that ${fault} is dropped before a byte is unpacked`, async (t) => {
    const files = Array.from({ length: 9 }, (_, n) => [`libtorch/include/${n}.h`, '0'.repeat(100_000)]);
    const { folder } = await bareMachine(t, {}, claiming(size, await zipOf(Object.fromEntries(files), true)));
    const { events, onProgress } = recorder();
    await t.throwsAsync(installLibtorch({ onProgress }), { code, message });
    t.false(events.some((event) => event.type === 'download' && event.name.startsWith('unpacking')));
    t.deepEqual(
      (await readdir(folder, { recursive: true })).filter((path) => /\.(zip|h)$/.test(path)),
      [],
    );
  });
}

test.serial('each tool has a version or a remedy', async (t) => {
  await bareMachine(t);
  const missing = (await checkTools()).map(({ remedy }) => /apt install ([\w+]+)/.exec(remedy ?? '')?.[1]);
  t.deepEqual(missing, ['g++', 'cmake', 'make']);
  await bareMachine(t, {
    'g++': '[ "$1" = --version ] && echo "g++ (Ubuntu 9.4.0-1ubuntu1~20.04) 9.4.0"',
    cmake: 'echo cmake version 3.9.1',
    make: 'echo GNU Make 4.3',
  });
  const [compiler, cmake, make] = await checkTools();
  t.regex(compiler.remedy ?? '', /^g\+\+ 9\.4\.0 cannot compile C\+\+20/);
  t.regex(cmake.remedy ?? '', /^CMake 3\.9\.1 is too old/);
  t.deepEqual(make, { name: 'Ninja or make', version: 'make 4.3' });
});

test.serial('the probe refuses a compiler that calls itself g++ 10, and accepts g++ 11', async (t) => {
  const [ten, eleven] = [10, 11].map((major) => `c++ -U__clang__ -U__GNUC__ -D__GNUC__=${major}`);
  setEnv(t, { CXX: ten });
  t.regex((await checkTools())[0].remedy ?? '', /Install g\+\+ 11 or later/);
  setEnv(t, { CXX: eleven });
  t.is((await checkTools())[0].remedy, undefined);
});

test.serial('aborting a program ends its children too', async (t) => {
  const started = join(await scratchFolder(t), 'started');
  const controller = new AbortController();
  // The child holds the output open, so `run` returns only once it has gone.
  const running = run(['sh', '-c', 'sleep 1000 & : > "$0"; wait', started], { signal: controller.signal });
  while (!(await exists(started)));
  controller.abort();
  await t.throwsAsync(running, { code: 'ABORTED' });
});

/** Its "compiler" copies a file, and fails on the word "broken". */
const PROJECT = {
  'package.json': '{ "name": "trivial", "binary": { "napi_versions": [8] } }',
  'native/source.txt': 'first',
  'CMakeLists.txt': `cmake_minimum_required(VERSION 3.18)
    project(trivial NONE)
    file(READ native/source.txt source)
    if(source MATCHES broken)
      message(FATAL_ERROR "the source is broken")
    endif()
    file(WRITE \${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/bertmcn.node "\${source} \${CMAKE_BUILD_TYPE} \${LIBTORCH_ROOT}")`,
};
const LIBTORCH: Libtorch = { root: '/some where/torch', source: 'cache', cuda: false };

test.serial('the addon is built when its sources change, wherever the folder has moved', async (t) => {
  const folder = await scratchFolder(t);
  const [root, moved] = [join(folder, 'first place'), join(folder, 'second')];
  await writeTree(root, PROJECT);
  const { events, onProgress } = recorder();
  t.false(await addonIsCurrent(root));
  await buildAddon(LIBTORCH, { onProgress }, root);
  t.is(await readFile(join(root, 'build/Release/bertmcn.node'), 'utf8'), 'first Release /some where/torch');
  await rename(root, moved);
  await buildAddon(LIBTORCH, { onProgress }, moved);
  t.is(events.length, 1);

  await writeTree(moved, { 'native/source.txt': 'broken' });
  const message = /CMake Error.*the source is broken.*build\.log/s;
  await t.throwsAsync(buildAddon(LIBTORCH, {}, moved), { code: 'SETUP_REQUIRED', message });
  t.regex(await readFile(join(moved, 'build/build.log'), 'utf8'), /the source is broken/);
  t.false(await addonIsCurrent(moved));
});

test.serial('a build that is killed leaves the old binary, and its objects are not trusted', async (t) => {
  const root = await scratchFolder(t);
  const [addon, object] = ['build/Release/bertmcn.node', 'build/CMakeFiles/half-written.o'];
  await writeTree(root, PROJECT);
  await buildAddon(LIBTORCH, {}, root);
  await writeTree(root, { 'native/source.txt': 'broken', [object]: '' });
  await t.throwsAsync(buildAddon(LIBTORCH, {}, root));
  const dying = `${PROJECT['CMakeLists.txt']}\nexecute_process(COMMAND sh -c "kill -9 $PPID")`;
  await writeTree(root, { 'native/source.txt': 'second', 'CMakeLists.txt': dying });
  await t.throwsAsync(buildAddon(LIBTORCH, {}, root), { code: 'SETUP_REQUIRED' });
  t.regex(await readFile(join(root, addon), 'utf8'), /^first/);
  t.true(await exists(join(root, object)), 'an error in the source costs no objects');

  await writeTree(root, { 'CMakeLists.txt': PROJECT['CMakeLists.txt'] });
  await buildAddon(LIBTORCH, {}, root);
  t.regex(await readFile(join(root, addon), 'utf8'), /^second/);
  t.false(await exists(join(root, object)));
});

/** A package as its tarball has it, with a binary that asks for these symbol versions. */
async function prebuiltPackage(t: ExecutionContext, versions: string[]): Promise<string> {
  const root = await scratchFolder(t);
  await writeTree(root, PROJECT);
  await buildAddon(LIBTORCH, {}, root);
  await writeTree(root, {
    [`prebuilds/linux-${process.arch}/bertmcn.glibc.node`]: `\0${versions.join('\0')}\0`,
  });
  await cp(join(root, 'build/sources.sha256'), join(root, 'prebuilds/sources.sha256'));
  await rm(join(root, 'build'), { recursive: true });
  return root;
}

test.serial(
  'a prebuilt binary serves with no tools, unless it is stale or a local build hides it',
  async (t) => {
    const root = await prebuiltPackage(t, ['GLIBC_2.2.5', 'GLIBC_2.27', 'GLIBCXX_3.4.21', 'CXXABI_1.3']);
    await bareMachine(t);
    await t.notThrowsAsync(buildAddon(LIBTORCH, {}, root));
    await writeTree(root, { 'build/Release/bertmcn.node': '' });
    const message = /No C\+\+ compiler.*\nCMake is not installed.*\nNeither Ninja nor make/;
    await t.throwsAsync(buildAddon(LIBTORCH, {}, root), { code: 'SETUP_REQUIRED', message });
    await rm(join(root, 'build'), { recursive: true });
    await writeTree(root, { 'native/source.txt': 'second' });
    t.false(await addonIsCurrent(root));
  },
);

test.serial('a prebuilt binary for the other architecture is passed over', async (t) => {
  const root = await prebuiltPackage(t, []);
  t.true(await addonIsCurrent(root));
  const other = process.arch === 'arm64' ? 'x64' : 'arm64';
  await rename(join(root, `prebuilds/linux-${process.arch}`), join(root, `prebuilds/linux-${other}`));
  t.false(await addonIsCurrent(root));
});

test.serial('a prebuilt binary from a newer system is compiled again, or explained', async (t) => {
  const root = await prebuiltPackage(t, ['GLIBC_2.2.5', 'GLIBC_2.99', 'GLIBCXX_3.4.99']);
  const { PATH = '' } = process.env;
  await bareMachine(t);
  const message =
    /needs a newer glibc \(GLIBC_2\.99\) and libstdc\+\+ \(GLIBCXX_3\.4\.99\).*\nNo C\+\+ compiler/;
  await t.throwsAsync(buildAddon(LIBTORCH, {}, root), { code: 'SETUP_REQUIRED', message });
  setEnv(t, { PATH });
  await buildAddon(LIBTORCH, {}, root);
  t.true(await addonIsCurrent(root));
});
