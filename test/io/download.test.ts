import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile, rename, rm, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import test, { type ExecutionContext } from 'ava';
import { download } from '../../lib/io/download.js';
import { exists } from '../../lib/io/files.js';
import { makeOnce, withLock } from '../../lib/io/lock.js';
import { type Handler, recorder, scratchFolder, serve, setEnv, sha256, writeTree } from './sandbox.js';

const CONTENT = 'abcdefghijklmnopqrstuvwxyz';
const V1 = { etag: '"v1"' };

const whole =
  (content = CONTENT, headers: Record<string, string> = V1): Handler =>
  (_, response) =>
    response.writeHead(200, { ...headers, 'content-length': content.length }).end(content);

const firstTen =
  (ending: 'cut' | 'stall', headers: Record<string, string> = V1): Handler =>
  (request, response) => {
    response.writeHead(200, { ...headers, 'content-length': CONTENT.length }).write(CONTENT.slice(0, 10));
    if (ending === 'cut') request.on('received', () => response.destroy());
  };

const rest =
  (content = CONTENT, headers: Record<string, string> = V1): Handler =>
  (request, response) => {
    const start = Number(/\d+/.exec(request.headers.range ?? '0'));
    const range = `bytes ${start}-${content.length - 1}/${content.length}`;
    response.writeHead(206, { ...headers, 'content-range': range }).end(content.slice(start));
  };

const status =
  (code: number, headers: Record<string, string> = {}): Handler =>
  (_, response) =>
    response.writeHead(code, headers).end();

async function fixture(t: ExecutionContext, ...handlers: Handler[]) {
  const server = await serve(t, ...handlers);
  const folder = await scratchFolder(t);
  const onProgress = () => server.requests.at(-1)?.emit('received');
  const get = async (options: Partial<Parameters<typeof download>[2]> = {}) => {
    await download(`${server.url}/letters`, join(folder, 'letters'), {
      name: 'letters',
      onProgress,
      ...options,
    });
    return readFile(join(folder, 'letters'), 'utf8');
  };
  const ranges = () => server.requests.map(({ headers }) => headers.range);
  return { ...server, folder, get, ranges };
}

test('callers share one download, which reports progress and leaves only the file', async (t) => {
  const { get, folder, requests } = await fixture(t, whole());
  const { events, onProgress } = recorder();
  const options = { onProgress, sha256: sha256(CONTENT) };
  t.deepEqual(await Promise.all([get(options), get(options), get(options)]), [CONTENT, CONTENT, CONTENT]);
  t.is(requests.length, 1);
  t.deepEqual(
    events.findLast(({ type }) => type === 'download'),
    { type: 'download', name: 'letters', done: 26, total: 26 },
  );
  t.deepEqual(await readdir(folder), ['letters']);
});

for (const ending of ['cut', 'stall'] as const) {
  test.serial(`a download resumes after a ${ending}`, async (t) => {
    const { get, ranges, requests } = await fixture(t, firstTen(ending), rest());
    t.is(await get({ stallMs: 2000 }), CONTENT);
    t.deepEqual(ranges(), [undefined, 'bytes=10-']);
    t.is(requests[1].headers['if-range'], '"v1"');
  });
}

const UPPER = CONTENT.toUpperCase();
const V2 = { etag: '"v2"' };
const BAD_RESUMES: Record<string, Handler[]> = {
  'the range is ignored': [firstTen('cut'), whole(UPPER)],
  'the range is refused': [firstTen('cut'), status(416), whole(UPPER)],
  'the file has changed': [firstTen('cut'), rest(UPPER, V2), whole(UPPER, V2)],
  'another range comes': [
    firstTen('cut'),
    status(206, { ...V1, 'content-range': 'bytes 5-25/26' }),
    whole(UPPER),
  ],
  'nothing tells the version': [firstTen('cut', {}), rest(UPPER, {})],
};
for (const [situation, handlers] of Object.entries(BAD_RESUMES)) {
  test(`a download starts again when ${situation}`, async (t) => {
    t.is(await (await fixture(t, ...handlers)).get(), UPPER);
  });
}

