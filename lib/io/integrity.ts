// Detects accidental damage to the files that we write and ship. CRC-32 is fast, and is no defence against forgery.

import { open, readdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { crc32 } from 'node:zlib';
import pMap from 'p-map';
import { z } from 'zod';
import { BertmcnError, type ErrorCode, fileError, throwIfAborted } from '../errors.js';
import { checkJson, exists, readJson } from './files.js';

/** Checksums, by their files' paths in a folder. */
export type FileChecksums = Record<string, string>;

/** How damage is reported. `advice` is a sentence that says what to do. */
interface Failure {
  code: ErrorCode;
  advice: string;
  signal?: AbortSignal;
}

const CHUNK_BYTES = 2 ** 20;
/** Each read waits for a turn of the event loop, which is long on a busy server, so several files are read at once. */
const AT_ONCE = { concurrency: 16 };
/** No part starts with a dot, so the path stays inside its folder. */
const INNER_PATH = /^\w[\w.-]*(\/\w[\w.-]*)*$/;

/** Manifests that release 0.1.0 wrote have neither field. */
const checksumsSchema = z.object({
  checksums: z.record(z.string().regex(INNER_PATH), z.string()).optional(),
  manifestChecksum: z.string().optional(),
});

const toHex = (crc: number) => crc.toString(16).padStart(8, '0');

async function checksumOf(file: string, signal?: AbortSignal): Promise<string> {
  try {
    await using handle = await open(file);
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let crc = 0; ; ) {
      throwIfAborted(signal);
      const { bytesRead } = await handle.read(buffer, 0, CHUNK_BYTES);
      if (bytesRead === 0) return toHex(crc);
      crc = crc32(buffer.subarray(0, bytesRead), crc);
    }
  } catch (error) {
    throw fileError(error, 'read', file);
  }
}

/** The checksums of the files under `folder`, at any depth and in the order of their paths. */
export async function checksumsIn(
  folder: string,
  isWanted: (name: string) => boolean,
): Promise<FileChecksums> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const names = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)))
    .filter((name) => INNER_PATH.test(name) && isWanted(name));
  const checksums = await pMap(names.sort(), (name) => checksumOf(join(folder, name)), AT_ONCE);
  return Object.fromEntries(names.map((name, index) => [name, checksums[index]]));
}

/** Throws if a file in `folder` is missing or has another checksum. */
export async function verifyFiles(
  folder: string,
  checksums: FileChecksums,
  { code, advice, signal }: Failure,
): Promise<void> {
  async function verify([name, expected]: [string, string]): Promise<void> {
    const file = join(folder, name);
    if (!(await exists(file))) throw new BertmcnError(code, `${file} is missing. ${advice}`);
    if ((await checksumOf(file, signal)) !== expected) throw mismatch(file, code, advice);
  }
  await pMap(Object.entries(checksums), verify, AT_ONCE);
}

function mismatch(file: string, code: ErrorCode, advice: string): BertmcnError {
  return new BertmcnError(code, `${file} is damaged or was edited: its checksum does not match. ${advice}`);
}

/** It covers the values, so a manifest may be indented in any way. */
function checksumOfValues(manifest: object): string {
  return toHex(crc32(JSON.stringify({ ...manifest, manifestChecksum: undefined })));
}

/** Writes a folder's manifest, last of its files, with the checksums of the others and of its own values. */
export async function writeManifest(file: string, values: object): Promise<void> {
  const folder = dirname(file);
  const manifest = { ...values, checksums: await checksumsIn(folder, (name) => join(folder, name) !== file) };
  const text = JSON.stringify({ ...manifest, manifestChecksum: checksumOfValues(manifest) }, null, 2);
  await writeFile(file, `${text}\n`);
}

/** Verifies the manifest `file` and the files that it lists. One without checksums passes. */
export async function verifyFolder(file: string, failure: Failure): Promise<void> {
  const manifest = await readJson(file, z.unknown(), failure.code);
  const { checksums, manifestChecksum } = checkJson(file, manifest, checksumsSchema, failure.code);
  if (checksums === undefined && manifestChecksum === undefined) return;
  if (manifestChecksum !== checksumOfValues(Object(manifest)))
    throw mismatch(file, failure.code, failure.advice);
  await verifyFiles(dirname(file), checksums ?? {}, failure);
}
