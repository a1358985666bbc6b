import { BertmcnError, dataError } from '../errors.js';
import { statIfExists } from '../io/files.js';
import { LIMITS } from '../limits.js';
import { openBytes } from './bytes.js';
import { otherFormat } from './tables/format.js';
import { readText, type TextOptions } from './text.js';

/** Reads a whole file as text. Line endings are left as they are, because annotation offsets count them. */
export async function readWhole(file: string, options: TextOptions): Promise<string> {
  let whole = '';
  for await (const chunk of readText(file, options)) {
    whole += chunk;
    if (whole.length <= LIMITS.annotatedFileBytes) continue;
    const message = `${file} is larger than ${LIMITS.annotatedFileBytes} bytes. Split it into several files.`;
    throw new BertmcnError('LIMIT_EXCEEDED', message);
  }
  return whole;
}

/** Reads the first few thousand characters of a file, for detecting its format. */
export async function readStart(file: string, options: TextOptions): Promise<string> {
  for await (const chunk of readText(file, options)) return chunk.slice(0, 8192);
  return '';
}

/** Rejects a PDF, a Word file or the like, which would otherwise be read as text. Pipes are not checked. */
export async function refuseOtherFormat(file: string, signal?: AbortSignal): Promise<void> {
  if (!(await statIfExists(file))?.isFile()) return;
  const bytes = await openBytes(file, signal);
  await bytes.close();
  const signature = bytes.start.toString('latin1');
  const isZip = signature.startsWith('PK\x03\x04');
  const other = isZip ? 'an archive or an Office document' : otherFormat(signature);
  if (other) throw dataError(file, undefined, `this is ${other}. Save its text as a .txt file.`);
}

/** Returns a function from an offset in `text` to its line number. Call it with increasing offsets. */
export function lineCounter(text: string): (place: number) => number {
  let [line, seen] = [1, 0];
  return (place) => {
    for (; seen < place; seen++)
      if (text[seen] === '\n' || (text[seen] === '\r' && text[seen + 1] !== '\n')) line++;
    return line;
  };
}
