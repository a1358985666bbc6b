import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import test from 'ava';
import { load } from '../../lib/index.js';
import { SERVER_LIMITS } from '../../lib/limits.js';
import { Admission } from '../../lib/server/admission.js';
import { RejectionQueue } from '../../lib/server/rejection-queue.js';
import { start } from '../cli/support.js';
import { scratchFolder } from '../data/support.js';
import { fails, ONE_CORE } from '../tasks/support.js';
import { clientOf, gatedModel, rawClient, started, tinyModel, until } from './support.js';

const WAIT = { text: 'wait' };
const BULK_WAIT = { text: Array(100).fill('wait') };

test('a full queue answers 429 before it reads the body, and bulk work leaves single phrases their places', async (t) => {
  const { model, signals, open } = await gatedModel();
  const { server, call } = await started(t, async () => model, { maxQueue: 2 });
  const held = [call('/predict', BULK_WAIT), call('/predict', BULK_WAIT)];
  await until(() => signals.length === 2);
  const refused = await call('/predict', BULK_WAIT);
  t.deepEqual(
    [refused.status, refused.json.error.code, refused.headers.get('retry-after')],
    [429, 'QUEUE_FULL', '1'],
  );
  t.is((await call('/predict', { text: 'rash' })).json.concept.id, 'S5');

  held.push(call('/predict', WAIT), call('/predict', WAIT));
  await until(() => signals.length === 4);
  const { seen, post, socket } = rawClient(server.url);
  post('', 100);
  await until(() => seen.text.includes('QUEUE_FULL'));
  socket.destroy();
  t.is((await call('/ready')).status, 200);
  open();
  for (const { status } of await Promise.all(held)) t.is(status, 200);
  t.is((await call('/predict', BULK_WAIT)).status, 200);
});

test('bulk requests are also bounded by their weight, of which no one request takes all', (t) => {
  const admission = new Admission(512);
  const reservations = Array.from({ length: 8 }, () => ({ weight: 0 }));
  const admitted = reservations.filter((reservation) => admission.admit(reservation, Infinity));
  t.is(admitted.length, SERVER_LIMITS.queuedPhrases / SERVER_LIMITS.requestPhrases);
  t.true(admission.admit(reservations[7], 1));
  for (const reservation of [...reservations, ...reservations]) admission.release(reservation);
  t.deepEqual(admission.lanes, { small: { requests: 0, weight: 0 }, bulk: { requests: 0, weight: 0 } });
});

test('while connections come, refusals go out a few a turn and in order, and only so many wait', async (t) => {
  const [rejections, sent] = [new RejectionQueue(), []];
  rejections.add(() => sent.push('at once'));
  rejections.noteConnection();
  for (let number = 0; number < 4098; number++) rejections.add(() => sent.push(number));
  t.deepEqual(sent.splice(0), ['at once', 4096, 4097]);
  for (let turn = 1; turn <= 10; turn++) {
    await setImmediate();
    t.is(sent.length, 16 * turn);
    rejections.noteConnection();
  }
  await until(() => sent.length === 4096);
  t.deepEqual(sent, [...Array(4096).keys()]);
});

test('a client that leaves has its work dropped and its places freed, pipelined or half sent', async (t) => {
  const { model, signals, open } = await gatedModel();
  const { server, metric, notices } = await started(t, async () => model);
  const { post, socket } = rawClient(server.url);
  for (let count = 0; count < 3; count++) post(JSON.stringify(WAIT));
  post('{"text', 100);
  await until(
    async () => signals.length === 3 && (await metric('bertmcn_queue_requests{lane="small"}')) === 4,
  );
  t.false(signals.some(({ aborted }) => aborted));
  socket.destroy();
  await until(() => signals.every(({ aborted }) => aborted));
  open();
  t.is(await metric('bertmcn_queue_requests{lane="small"}'), 0);
  t.is(await metric('bertmcn_request_duration_seconds_count{operation="predict",status="499"}'), 4);
  t.deepEqual(notices, []);
});

