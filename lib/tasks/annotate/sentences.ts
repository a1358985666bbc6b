import type { Span } from '../../data/annotated/types.js';
import { wordSet } from './words.js';

export interface Token extends Span {
  /** The token in lower case and without apostrophes: "Can’t" becomes `cant`. */
  word: string;
  /** Whether it is punctuation or a symbol. */
  isPunctuation: boolean;
}

/** The tokens from `first` up to, but not including, `end`. */
export interface TokenRange {
  first: number;
  end: number;
}

export interface Sentence {
  tokens: Token[];
  /** Whether a blank line comes before it. */
  startsParagraph: boolean;
}

/** Matches a word with its apostrophes, hyphens and decimal points, or one punctuation mark. Emoji are skipped. */
const TOKEN =
  /[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}]|['’`´‐‑-](?=[\p{L}\p{N}])|(?<=\d)[.,](?=\d)){0,99}|[\p{P}+=<>|&]/gu;
const ENDS_SENTENCE = /^[.!?…。！？]$/;
/** A full stop after one of these does not end the sentence. */
const ABBREVIATIONS = wordSet('dr mr mrs ms prof st vs approx eg ie e g i');
/** A longer sentence is cut, so that the work on a text stays linear in its length. */
const MAX_SENTENCE_TOKENS = 120;

function wordOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/['’`´](?=.)/g, '');
}

export function covers({ first, end }: TokenRange, position: number): boolean {
  return first <= position && position < end;
}

/** Whether a sentence ends before `next`. A line break ends one, unless the line seems only to have been wrapped. */
function isBreak(text: string, before: Token[], next: Span): boolean {
  const last = before[before.length - 1];
  const [gap, following] = [text.slice(last.end, next.start), text.slice(next.start, next.end)];
  if (/[\r\n]/.test(gap)) {
    const wasWrapped =
      before.length > 6 && (!last.isPunctuation || last.word === ',') && /^\p{Ll}/u.test(following);
    if (!wasWrapped || isBlankLine(gap)) return true;
  }
  if (!ENDS_SENTENCE.test(last.word) || ENDS_SENTENCE.test(following)) return false;
  // Clinicians write "?pneumonia" for a suspected diagnosis, so that question mark ends nothing.
  if (last.word === '?' && gap === '' && before.at(-2)?.end !== last.start) return false;
  return before.length > 1 && !(last.word === '.' && ABBREVIATIONS.has(before[before.length - 2].word));
}

function isBlankLine(gap: string): boolean {
  return (gap.match(/\r\n|\r|\n/g)?.length ?? 0) > 1;
}

export function* sentencesOf(text: string): Iterable<Sentence> {
  let sentence: Sentence = { tokens: [], startsParagraph: true };
  for (const { 0: written, index: start } of text.matchAll(TOKEN)) {
    const isPunctuation = !/^[\p{L}\p{N}]/u.test(written);
    const token = { start, end: start + written.length, word: wordOf(written), isPunctuation };
    const { tokens } = sentence;
    if (tokens.length >= MAX_SENTENCE_TOKENS || (tokens.length > 0 && isBreak(text, tokens, token))) {
      yield sentence;
      const gap = text.slice(tokens[tokens.length - 1].end, start);
      sentence = { tokens: [], startsParagraph: isBlankLine(gap) };
    }
    sentence.tokens.push(token);
  }
  if (sentence.tokens.length > 0) yield sentence;
}

export interface SentenceWithSpans<Item> {
  sentence: Sentence;
  spans: Item[];
}

/** Cuts tokens where a span starts or ends inside one, as in "non-diabetic". */
function cutTokens(text: string, tokens: Token[], cuts: Set<number>): Token[] {
  return tokens.flatMap((token) => {
    const edges = [token.start];
    for (let at = token.start + 1; at <= token.end; at++)
      if (cuts.has(at) || at === token.end) edges.push(at);
    if (edges.length === 2) return token;
    return edges.slice(1).map((end, at) => {
      const word = wordOf(text.slice(edges[at], end)).replace(/^-|-$/g, '');
      return { ...token, start: edges[at], end, word };
    });
  });
}

/** Yields each sentence with the spans that start in it. A span that crosses a sentence boundary merges the two sentences. */
export function* withSpans<Item extends Span>(
  text: string,
  entities: Item[],
): Iterable<SentenceWithSpans<Item>> {
  const sorted = entities.toSorted((a, b) => a.start - b.start);
  const cuts = new Set(entities.flatMap(({ start, end }) => [start, end]));
  let pending: SentenceWithSpans<Item> | undefined;
  let next = 0;
  for (const sentence of sentencesOf(text)) {
    pending ??= { sentence: { ...sentence, tokens: [] }, spans: [] };
    const tokens = cuts.size > 0 ? cutTokens(text, sentence.tokens, cuts) : sentence.tokens;
    pending.sentence.tokens.push(...tokens);
    const { end } = sentence.tokens[sentence.tokens.length - 1];
    while (next < sorted.length && sorted[next].start < end) pending.spans.push(sorted[next++]);
    if (pending.spans.some((span) => span.end > end)) continue;
    yield pending;
    pending = undefined;
  }
  if (pending) yield pending;
}

/** The tokens that a span overlaps, if there are any. */
export function rangeOf(tokens: Token[], span: Span): [TokenRange] | [] {
  const first = tokens.findIndex(({ end }) => end > span.start);
  const end = tokens.findLastIndex(({ start }) => start < span.end) + 1;
  return first >= 0 && first < end ? [{ first, end }] : [];
}
