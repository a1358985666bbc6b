import { constants, type FileHandle, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { type Checksums, matchesChecksum } from './checksum.js';
import { exists } from './files.js';
import {
  connectionError,
  describeStatus,
  type HttpOptions,
  type HttpResponse,
  header,
  RequestError,
  sendRequest,
} from './http.js';
import { type AssertLockHeld, makeOnce } from './lock.js';
import { withRetries } from './retry.js';

const REPORT_EVERY_MS = 100;
const WEB_PAGE_START = /^\s*<(!doctype html|html|head|body)[\s>]/i;
const WEB_PAGE =
  'a web page came instead of the file. Check the address, and whether the network wants you to sign in';

type DownloadOptions = HttpOptions & Checksums;

/** The response's strong ETag or else its modification time, for use in `If-Range`. */
function validatorOf({ headers }: HttpResponse): string {
  const etag = header(headers, 'etag');
  return (etag?.startsWith('"') ? etag : header(headers, 'last-modified')) ?? '';
}

function requireFile({ status, headers }: HttpResponse): void {
  if (status !== 200 && status !== 206) {
    throw new RequestError(`${describeStatus(status)}. Check the address and your access to it`);
  }
  if (/^text\/html\b/i.test(header(headers, 'content-type') ?? '')) throw new RequestError(WEB_PAGE);
  if ((header(headers, 'content-encoding') ?? 'identity') !== 'identity') {
    throw new RequestError('the server compressed it unasked. Download it by hand');
  }
}

async function* chunksOf({ body }: HttpResponse): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    throw new RequestError(connectionError(error).message, 'transient');
  }
}

/** Writes at a position rather than appending, so a paused process that lost the lock only rewrites the same bytes. */
async function writeAt(file: FileHandle, chunk: Buffer, position: number): Promise<void> {
  for (let done = 0; done < chunk.length; ) {
    done += (await file.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
  }
}

/**
 * Downloads `url` to `destination`, unless that file exists. The file appears only once it is complete and
 * verified. Concurrent processes share one download, and an interrupted download is resumed.
 */
export async function download(url: string, destination: string, options: DownloadOptions): Promise<void> {
  // The partial file and its `If-Range` validator stay on disk between runs.
  const partial = `${destination}.partial`;
  const validatorFile = `${destination}.partial-version`;
  /** The most bytes that any attempt has reached. */
  let furthest = 0;

  async function attempt(assertLockHeld: AssertLockHeld): Promise<void> {
    const file = await open(partial, constants.O_RDWR | constants.O_CREAT);
    let resumed: boolean;
    try {
      resumed = await fill(file);
      await file.sync();
    } catch (error) {
      if ((await file.stat()).size === 0) await discard();
      throw error;
    } finally {
      await file.close();
    }
    const isIntact = await matchesChecksum(partial, options, options.signal);
    await assertLockHeld();
    if (!isIntact) {
      await discard();
      throw resumed
        ? new RequestError('its resumed parts do not match its checksum', 'transient', 0)
        : new RequestError('it does not match its checksum. Try again, or check the proxy or mirror');
    }
    await rename(partial, destination);
    await discard();
  }

  async function discard(): Promise<void> {
    await rm(partial, { force: true });
    await rm(validatorFile, { force: true });
  }

  /** Downloads the rest of the file, and returns whether it resumed from earlier bytes. */
  async function fill(file: FileHandle): Promise<boolean> {
    const validator = await readFile(validatorFile, 'utf8').catch(() => '');
    // With no validator and no checksum, parts of two versions could be joined unnoticed.
    const resumable = validator || options.sha256 || options.gitSha1;
    const offset = resumable ? (await file.stat()).size : 0;
    const publicHeaders: Record<string, string> = {};
    if (offset > 0) publicHeaders.range = `bytes=${offset}-`;
    if (offset > 0 && validator) publicHeaders['if-range'] = validator;

    return sendRequest(url, { ...options, method: 'GET', publicHeaders }, async (response) => {
      const contentRange = header(response.headers, 'content-range') ?? '';
      // An earlier run ended between the last byte and the rename.
      if (response.status === 416 && offset > 0 && contentRange === `bytes */${offset}`) return true;
      const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(contentRange);
      const continues =
        Number(range?.[1]) === offset && (offset === 0 || validatorOf(response) === validator);
      if (response.status === 416 || (response.status === 206 && !continues)) {
        await file.truncate();
        throw new RequestError('the server could not resume it', 'transient', 0);
      }
      requireFile(response);
      const start = response.status === 206 ? offset : 0;
      if (start === 0) {
        await file.truncate();
        await writeFile(validatorFile, validatorOf(response));
      }
      const total = response.status === 206 ? range?.[2] : header(response.headers, 'content-length');
      await receive(file, response, start, total === undefined ? undefined : Number(total));
      return start > 0;
    });
  }

  async function receive(file: FileHandle, response: HttpResponse, start: number, total?: number) {
    const { name, onProgress } = options;
    let done = start;
    let nextReport = 0;
    for await (const chunk of chunksOf(response)) {
      if (done === 0 && WEB_PAGE_START.test(chunk.toString('utf8', 0, 512))) throw new RequestError(WEB_PAGE);
      if (performance.now() >= nextReport) {
        onProgress?.({ type: 'download', name, done, total });
        nextReport = performance.now() + REPORT_EVERY_MS;
      }
      await writeAt(file, chunk, done);
      done += chunk.length;
      furthest = Math.max(furthest, done);
    }
    if (total !== undefined && done !== total) throw new RequestError('it was cut short', 'transient');
    onProgress?.({ type: 'download', name, done, total: done });
  }

  const fetch = (assertLockHeld: AssertLockHeld) =>
    withRetries(url, options, { attempt: () => attempt(assertLockHeld), furthest: () => furthest });
  await makeOnce(destination, () => exists(destination), fetch, options);
}
