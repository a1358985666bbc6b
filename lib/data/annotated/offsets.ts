import { dataError } from '../../errors.js';
import { requireDocumentLength } from '../../limits.js';
import type { Collector, Span } from './types.js';

/** How many characters from its stated offset a mention's text is searched for. */
const SEARCH_RADIUS = 100;
/** The units that annotation tools count offsets in: code points or UTF-16 units, with CRLF as two or as one. */
const UNITS = [/./gsu, /./gs, /\r\n|./gsu, /\r\n|./gs];

/** Removes what may differ between a quoted mention and the text: case, spaces, quotation marks and XML escapes. */
function normalizeQuote(text: string): string {
  return text.toLowerCase().replace(/&(apos|quot|amp|lt|gt);|[\s"'&<>]/g, '');
}

/** Whether a span is short enough to match `quoted`. This keeps each mention from comparing a whole document. */
export function couldQuote(quoted: string, length: number): boolean {
  return length <= 10 * quoted.length + SEARCH_RADIUS;
}

/** The span that covers all the pieces of a mention. */
export function extentOf(pieces: Span[]): Span {
  return {
    start: pieces.reduce((least, { start }) => Math.min(least, start), Infinity),
    end: pieces.reduce((most, { end }) => Math.max(most, end), 0),
  };
}

/** Converts an annotation tool's offsets to UTF-16 indices, and checks them against the mention's quoted text. */
export class SpanLocator {
  readonly #isPlain: boolean;
  readonly #places: number[][] = [];

  constructor(
    private readonly text: string,
    private readonly file: string,
    private readonly collector: Collector,
  ) {
    requireDocumentLength(text, `${file}: the text`);
    this.#isPlain = !/[\r\ud800-\udbff]/.test(text);
  }

  /** Returns the span that covers all the `pieces` of a mention. A discontinuous mention has several. */
  locate(pieces: Span[], quoted: string | undefined, line: number): Span {
    return extentOf(this.locateEach(pieces, quoted, line));
  }

  /** Returns where each of the `pieces` is. */
  locateEach(pieces: Span[], quoted: string | undefined, line: number): Span[] {
    const { text, file, collector } = this;
    const readings = (this.#isPlain ? [0] : [...UNITS.keys()]).map((unit) =>
      pieces.map(({ start, end }) => ({ start: this.#place(unit, start), end: this.#place(unit, end) })),
    );
    const fitting = readings.filter((spans) =>
      spans.every(({ start, end }) => start < end && end <= text.length),
    );
    const quote = (spans: Span[]) => spans.map(({ start, end }) => text.slice(start, end)).join(' ');
    const lengthOf = (spans: Span[]) => spans.reduce((sum, { start, end }) => sum + end - start, 0);
    const isQuoted = (spans: Span[]) =>
      !quoted ||
      (couldQuote(quoted, lengthOf(spans)) && normalizeQuote(quote(spans)) === normalizeQuote(quoted));
    const found = fitting.find(isQuoted);
    if (found) return found;
    const near = quoted && pieces.length === 1 ? this.#nearest(quoted, pieces[0].start) : undefined;
    if (near) {
      collector.warn(file, line, 'the offsets miss the quoted text, so it was found beside them');
      return [near];
    }
    if (fitting.length === 0) {
      const cause = `the offsets are not a span of the text, which has ${text.length} characters. Check that the two belong together.`;
      throw dataError(file, line, cause);
    }
    const cause = 'the quoted text is not at the offsets or near them, so the offsets were kept';
    collector.warn(file, line, cause);
    return fitting[0];
  }

  #place(unit: number, offset: number): number {
    if (this.#isPlain) return offset;
    const { text } = this;
    this.#places[unit] ??= [...Array.from(text.matchAll(UNITS[unit]), ({ index }) => index), text.length];
    return this.#places[unit][offset] ?? Infinity;
  }

  #nearest(quoted: string, place: number): Span | undefined {
    for (let distance = 0; distance <= SEARCH_RADIUS; distance++) {
      for (const start of [place - distance, place + distance]) {
        if (start >= 0 && this.text.startsWith(quoted, start)) return { start, end: start + quoted.length };
      }
    }
    return undefined;
  }
}

/** Parses an offset, which must be a whole number. */
export function offsetOf(written: string | undefined, file: string, line: number): number {
  if (written !== undefined && /^\s*\d+\s*$/.test(written)) return Number(written);
  throw dataError(file, line, 'expected a start and an end, as whole numbers from 0.');
}
