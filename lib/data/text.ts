import { rowTooLong } from '../io/bounds.js';
import { LIMITS } from '../limits.js';
import { type Bytes, openBytes, type Source } from './bytes.js';
import { createDecoder } from './encoding.js';

export interface TextOptions {
  /** Any name that iconv-lite knows. By default it is detected. */
  encoding?: string;
  signal?: AbortSignal;
}

/** CR CR LF is what a program on Windows writes when it translates line endings twice. */
const LINE_BREAK = /\r\r\n|\r\n|\r|\n/;

/** The text of a file or a stream, gzipped or not, in chunks and without a byte-order mark. */
export async function* readText(source: Source, options: TextOptions = {}): AsyncIterable<string> {
  yield* textOf(await openBytes(source, options.signal), options.encoding);
}

/** Yields the lines of a file or a stream in batches, blank lines included. */
export async function* readLines(source: Source, options: TextOptions = {}): AsyncIterable<string[]> {
  yield* linesOf(await openBytes(source, options.signal), options.encoding);
}

/** Visits every line of a file or a stream, with its number from 1. */
export async function forEachLine(
  source: Source,
  options: TextOptions,
  visit: (text: string, line: number) => void,
): Promise<void> {
  let line = 0;
  for await (const lines of readLines(source, options)) for (const text of lines) visit(text, ++line);
}

async function* textOf(bytes: Bytes, encoding?: string): AsyncIterable<string> {
  try {
    const decoder = createDecoder(bytes.name, bytes.start, encoding);
    let isFirst = true;
    const withoutBom = (text: string) => (isFirst ? text.replace(/^\uFEFF+/, '') : text);
    for await (const chunk of bytes.all) {
      const text = withoutBom(decoder.write(chunk));
      if (text === '') continue;
      isFirst = false;
      yield text;
    }
    const rest = withoutBom(decoder.end() ?? '');
    if (rest !== '') yield rest;
  } finally {
    await bytes.close();
  }
}

export async function* linesOf(bytes: Bytes, encoding?: string): AsyncIterable<string[]> {
  let count = 0;
  let partial = '';
  let partialBytes = 0;
  let heldReturns = '';
  for await (const chunk of textOf(bytes, encoding)) {
    const text = heldReturns + chunk;
    // Trailing CRs are held back, because the next chunk may begin with the rest of the line ending.
    heldReturns = text.endsWith('\r\r') ? '\r\r' : text.endsWith('\r') ? '\r' : '';
    const lines = text
      .slice(0, text.length - heldReturns.length)
      .split(text.includes('\r') ? LINE_BREAK : '\n');
    partialBytes += Buffer.byteLength(lines[0]);
    if (partialBytes > LIMITS.rowBytes) throw rowTooLong(bytes.name, count + 1);
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    if (lines.length === 0) continue;
    partialBytes = Buffer.byteLength(partial);
    count += lines.length;
    yield lines;
  }
  const last = (partial + heldReturns).split('\r');
  // DOS tools end a file with Ctrl-Z.
  if (last.at(-1) === '' || last.at(-1) === '\x1a') last.pop();
  if (last.length > 0) yield last;
}
