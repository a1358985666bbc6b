import { escapeHtml } from '../../io/markup.js';

/** A report, before it becomes HTML or Markdown. Every string in it is plain text. */
export interface Document {
  title: string;
  blocks: Block[];
}

export type Block =
  | { heading: string; level: 2 | 3 | 4 }
  | { paragraph: string }
  /** The columns from `numbersFrom` up to `numbersTo` are aligned right. */
  | { columns: string[]; rows: string[][]; numbersFrom: number; numbersTo?: number }
  | { figures: Figure[] }
  /** A section that is collapsed until the reader opens it. */
  | { summary: string; blocks: Block[] };

export interface Figure {
  /** The name of the figure's SVG file, without the extension. */
  name: string;
  caption: string;
  svg: string;
}

export function isNumeric(
  { numbersFrom, numbersTo = Infinity }: { numbersFrom: number; numbersTo?: number },
  column: number,
): boolean {
  return column >= numbersFrom && column < numbersTo;
}

/** Puts text on one line, and removes the characters that XML forbids. */
export function plain(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}\ufffe\uffff]+/gu, ' ')
    .trim();
}

export function escapeMarkup(text: string): string {
  return escapeHtml(plain(text));
}

export function points(fraction: number | null | undefined, digits = 1): string {
  return fraction === null || fraction === undefined ? '' : (100 * fraction).toFixed(digits);
}

export function signedPoints(fraction: number): string {
  const size = points(Math.abs(fraction));
  return Number(size) === 0 ? size : (fraction < 0 ? '−' : '+') + size;
}
