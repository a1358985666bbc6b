import './hurry.js';
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionContext } from 'ava';
import { Redis } from 'ioredis';
import { packagePath } from '../../lib/io/paths.js';
import { startWorker, type WorkerOptions } from '../../lib/queue/index.js';
import { scratchFile, scratchFolder } from '../data/support.js';
import { recorder } from '../io/sandbox.js';
import { ONE_CORE, TESTING } from '../tasks/support.js';

delete process.env.BERTMCN_REDIS_URL;

/** It is in every phrase, and nowhere else. */
export const MARK = 'zyxq';

export const phrases = (count: number) =>
  Array.from({ length: count }, (_, at) => `${TESTING[at % TESTING.length].text} ${MARK}${at}`);

export const tableOf = (texts: string[]) =>
  scratchFile('in.csv', `id,text\n${texts.map((text, at) => `${at},${text}\n`).join('')}`);

export async function until(holds: () => unknown): Promise<void> {
  while (!(await holds())) await sleep(20);
}

async function kill(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, 'close');
}

/** A Redis of the test's own, on a socket. Its files are not compressed, so that text would show in them. */
export async function startRedis(t: ExecutionContext, ...settings: string[]) {
  const folder = scratchFolder({});
  const path = join(folder, 'redis.sock');
  const words = [
    '--port',
    '0',
    '--unixsocket',
    path,
    '--dir',
    folder,
    '--save',
    '',
    '--rdbcompression',
    'no',
  ];
  let server: ChildProcess;
  async function launch(): Promise<void> {
    server = spawn('redis-server', [...words, ...settings], { stdio: ['ignore', 'pipe', 'inherit'] });
    await new Promise<void>((resolve, reject) => {
      let log = '';
      server.stdout?.on('data', (text) => {
        log += text;
        if (/ready to accept/i.test(log)) resolve();
      });
      server.on('error', () =>
        reject(new Error('These tests need Redis. Run "sudo apt install redis-server".')),
      );
      server.on('close', () => reject(new Error(`Redis did not start: ${log}`)));
    });
  }
  await launch();
  const client = new Redis({ path, lazyConnect: true, maxRetriesPerRequest: null }).on('error', () => {});
  t.teardown(() => {
    client.disconnect();
    return kill(server);
  });
  /** Whatever the server has or has had: its keys, its files and its slow log. */
  async function everything(): Promise<string> {
    await client.save();
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) =>
      join(folder, name),
    );
    const texts = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'latin1'));
    return texts.join() + JSON.stringify(await client.slowlog('GET', -1));
  }
  /** The jobs' hashes, and their tickets. */
  const leftovers = async () =>
    (await client.keys('*')).filter((key) => /^bertmcn:job:|[0-9a-f]{12}-\d+$/.test(key));
  return { url: `unix://${path}`, client, launch, kill: () => kill(server), everything, leftovers };
}

/** A worker in this process. */
export async function workerOn(t: ExecutionContext, redis: string, options: WorkerOptions = {}) {
  const { notices, onProgress } = recorder();
  const worker = await startWorker({ redis, ...ONE_CORE, onProgress, ...options });
  t.teardown(() => worker.close());
  return { ...worker, notices };
}

/** The real entry point, in a process of its own and by default in an empty folder. `HOLD` is for hold.ts. */
export function launch(t: ExecutionContext, words: string[], env: Record<string, string> = {}) {
  const imports = [
    import.meta.resolve('tsx'),
    import.meta.resolve(env.HOLD ? './hold.ts' : './hurry.ts'),
  ].map((one) => `--import=${one}`);
  const child = spawn(process.execPath, [...imports, packagePath('lib/cli/main.ts'), ...words], {
    cwd: env.PWD ?? scratchFolder({}),
    env: { ...process.env, ...env },
  });
  t.teardown(() => kill(child));
  let log = '';
  child.stdout.resume();
  child.stdin.on('error', () => {});
  child.stderr.on('data', (text) => (log += text));
  let hasEnded = false;
  const ended = once(child, 'close').finally(() => (hasEnded = true));
  const reported = (pattern: RegExp) =>
    until(() => {
      if (hasEnded && !pattern.test(log)) throw new Error(`It ended without ${pattern}: ${log}`);
      return pattern.test(log);
    });
  return { child, ended, reported, log: () => log, kill: (signal?: NodeJS.Signals) => kill(child, signal) };
}
