// Before `npm pack`: brings the clone up to date, and has prebuildify put its addon into prebuilds/.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bootstrap } from './bootstrap.js';
import { root } from './entry-points.js';

const prebuilds = join(root, 'prebuilds');
// With one left by an earlier run, set-up might see no need to compile.
rmSync(prebuilds, { recursive: true, force: true });
bootstrap();

// prebuildify cannot drive cmake-js, and moves the binary that it finds. So it gets a copy, and `true` as its builder.
const stage = mkdtempSync(join(tmpdir(), 'bertmcn-prebuild-'));
try {
  cpSync(join(root, 'build/Release/bertmcn.node'), join(stage, 'build/Release/bertmcn.node'));
  const prebuildify = join(root, 'node_modules/prebuildify/bin.js');
  const flags = ['--napi', '--name=bertmcn', '--tag-libc', '--node-gyp=true'];
  execFileSync(process.execPath, [prebuildify, ...flags], { cwd: stage });
  cpSync(join(stage, 'prebuilds'), prebuilds, { recursive: true });
  cpSync(join(root, 'build/sources.sha256'), join(prebuilds, 'sources.sha256'));
} finally {
  rmSync(stage, { recursive: true, force: true });
}
