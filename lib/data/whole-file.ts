import { BertmcnError, dataError } from '../errors.js';
import { statIfExists } from '../io/files.js';
import { LIMITS } from '../limits.js';
import { openBytes } from './bytes.js';
import { otherFormat } from './tables/format.js';
import { readText } from './text.js';

const NAMED_SIGNS: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** A file's text with its line endings as they are, which offsets may count. */
export async function readWhole(
  file: string,
  options: { encoding?: string; signal?: AbortSignal },
): Promise<string> {
  let whole = '';
  for await (const chunk of readText(file, options)) {
    whole += chunk;
    if (whole.length <= LIMITS.annotatedFileBytes) continue;
    throw new BertmcnError(
      'LIMIT_EXCEEDED',
      `${file} is larger than ${LIMITS.annotatedFileBytes} bytes. Split it into several files.`,
    );
  }
  return whole;
}

/** The first few thousand characters of a file, which tell its format. */
export async function readStart(
  file: string,
  options: { encoding?: string; signal?: AbortSignal },
): Promise<string> {
  for await (const chunk of readText(file, options)) return chunk.slice(0, 8192);
  return '';
}

/** Refuses a PDF, a Word file and the like, whose bytes would pass for text. A pipe is not looked into. */
export async function refuseOtherFormat(file: string, signal?: AbortSignal): Promise<void> {
  if (!(await statIfExists(file))?.isFile()) return;
  const bytes = await openBytes(file, signal);
  await bytes.close();
  const signature = bytes.start.toString('latin1');
  const other = signature.startsWith('PK\x03\x04')
    ? 'an archive or an Office document'
    : otherFormat(signature);
  if (other) throw dataError(file, undefined, `this is ${other}. Save its text as a .txt file.`);
}

/** Gives the line of each place in a text. The places must not go back. */
export function lineCounter(text: string): (place: number) => number {
  let [line, seen] = [1, 0];
  return (place) => {
    for (; seen < place; seen++)
      if (text[seen] === '\n' || (text[seen] === '\r' && text[seen + 1] !== '\n')) line++;
    return line;
  };
}

// The clinical data sets' XML is often not well formed, with bare ampersands, so no parser takes it.

export function unescapeXml(text: string): string {
  return text.replace(
    /&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([\da-f]{1,5}));/gi,
    (all, name, decimal, hex) =>
      name
        ? (NAMED_SIGNS[name] ?? all)
        : String.fromCodePoint(decimal ? Number(decimal) : Number.parseInt(hex, 16)),
  );
}

interface XmlTag {
  name: string;
  closes: boolean;
  attributes: Map<string, string>;
  /** Where the tag itself starts and ends. */
  start: number;
  end: number;
}

const TAG = /<(\/?)([A-Za-z_][\w.-]*)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*\/?>/g;
const ATTRIBUTE = /\s([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/g;

export function* xmlTags(xml: string, from = 0): Iterable<XmlTag> {
  const pattern = new RegExp(TAG);
  pattern.lastIndex = from;
  for (const { 0: all, 1: slash, 2: name, 3: rest, index } of xml.matchAll(pattern)) {
    const attributes = new Map(
      [...rest.matchAll(ATTRIBUTE)].map(([, key, double, single]) => [key, unescapeXml(double ?? single)]),
    );
    yield { name, closes: slash !== '', attributes, start: index, end: index + all.length };
  }
}
