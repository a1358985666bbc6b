import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { ExecutionContext } from 'ava';
import yazl from 'yazl';
import { scratchFolder, serve, setEnv, writeTree } from '../io/sandbox.js';

export function libtorchFiles(root: string, { minor = 11, cuda = false } = {}): Record<string, string> {
  const version = Object.entries({ MAJOR: 2, MINOR: minor, PATCH: 0 });
  const libraries = ['libtorch_cpu.so', 'libc10.so', 'libgomp.so.1', ...(cuda ? ['libtorch_cuda.so'] : [])];
  return Object.fromEntries([
    [
      `${root}/include/torch/headeronly/version.h`,
      version.map(([part, n]) => `#define TORCH_VERSION_${part} ${n}\n`).join(''),
    ],
    ...libraries.map((name) => [`${root}/lib/${name}`, 'machine code']),
  ]);
}

export function zipOf(files: Record<string, string>, compress = false): Promise<Buffer> {
  const zip = new yazl.ZipFile();
  for (const [path, text] of Object.entries(files)) zip.addBuffer(Buffer.from(text), path, { compress });
  zip.end();
  return buffer(zip.outputStream);
}

/** An empty cache, no programs but these shell scripts, and a download site with this archive alone. */
export async function bareMachine(
  t: ExecutionContext,
  programs: Record<string, string> = {},
  archive?: Buffer,
) {
  const folder = await scratchFolder(t);
  const site = await serve(t, (_, response) => response.writeHead(archive ? 200 : 404).end(archive));
  for (const [name, script] of Object.entries(programs)) {
    await writeTree(folder, { [`bin/${name}`]: `#!/bin/sh\n${script}\n` });
  }
  setEnv(t, { BERTMCN_CACHE: folder, BERTMCN_LIBTORCH_MIRROR: site.url, PATH: join(folder, 'bin') });
  return { folder, site };
}
