import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import yazl from 'yazl';
import { unzip } from '../../lib/io/zip.js';
import { Random } from '../../lib/training/random.js';
import { scratchFile } from '../data/support.js';

/** `actual`, but with each number that is close to its counterpart in `expected` replaced by that, for `deepEqual`. */
export function closeTo(actual: unknown, expected: unknown, tolerance: number): unknown {
  if (typeof actual === 'number' && typeof expected === 'number')
    return Math.abs(actual - expected) <= tolerance ? expected : actual;
  if (typeof actual !== 'object' || actual === null) return actual;
  if (Array.isArray(actual)) return actual.map((item, at) => closeTo(item, expected?.[at], tolerance));
  return Object.fromEntries(
    Object.entries(actual).map(([key, value]) => [key, closeTo(value, expected?.[key], tolerance)]),
  );
}

/** Posts with targets for the annotator's spans, attributes and links. Each word is one token of the tiny encoder. */
export function annotatedPosts(count: number) {
  const random = new Random(1, 'posts');
  return Array.from({ length: count }, (_, index) => {
    const [finding] = random.sample(['migraine', 'vertigo', 'rash', 'nausea'], 1);
    const isDenied = index % 3 === 0;
    const text = isDenied ? `no ${finding} at night` : `tummy so ${finding}`;
    const spanOf = (word: string) => ({ start: text.indexOf(word), end: text.indexOf(word) + word.length });
    const mentions = isDenied
      ? [{ ...spanOf(finding), negated: true, role: null }]
      : [
          { ...spanOf('tummy'), kind: 'drug' },
          { ...spanOf(finding), negated: false, role: 'reaction', drugs: [0] },
        ];
    return { text, mentions };
  });
}

/** Copies a TorchScript file with the device that tracing on a GPU would have written, in its code and its tensors. */
export async function asIfTracedOnGpu(file: string): Promise<string> {
  const folder = scratchFile('unpacked');
  await unzip(file, folder, { name: file, place: (entry) => entry });
  const zip = new yazl.ZipFile();
  for (const entry of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
    if (!statSync(join(folder, entry)).isFile()) continue;
    let text = readFileSync(join(folder, entry), 'latin1');
    if (entry.endsWith('.py')) text = text.replaceAll('torch.device("cpu")', 'torch.device("cuda:0")');
    // A pickled string is X, its length in four bytes, and its text.
    if (entry.endsWith('.pkl')) text = text.replaceAll('X\x03\0\0\0cpu', 'X\x06\0\0\0cuda:0');
    zip.addBuffer(Buffer.from(text, 'latin1'), entry, { compress: false });
  }
  zip.end();
  const copy = await buffer(zip.outputStream);
  if (!copy.includes('cuda:0')) throw new Error(`${file} names no device.`);
  return scratchFile('traced.pt', copy);
}
