import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ExecutionContext } from 'ava';
import type { Progress } from '../../lib/progress.js';

/** The machine's settings that would steer a download or a build. A test that imports this file runs without them. */
export const HIDDEN_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(HF_|HUGGINGFACE_|LIBTORCH$|CXX$)|_proxy$/i.test(name)),
);
for (const name of Object.keys(HIDDEN_ENV)) delete process.env[name];

export function sha256(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

export async function scratchFolder(t: ExecutionContext): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'bertmcn-test-'));
  t.teardown(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Writes files by their paths under `folder`. Scripts come out executable. */
export async function writeTree(folder: string, files: Record<string, string>): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Sets variables until the end of a serial test. */
export function setEnv(t: ExecutionContext, variables: Record<string, string>): void {
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    process.env[name] = value;
    t.teardown(() => {
      if (before === undefined) delete process.env[name];
      else process.env[name] = before;
    });
  }
}

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** A loopback server that gives each request to the next handler, and all later ones to the last. */
export async function serve(t: ExecutionContext, ...handlers: Handler[]) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    handlers[Math.min(requests.push(request), handlers.length) - 1](request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close().closeAllConnections();
  };
  t.teardown(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server, requests, close };
}

export function recorder() {
  const events: Progress[] = [];
  const notices = () => events.flatMap((event) => (event.type === 'notice' ? event.message : []));
  return { events, notices, onProgress: (event: Progress) => void events.push(event) };
}
