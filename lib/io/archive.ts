import { crc32 } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { LIMITS } from '../limits.js';
import { limitError, requireExpansion } from './bounds.js';

export const UNPACK_FIRST = 'If you trust it, unpack it first';

/** Lists a zip file's entries, within the limits. yauzl rejects an entry that is longer than its stated size. */
export async function zipEntries(zip: ZipFile, name: string, advice = UNPACK_FIRST): Promise<Entry[]> {
  if (zip.entryCount > LIMITS.archiveEntries)
    throw limitError(name, `it holds more than ${LIMITS.archiveEntries} files. ${advice}`);
  const entries: Entry[] = [];
  let unpacked = 0;
  for await (const entry of zip.eachEntry()) {
    // The total is compared with the whole file's size, because entries can overlap in the file.
    unpacked += entry.uncompressedSize;
    requireExpansion(unpacked, zip.fileSize, name, advice);
    entries.push(entry);
  }
  return entries;
}

/** Streams an entry and verifies its CRC, which yauzl does not. A corrupted id could otherwise pass as another. */
export async function* entryBytes(zip: ZipFile, entry: Entry): AsyncIterable<Buffer> {
  let checksum = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`${entry.fileName} does not match its checksum`);
}
