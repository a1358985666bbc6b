import { createReadStream } from 'node:fs';
import { addAbortSignal, pipeline, Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { dataError, fileError, systemCode, throwIfAborted } from '../errors.js';
import { UNPACK_FIRST } from '../io/archive.js';
import { requireExpansion } from '../io/bounds.js';

export type Source = string | Readable;

const CHUNK_BYTES = 2 ** 16;
const HEAD_BYTES = 512;

/** A source's name in messages. */
export function sourceName(source: Source): string {
  if (typeof source === 'string') return source;
  if ('path' in source && typeof source.path === 'string') return source.path;
  return 'fd' in source && source.fd === 0 ? 'standard input' : 'the input';
}

export interface Preview<Item> {
  head: Item[];
  /** Every item, the head included. It can be read once. */
  all: AsyncIterable<Item>;
  /** Releases the source, whether or not `all` was read. */
  close(): Promise<void>;
}

/** Reads ahead into `head` until `isEnough` returns true. `all` replays those items before the rest. */
export async function preview<Item>(
  items: AsyncIterable<Item>,
  isEnough: (item: Item) => boolean,
): Promise<Preview<Item>> {
  const iterator = items[Symbol.asyncIterator]();
  const head: Item[] = [];
  for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
    head.push(next.value);
    if (isEnough(next.value)) break;
  }
  const close = async () => void (await iterator.return?.());
  async function* all(): AsyncGenerator<Item> {
    try {
      yield* head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await close();
    }
  }
  return { head, all: all(), close };
}

export interface Bytes extends Omit<Preview<Buffer>, 'head'> {
  name: string;
  /** The first bytes, enough to tell the format and the encoding. */
  start: Buffer;
  gzipped: boolean;
}

/** Opens a file or a stream, and unpacks it if it is gzipped. */
export async function openBytes(source: Source, signal?: AbortSignal): Promise<Bytes> {
  throwIfAborted(signal);
  const name = sourceName(source);
  const open = async (chunks: AsyncIterable<Buffer>, gzipped: boolean): Promise<Bytes> => {
    let size = 0;
    const { head, all, close } = await preview(chunks, (chunk) => {
      size += chunk.length;
      return size >= HEAD_BYTES;
    });
    return { name, start: Buffer.concat(head).subarray(0, HEAD_BYTES), gzipped, all, close };
  };
  const stream = typeof source === 'string' ? createReadStream(source) : source;
  const raw = await open(chunksOf(stream, name, signal), false);
  if (raw.start[0] !== 0x1f || raw.start[1] !== 0x8b) return raw;
  // A gzip file inside a zip file is compressed twice, so expansion is measured against its size in the zip.
  const stored = 'storedBytes' in stream ? Number(stream.storedBytes) : Infinity;
  return open(gunzipped(raw, stored, signal), true);
}

async function* gunzipped({ name, all }: Bytes, stored: number, signal?: AbortSignal): AsyncIterable<Buffer> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  // Any failure in the pipeline destroys `gunzip`, so the loop below reports it.
  pipeline(Readable.from(all), gunzip, () => {});
  let size = 0;
  for await (const chunk of chunksOf(gunzip, name, signal)) {
    size += chunk.length;
    requireExpansion(size, Math.min(stored, gunzip.bytesWritten), name, UNPACK_FIRST);
    yield chunk;
  }
}

async function* chunksOf(stream: Readable, name: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of signal ? addAbortSignal(signal, stream) : stream) {
      const bytes: Buffer = Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk);
      for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
        // An in-memory stream never waits for I/O, so it would block the event loop without this.
        await setImmediate();
        throwIfAborted(signal);
        yield bytes.subarray(at, at + CHUNK_BYTES);
      }
    }
  } catch (error) {
    throwIfAborted(signal);
    if (systemCode(error)?.startsWith('Z_')) {
      throw dataError(name, undefined, 'its gzip data is damaged or cut off. Get a fresh copy of it.');
    }
    throw fileError(error, 'read', name);
  }
}
