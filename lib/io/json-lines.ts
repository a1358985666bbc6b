import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { BertmcnError, fileError, messageOf, systemCode, throwIfAborted } from '../errors.js';
import { LIMITS } from '../limits.js';
import { requireShallowJson, rowTooLong } from './bounds.js';

// For the files inside a saved model, which we wrote. Users' JSON Lines go through lib/data.

const CHUNK = 256 * 1024;

/** Each value as a line of JSON, some thousands at a time. */
export function* jsonLineChunks(values: Iterable<unknown>): Iterable<string> {
  let chunk = '';
  for (const value of values) {
    chunk += `${JSON.stringify(value)}\n`;
    if (chunk.length < CHUNK) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

export function writeJsonLines(file: string, values: Iterable<unknown>): Promise<void> {
  return pipeline(jsonLineChunks(values), createWriteStream(file));
}

/** `visit` may throw a plain `Error` with the reason why a value is wrong. */
export async function readJsonLines(
  file: string,
  visit: (value: unknown) => void,
  signal?: AbortSignal,
): Promise<void> {
  let line = 0;
  let rest = '';
  const take = (text: string) => {
    line++;
    if (!text.trim()) return;
    // Shorter lines cannot be too deep, and a model may have millions of them.
    if (text.length > 2 * LIMITS.nesting) requireShallowJson(text, `${file}:${line}`);
    visit(JSON.parse(text));
  };
  try {
    for await (const chunk of createReadStream(file, { encoding: 'utf8', highWaterMark: CHUNK })) {
      throwIfAborted(signal);
      const lines: string[] = chunk.split('\n');
      lines[0] = rest + lines[0];
      if (lines[0].length > LIMITS.rowBytes) throw rowTooLong(file, line + 1);
      rest = lines.pop() ?? '';
      for (const text of lines) take(text);
    }
    take(rest);
  } catch (error) {
    if (systemCode(error)) throw fileError(error, 'read', file);
    const cause = error instanceof SyntaxError ? 'it is not JSON' : messageOf(error);
    throw new BertmcnError('BAD_MODEL', `${file}:${line}: ${cause}. Get a fresh copy of the model.`);
  }
}
