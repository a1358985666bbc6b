// Standoff formats keep the annotations in a separate file from the text.

import { dataError } from '../../errors.js';
import { requireDocumentLength } from '../../limits.js';
import { forEachLine } from '../text.js';
import { readWhole } from '../whole-file.js';
import { couldQuote, SpanLocator } from './offsets.js';
import type { Collector, Entity, Span } from './types.js';

const BRAT_MENTION = /^T\S*\s+(\S+) +(\d+ +\d+(?: *; *\d+ +\d+){0,999})(?:\s(.*))?$/s;
/** brat's other lines: relations, events, attributes, links, notes and equivalences. */
const BRAT_OTHER = /^([REAMN#]\S*|\*)\s/;
const CONCEPT_ROW = /^c="(.*)" +(\d+):(\d+) +(\d+):(\d+)\s*\|\|\s*t="([^"]+)"/;

async function readMentions(
  [file, textFile]: [string, string],
  collector: Collector,
  readerOver: (text: string) => (row: string, line: number) => Entity | undefined,
): Promise<void> {
  const text = await readWhole(textFile, collector);
  requireDocumentLength(text, `${textFile}: the text`);
  const read = readerOver(text);
  const entities: Entity[] = [];
  await forEachLine(file, collector, (row, line) => {
    const entity = row.trim() === '' ? undefined : read(row.trim(), line);
    if (entity) entities.push(entity);
  });
  collector.add({ text, entities, source: file, line: 1 });
}

/** Parses brat's `T1 TAB Type start end TAB text`. Its other kinds of line give `undefined`. */
export function parseBratMention(row: string, file: string, line: number) {
  const [, type, offsets, quoted] = BRAT_MENTION.exec(row) ?? [];
  if (!type && BRAT_OTHER.test(row)) return undefined;
  if (!type) {
    const cause = 'expected a mention, such as T1, a tab, "Symptom 0 8", a tab and its text.';
    throw dataError(file, line, cause);
  }
  const pieces = offsets
    .split(';')
    .map((piece) => piece.trim().split(/ +/).map(Number))
    .map(([start, end]) => ({ start, end }));
  return { type, pieces, quoted };
}

/** Reads brat's mentions, and skips its other lines. A discontinuous mention becomes one covering span. */
export function readBrat(file: string, textFile: string, collector: Collector): Promise<void> {
  return readMentions([file, textFile], collector, (text) => {
    const locator = new SpanLocator(text, file, collector);
    return (row, line) => {
      const mention = parseBratMention(row, file, line);
      if (!mention) return undefined;
      const { type, pieces, quoted } = mention;
      if (pieces.length > 1)
        collector.warn(file, line, 'the mention is in pieces, and is read as its whole extent');
      return { ...locator.locate(pieces, quoted, line), type };
    };
  });
}

/** Splits each line into words as i2b2 numbers them, where leading whitespace counts as an empty word. */
function wordsByLine(text: string): Span[][] {
  return Array.from(text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g), ({ 1: row, index }) => [
    ...(/^\s/.test(row) ? [{ start: index, end: index }] : []),
    ...Array.from(row.matchAll(/\S+/g), (word) => ({
      start: index + word.index,
      end: index + word.index + word[0].length,
    })),
  ]);
}

/** Reads i2b2 2010's `c="chest pain" 16:2 16:3||t="problem"`. Lines count from 1, words from 0, ends inclusive. */
export function readI2b2Concepts(file: string, textFile: string, collector: Collector): Promise<void> {
  return readMentions([file, textFile], collector, (text) => {
    const words = wordsByLine(text);
    const plain = (quote: string) => quote.toLowerCase().replace(/\s+/g, '');
    return (row, line) => {
      const [, quoted, firstLine, firstWord, lastLine, lastWord, type] = CONCEPT_ROW.exec(row) ?? [];
      if (!type?.trim())
        throw dataError(file, line, 'expected a row such as c="chest pain" 16:2 16:3||t="problem".');
      const wordAt = (number: string, word: string, skips: boolean) => {
        const all = words[Number(number) - 1] ?? [];
        return all[Number(word) + Number(skips && all[0]?.start === all[0]?.end)];
      };
      // Other tools that write this format do not count leading whitespace as a word, so both ways are tried.
      const spans = [false, true].flatMap((skips) => {
        const [first, last] = [wordAt(firstLine, firstWord, skips), wordAt(lastLine, lastWord, skips)];
        return first && last && first.start < last.end ? { start: first.start, end: last.end } : [];
      });
      if (spans.length === 0) {
        const cause = `${textFile} has no such words. Check that the two files belong together.`;
        throw dataError(file, line, cause);
      }
      const isQuoted = ({ start, end }: Span) =>
        couldQuote(quoted, end - start) && plain(text.slice(start, end)) === plain(quoted);
      const found = spans.find(isQuoted);
      if (!found) collector.warn(file, line, 'the quoted text is not at those words, so the words were kept');
      return { ...(found ?? spans[0]), type };
    };
  });
}
