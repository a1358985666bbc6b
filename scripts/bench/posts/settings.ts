import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import {
  type AnnotateOptions,
  type LoadOptions,
  load,
  type Model,
  type Precision,
} from '../../../lib/index.js';
import { cachePath } from '../../../lib/io/paths.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string' },
    model: { type: 'string', default: 'medical' },
    options: { type: 'string', default: '{}' },
    misses: { type: 'boolean', default: false },
    limit: { type: 'string' },
    threads: { type: 'string' },
    precision: { type: 'string' },
    python: { type: 'string' },
    work: { type: 'string', default: cachePath('fasthpocr') },
  },
});
if (positionals.length !== 2) throw new Error("Give the data's folder, and then CADEC's.");
if (!/^[1-9]\d*$/.test(values.limit ?? '1')) throw new Error('--limit must be a whole number from 1.');

export const settings = {
  ...values,
  root: positionals[0],
  cadec: positionals[1],
  only: values.only?.split(','),
  options: JSON.parse(values.options) as AnnotateOptions,
};

/** These options choose the search by names, with the cue rules. */
export const SEARCH: AnnotateOptions = { minResemblance: 0.8 };

/** At most `--limit` items, or else `most`, spread evenly. */
export function sample<Item>(items: Item[], most = Infinity): Item[] {
  const length = Math.min(items.length, Number(values.limit ?? most));
  return Array.from({ length }, (_, at) => items[Math.floor((at * items.length) / length)]);
}

export function loadModel(options: LoadOptions = {}): Promise<Model> {
  const threads = values.threads ? Number(values.threads) : undefined;
  return load(values.model, { threads, precision: values.precision as Precision | undefined, ...options });
}

let shared: Promise<Model> | undefined;

/** The model is loaded when a row first needs it, so that a peer's row runs without it. */
export function sharedModel(): Promise<Model> {
  shared ??= loadModel();
  return shared;
}

export async function disposeModel(): Promise<void> {
  await (await shared)?.dispose();
}

export async function annotate(posts: { text: string }[], options: AnnotateOptions = {}) {
  const texts = posts.map(({ text }) => text);
  return (await sharedModel()).annotate(texts, { ...options, ...settings.options });
}

/** Gives a script in peers/ its job on standard input. Its result is the last line that it prints. */
export function runPeer<Result>(name: string, job: object): Result | undefined {
  if (!values.python) return void console.error(`Left out peers/${name}.py, which needs --python.`);
  const script = fileURLToPath(new URL(`peers/${name}.py`, import.meta.url));
  const printed = execFileSync(values.python, [script], { input: JSON.stringify(job), maxBuffer: 2 ** 28 });
  return JSON.parse(printed.toString().trim().split('\n').at(-1) ?? '');
}
