import { getEventListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import test from 'ava';
import { LIMITS } from '../../lib/limits.js';
import { Backlog } from '../../lib/serving/backlog.js';
import { Batcher } from '../../lib/serving/batcher.js';
import { mapAhead } from '../../lib/serving/map-ahead.js';
import { WeightedSemaphore } from '../../lib/serving/semaphore.js';
import { estimateTokens } from '../../lib/tokenizer/batches.js';
import { collect } from '../data/support.js';

/** Upper-cases letters, four to a batch. A batch with `!` fails, and only calls of one group share a batch. */
function letterBatcher(batchTokens = 12) {
  const batches: string[] = [];
  const load = { running: 0, most: 0 };
  const batcher = new Batcher<number, string>({
    batchTokens,
    tokensOf: (text) => estimateTokens(text, 64),
    compatible: (a, b) => a === b,
    async run(requests) {
      const letters = requests.map(({ item }) => item).join('');
      batches.push(letters);
      load.most = Math.max(load.most, ++load.running);
      await setImmediate();
      load.running--;
      if (letters.includes('!')) throw new Error('the batch failed');
      return [...letters.toUpperCase()];
    },
  });
  const submit = async (letters: string, signal?: AbortSignal, group = 0) =>
    (await batcher.submit([...letters], group, { signal })).join('');
  return { batches, load, submit };
}

test('concurrent calls merge, also when one batch wakes them all', async (t) => {
  const { batches, submit } = letterBatcher();
  const twice = async (letter: string) => (await submit(letter)) + (await submit(letter));
  t.deepEqual(await Promise.all([twice('a'), twice('b'), submit('cd'), submit('')]), ['AA', 'BB', 'CD', '']);
  t.deepEqual(batches, ['abcd', 'ab']);
});

test('long calls take turns, two batches at a time, and a short one is not kept waiting', async (t) => {
  const { batches, load, submit } = letterBatcher();
  const results = await Promise.all([submit('abcdefghijkl'), submit('mnopqrst'), submit('z')]);
  t.deepEqual(results, ['ABCDEFGHIJKL', 'MNOPQRST', 'Z']);
  t.deepEqual(batches, ['abcd', 'mnop', 'zefg', 'qrst', 'hijk', 'l']);
  t.is(load.most, 2);
});

test('bulk batches are short while small calls come, and grow again when they stop', async (t) => {
  const { batches, submit } = letterBatcher(240);
  const bulk = submit('b'.repeat(2000));
  await setImmediate();
  await submit('s');
  const before = batches.findIndex((batch) => batch.includes('s'));
  await submit('s');
  await bulk;
  const sizes = batches.map((batch) => batch.replace('s', '').length);
  t.deepEqual([sizes[0], new Set(sizes.slice(before, before + 64)), sizes.at(-2)], [80, new Set([10]), 80]);
});

test('incompatible calls get batches of their own', async (t) => {
  const { batches, submit } = letterBatcher();
  await Promise.all([submit('a'), submit('b'), submit('c', undefined, 1)]);
  t.deepEqual(batches, ['ab', 'c']);
});

test('a failed batch fails its calls, drops the rest of them, and spares the others', async (t) => {
  const { batches, submit } = letterBatcher();
  const [failing, other] = [submit('!bcdefgh'), submit('wxyz')];
  await t.throwsAsync(failing, { message: 'the batch failed' });
  t.is(await other, 'WXYZ');
  t.is(await submit('a'), 'A');
  t.deepEqual(batches, ['!bcd', 'wxyz', 'a']);
});

test('aborted calls are skipped, and a shared signal has one listener while it is needed', async (t) => {
  const { batches, submit } = letterBatcher();
  const controller = new AbortController();
  const listeners = () => getEventListeners(controller.signal, 'abort').length;
  await submit('a', controller.signal);
  t.is(listeners(), 0);
  const [other, ...aborted] = [submit('z'), submit('b', controller.signal), submit('c', controller.signal)];
  t.is(listeners(), 1);
  controller.abort();
  await Promise.all(
    [...aborted, submit('d', controller.signal)].map((call) => t.throwsAsync(call, { code: 'ABORTED' })),
  );
  t.is(await other, 'Z');
  t.deepEqual([batches, listeners()], [['a', 'z'], 0]);
});

test('a backlog refuses by calls, texts or characters, lets others in beside one huge call, and recovers', (t) => {
  for (const [input, admitted, measure] of [
    ['a', LIMITS.waitingCalls, /calls are waiting/],
    [new Array(1000).fill('a'), LIMITS.waitingTexts / 1000, /texts are waiting/],
    [{ first: 'a'.repeat(600), second: 'b'.repeat(1400) }, LIMITS.waitingCharacters / 2000, /characters/],
    [new Array(2 * LIMITS.waitingTexts).fill('a'), 4, /texts are waiting/],
  ] as const) {
    const backlog = new Backlog();
    const [leave] = Array.from({ length: admitted }, () => backlog.admit(input));
    t.throws(() => backlog.admit('b'), { code: 'QUEUE_FULL', message: measure });
    leave();
    t.notThrows(() => backlog.admit('b'));
  }
});

test('mapAhead keeps order when later items finish first, and reads no further than its window', async (t) => {
  for (const window of [1, 3]) {
    let started = 0;
    const slowly = async (turns: number) => {
      started++;
      for (let turn = 0; turn < turns; turn++) await setImmediate();
      return turns;
    };
    const stream = mapAhead([5, 0, 3, 0, 1, 2, 0], slowly, window);
    t.is((await stream.next()).value, 5);
    await setImmediate();
    t.is(started, window + 1);
    t.deepEqual(await collect(stream), [0, 3, 0, 1, 2, 0]);
  }
});

test('mapAhead takes at most one more item from a slow source after its consumer has left', async (t) => {
  let [read, isClosed] = [0, false];
  async function* slow() {
    try {
      while (true) yield await setImmediate(++read);
    } finally {
      isClosed = true;
    }
  }
  for await (const item of mapAhead(slow(), async (item) => item, 1000)) if (item === 50) break;
  while (!isClosed) await setImmediate();
  t.true(read <= 51);
});

test('a semaphore bounds heavy work, and a waiter that is aborted leaves at once and keeps no permits', async (t) => {
  const semaphore = new WeightedSemaphore();
  const gates: (() => void)[] = [];
  const work = (texts: string[]) => new Promise<string[]>((resolve) => gates.push(() => resolve(texts)));
  const submit = (signal?: AbortSignal) => semaphore.map(['a'.repeat(1_000_000)], work, signal);
  for (let round = 0; round < 2; round++) {
    const controller = new AbortController();
    const [running, waiting] = [[submit(), submit(), submit(), submit()], submit(controller.signal)];
    await setImmediate();
    t.is(gates.length, 4);
    controller.abort();
    await t.throwsAsync(waiting, { code: 'ABORTED' });
    for (const open of gates.splice(0)) open();
    await Promise.all(running);
  }
});

test('small calls and bulk work lead by turns, however much of either waits', async (t) => {
  const { batches, submit } = letterBatcher();
  const bulk = ['a', 'b', 'c'].map((letter) => submit(letter.repeat(20)));
  await Promise.all([...bulk, ...[...'123456789'].map((digit) => submit(digit))]);
  t.deepEqual(batches.slice(0, 4), ['1234', 'aaaa', '5678', 'bbb9']);
});

test('callers that come back one turn apart share a batch, and one that stays away is not waited for', async (t) => {
  const { batches, submit } = letterBatcher(240);
  async function trickle(letters: string) {
    const calls: Promise<string>[] = [];
    for (const letter of letters) {
      calls.push(submit(letter));
      await setImmediate();
    }
    await Promise.all(calls);
  }
  await Promise.all([...'abcd'].map((letter) => submit(letter)));
  await trickle('efgh');
  await trickle('ij');
  await trickle('klm');
  t.deepEqual(batches, ['abcd', 'efgh', 'ij', 'kl', 'm']);
});
