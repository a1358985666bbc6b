import test from 'ava';
import { Encoder } from '../../../lib/model/encoder.js';
import { openPretrained } from '../../../lib/pretrained/index.js';
import { requireMemoryFor } from '../../../lib/training/footprint.js';
import { measureRoom } from '../../../lib/training/memory.js';
import { Trainee } from '../../../lib/training/trainee.js';
import { scratchFolder } from '../../data/support.js';
import { fails, ONE_CORE, TINY_BERT } from '../../tasks/support.js';

const MACHINE = {
  'proc/meminfo': 'MemTotal:  9000 kB\nMemAvailable:  8000 kB\nSwapFree:  0 kB\n',
  'proc/self/status': 'VmSize:\t 3000 kB\nRssAnon:\t 1000 kB\n',
  'proc/self/limits': 'Max address space         unlimited            unlimited            bytes\n',
};
const LIMIT = `${5000 * 1024}\n`;

test('the room is the least that the machine, ulimit and any cgroup above the process leave', async (t) => {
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
    t.deepEqual(await measureRoom(scratchFolder({ ...MACHINE, ...files })), {
      bytes: kilobytes * 1024,
      bound,
    });
  }
  t.is((await measureRoom(scratchFolder({}))).bytes, Infinity);
});

test('an encoder or a step that no machine could hold is refused with advice', async (t) => {
  const checkpoint = await openPretrained(TINY_BERT);
  const vast = { ...checkpoint.config, hiddenSize: 2 ** 22 };
  await fails(
    t,
    requireMemoryFor(vast, ONE_CORE, {}),
    'OUT_OF_MEMORY',
    /needs at least [\d.]+ GB.*freeze more layers/,
  );
  await t.notThrowsAsync(requireMemoryFor(vast, { device: 'cuda:0', threads: 1 }, {}));

  const settings = { pooling: 'mean', highway: false, maxTokens: 64, placement: ONE_CORE } as const;
  await using encoder = await Encoder.open(checkpoint, settings, {});
  await using trainee = await Trainee.of(encoder, { dropout: false, mixedPrecision: false });
  const admit = (length: number) => trainee.admit({ ids: { length } }, {});
  t.notThrows(() => admit(1000));
  t.throws(() => admit(1e12), { code: 'OUT_OF_MEMORY', message: /step on \d+ tokens.*Lower batchSize/ });
});
