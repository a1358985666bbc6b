import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import yauzl from 'yauzl';
import yazl from 'yazl';
import type { Random } from '../../lib/training/random.js';
import type { Input } from './targets.js';

// Mutations work on the bytes read as Latin-1 text, which has one character per byte.

/** Strings that have a special meaning in at least one of the formats. */
const TOKENS = [
  ...'\0\t\n\r "\'\\|$,;:=!#&<>[]{}()/._-+0\xa0\xff',
  ...['\r\n', '""', '||', '\xef\xbb\xbf', '\xf0\x9f\xa4\x95', '\\ud800', '_x0000_', '&#0;', ']]>', '<a>'],
  ...['null', 'NaN', 'true', '[]', '{}', '{"a":', '__proto__', 'constructor', 'sep=;', '[Term]', 'http://'],
  ...['\\"', ' |a|', 'E+07', '<f/>', '[h]', '?/?', 'XFD1048576'],
  ...['\xff\xff\xff\xff', '\xff\xff\xff\x7f', '\0\0\0\0', '\x94', '\x85', 'h\x01'],
];
const NUMBERS = ['0', '1', '-1', '1.5', '1e999', '65536', '1048576', '4294967296', '9007199254740993'];
/** Most mutations land in this many first bytes, where weight files describe their tensors. */
const HEAD_BYTES = 6000;
/** A run this long makes a quadratic algorithm take seconds. */
const LONG_RUN = 200_000;

type Change = (text: string, random: Random, at: number) => string;

const pick = <Item>(items: readonly Item[], random: Random) => items[random.below(items.length)];
const splice = (text: string, at: number, length: number, inserted = '') =>
  text.slice(0, at) + inserted + text.slice(at + length);
const shortLength = (random: Random) => 1 + random.below(2 ** random.below(8));

/** Replaces the next match of `pattern`. */
function atNext(pattern: RegExp, replace: (found: string, text: string, random: Random) => string): Change {
  return (text, random, at) =>
    text.slice(0, at) + text.slice(at).replace(pattern, (found) => replace(found, text, random));
}

/** Replaces a match with another from the same file. */
function swap(pattern: RegExp): Change {
  return atNext(pattern, (_, text, random) => pick(text.match(new RegExp(pattern, 'g')) ?? [''], random));
}

const CHANGES: Change[] = [
  (text, random, at) => splice(text, at, 1, String.fromCharCode(random.below(256))),
  (text, random, at) =>
    splice(text, at, 1, String.fromCharCode(text.charCodeAt(at) ^ (1 << random.below(8)))),
  (text, random, at) => splice(text, at, shortLength(random)),
  (text, random, at) => splice(text, at, random.below(2), pick(TOKENS, random)),
  (text, random, at) => splice(text, random.below(text.length), 0, text.slice(at, at + shortLength(random))),
  (text, _, at) => text.slice(0, at),
  atNext(/\d+/, (_, __, random) => pick(NUMBERS, random)),
  atNext(/[\w.:]+/, (_, __, random) => pick(['', ...TOKENS], random)),
  atNext(/"[^"\n]{0,80}"(?=[,}\]\n])/, (_, __, random) =>
    pick(['null', '1', '[]', '{}', '""', '" "'], random),
  ),
  swap(/[\w.:]+/),
  swap(/\n[^\n]*/),
  swap(/<[^<>]*>/),
];

const lengthen: Change = (text, random, at) => {
  const unit = pick(
    [' ', text.charAt(at), pick(TOKENS, random), text.slice(at, at + shortLength(random))],
    random,
  );
  return splice(text, at, 0, ''.padEnd(LONG_RUN - (LONG_RUN % (unit.length || 1)), unit));
};

function changed(bytes: Buffer, random: Random): Buffer {
  let text = bytes.toString('latin1');
  for (let count = 1 + random.below(3); count > 0; count--) {
    const at = random.below(random.below(8) ? Math.min(text.length, HEAD_BYTES) : text.length);
    text = (count === 1 && random.below(8) === 0 ? lengthen : pick(CHANGES, random))(text, random, at);
  }
  return Buffer.from(text, 'latin1');
}

export async function unzipped(bytes: Buffer): Promise<Input['files']> {
  const zip = await yauzl.fromBufferPromise(bytes);
  const files: Input['files'] = [];
  for await (const entry of zip.eachEntry()) {
    if (!entry.fileName.endsWith('/'))
      files.push([entry.fileName, await buffer(await zip.openReadStreamPromise(entry))]);
  }
  return files;
}

export function zipped(files: Input['files'], compress = true): Promise<Buffer> {
  const zip = new yazl.ZipFile();
  for (const [name, bytes] of files) zip.addBuffer(bytes, name, { compress, mtime: new Date(2000, 0) });
  zip.end();
  return buffer(zip.outputStream);
}

/**
 * Mutates a file. A container is usually unpacked, mutated and repacked, since a damaged one is rejected
 * early.
 */
async function mutated(name: string, bytes: Buffer, random: Random): Promise<Buffer> {
  if (random.below(5) === 0) return changed(bytes, random);
  if (name.endsWith('.safetensors') && bytes.length >= 8) {
    const end = 8 + bytes.readUInt32LE();
    const [length, header] = [Buffer.alloc(8), changed(bytes.subarray(8, end), random)];
    length.writeUInt32LE(header.length);
    return Buffer.concat([length, header, bytes.subarray(end)]);
  }
  if (bytes.toString('latin1', 0, 2) === 'PK') {
    const repack = async () =>
      zipped(await mutatedFiles(await unzipped(bytes), random), !name.endsWith('.bin'));
    return repack().catch(() => changed(bytes, random));
  }
  const wrapping = random.below(40);
  if (wrapping === 0) return changed(gzipSync(bytes), random);
  return changed(wrapping === 1 ? Buffer.from(`\uFEFF${bytes}`, 'utf16le') : bytes, random);
}

async function mutatedFiles(files: Input['files'], random: Random): Promise<Input['files']> {
  const main = files.findIndex(([name]) => /(data\.pkl|sheet1\.xml)$/.test(name));
  const index = main >= 0 && random.below(2) ? main : random.below(files.length);
  if (files.length > 1 && random.below(30) === 0) return files.toSpliced(index, 1);
  const [name, bytes] = files[index];
  return files.with(index, [name, await mutated(name, bytes, random)]);
}

/** The input with one of its files damaged. */
export async function mutate(input: Input, random: Random): Promise<Input> {
  return { ...input, files: await mutatedFiles(input.files, random) };
}