test('resumed parts that fail the checksum are fetched afresh', async (t) => {
  const { get, ranges } = await fixture(t, firstTen('cut', {}), rest(UPPER, {}));
  t.is(await get({ sha256: sha256(UPPER) }), UPPER);
  t.deepEqual(ranges(), [undefined, 'bytes=10-', undefined]);
});

test('an aborted download is resumed by the next call', async (t) => {
  const { get, ranges, folder } = await fixture(t, firstTen('stall'), rest());
  const controller = new AbortController();
  const aborted = get({ signal: controller.signal, onProgress: () => controller.abort() });
  await t.throwsAsync(aborted, { code: 'ABORTED' });
  t.false((await readdir(folder)).includes('letters'));
  t.is(await get(), CONTENT);
  t.deepEqual(ranges(), [undefined, 'bytes=10-']);
});

test('a download that lacked only its rename is not fetched again', async (t) => {
  const { get, folder, ranges } = await fixture(t, status(416, { 'content-range': 'bytes */26' }));
  await writeTree(folder, { 'letters.partial': CONTENT, 'letters.partial-version': V1.etag });
  t.is(await get(), CONTENT);
  t.deepEqual(ranges(), ['bytes=26-']);
});

test('a download that wakes after another has taken over does no harm', async (t) => {
  const { get, folder, server } = await fixture(t, firstTen('stall'), rest());
  const first = once(server, 'request');
  const paused = get();
  const [, response] = await first;
  while ((await readFile(join(folder, 'letters.partial'), 'utf8')).length < 10);
  await rm(join(folder, 'letters.lock'), { recursive: true });
  t.is(await get(), CONTENT);
  response.end(CONTENT.slice(10));
  t.is(await paused, CONTENT);
});

test.serial('a 429 is waited out, and a silent server is asked again', async (t) => {
  const { get } = await fixture(t, status(429, { 'retry-after': '0' }), () => {}, whole());
  const { notices, onProgress } = recorder();
  t.is(await get({ onProgress, stallMs: 2000 }), CONTENT);
  t.deepEqual(notices(), [
    'letters: the server answered 429 Too Many Requests. Trying again in 0 s.',
    'letters: the server did not answer. Trying again in 1 s.',
  ]);
});

const FAILURES: Record<string, [Handler, RegExp, number]> = {
  'a 404': [status(404), /letters from http:\S+ the server answered 404/, 1],
  'a lasting 503': [status(503, { 'retry-after': '0' }), /503 Service Unavailable. Try again later/, 5],
  'a wait of an hour': [status(429, { 'retry-after': '3600' }), /429/, 1],
  'a web page': [whole('Sign in', { 'content-type': 'text/html; charset=utf-8' }), /web page/, 1],
  'an unlabelled web page': [whole('\n<!DOCTYPE html><p>Sign in'), /web page/, 1],
  'a wrong checksum': [whole(UPPER), /does not match its checksum/, 1],
  'a redirect loop': [status(302, { location: '/letters' }), /loop/, 11],
};
for (const [fault, [handler, message, count]] of Object.entries(FAILURES)) {
  test(`${fault} fails and leaves nothing`, async (t) => {
    const { get, folder, requests } = await fixture(t, handler);
    await t.throwsAsync(get({ sha256: sha256(CONTENT) }), { code: 'DOWNLOAD_FAILED', message });
    t.is(requests.length, count);
    t.deepEqual(await readdir(folder), []);
  });
}

test.serial('with no network there are no retries', async (t) => {
  const { get, close } = await fixture(t, whole());
  close();
  const { events, onProgress } = recorder();
  await t.throwsAsync(get({ onProgress }), {
    code: 'DOWNLOAD_FAILED',
    message: /cannot be reached.*HTTPS_PROXY/,
  });
  t.deepEqual(events, []);
});

test('credentials follow a redirect within the origin only', async (t) => {
  const store = await serve(t, whole());
  const { get, requests } = await fixture(
    t,
    status(307, { location: 'moved' }),
    status(302, { location: store.url }),
  );
  t.is(await get({ headers: { authorization: 'Bearer secret' } }), CONTENT);
  const sent = [...requests, ...store.requests].map(({ headers }) => headers.authorization);
  t.deepEqual(sent, ['Bearer secret', 'Bearer secret', undefined]);
});

