// Bundles a user's program with esbuild, in a project whose node_modules links to this checkout.
import { mkdir, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { type BuildOptions, build } from 'esbuild';
import { packagePath } from '../../lib/io/paths.js';
import { ENTRY_POINTS } from '../../scripts/entry-points.js';
import { scratchFolder, writeTree } from '../io/sandbox.js';
import { attempt, succeed, USER_ENV } from './support.js';

const NAMES = ENTRY_POINTS.map(({ name }) => name);
const MODEL = packagePath('test/fixtures/releases/0.1.0/concept');
const FORMATS = ['esm', 'cjs'] as const;

/** The statement that binds a package to a variable, by the extension of the user's file. */
const BINDINGS = {
  mjs: (variable: string, name: string) => `import * as ${variable} from '${name}';`,
  cjs: (variable: string, name: string) => `const ${variable} = require('${name}');`,
};
type Source = keyof typeof BINDINGS;

/** A program that prints the exports of every entry point, and then a prediction of a server that it starts. */
function program(source: Source): string {
  const variableOf = (name: string) => name.split('/').at(-1) ?? name;
  return `${NAMES.map((name) => BINDINGS[source](variableOf(name), name)).join('\n')}
    for (const entry of [${NAMES.map(variableOf)}]) console.log(Object.keys(entry).sort().join());
    server.serve(() => bertmcn.load(${JSON.stringify(MODEL)}, { device: 'cpu', threads: 1 }), { port: 0 }).then(async (running) => {
      const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"text": "sore head"}' };
      console.log(await (await fetch(running.url + '/predict', request)).text());
      await running.close();
    });`;
}

async function newProject(t: ExecutionContext, files: Record<string, string>) {
  const cwd = await scratchFolder(t);
  await writeTree(cwd, files);
  await mkdir(join(cwd, 'node_modules'));
  await symlink(packagePath(), join(cwd, 'node_modules/bertmcn'));
  return { cwd, env: USER_ENV };
}

/** Gives the bundle's path. It must build with no warning. */
async function bundle(t: ExecutionContext, file: string, options: BuildOptions): Promise<string> {
  const outfile = `${file}.out/bundle.${options.format === 'esm' ? 'mjs' : 'cjs'}`;
  const { warnings } = await build({
    entryPoints: [file],
    outfile,
    bundle: true,
    platform: 'node',
    // esbuild then sees the package inside node_modules, as it sees an installed one.
    preserveSymlinks: true,
    ...options,
  });
  t.deepEqual(warnings, []);
  return outfile;
}

let unbundled: Promise<{ stdout: string }> | undefined;

for (const source of ['mjs', 'cjs'] as const) {
  for (const format of FORMATS) {
    test.serial(`a .${source} program answers the same from a bundle in ${format}`, async (t) => {
      const project = await newProject(t, { [`main.${source}`]: program(source) });
      const main = join(project.cwd, `main.${source}`);
      unbundled ??= succeed(['node', main], project);
      const { stdout } = await unbundled;
      t.regex(stdout, /"candidates":\[\{"concept"/);
      const output = await bundle(t, main, { format, minify: true });
      t.deepEqual(await attempt(['node', output], project), { ok: true, stdout, stderr: '' });
    });
  }
}

for (const [source, format] of [
  ['mjs', 'esm'],
  ['mjs', 'cjs'],
  ['cjs', 'cjs'],
] as const) {
  test.serial(`a .${source} program runs from a bundle in ${format} with bertmcn external`, async (t) => {
    const bindings = NAMES.map((name, index) => BINDINGS[source](`entry${index}`, name));
    const code = `${bindings.join('\n')} console.log(${NAMES.map((_, index) => `Object.keys(entry${index}).length > 0`)});`;
    const project = await newProject(t, { [`main.${source}`]: code });
    const options = { format, external: ['bertmcn'], conditions: ['production'] };
    const output = await bundle(t, join(project.cwd, `main.${source}`), options);
    t.is((await succeed(['node', output], project)).stdout, `${NAMES.map(() => true).join(' ')}\n`);
  });
}

test.serial('a bundle that cannot find the package says what to do', async (t) => {
  for (const format of FORMATS) {
    const project = await newProject(t, { 'main.mjs': program('mjs') });
    const output = await bundle(t, join(project.cwd, 'main.mjs'), { format });
    await rm(join(project.cwd, 'node_modules/bertmcn'));
    const { stderr } = await attempt(['node', output], project);
    t.regex(stderr, /^BertmcnError: bertmcn cannot run from a bundle alone.*node_modules.*SETUP_REQUIRED/ms);
  }
});
