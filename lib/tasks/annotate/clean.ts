// Layout must not change meaning, so markup and hard wraps are taken out before anything reads a text.
import { decodeHTML } from 'entities/decode';
import type { Span } from '../../data/annotated/types.js';
import { countWhile } from '../../data/sorted.js';
import { CLAUSE_BREAKS, CONJUNCTIONS, STOP_WORDS } from './words.js';

const tagsNamed = (names: string) => String.raw`<\/?(?:${names.replaceAll(' ', '|')})(?:\s[^<>]{0,500})?\/?>`;
const BLOCK_TAG = tagsNamed(
  'p br div ul ol li dl dt dd h[1-6] hr table thead tbody tr blockquote pre html body',
);
const BLOCK_TAGS = new RegExp(String.raw`(?:${BLOCK_TAG}\s{0,40}){1,20}`, 'gi');
const CELL_TAGS = new RegExp(tagsNamed('td th'), 'gi');
const INLINE_MARKUP = new RegExp(
  [
    tagsNamed('a b i u s em strong span font mark small big sub sup code del ins img o:p'),
    String.raw`\[\/?(?:b|i|u|quote|url|color|size)(?:=[^\]]{0,200})?\]`,
    // Markdown's emphasis touches a word on one side, which a bullet or a product does not.
    String.raw`\*{2,3}|_{2,3}|~~|(?<![\p{L}\p{N}])[*_](?=\p{L})|(?<=[\p{L}.!?:,;)])[*_](?![\p{L}\p{N}])`,
    // A heading's mark, a quoted e-mail's, and invisible characters.
    String.raw`^(?:#{1,6} |(?:> ?){1,5}(?!\d))|[\u00ad\u200b\ufeff]`,
  ].join('|'),
  'gimu',
);
const ENTITY = /&(?:amp;)?(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,8});/gi;
const APOSTROPHE = /(?<=\p{L})[’‘`´ʼ′]/gu;
const BULLET = /^[^\S\n]{0,40}(?:[-*•·▪◦‣–—][^\S\n]|•)/gm;
const LINE_BREAKS = /[^\S\r\n]{0,200}(?:(?:\r\n?|\n)[^\S\r\n]{0,200})+/g;
/** A line that starts like this was not wrapped on to: it is an item, or a form's field. */
const STARTS_ITEM = /^(?:[-*•·▪◦‣–—] |•|\d{1,3}[.)] |[☐☑☒✓✗]|\[.?\]|(?:[\p{L}/]+ ){0,2}[\p{L}/]+:\s)/u;
/** No line ends in one of these. */
const LEADING_WORD = /^(an?|the|my|his|her|any|of|in|to|for|with|and|or|but|i|is|was|has|have|had|not)$/;
/** A line of this many characters may have been wrapped, and one of that many is taken to be. */
const WRAP_WIDTH = { least: 16, sure: 48 };

/** A piece of a text, and where its replacement is in the rewritten text. */
interface Edit {
  before: Span;
  after: Span;
}

function mapSpan({ start, end }: Span, edits: Edit[], from: keyof Edit, to: keyof Edit): Span {
  const lastEditBefore = (offset: number): Edit | undefined =>
    edits[countWhile(edits, (edit) => edit[from].start < offset) - 1];
  const shifted = (offset: number, edit?: Edit) =>
    edit ? edit[to].end + Math.max(0, offset - edit[from].end) : offset;
  const first = lastEditBefore(start + 1);
  return {
    start: first && start < first[from].end ? first[to].start : shifted(start, first),
    end: shifted(end, lastEditBefore(end)),
  };
}

/** Whether the line break from `start` to `end` means nothing: the line was full, or ends a sentence anyway. */
function isWrap(text: string, { start, end }: Span, longestLine: number): boolean {
  const next = text.slice(end, end + WRAP_WIDTH.sure);
  if (STARTS_ITEM.test(next)) return false;
  const line = /[^\r\n]*$/.exec(text.slice(Math.max(0, start - WRAP_WIDTH.sure), start))?.[0] ?? '';
  const withNextWord = line.length + 1 + next.split(/\s/)[0].length;
  const width = Math.min(WRAP_WIDTH.sure, Math.max(WRAP_WIDTH.least, longestLine));
  if (withNextWord > width || /[.,;!?]$/.test(line)) return true;
  // A short line is still part of a sentence if a small word stands at the break, or prose goes on in lower case.
  const [last = '', first] = [line.split(' ').at(-1)?.toLowerCase(), next.split(/\s/)[0]];
  const isJoint = (word: string) => STOP_WORDS.has(word) || CONJUNCTIONS.has(word) || CLAUSE_BREAKS.has(word);
  return (
    LEADING_WORD.test(last) ||
    isJoint(first) ||
    /^\p{Ll}[^\r\n]*[.,!?]/u.test(text.slice(end, end + 2 * WRAP_WIDTH.sure))
  );
}

/** A text without its layout, in which one line break ends a line and two end a paragraph. */
export class CleanText {
  text: string;
  readonly #passes: Edit[][] = [];

  constructor(readonly original: string) {
    this.text = original;
    this.#replace(INLINE_MARKUP, () => '');
    this.#replace(ENTITY, (entity) => decodeHTML(decodeHTML(entity)));
    const longestLine = this.text.split(/[\r\n]/).reduce((most, { length }) => Math.max(most, length), 0);
    this.#replace(LINE_BREAKS, (breaks, span) => {
      if (/(\r\n|\r(?!\n)|\n)\s*[\r\n]/.test(breaks)) return '\n\n';
      return isWrap(this.text, span, longestLine) ? ' ' : '\n';
    });
    this.#replace(BLOCK_TAGS, (tags) => (/<li/i.test(tags) ? '\n- ' : /<\/p/i.test(tags) ? '\n\n' : '\n'));
    this.#replace(CELL_TAGS, () => ' ');
    this.#replace(BULLET, () => '- ');
    this.#replace(APOSTROPHE, () => "'");
    this.#replace(/^\s+|(?<=\S)\s+$/g, () => '');
  }

  toOriginal(span: Span): Span {
    return this.#passes.reduceRight((one, edits) => mapSpan(one, edits, 'after', 'before'), span);
  }

  fromOriginal(span: Span): Span {
    return this.#passes.reduce((one, edits) => mapSpan(one, edits, 'before', 'after'), span);
  }

  /** Removes the lines that start in these spans, which are in order. */
  omitLines(spans: Span[]): void {
    this.#replace(/[^\n]+\n*/g, (line, { start }) => {
      const next = spans.at(countWhile(spans, ({ end }) => end <= start));
      return next && next.start <= start ? '' : line;
    });
  }

  /** The words of these pieces, on one line. */
  phrase(pieces: Span[]): string {
    return pieces
      .map(({ start, end }) => this.text.slice(start, end))
      .join(' ')
      .replace(/\s+/g, ' ');
  }

  #replace(pattern: RegExp, replacementOf: (found: string, span: Span) => string): void {
    const edits: Edit[] = [];
    let shift = 0;
    this.text = this.text.replace(pattern, (found, start: number) => {
      const before = { start, end: start + found.length };
      const replacement = replacementOf(found, before);
      const after = { start: start + shift, end: start + shift + replacement.length };
      if (replacement.length !== found.length) edits.push({ before, after });
      shift += replacement.length - found.length;
      return replacement;
    });
    if (edits.length > 0) this.#passes.push(edits);
  }
}
