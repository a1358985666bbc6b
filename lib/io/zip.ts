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

/** Unpacks some of a downloaded zip file's entries, as plain files, and checks each. */
export async function unzip(archive: string, destination: string, options: UnzipOptions): Promise<void> {
  const { name, place, signal, onProgress } = options;
  let zip: ZipFile | undefined;
  try {
    zip = await yauzl.openPromise(archive, { autoClose: false });
    const selected = new Map<string, Entry>();
    // yauzl refuses absolute names and names with "..", and entries that are longer than they claim.
    for await (const entry of zip.eachEntry()) {
      const path = entry.fileName.endsWith('/') ? undefined : place(entry.fileName);
      if (path !== undefined) selected.set(join(destination, path), entry);
    }
    const total = [...selected.values()].reduce((sum, entry) => sum + entry.uncompressedSize, 0);
    if (total > LIMITS.archiveBytes) {
      const message = `${archive} unpacks to ${total} bytes, past the limit of ${LIMITS.archiveBytes}.`;
      throw new BertmcnError('LIMIT_EXCEEDED', `${message} Check where it came from.`);
    }
    let done = 0;
    let nextReport = 0;
    async function* reportProgress(chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        throwIfAborted(signal);
        yield chunk;
        done += chunk.length;
        if (done < nextReport && done < total) continue;
        nextReport = done + REPORT_EVERY_BYTES;
        onProgress?.({ type: 'download', name, done, total });
      }
    }
    for (const [path, entry] of selected) {
      await mkdir(dirname(path), { recursive: true });
      await pipeline(reportProgress(entryBytes(zip, entry)), createWriteStream(path));
    }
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