test.serial('HTTP_PROXY is used, except for NO_PROXY', async (t) => {
  const proxy = await serve(t, whole(UPPER));
  setEnv(t, { HTTP_PROXY: new URL(proxy.url).host });
  const proxied = await fixture(t, whole());
  t.is(await proxied.get(), UPPER);
  t.is(proxy.requests[0].url, `${proxied.url}/letters`);
  setEnv(t, { NO_PROXY: '127.0.0.1' });
  t.is(await (await fixture(t, whole())).get(), CONTENT);
});

test.serial('HTTPS_PROXY is asked for a tunnel, and its refusal is explained', async (t) => {
  const { url, server } = await serve(t, whole());
  server.on('connect', (_, socket) => socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n'));
  setEnv(t, { HTTPS_PROXY: url });
  const attempt = download(url.replace('http', 'https'), join(await scratchFolder(t), 'x'), { name: 'x' });
  await t.throwsAsync(attempt, { code: 'DOWNLOAD_FAILED', message: /the proxy wants a password/ });
});

test('a lock has one holder at a time, and is freed by a failure', async (t) => {
  const folder = await scratchFolder(t);
  let holders = 0;
  const hold = async () => {
    t.is(++holders, 1);
    await sleep(5);
    holders--;
    throw new Error('failed');
  };
  const calls = Array.from({ length: 8 }, () => withLock(join(folder, 'model'), hold));
  await Promise.all(calls.map((call) => t.throwsAsync(call, { message: 'failed' })));
  t.deepEqual(await readdir(folder), []);
});

async function assertHeld(t: ExecutionContext, path: string): Promise<void> {
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  await t.throwsAsync(
    withLock(path, async () => {}, options),
    { code: 'ABORTED' },
  );
}

test("another process's lock holds until that process is killed", async (t) => {
  const path = join(await scratchFolder(t), 'model');
  const script = `
    import { withLock } from '${new URL('../../lib/io/lock.ts', import.meta.url)}';
    await withLock(process.argv[1], () => new Promise(() => { console.log('held'); process.stdin.resume(); }));`;
  const holder = spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script, path]);
  t.teardown(() => holder.kill());
  await once(holder.stdout, 'data');
  await assertHeld(t, path);
  holder.kill('SIGKILL');
  t.is(await withLock(path, async () => 'taken'), 'taken');
});

test("another machine's lock holds until its heartbeat stops", async (t) => {
  const folder = await scratchFolder(t);
  await writeTree(folder, { 'model.lock/elsewhere': '' });
  await assertHeld(t, join(folder, 'model'));
  await utimes(join(folder, 'model.lock/elsewhere'), 0, 0);
  t.is(await withLock(join(folder, 'model'), async () => 'taken'), 'taken');
});

test('a lock whose process id has gone to another process is taken over', async (t) => {
  const folder = await scratchFolder(t);
  const lock = join(folder, 'model.lock');
  const [scope, pid, tid] = await withLock(join(folder, 'model'), async () =>
    (await readdir(lock))[0].split('_'),
  );
  await writeTree(lock, { [[scope, pid, tid, 'an-earlier-start', 'id'].join('_')]: '' });
  const controller = new AbortController();
  const options = { signal: controller.signal, onProgress: () => controller.abort() };
  t.is(await withLock(join(folder, 'model'), async () => 'taken', options), 'taken');
});

test('a holder can tell that it has lost its lock', async (t) => {
  const path = join(await scratchFolder(t), 'model');
  await withLock(path, async (confirm) => {
    await confirm();
    await rm(`${path}.lock`, { recursive: true });
    await t.throwsAsync(confirm(), { code: 'FILE_ACCESS', message: /took over/ });
  });
});

test('a process that cannot have the lock still gets what it waited for', async (t) => {
  const folder = await scratchFolder(t);
  const path = join(folder, 'model');
  // A file where the lock goes refuses root too.
  await writeTree(folder, { 'model.lock': '', made: '' });
  const make = async () => t.fail();
  await t.throwsAsync(
    makeOnce(path, () => exists(path), make),
    { code: 'FILE_ACCESS' },
  );
  const madeMeanwhile = async () =>
    (await exists(path)) || rename(join(folder, 'made'), path).then(() => false);
  await t.notThrowsAsync(makeOnce(path, madeMeanwhile, make));
});
