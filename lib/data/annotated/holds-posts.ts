// Tells annotated posts from labelled phrases, as `evaluate` and `calibrate` take both.

import { statIfExists } from '../../io/files.js';
import { isIterable } from '../../options.js';
import { preview } from '../bytes.js';
import { ReadExamples, readExamples } from '../examples.js';
import { CONCEPT_NAMES } from '../tables/column-names.js';
import { headerKey } from '../tables/header.js';
import { looksLikeJson } from '../tables/jsonl.js';
import { readLines, type TextOptions } from '../text.js';
import { mentionsKey } from './post-items.js';
import { PUBTATOR_TEXT } from './pubtator.js';
import type { Posts } from './types.js';

/** The options of a call that settle what its data is. They have not been validated yet. */
interface Hints extends TextOptions {
  task?: unknown;
  format?: unknown;
  mentionTypes?: unknown;
  conceptColumn?: unknown;
}

async function firstTwoLines(file: string, options: TextOptions): Promise<string[]> {
  const first: string[] = [];
  for await (const lines of readLines(file, options)) {
    first.push(...lines.filter((line) => line.trim() !== '').slice(0, 2));
    if (first.length >= 2) break;
  }
  return first.map((line) => line.trimStart());
}

async function pathHoldsPosts(path: string, options: TextOptions): Promise<boolean> {
  const found = await statIfExists(path);
  // A pipe can be read only once.
  if (!found?.isFile()) return found?.isDirectory() ?? false;
  if (/\.(ann|con|pubtator)$/i.test(path)) return true;
  const [first = '', second = ''] = await firstTwoLines(path, options);
  const [, id, part] = PUBTATOR_TEXT.exec(first) ?? [];
  if (part === 't') return second.startsWith(`${id}|a|`) || second.startsWith(`${id}\t`);
  const item: unknown = looksLikeJson(first) && JSON.parse(first);
  if (!mentionsKey(item)) return false;
  const codeKeys = Object.keys(Object(item))
    .map(headerKey)
    .filter((key) => CONCEPT_NAMES.some((names) => names.includes(key)));
  if (codeKeys.join() !== 'id') return codeKeys.length === 0;
  // `id` is a post's own, unless the reader of phrases finds that it holds concepts.
  return readExamples(path, options).then(
    () => false,
    () => true,
  );
}

/**
 * Whether a path or an array holds annotated posts. Whatever can be read as labelled phrases does not, unless the
 * options say so. Other iterables are never started: see `peekPosts`.
 */
export async function holdsPosts(source: unknown, options: Hints = {}): Promise<boolean> {
  const { task, format, mentionTypes, conceptColumn, encoding, signal } = options;
  if ((task ?? format ?? mentionTypes) !== undefined) return true;
  if (conceptColumn !== undefined) return false;
  // A file that cannot be read is left to the reader of phrases to report.
  if (typeof source === 'string') return pathHoldsPosts(source, { encoding, signal }).catch(() => false);
  if (!Array.isArray(source)) return false;
  const [first]: unknown[] = source;
  if (typeof first === 'string') return holdsPosts(first, options);
  return mentionsKey(first) !== undefined && Object(first).concept === undefined;
}

type Phrases = Parameters<typeof readExamples>[0];

/** `holdsPosts` for any source. Read the result in its place, as it has the item that was looked at too. */
export async function peekPosts(
  source: Posts | Phrases,
  options: Hints | undefined,
): Promise<AsyncDisposable & ({ posts: Posts } | { phrases: Phrases })> {
  async function* items(all: Iterable<unknown> | AsyncIterable<unknown>) {
    yield* all;
  }
  const mayRunOnce = isIterable(source) && !Array.isArray(source) && !(source instanceof ReadExamples);
  const { head, all, close } = mayRunOnce
    ? await preview(items(source), () => true)
    : { head: source, all: source, close: async () => {} };
  const data = (await holdsPosts(head, options ?? {}))
    ? { posts: all as Posts }
    : { phrases: all as Phrases };
  return { ...data, [Symbol.asyncDispose]: close };
}
