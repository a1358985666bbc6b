import { createHash } from 'node:crypto';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { fileError, systemCode, throwIfAborted } from '../../errors.js';
import { temporarySibling } from '../../io/files.js';
import { pacer } from '../../io/pace.js';
import type { ProgressOptions } from '../../progress.js';
import type { Tokenizer } from '../../tokenizer/tokenizer.js';

/** Long texts are tokenized in parts of at most this many characters, cut at a space where there is one. */
const PART = /\S[\s\S]{0,3999}(?=\s|$)|\S{1,4000}/gu;
const SEQUENCES_PER_WRITE = 256;

/**
 * A corpus as sequences of token ids, in an unlinked file that vanishes with the process.
 * That lets a corpus
 * larger than memory, or one that can be read only once, be shuffled whole and resumed at any step.
 */
export class Spool {
  /** How often each token occurs. */
  readonly counts: Float64Array;
  sequences = 0;
  tokens = 0;
  hash = '';
  readonly #pending: number[][] = [];
  readonly #digest = createHash('sha256');

  /** Each sequence has a slot of fixed size in the file: its length, then space for `room` ids. */
  private constructor(
    private readonly file: FileHandle,
    private readonly room: number,
    vocabSize: number,
  ) {
    this.counts = new Float64Array(vocabSize);
  }

  /** The file lies on the disk of `beside`. A document's lines are joined, and cut into sequences of `room` tokens. */
  static async fill(
    passages: AsyncIterable<(string | null)[]>,
    {
      beside,
      tokenizer,
      room,
      vocabSize,
    }: { beside: string; tokenizer: Tokenizer; room: number; vocabSize: number },
    progress: ProgressOptions,
  ): Promise<Spool> {
    const path = temporarySibling(beside);
    let spool: Spool | undefined;
    try {
      spool = new Spool(await open(path, 'wx+', 0o600), room, vocabSize);
      await rm(path);
      await spool.#take(passages, tokenizer, progress);
      return spool;
    } catch (error) {
      await spool?.file.close();
      throw systemCode(error) ? fileError(error, 'write', beside) : error;
    }
  }

  async read(sequence: number): Promise<number[]> {
    const slot = new Int32Array(1 + this.room);
    await this.file.read(slot, 0, slot.byteLength, sequence * slot.byteLength);
    return [...slot.subarray(1, 1 + slot[0])];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.file.close();
  }

  async #take(
    passages: AsyncIterable<(string | null)[]>,
    tokenizer: Tokenizer,
    progress: ProgressOptions,
  ): Promise<void> {
    let current: number[] = [];
    const endSequence = () => {
      if (current.length > 0) this.#pending.push(current);
      current = [];
    };
    const pace = pacer(progress.signal);
    for await (const some of passages) {
      for (const passage of some) {
        await pace();
        if (passage === null) endSequence();
        for (const [part] of passage?.matchAll(PART) ?? []) {
          const [ids] = await tokenizer.split(
            [current.length > 0 ? ` ${part}` : part],
            Number.MAX_SAFE_INTEGER,
          );
          for (const id of ids) if (current.push(id) === this.room) endSequence();
          if (this.#pending.length >= SEQUENCES_PER_WRITE) await this.#write(progress);
        }
      }
    }
    endSequence();
    await this.#write(progress);
    this.hash = this.#digest.digest('hex');
    progress.onProgress?.({ type: 'encode', stage: 'corpus', done: this.tokens, total: this.tokens });
  }

  async #write({ signal, onProgress }: ProgressOptions): Promise<void> {
    throwIfAborted(signal);
    const slots = new Int32Array(this.#pending.length * (1 + this.room));
    for (const [index, ids] of this.#pending.splice(0).entries()) {
      slots.set([ids.length, ...ids], index * (1 + this.room));
      for (const id of ids) this.counts[id]++;
      this.tokens += ids.length;
      this.sequences++;
    }
    this.#digest.update(slots);
    await this.file.appendFile(new Uint8Array(slots.buffer));
    onProgress?.({ type: 'encode', stage: 'corpus', done: this.tokens });
  }
}
