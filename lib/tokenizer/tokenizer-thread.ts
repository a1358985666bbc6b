import { Worker } from 'node:worker_threads';
import { BertmcnError, messageOf, systemCode } from '../errors.js';
import type { Casing } from './tokenizer.js';
import type { DefinitionOrBytes } from './tokenizer-definition.js';
import type { Jobs, Reply } from './tokenizer-worker.js';

/** Messages are copied on the event loop, so each is kept small. */
const BATCH = { texts: 256, characters: 50_000 };

type Result<Job extends keyof Jobs> = Awaited<ReturnType<Jobs[Job]>>;

let shared: TokenizerThread | undefined;

/** Runs slow tokenizer jobs on a worker thread. The worker keeps the process alive only while a reply is pending. */
class TokenizerThread {
  readonly #worker = startWorker();
  readonly #waiting: ((reply: Reply) => void)[] = [];
  /** A tokenizer stays open on the worker until its definition is garbage-collected on this thread. */
  readonly #opened = new WeakMap<DefinitionOrBytes, Promise<{ id: number; casing: Casing }>>();
  readonly #dropped = new FinalizationRegistry<number>((id) => {
    if (shared === this) this.run('close', id).catch(() => {});
  });
  #nextId = 0;

  constructor() {
    this.#worker.on('message', (reply: Reply) => {
      this.#waiting.shift()?.(reply);
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    this.#worker.on('error', (error) => {
      // The next call starts another thread, and opens its tokenizer there.
      shared = undefined;
      const code = systemCode(error) === 'ERR_WORKER_OUT_OF_MEMORY' ? 'OUT_OF_MEMORY' : 'NATIVE_FAILURE';
      const message = `The tokenizers' thread stopped (${messageOf(error)}). Check the free memory and try again.`;
      for (const settle of this.#waiting.splice(0)) settle({ code, message });
    });
  }

  async run<Job extends keyof Jobs>(job: Job, ...values: Parameters<Jobs[Job]>): Promise<Result<Job>> {
    this.#worker.postMessage({ job, values });
    this.#worker.ref();
    const reply = await new Promise<Reply>((resolve) => this.#waiting.push(resolve));
    if ('value' in reply) return reply.value as Result<Job>;
    throw reply.code ? new BertmcnError(reply.code, reply.message) : new Error(reply.message);
  }

  open(definition: DefinitionOrBytes) {
    let opening = this.#opened.get(definition);
    if (!opening) {
      const id = this.#nextId++;
      opening = this.run('open', id, definition).then((casing) => ({ id, casing }));
      this.#opened.set(definition, opening);
      this.#dropped.register(definition, id);
    }
    return opening;
  }
}

function startWorker(): Worker {
  if (!import.meta.url.endsWith('.ts')) {
    return new Worker(new URL('tokenizer-worker.js', import.meta.url), { execArgv: [] });
  }
  // When run from source, the worker must register tsx itself, because Node 20 does not pass loaders on.
  const [tsx, entry] = ['tsx/esm/api', './tokenizer-worker.ts'].map((name) =>
    JSON.stringify(import.meta.resolve(name)),
  );
  const start = `import(${tsx}).then(({ register }) => (register(), import(${entry})))`;
  return new Worker(start, { eval: true, execArgv: [] });
}

function thread(): TokenizerThread {
  shared ??= new TokenizerThread();
  return shared;
}

export function readSpecOnThread(...request: Parameters<Jobs['describe']>) {
  return thread().run('describe', ...request);
}

/** Builds a tokenizer before its first use. If it is unusable, this throws a plain `Error` with the reason. */
export async function openOnThread(definition: DefinitionOrBytes): Promise<Casing> {
  return (await thread().open(definition)).casing;
}

export async function splitOnThread(definition: DefinitionOrBytes, texts: string[], limit: number) {
  const phrases: number[][] = [];
  for (const batch of batches(texts)) {
    const owner = thread();
    try {
      const { id } = await owner.open(definition);
      phrases.push(...(await owner.run('split', id, batch, limit)));
    } catch (error) {
      if (error instanceof BertmcnError) throw error;
      const message = `The tokenizer failed (${messageOf(error)}). Get the files that came with the model.`;
      throw new BertmcnError('BAD_CHECKPOINT', message);
    }
  }
  return phrases;
}

function* batches(texts: string[]): Generator<string[]> {
  for (let start = 0, end = 0, characters = 0; end < texts.length; ) {
    characters += texts[end++].length;
    if (end === texts.length || end - start === BATCH.texts || characters >= BATCH.characters) {
      yield texts.slice(start, end);
      [start, characters] = [end, 0];
    }
  }
}
