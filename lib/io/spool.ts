import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { failedTo } from './files.js';

const CHARACTERS_IN_MEMORY = 2 ** 22;

/** Opens a file that only this user can read, and that has no name left, so that even a crash leaves nothing behind. */
async function openUnnamedFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `bertmcn-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await unlink(path);
  return file;
}

/** Holds text until it can be written out: in memory at first, and then in a temporary file. */
export class Spool implements AsyncDisposable {
  #file?: FileHandle;
  #text = '';

  async write(text: string): Promise<void> {
    this.#text += text;
    if (this.#text.length < CHARACTERS_IN_MEMORY) return;
    const fail = failedTo('write', `a temporary file in ${tmpdir()}`);
    this.#file ??= await openUnnamedFile().catch(fail);
    await this.#file.appendFile(this.#text).catch(fail);
    this.#text = '';
  }

  async *read(): AsyncIterable<string | Buffer> {
    if (this.#file) yield* this.#file.createReadStream({ start: 0 });
    yield this.#text;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#file?.close();
  }
}
