import { constants, type FileHandle, open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { type Checksums, matchesChecksum } from './checksum.js';
import { exists } from './files.js';
import {
  connectionFault,
  describeStatus,
  exchange,
  Fault,
  type HttpOptions,
  header,
  type Reply,
  withRetries,
} from './http.js';
import { type Confirm, makeOnce } from './lock.js';

const REPORT_EVERY_MS = 100;
const WEB_PAGE_START = /^\s*<(!doctype html|html|head|body)[\s>]/i;

type DownloadOptions = HttpOptions & Checksums;

/** What changes when the file does, in the form that `If-Range` takes. */
function validatorOf({ headers }: Reply): string {
  const etag = header(headers, 'etag');
  return (etag?.startsWith('"') ? etag : header(headers, 'last-modified')) ?? '';
}

function webPageFault(): Fault {
  return new Fault(
    'a web page came instead of the file. Check the address, and whether the network wants you to sign in',
    'permanent',
  );
}

function requireFile({ status, headers }: Reply): void {
  if (status !== 200 && status !== 206) {
    throw new Fault(`${describeStatus(status)}. Check the address and your access to it`, 'permanent');
  }
  if (/^text\/html\b/i.test(header(headers, 'content-type') ?? '')) throw webPageFault();
  if ((header(headers, 'content-encoding') ?? 'identity') !== 'identity') {
    throw new Fault('the server compressed it unasked. Download it by hand', 'permanent');
  }
}

async function* chunksOf({ body }: Reply): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    throw new Fault(connectionFault(error).message, 'transient');
  }
}

/** Not at the end: a process that wakes after another has taken over then only writes the same bytes again. */
async function writeAt(file: FileHandle, chunk: Buffer, position: number): Promise<void> {
  for (let done = 0; done < chunk.length; ) {
    done += (await file.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
  }
}

/** A file on its way. Its bytes so far, and the version they belong to, outlast the process. */
class Transfer {
  /** The most bytes that any attempt has reached. */
  furthest = 0;
  private readonly partial: string;
  private readonly validatorFile: string;

  constructor(
    private readonly url: string,
    private readonly destination: string,
    private readonly options: DownloadOptions,
  ) {
    this.partial = `${destination}.partial`;
    this.validatorFile = `${destination}.partial-version`;
  }

  async attempt(confirm: Confirm): Promise<void> {
    const file = await open(this.partial, constants.O_RDWR | constants.O_CREAT);
    let resumed: boolean;
    try {
      resumed = await this.fill(file);
      await file.sync();
    } catch (error) {
      if ((await file.stat()).size === 0) await this.discard();
      throw error;
    } finally {
      await file.close();
    }
    const isSound = await matchesChecksum(this.partial, this.options, this.options.signal);
    await confirm();
    if (!isSound) {
      await this.discard();
      throw resumed
        ? new Fault('its resumed parts do not match its checksum', 'transient', 0)
        : new Fault('it does not match its checksum. Try again, or check the proxy or mirror', 'permanent');
    }
    await rename(this.partial, this.destination);
    await this.discard();
  }

  private async discard(): Promise<void> {
    await rm(this.partial, { force: true });
    await rm(this.validatorFile, { force: true });
  }

  /** Completes the file, and tells whether it kept earlier bytes. */
  private async fill(file: FileHandle): Promise<boolean> {
    const validator = await readFile(this.validatorFile, 'utf8').catch(() => '');
    // With no validator and no checksum, parts of two versions could be joined unnoticed.
    const resumable = validator || this.options.sha256 || this.options.gitSha1;
    const offset = resumable ? (await file.stat()).size : 0;
    const publicHeaders: Record<string, string> = {};
    if (offset > 0) publicHeaders.range = `bytes=${offset}-`;
    if (offset > 0 && validator) publicHeaders['if-range'] = validator;

    return exchange(this.url, { ...this.options, method: 'GET', publicHeaders }, async (reply) => {
      // An earlier run ended between the last byte and the rename.
      if (
        reply.status === 416 &&
        offset > 0 &&
        header(reply.headers, 'content-range') === `bytes */${offset}`
      )
        return true;
      const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(header(reply.headers, 'content-range') ?? '');
      const continues = Number(range?.[1]) === offset && (offset === 0 || validatorOf(reply) === validator);
      if (reply.status === 416 || (reply.status === 206 && !continues)) {
        await file.truncate();
        throw new Fault('the server could not resume it', 'transient', 0);
      }
      requireFile(reply);
      const start = reply.status === 206 ? offset : 0;
      if (start === 0) {
        await file.truncate();
        await writeFile(this.validatorFile, validatorOf(reply));
      }
      const total = reply.status === 206 ? range?.[2] : header(reply.headers, 'content-length');
      await this.append(file, reply, start, total === undefined ? undefined : Number(total));
      return start > 0;
    });
  }

  private async append(file: FileHandle, reply: Reply, start: number, total?: number): Promise<void> {
    const { name, onProgress } = this.options;
    let done = start;
    let nextReport = 0;
    for await (const chunk of chunksOf(reply)) {
      if (done === 0 && WEB_PAGE_START.test(chunk.toString('utf8', 0, 512))) throw webPageFault();
      if (performance.now() >= nextReport) {
        onProgress?.({ type: 'download', name, done, total });
        nextReport = performance.now() + REPORT_EVERY_MS;
      }
      await writeAt(file, chunk, done);
      done += chunk.length;
      this.furthest = Math.max(this.furthest, done);
    }
    if (total !== undefined && done !== total) throw new Fault('it was cut short', 'transient');
    onProgress?.({ type: 'download', name, done, total: done });
  }
}

/**
 * Fetches `url` to `destination`, unless a file is there already. The file appears only once it is whole and
 * checked. Processes that want the same file share one download, and one that was cut off is resumed.
 */
export async function download(url: string, destination: string, options: DownloadOptions): Promise<void> {
  const transfer = new Transfer(url, destination, options);
  const fetch = (confirm: Confirm) =>
    withRetries(
      url,
      options,
      () => transfer.attempt(confirm),
      () => transfer.furthest,
    );
  await makeOnce(destination, () => exists(destination), fetch, options);
}
