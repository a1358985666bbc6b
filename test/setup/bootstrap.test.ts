import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { packagePath } from '../../lib/io/paths.js';
import { run } from '../../lib/setup/run.js';
import { scratchFolder, writeTree } from '../io/sandbox.js';

const lockFile = (version: string) =>
  JSON.stringify({
    packages: { '': {}, 'node_modules/typescript': { version }, 'node_modules/other-os': { optional: true } },
  });

const FAKE_NPM = `#!/bin/sh
mkdir -p node_modules/typescript/bin
cp tsc node_modules/typescript/bin/tsc
echo '{}' > node_modules/typescript/package.json
sed 's|other-os|unused|' package-lock.json > node_modules/.package-lock.json`;

const FAKE_TSC = `const fs = require('node:fs');
for (const path of fs.readdirSync('lib/cli')) fs.cpSync('lib/cli/' + path, 'dist/cli/' + path.replace('.ts', '.js'));`;

async function clone(t: ExecutionContext, changes: Record<string, string> = {}) {
  const root = await scratchFolder(t);
  await writeTree(root, {
    'scripts/bootstrap.js': await readFile(packagePath('scripts/bootstrap.js'), 'utf8'),
    'scripts/commonjs.js': '',
    'package.json': '{ "type": "module", "engines": { "node": ">=20.9" } }',
    'package-lock.json': lockFile('1'),
    'tsconfig.json': '{}',
    'lib/cli/main.ts': 'console.log(process.argv.slice(2).join(" "));',
    'lib/cli/extra.ts': '',
    'bin/npm': FAKE_NPM,
    tsc: FAKE_TSC,
    ...changes,
  });
  const env = { PATH: `${join(root, 'bin')}:${process.env.PATH}` };
  const bootstrap = async () => {
    const { ok, output } = await run([process.execPath, join(root, 'scripts/bootstrap.js')], { env });
    return { ok, lines: output.trim().split('\n').sort() };
  };
  return { root, bootstrap };
}

test('each step runs only when it is out of date', async (t) => {
  const { root, bootstrap } = await clone(t);
  const [COMPILE, INSTALL, SETUP] = ['Compiling TypeScript.', 'Installing packages.', 'setup --quiet'];
  t.deepEqual(await bootstrap(), { ok: true, lines: [COMPILE, INSTALL, SETUP] });
  t.is((await stat(join(root, 'dist/cli/main.js'))).mode & 0o111, 0o111);
  t.deepEqual((await bootstrap()).lines, [SETUP]);
  await rm(join(root, 'lib/cli/extra.ts'));
  t.deepEqual((await bootstrap()).lines, [COMPILE, SETUP]);
  t.deepEqual(await readdir(join(root, 'dist/cli')), ['main.js']);
  await writeTree(root, { 'package-lock.json': lockFile('2') });
  t.deepEqual((await bootstrap()).lines, [COMPILE, INSTALL, SETUP]);
});

const FAILURES: [string, Record<string, string>, RegExp][] = [
  [
    'an old Node',
    { 'package.json': '{ "type": "module", "engines": { "node": ">=100.1" } }' },
    /needs Node 100\.1/,
  ],
  ['no network', { 'bin/npm': '#!/bin/sh\necho npm error code ENOTFOUND; exit 1' }, /Check the network/],
  ['a type error', { tsc: 'console.log("error TS2322"); process.exit(2);' }, /TS2322/],
  ['a failed set-up', { 'lib/cli/main.ts': 'console.error("no CMake"); process.exit(1);' }, /no CMake/],
];
for (const [fault, changes, message] of FAILURES) {
  test(`${fault} ends it with the cause`, async (t) => {
    const { ok, lines } = await (await clone(t, changes)).bootstrap();
    t.false(ok);
    t.regex(lines.join('\n'), message);
  });
}
