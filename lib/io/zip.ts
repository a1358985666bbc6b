import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { BertmcnError, fileError, messageOf, throwIfAborted } from '../errors.js';
import { LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { entryBytes } from './archive.js';

const REPORT_EVERY_BYTES = 4 * 2 ** 20;

interface UnzipOptions extends ProgressOptions {
  /** The name of what is being unpacked, for messages. */
  name: string;
  /** An entry's path under the destination, or `undefined` to leave it out. */
  place: (entry: string) => string | undefined;
}

async function select(zip: ZipFile, place: UnzipOptions['place']): Promise<Map<string, Entry>> {
  const selected = new Map<string, Entry>();
  // yauzl refuses absolute names and names with "..", and entries that are longer than they claim.
  for await (const entry of zip.eachEntry()) {
    const path = entry.fileName.endsWith('/') ? undefined : place(entry.fileName);
    if (path !== undefined) selected.set(path, entry);
  }
  return selected;
}

async function extract(zip: ZipFile, entry: Entry, path: string, advance: (bytes: number) => void) {
  await mkdir(dirname(path), { recursive: true });
  async function* chunks() {
    for await (const chunk of entryBytes(zip, entry)) {
      advance(chunk.length);
      yield chunk;
    }
  }
  await pipeline(chunks, createWriteStream(path));
}

/** Unpacks some of a downloaded zip file's entries, as plain files, and checks each. */
export async function unzip(archive: string, destination: string, options: UnzipOptions): Promise<void> {
  const { name, place, signal, onProgress } = options;
  let zip: ZipFile | undefined;
  try {
    zip = await yauzl.openPromise(archive, { autoClose: false });
    const selected = await select(zip, place);
    const total = [...selected.values()].reduce((sum, entry) => sum + entry.uncompressedSize, 0);
    if (total > LIMITS.archiveBytes) {
      const message = `${archive} unpacks to ${total} bytes, past the limit of ${LIMITS.archiveBytes}.`;
      throw new BertmcnError('LIMIT_EXCEEDED', `${message} Check where it came from.`);
    }
    let done = 0;
    let nextReport = 0;
    const advance = (bytes: number) => {
      throwIfAborted(signal);
      done += bytes;
      if (done < nextReport && done < total) return;
      nextReport = done + REPORT_EVERY_BYTES;
      onProgress?.({ type: 'download', name, done, total });
    };
    for (const [path, entry] of selected) await extract(zip, entry, join(destination, path), advance);
  } catch (error) {
    if (error instanceof BertmcnError) throw error;
    if (error instanceof Error && 'syscall' in error) {
      throw zip ? fileError(error, 'write', destination) : fileError(error, 'read', archive);
    }
    const message = `${archive} is damaged (${messageOf(error)}). Download it again.`;
    throw new BertmcnError('DOWNLOAD_FAILED', message, { cause: error });
  } finally {
    zip?.close();
  }
}
