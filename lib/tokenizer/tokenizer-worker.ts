// The entry point of the thread that tokenizer-thread.ts starts.

import { on } from 'node:events';
import { parentPort } from 'node:worker_threads';
import type * as Tokenizers from 'tokenizers';
import { BertmcnError, type ErrorCode, messageOf } from '../errors.js';
import { type Casing, type Splitter, wordPieceSplitter } from './tokenizer.js';
import type { DefinitionOrBytes } from './tokenizer-definition.js';
import { parseDefinition } from './tokenizer-definition.js';
import { readTokenizerSpec } from './tokenizer-reader.js';
import { plainRustTokenizer, rustTokenizers } from './tokenizer-rust.js';

export type Jobs = typeof jobs;
export type Reply = { value: unknown } | { message: string; code?: ErrorCode };

const opened = new Map<number, { split: Splitter['split']; free(): void }>();
/** Buffers to transfer with the next reply, so that the main thread does not have to copy them. */
const transferList: ArrayBuffer[] = [];

const jobs = {
  async describe(...request: Parameters<typeof readTokenizerSpec>) {
    const spec = await readTokenizerSpec(...request);
    const definition = new TextEncoder().encode(`${JSON.stringify(spec.definition)}\n`);
    transferList.push(definition.buffer);
    return { ...spec, definition };
  },

  async open(id: number, held: DefinitionOrBytes): Promise<Casing> {
    let rust: Tokenizers.Tokenizer | undefined;
    async function splitInRust(texts: string[], limit: number) {
      rust ??= plainRustTokenizer(parseDefinition(held));
      return (await rust.encodeBatch(texts)).map((encoding) => encoding.getIds().slice(0, limit + 1));
    }
    // The garbage collector cannot see Rust's memory and may never run here, so the model is emptied.
    const free = () => rust?.setModel(rustTokenizers().BPE.empty());

    const definition = parseDefinition(held);
    const wordPiece = await wordPieceSplitter(definition, splitInRust);
    if (!wordPiece) rust = plainRustTokenizer(definition);
    opened.set(id, { split: wordPiece?.split ?? splitInRust, free });
    if (wordPiece) return wordPiece.casing;
    return rust?.getNormalizer()?.normalizeString('A').includes('a') ? 'uncased' : 'cased';
  },

  async split(id: number, texts: string[], limit: number) {
    const tokenizer = opened.get(id);
    if (!tokenizer) throw new Error('it is not open');
    return tokenizer.split(texts, limit);
  },

  async close(id: number) {
    opened.get(id)?.free();
    opened.delete(id);
  },
};

async function answer(job: keyof Jobs, values: unknown[]): Promise<Reply> {
  try {
    return { value: await Reflect.apply(jobs[job], undefined, values) };
  } catch (error) {
    return { message: messageOf(error), code: error instanceof BertmcnError ? error.code : undefined };
  }
}

// One job at a time, so replies come in the order of the requests.
if (parentPort) {
  for await (const [{ job, values }] of on(parentPort, 'message'))
    parentPort.postMessage(await answer(job, values), transferList.splice(0));
}
