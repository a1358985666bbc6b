import test from 'ava';
import { Encoder } from '../../../lib/model/encoder.js';
import { EncoderTrainer } from '../../../lib/model/encoder-trainer.js';
import { measureFreeMemory, requireMemoryForEncoder } from '../../../lib/model/memory.js';
import { openPretrained } from '../../../lib/pretrained/index.js';
import { scratchFolder } from '../../data/support.js';
import { fails, ONE_CORE, TINY_BERT } from '../../tasks/support.js';

const MACHINE = {
  'proc/meminfo': 'MemTotal:  9000 kB\nMemAvailable:  8000 kB\nSwapFree:  0 kB\n',
  'proc/self/status': 'VmSize:\t 3000 kB\nRssAnon:\t 1000 kB\n',
  'proc/self/limits': 'Max address space         unlimited            unlimited            bytes\n',
};
const LIMIT = `${5000 * 1024}\n`;

test('the free memory is the least that the machine, ulimit and any cgroup above the process leave', async (t) => {
  const container = "the container's limit";
  for (const [files, kilobytes, bound] of [
    [{}, 8000, 'the machine'],
    [{ 'proc/self/limits': `Max address space   ${5000 * 1024}   unlimited   bytes\n` }, 2000, 'ulimit -v'],
    [{ 'proc/self/cgroup': '0::/\n', 'sys/fs/cgroup/memory.max': 'max\n' }, 8000, 'the machine'],
    [
      {
        'proc/self/cgroup': '0::/a/b\n',
        'sys/fs/cgroup/a/b/memory.max': 'max\n',
        'sys/fs/cgroup/a/memory.max': LIMIT,
      },
      4000,
      container,
    ],
    [
      {
        'proc/self/cgroup': '4:memory:/docker/1\n0::/\n',
        'sys/fs/cgroup/memory/memory.limit_in_bytes': LIMIT,
      },
      4000,
      container,
    ],
  ]) {
    t.deepEqual(await measureFreeMemory(scratchFolder({ ...MACHINE, ...files })), {
      bytes: kilobytes * 1024,
      bound,
    });
  }
  t.is((await measureFreeMemory(scratchFolder({}))).bytes, Infinity);
});

test('an encoder or a step that no machine could hold is refused with advice', async (t) => {
  const pretrained = await openPretrained(TINY_BERT);
  const vast = { ...pretrained.config, hiddenSize: 2 ** 22 };
  await fails(
    t,
    requireMemoryForEncoder(vast, ONE_CORE, { freeze: false }),
    'OUT_OF_MEMORY',
    /needs at least [\d.]+ GB.*freeze more layers/,
  );
  await t.notThrowsAsync(requireMemoryForEncoder(vast, { device: 'cuda:0', threads: 1 }, { freeze: false }));

  const settings = { pooling: 'mean', highway: false, maxTokens: 64, placement: ONE_CORE } as const;
  await using encoder = await Encoder.open(pretrained, settings, {});
  await using trainer = await EncoderTrainer.create(
    encoder,
    {},
    { freeze: false, dropout: false, mixedPrecision: false },
  );
  const admit = (length: number) => trainer.requireMemoryFor({ tokens: { ids: { length } }, targets: {} });
  t.notThrows(() => admit(1000));
  t.throws(() => admit(1e12), { code: 'OUT_OF_MEMORY', message: /step on \d+ tokens.*Lower batchSize/ });
});
