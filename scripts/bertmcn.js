#!/usr/bin/env node
// The command. It is not in dist/, so that it is there to explain an install that has none.
import { existsSync } from 'node:fs';

const main = new URL('../dist/cli/main.js', import.meta.url);
if (existsSync(main)) await import(main.href);
else {
  console.error(
    'bertmcn has not been compiled: an install from git needs its "prepare" script, and scripts were off.\n' +
      'Install it again with --ignore-scripts=false, or from a tarball, which needs no scripts.\n' +
      'In a clone, run "npm run build".',
  );
  process.exitCode = 1;
}
