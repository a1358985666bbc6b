// Detection is ours because the detector libraries decide from a sample at the start of a file. They misread
// a file whose first accented letter comes after the sample, and cannot report mixed encodings.

import { isAscii, isUtf8 } from 'node:buffer';
import iconv from 'iconv-lite';
import { BertmcnError, dataError, msg, option } from '../errors.js';
import { rowTooLong } from '../io/bounds.js';
import { LIMITS } from '../limits.js';

interface Decoder {
  write(bytes: Buffer): string;
  end(): string | undefined;
}

const BYTE_ORDER_MARKS = [
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
  ['efbbbf', 'utf-8'],
];

// The patterns below match bytes that were read as Latin-1.
/** A first line of plain ASCII rules out UTF-16, even if later cells contain NULs. */
const PLAIN_FIRST_LINE = /^[ -~]+(\t[\t -~]*\r?\n|\r?\n[^\0])/;
const NON_ASCII_RUNS = /[\x80-\xff]+/g;
/** Sequences that are almost certainly UTF-8. Validity is not enough: `ß“` in Windows-1252 is valid UTF-8 too. */
const SURELY_UTF8 =
  /[\xc2-\xc5\xce][\x80-\xbf]|(?:\xe2|\xf0\x9f)[\x80-\xbf]{2}|(?:[\xc2-\xef][\x80-\xbf]{1,2}){2}/;
/** Bytes that Windows-1252 leaves undefined, and more accented letters in a row than any word has. */
const NOT_WESTERN = /[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{5}/;

/** The decoder for a file that begins with `start`. */
export function createDecoder(name: string, start: Buffer, requested?: string): Decoder {
  const signature = start.toString('hex', 0, 4);
  const marked = BYTE_ORDER_MARKS.find(([mark]) => signature.startsWith(mark))?.[1];
  const encoding = requested ?? marked ?? unmarkedUtf16(start);
  if (encoding === undefined) return new DetectingDecoder(name);
  if (/^utf-?8(-?(sig|bom))?$/i.test(encoding)) return new DetectingDecoder(name, 'utf-8');
  if (iconv.encodingExists(encoding)) return iconv.getDecoder(encoding);
  const advice = msg`Pass one such as utf-8, utf-16le, windows-1252 or shift_jis as ${option('encoding')}.`;
  throw new BertmcnError('INVALID_OPTION', msg`Unknown encoding '${encoding}'. ${advice}`);
}

/** Detects UTF-16 without a byte-order mark: its ASCII characters put zeros at only even or only odd offsets. */
function unmarkedUtf16(start: Buffer): string | undefined {
  if (PLAIN_FIRST_LINE.test(start.toString('latin1'))) return undefined;
  const [even, odd] = [0, 1].map((side) => start.filter((byte, at) => byte === 0 && at % 2 === side).length);
  const most = Math.max(even, odd);
  if (most < Math.max(2, start.length / 20) || most < 4 * Math.min(even, odd)) return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

/** Decodes UTF-8 or Windows-1252. The first non-ASCII bytes decide which, and later bytes that disagree throw. */
class DetectingDecoder implements Decoder {
  #held: Buffer = Buffer.alloc(0);
  #line = 1;

  constructor(
    private readonly name: string,
    private encoding?: 'utf-8' | 'windows-1252',
  ) {}

  write(chunk: Buffer): string {
    // Cutting the chunk after an ASCII byte never splits a multi-byte character.
    const cut = chunk.findLastIndex((byte) => byte < 0x80) + 1;
    if (cut === 0) {
      this.#held = Buffer.concat([this.#held, chunk]);
      if (this.#held.length > LIMITS.rowBytes) throw rowTooLong(this.name, this.#line);
      return '';
    }
    const whole = chunk.subarray(0, cut);
    const text = this.#decode(this.#held.length > 0 ? Buffer.concat([this.#held, whole]) : whole);
    this.#held = chunk.subarray(cut);
    this.#line += countLineBreaks(text);
    return text;
  }

  end(): string {
    return this.#decode(this.#held);
  }

  #decode(bytes: Buffer): string {
    if (isAscii(bytes)) return bytes.toString('latin1');
    if (this.encoding !== 'windows-1252' && isUtf8(bytes)) {
      this.encoding = 'utf-8';
      return bytes.toString('utf8');
    }
    const raw = bytes.toString('latin1');
    for (const { 0: run, index } of raw.matchAll(NON_ASCII_RUNS)) {
      const fault = this.#faultIn(run);
      if (!fault) continue;
      const cause = msg`${fault}. Save the file as UTF-8, or pass its encoding as ${option('encoding')}.`;
      throw dataError(this.name, this.#line + countLineBreaks(raw.slice(0, index)), cause);
    }
    return iconv.decode(bytes, 'windows-1252');
  }

  #faultIn(run: string): string | undefined {
    const isValid = isUtf8(Buffer.from(run, 'latin1'));
    const isSurelyUtf8 = isValid && SURELY_UTF8.test(run);
    this.encoding ??= isSurelyUtf8 ? 'utf-8' : 'windows-1252';
    if (this.encoding === 'utf-8') {
      return isValid ? undefined : 'this line has bytes that are not UTF-8, in a file read as UTF-8';
    }
    if (isSurelyUtf8) return 'this line is UTF-8 but earlier text is not, so the file mixes encodings';
    return NOT_WESTERN.test(run) ? 'this line is neither UTF-8 nor Windows-1252' : undefined;
  }
}

function countLineBreaks(text: string): number {
  const mark = text.includes('\n') ? '\n' : '\r';
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count++;
  return count;
}