test('reloads under load drop no request, and one that fails leaves the old model', async (t) => {
  const folder = join(scratchFolder({}), 'model');
  await using first = await tinyModel({ output: folder });
  await using second = await first.update({ overrides: [{ text: 'rash', concept: 'S1' }] });
  const opened = [];
  const open = async () => opened[opened.push(await load(folder, ONE_CORE)) - 1];
  const { server, call, notices } = await started(t, open);
  const answers = new Set<string>();
  let isAsking = true;
  async function ask(path: string): Promise<void> {
    while (isAsking) {
      const { status, json } = await call(path, { text: Array(40).fill('rash') });
      for (const one of status === 200 ? json.flat() : [json])
        answers.add(`${one.concept?.id} ${one.modelId}`);
    }
  }
  const asking = Promise.all(['/predict', '/predict', '/annotate', '/annotate'].map(ask));
  await until(() => answers.size > 0);
  for (const model of [second, first, second]) {
    await model.save(folder);
    const { modelId } = model.info;
    const [{ json }, direct] = await Promise.all([
      call('/reload', undefined, { method: 'POST' }),
      server.reload(),
    ]);
    t.deepEqual([json, direct], [{ modelId }, { modelId }]);
    t.is((await call('/predict', { text: 'rash' })).json.modelId, modelId);
  }
  rmSync(join(folder, 'head.safetensors'));
  t.is((await call('/reload', {})).status, 500);
  t.regex(notices.at(-1), /reload failed.*head\.safetensors/);
  await until(() => answers.size > 1);
  isAsking = false;
  await asking;
  t.deepEqual([...answers], [`S5 ${first.info.modelId}`, `S1 ${second.info.modelId}`]);
  for (const old of opened.slice(0, -1)) await fails(t, old.predict('a'), 'DISPOSED');
});

test('close answers what is under way, takes no new connection, and does not wait for idle ones', async (t) => {
  const { model, signals, open } = await gatedModel();
  const { server, call } = await started(t, async () => model);
  const [idle, late, slow] = [rawClient(server.url), rawClient(server.url), rawClient(server.url)];
  slow.post('{"text":', 15);
  const held = call('/predict', WAIT);
  await until(() => signals.length === 1);
  const closing = server.close();
  await until(() =>
    once(rawClient(server.url).socket, 'connect').then(
      () => false,
      () => true,
    ),
  );
  late.socket.write('GET /ready HTTP/1.1\r\nHost: x\r\n\r\n');
  slow.socket.write('"rash"}');
  await Promise.all([once(late.socket, 'close'), once(slow.socket, 'close')]);
  t.regex(late.seen.text, /^HTTP\/1.1 503/);
  t.regex(slow.seen.text, /^HTTP\/1.1 200.*"S5"/s);
  open();
  const { status, headers } = await held;
  t.deepEqual([status, headers.get('connection')], [200, 'close']);
  await Promise.all([closing, once(idle.socket, 'close')]);
  await fails(t, model.predict('a'), 'DISPOSED');
});

test('bertmcn serve takes its key from the environment, reloads on SIGHUP and drains on SIGTERM', async (t) => {
  const folder = join(scratchFolder({}), 'model');
  await using first = await tinyModel({ output: folder });
  const { child, ended, reported } = start(['serve', folder, '--port', '0', '--threads', '1'], {
    BERTMCN_API_KEY: 'key',
  });
  t.teardown(() => child.kill('SIGKILL'));
  const [[line]] = await Promise.all([once(child.stdout, 'data'), reported(/review page/)]);
  const url = line.trim().split(' ').at(-1);
  const { call, metric } = clientOf(url, { authorization: 'Bearer key' });
  t.is((await clientOf(url).call('/model')).status, 401);
  t.true((await metric('process_resident_memory_bytes')) > 1e7);

  await using second = await first.update({ retire: ['S5'] });
  await second.save(folder);
  child.kill('SIGHUP');
  await reported(new RegExp(`Now serving model ${second.info.modelId}`));
  const text = Array.from({ length: 10_000 }, (_, at) => `private ${at}`);
  let isAnswered = false;
  const bulk = call('/predict', { text }).finally(() => (isAnswered = true));
  await until(async () => isAnswered || (await metric('bertmcn_queue_requests{lane="bulk"}')) === 1);
  child.kill('SIGTERM');
  t.is((await bulk).json.length, text.length);
  const { status, stdout, stderr } = await ended;
  t.is(status, 0);
  t.notRegex(stdout + stderr, /private/);
});
