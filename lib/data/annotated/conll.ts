import { dataError } from '../../errors.js';
import { requireDocumentLength } from '../../limits.js';
import { isQuoted, unquoted } from '../tables/spreadsheet-text.js';
import { readLines } from '../text.js';
import type { AnnotatedText, Collector } from './types.js';

/** IOB and IOB2, and the ends and singles of IOBES and BILOU. With no type, the entity is an `entity`. */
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
 * A token and its tag on each line, the token first, and a blank line after each sentence. A sentence's text is its
 * tokens with spaces between. An I that continues nothing starts an entity, as in conlleval and seqeval.
 */
export async function readConll(file: string, collector: Collector): Promise<void> {
  let sentence: AnnotatedText | undefined;
  let open: string | undefined;
  let line = 0;
  /** Counted from the end: the last column of the first row that is a tag. */
  let column: number | undefined;
  for await (const lines of readLines(file, collector)) {
    for (const row of lines) {
      line++;
      const fields = fieldsOf(row);
      const [token] = fields;
      if (token === '' || token === '-DOCSTART-') {
        if (sentence) collector.add(sentence);
        [sentence, open] = [undefined, undefined];
        continue;
      }
      const last = fields.findLastIndex((field) => TAG.test(field));
      const place = column === undefined ? last : fields.length - column;
      const tag = place > 0 ? TAG.exec(fields[place]) : null;
      if (
        !tag &&
        !sentence &&
        (token.startsWith('#') || (column === undefined && HEADER.test(fields.join(' '))))
      )
        continue;
      if (!tag) {
        throw dataError(
          file,
          line,
          'expected a token, then a tab or a space and its tag: O, B-TYPE or I-TYPE. If the file is not CoNLL, give its format (--format).',
        );
      }
      column ??= fields.length - place;
      if (sentence) sentence.text += ' ';
      sentence ??= { text: '', entities: [], source: file, line };
      const start = sentence.text.length;
      sentence.text += token;
      requireDocumentLength(sentence.text, `${file}:${sentence.line}: the sentence`);
      const [kind, type] = [tag[1]?.toUpperCase(), tag[2]?.trim() || 'entity'];
      const end = sentence.text.length;
      if (kind && 'IEL'.includes(kind) && open === type)
        sentence.entities[sentence.entities.length - 1].end = end;
      else if (kind) sentence.entities.push({ start, end, type });
      open = kind === 'B' || kind === 'I' ? type : undefined;
    }
  }
  if (sentence) collector.add(sentence);
}
