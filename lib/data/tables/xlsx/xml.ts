import { SaxesParser } from 'saxes';
import { requireNesting } from '../../../io/bounds.js';

export type Attributes = Partial<Record<string, string>>;

/** SAX callbacks. Tag names arrive without the namespace prefix that some xlsx writers add. */
export interface XmlVisitor {
  open?(tag: string, attributes: Attributes): void;
  /** `text` is the content since the last tag. */
  close?(tag: string, text: string): void;
}

export function xmlParser(file: string, visitor: XmlVisitor): SaxesParser {
  const parser = new SaxesParser();
  const localName = (name: string) => name.slice(name.indexOf(':') + 1);
  let text = '';
  let depth = 0;
  const collect = (more: string) => {
    text += more;
  };
  parser.on('text', collect);
  parser.on('cdata', collect);
  parser.on('opentag', ({ name, attributes }) => {
    requireNesting(++depth, file);
    text = '';
    visitor.open?.(localName(name), attributes);
  });
  parser.on('closetag', ({ name }) => {
    depth--;
    visitor.close?.(localName(name), text);
    text = '';
  });
  return parser;
}

/** Joins the runs of one string, leaving out the pronunciation guides of Japanese text. */
export class RichText {
  #text = '';
  #isPhonetic = false;

  open(tag: string): void {
    if (tag === 'rPh') this.#isPhonetic = true;
  }

  close(tag: string, text: string): void {
    if (tag === 'rPh') this.#isPhonetic = false;
    else if (tag === 't' && !this.#isPhonetic) this.#text += text;
  }

  take(): string {
    const text = unescapeCell(this.#text);
    this.#text = '';
    return text;
  }
}

/** Workbooks write characters that XML forbids as `_x0007_`. */
export function unescapeCell(text: string): string {
  return text.replace(/_x([\dA-Fa-f]{4})_/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}

export function escapeCell(text: string): string {
  const hex = (character: string) => character.charCodeAt(0).toString(16).toUpperCase();
  const forbidden = /_(?=x[\dA-Fa-f]{4})|(?![\t\n\r\x7f-\x9f])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;
  const legal = text.replace(forbidden, (c) => `_x${hex(c).padStart(4, '0')}_`);
  return legal.replace(/[&<>\r]/g, (c) => `&#x${hex(c)};`);
}

/** The column index of a cell reference: 0 for `A7`, 26 for `AA7`. */
export function columnIndex(reference: string): number {
  let number = 0;
  for (const letter of reference.replace(/[^A-Z]/g, '')) number = number * 26 + letter.charCodeAt(0) - 64;
  return number - 1;
}
