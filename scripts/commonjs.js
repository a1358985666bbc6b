// Gives each entry point a CommonJS face. Node can require an ES module, but under "module": "node16" or
// "commonjs" TypeScript will not. Both faces show the one module, so `instanceof` holds across them.
// Each also gets a face for bundlers, under the "module" condition, which Node ignores: see lib/io/installed.ts.
import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ENTRY_POINTS, root } from './entry-points.js';

const SOURCE = "'./index.js' with { 'resolution-mode': 'import' }";

/**
 * @param {string} folder
 * @param {string[]} names The entry point's exports.
 */
function bundlerFace(folder, names) {
  const loader = relative(folder, join(root, 'dist/io/installed.js'));
  const entry = relative(root, join(folder, 'index.js'));
  return `import { requireInstalled } from './${loader}';
export const { ${names.join(', ')} } = requireInstalled('${entry}');
`;
}

for (const { folder } of ENTRY_POINTS) {
  const values = Object.entries(await import(pathToFileURL(join(folder, 'index.js')).href));
  const declarations = values.flatMap(([name, value]) => [
    name === 'default'
      ? 'declare const main: typeof esm.default;\nexport default main;'
      : `export declare const ${name}: typeof esm.${name};`,
    ...(typeof value === 'function' && /^class\b/.test(String(value))
      ? [`export type ${name} = esm.${name};`]
      : []),
  ]);
  const lines = [`import type * as esm from ${SOURCE};`, `export type * from ${SOURCE};`, ...declarations];
  writeFileSync(join(folder, 'index.d.cts'), `${lines.join('\n')}\n`);
  writeFileSync(join(folder, 'index.cjs'), "module.exports = require('./index.js');\n");
  const names = values.map(([name]) => name);
  writeFileSync(join(folder, 'index.bundled.js'), bundlerFace(folder, names));
}
