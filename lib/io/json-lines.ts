import { createReadStream, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { BertmcnError, fileError, messageOf, systemCode, throwIfAborted } from '../errors.js';
import { LIMITS } from '../limits.js';
import { requireShallowJson, rowTooLong } from './bounds.js';

// Reads and writes the JSON Lines files inside a saved model. Users' JSON Lines are read by lib/data.

const CHUNK = 256 * 1024;

/** Serializes values as JSON Lines, in chunks of many lines. */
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

/** Visits each line's value. If `visit` throws, its message is reported as `BAD_MODEL` with the file and line. */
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
    // A short line cannot be nested too deeply, and skipping the check matters for millions of lines.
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
