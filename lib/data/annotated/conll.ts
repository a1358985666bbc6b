import { dataError, msg, option } from '../../errors.js';
import { requireDocumentLength } from '../../limits.js';
import { isQuoted, unquoted } from '../tables/spreadsheet-text.js';
import { forEachLine } from '../text.js';
import type { AnnotatedText, Collector } from './types.js';

/** Matches IOB, IOB2, IOBES and BILOU tags. The entity type is optional, and defaults to `entity`. */
const TAG = /^(?:O|([BIESLU])(?:[-_](.+))?)$/i;
const HEADER = /^(token|word)s?\b.*\b(tag|label|ner|iob|bio)s?$/i;

function fieldsOf(line: string): string[] {
  const text = line.trim();
  const fields = text.includes('\t')
    ? text.split('\t').flatMap((field) => field.trim() || [])
    : text.split(/ +/);
  // A spreadsheet quotes every cell, or those with a quote or a comma.
  const reason = fields.every(isQuoted) ? /^/ : /[",]/;
  return fields.map((field) => unquoted(field, reason));
}

/**
 * Reads CoNLL: one token and its tag per line, with a blank line after each sentence. A sentence's text is
 * its tokens joined by spaces. An I tag that continues nothing starts an entity, as in conlleval and seqeval.
 */
export async function readConll(file: string, collector: Collector): Promise<void> {
  let sentence: AnnotatedText | undefined;
  let openType: string | undefined;
  /** The tag's column, counted from the end. The first data row decides it. */
  let column: number | undefined;
  await forEachLine(file, collector, (row, line) => {
    const fields = fieldsOf(row);
    const [token] = fields;
    if (token === '' || token === '-DOCSTART-') {
      if (sentence) collector.add(sentence);
      [sentence, openType] = [undefined, undefined];
      return;
    }
    const tagIndex =
      column === undefined ? fields.findLastIndex((field) => TAG.test(field)) : fields.length - column;
    const tag = tagIndex > 0 ? TAG.exec(fields[tagIndex]) : null;
    if (!tag) {
      const isHeader = column === undefined && HEADER.test(fields.join(' '));
      if (!sentence && (isHeader || token.startsWith('#'))) return;
      const cause = 'expected a token, then a tab or a space and its tag: O, B-TYPE or I-TYPE.';
      throw dataError(file, line, msg`${cause} If the file is not CoNLL, give its ${option('format')}.`);
    }
    column ??= fields.length - tagIndex;
    if (sentence) sentence.text += ' ';
    sentence ??= { text: '', entities: [], source: file, line };
    const start = sentence.text.length;
    sentence.text += token;
    requireDocumentLength(sentence.text, `${file}:${sentence.line}: the sentence`);
    const [kind, type] = [tag[1]?.toUpperCase(), tag[2]?.trim() || 'entity'];
    const end = sentence.text.length;
    if (kind && 'IEL'.includes(kind) && openType === type)
      sentence.entities[sentence.entities.length - 1].end = end;
    else if (kind) sentence.entities.push({ start, end, type });
    openType = kind === 'B' || kind === 'I' ? type : undefined;
  });
  if (sentence) collector.add(sentence);
}
