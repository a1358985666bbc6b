import { type Bytes, openBytes, preview } from '../../data/bytes.js';
import { readLines } from '../../data/text.js';
import { dataError } from '../../errors.js';
import { LIMITS } from '../../limits.js';

interface WordVectors {
  width: number;
  /** By the word in lower case. */
  vectors: Map<string, Float32Array>;
}

/** Keeps a word's vector if it is wanted. A lower-case entry wins over other spellings; otherwise the first does. */
type Keep = (word: string, read: () => Float32Array) => void;

const HEADER = /^\s*(\d+)[ \t]+(\d+)\s*$/;
const FORMATS = 'Give a word2vec file (text or binary) or a GloVe file.';
/** Enough of a file to hold its header and first vector. */
const PREVIEW_BYTES = 4096;
const MAX_WORD_BYTES = 1000;

function checkWidth(width: number, file: string, line: number): number {
  if (width >= 2 && width <= LIMITS.wordVectorWidth) return width;
  throw dataError(file, line, `expected a word and 2 to ${LIMITS.wordVectorWidth} numbers. ${FORMATS}`);
}

function checkCount(found: number, promised: number | undefined, file: string): void {
  if (promised === undefined || found >= promised) return;
  const cause = `it ends after ${found} of its ${promised} words`;
  throw dataError(file, undefined, `${cause}. Get a fresh copy of it.`);
}

async function readTextVectors(file: string, keep: Keep, signal?: AbortSignal): Promise<number> {
  let [line, count, width] = [0, 0, 0];
  let promised: number | undefined;
  for await (const lines of readLines(file, { signal })) {
    for (const text of lines) {
      line++;
      if (text.trim() === '') continue;
      const header = width === 0 && HEADER.exec(text);
      if (header) {
        [promised, width] = [Number(header[1]), checkWidth(Number(header[2]), file, line)];
        continue;
      }
      const fields = () => text.trim().split(/[ \t]+/);
      width ||= checkWidth(fields().length - 1, file, line);
      const read = () => {
        const vector = Float32Array.from(fields().slice(1), Number);
        if (vector.length === width && vector.every(Number.isFinite)) return vector;
        throw dataError(file, line, `expected a word and ${width} numbers. ${FORMATS}`);
      };
      // Some of GloVe's entries are several words, such as "at name@domain.com".
      const [, word, next] = /^[ \t]*([^ \t]+)[ \t]*([^ \t]*)/.exec(text) ?? ['', '', ''];
      if (count++ === 0) read();
      if (!Number.isNaN(Number(next)) || fields().length <= width + 1) keep(word, read);
    }
  }
  checkCount(count, promised, file);
  return checkWidth(width, file, 1);
}

/** After its header line, each entry is a word, a space and the floats' bytes. */
async function readBinaryVectors(
  bytes: Pick<Bytes, 'all' | 'name'>,
  header: RegExpExecArray,
  keep: Keep,
): Promise<number> {
  const width = checkWidth(Number(header[2]), bytes.name, 1);
  let [pending, start, count] = [Buffer.alloc(0), header.input.length + 1, 0];
  for await (const chunk of bytes.all) {
    pending = Buffer.concat([pending, chunk]);
    for (let space = pending.indexOf(' ', start); space >= 0; space = pending.indexOf(' ', start)) {
      if (space + 1 + 4 * width > pending.length) break;
      count++;
      keep(pending.toString('utf8', start, space).trim(), () => {
        const vector = Float32Array.from({ length: width }, (_, at) =>
          pending.readFloatLE(space + 1 + 4 * at),
        );
        if (vector.every(Number.isFinite)) return vector;
        throw dataError(bytes.name, undefined, `word ${count} has a vector that is not finite. ${FORMATS}`);
      });
      start = space + 1 + 4 * width;
    }
    [pending, start] = [pending.subarray(start), Math.max(0, start - pending.length)];
    if (pending.length > MAX_WORD_BYTES + 4 * width) {
      throw dataError(bytes.name, undefined, `word ${count + 1} does not end. ${FORMATS}`);
    }
  }
  checkCount(count, Number(header[1]), bytes.name);
  return width;
}

/** Streams a word2vec or GloVe file, gzipped or not, and keeps the vectors of the `wanted` lower-case words. */
export async function readWordVectors(
  file: string,
  wanted: Set<string>,
  signal?: AbortSignal,
): Promise<WordVectors> {
  const vectors = new Map<string, Float32Array>();
  const exact = new Set<string>();
  const keep: Keep = (word, read) => {
    const lower = word.toLowerCase();
    if (!wanted.has(lower) || exact.has(lower) || (word !== lower && vectors.has(lower))) return;
    vectors.set(lower, read());
    if (word === lower) exact.add(lower);
  };
  const bytes = await openBytes(file, signal);
  try {
    let size = 0;
    const { head, all } = await preview(bytes.all, ({ length }) => {
      size += length;
      return size >= PREVIEW_BYTES;
    });
    const [first, ...rest] = Buffer.concat(head).toString('latin1', 0, PREVIEW_BYTES).split('\n');
    const header = HEADER.exec(first);
    const firstVector = rest.find((line) => line.trim() !== '') ?? '';
    const isBinary =
      header &&
      !/^\s*\S+[ \t]+[-+\d.eE]+[ \t][-+\d.eE \t\r]*$/.test(firstVector) &&
      /[^ -~\t\r]/.test(rest.join('').replace(/^\S+/, ''));
    const width = isBinary
      ? await readBinaryVectors({ all, name: file }, header, keep)
      : await readTextVectors(file, keep, signal);
    return { width, vectors };
  } finally {
    await bytes.close();
  }
}
