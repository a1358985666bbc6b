// Compiles the addon for arm64 with Debian's cross-compiler.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { packagePath } from '../../lib/io/paths.js';

export const COMPILER = 'aarch64-linux-gnu-g++';

function sourcesIn(root: string): string[] {
  if (!existsSync(join(root, 'native'))) return [];
  const names = readdirSync(join(root, 'native'), { recursive: true, encoding: 'utf8' });
  const paths = ['CMakeLists.txt', ...names.map((name) => join('native', name))];
  return paths.filter((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile());
}

/** Writes only the files whose content differs, so that neither a new checkout nor a rebase recompiles the rest. */
function copySources(to: string): void {
  const sources = sourcesIn(packagePath());
  for (const path of sourcesIn(to)) if (!sources.includes(path)) rmSync(join(to, path));
  for (const path of sources) {
    const [content, copy] = [readFileSync(packagePath(path)), join(to, path)];
    if (existsSync(copy) && content.equals(readFileSync(copy))) continue;
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(copy, content);
  }
}

/** Leaves the addon in `build/Release` under `work`. */
export function crossCompile(work: string, libtorch: string): void {
  const [source, build] = [join(work, 'source'), join(work, 'build')];
  copySources(source);
  const require = createRequire(import.meta.url);
  const nodeApi = createRequire(require.resolve('cmake-js')).resolve('node-api-headers');
  const defines = Object.entries({
    CMAKE_SYSTEM_NAME: 'Linux',
    CMAKE_SYSTEM_PROCESSOR: 'aarch64',
    CMAKE_CXX_COMPILER: COMPILER,
    CMAKE_BUILD_TYPE: 'Release',
    CMAKE_LIBRARY_OUTPUT_DIRECTORY: join(build, 'Release'),
    CMAKE_JS_INC: `${join(dirname(nodeApi), 'include')};${dirname(require.resolve('node-addon-api'))}`,
    LIBTORCH_ROOT: libtorch,
  }).map(([name, value]) => `-D${name}=${value}`);
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? '2';
  execFileSync('cmake', ['-S', source, '-B', build, '--log-level=WARNING', ...defines], { stdio: 'inherit' });
  execFileSync('cmake', ['--build', build, '--parallel', jobs], { stdio: 'inherit' });
}
