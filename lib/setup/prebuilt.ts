import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { loadedLibraries } from './platform.js';

/** The system's libraries, with the prefixes of the symbol versions that each defines. */
const SYSTEM_LIBRARIES = [
  { name: 'glibc', file: /^lib[cm](\.so\.6|-[\d.]+\.so)$/, versions: /(?<=\0)GLIBC_[\d.]+(?=\0)/g },
  { name: 'libstdc++', file: /^libstdc\+\+\.so\.6/, versions: /(?<=\0)(GLIBCXX|CXXABI)_[\d.]+(?=\0)/g },
];

/** The binary that node-gyp-build would load for the package at `root`: the local build, or else a prebuilt one. */
export function findBinary(root: string): string | undefined {
  const loader: { path(folder: string): string } = createRequire(import.meta.url)('node-gyp-build');
  try {
    return loader.path(root);
  } catch {
    return undefined;
  }
}

/** The symbol versions that `binary` needs and this system lacks, such as `glibc (GLIBC_2.32)`. */
export async function missingSymbolVersions(binary: string): Promise<string[]> {
  const content = await readFile(binary, 'latin1');
  const unmet: string[] = [];
  for (const { name, file, versions } of SYSTEM_LIBRARIES) {
    const paths = loadedLibraries().filter((path) => file.test(basename(path)));
    const libraries = await Promise.all(paths.map((path) => readFile(path, 'latin1').catch(() => '')));
    const offered = libraries.join('');
    if (offered === '') continue;
    const missing = [...new Set(content.match(versions))].filter((one) => !offered.includes(`\0${one}\0`));
    if (missing.length > 0) unmet.push(`${name} (${missing.sort().join(', ')})`);
  }
  return unmet;
}
