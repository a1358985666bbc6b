import { crc32 } from 'node:zlib';
import type { Entry, ZipFile } from 'yauzl';
import { limitError, requireExpansion } from '../io/bounds.js';
import { LIMITS } from '../limits.js';

export const UNPACK_FIRST = 'If you trust it, unpack it first';

/** A zip file's entries. Their stated sizes can be trusted, since yauzl fails an entry that is longer. */
export async function zipEntries(zip: ZipFile, name: string, advice = UNPACK_FIRST): Promise<Entry[]> {
  if (zip.entryCount > LIMITS.archiveEntries)
    throw limitError(name, `it holds more than ${LIMITS.archiveEntries} files. ${advice}`);
  const entries: Entry[] = [];
  let unpacked = 0;
  for await (const entry of zip.eachEntry()) {
    // Against the whole file's size, because entries can share their bytes.
    unpacked += entry.uncompressedSize;
    requireExpansion(unpacked, zip.fileSize, name, advice);
    entries.push(entry);
  }
  return entries;
}

/** An entry's bytes. yauzl leaves the checksum alone, so a damaged code would pass for another one. */
export async function* entryBytes(zip: ZipFile, entry: Entry): AsyncIterable<Buffer> {
  let checksum = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`${entry.fileName} does not match its checksum`);
}
