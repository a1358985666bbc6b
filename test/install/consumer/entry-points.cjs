// Every entry point loads both ways with no optional peer, and has the same exports.
const { deepStrictEqual } = require('node:assert');

async function main() {
  for (const path of Object.keys(require('bertmcn/package.json').exports)) {
    if (path.endsWith('.json')) continue;
    const name = path.replace('.', 'bertmcn');
    deepStrictEqual({ ...require(name) }, { ...(await import(name)) });
    console.log(name);
  }
}

main();
