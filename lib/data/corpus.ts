import { SaxesParser } from 'saxes';
import { BertmcnError, dataError, messageOf } from '../errors.js';
import { limitError, requireNesting } from '../io/bounds.js';
import { LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { filesUnder } from './files-under.js';
import { itemTexts, textsOf } from './phrases.js';
import { truncate } from './strings.js';
import type { ColumnOptions } from './tables/column-options.js';
import { formatOfPath } from './tables/format.js';
import { readLines, readText } from './text.js';
import { refuseOtherFormat } from './whole-file.js';

/** A file or a folder of plain text, tables or XML; or any iterable of documents' texts. */
export type Corpus = string | Iterable<string | { text: string }> | AsyncIterable<string | { text: string }>;

/** Batches of consecutive passages of text. `null` marks the end of a document. */
type Passages = AsyncIterable<(string | null)[]>;

type Options = ColumnOptions & ProgressOptions;

/** The elements that hold the text in MedQuAD, i2b2 and PubMed files. */
const XML_ELEMENTS = ['Answer', 'TEXT', 'AbstractText'];
const PLAIN = /\.(txt|text|md)(\.gz)?$/i;
const XML = /\.xml(\.gz)?$/i;

async function* xmlPassages(file: string, options: Options): Passages {
  const wanted = options.textColumn === undefined ? XML_ELEMENTS : [String(options.textColumn)];
  const found: (string | null)[] = [];
  const parser = new SaxesParser();
  let [depth, nesting, sinceTag] = [0, 0, 0];
  const collect = (text: string) => depth > 0 && found.push(text);
  parser.on('text', collect);
  parser.on('cdata', collect);
  parser.on('opentag', ({ name }) => {
    requireNesting(++nesting, `${file}:${parser.line}`);
    sinceTag = 0;
    if (wanted.includes(name)) depth++;
  });
  parser.on('closetag', ({ name }) => {
    nesting--;
    if (wanted.includes(name) && --depth === 0) found.push(null);
  });
  try {
    for await (const chunk of readText(file, options)) {
      sinceTag += chunk.length;
      parser.write(chunk);
      if (sinceTag > LIMITS.rowBytes) {
        const cause = `an element is longer than ${LIMITS.rowBytes / 2 ** 20} MiB. Give its text as a .txt file`;
        throw limitError(`${file}:${parser.line}`, cause);
      }
      yield found.splice(0);
    }
    parser.close();
  } catch (error) {
    if (error instanceof BertmcnError) throw error;
    const reason = truncate(messageOf(error)).replace(/^[\d:]+ /, '');
    const cause = `it is not well-formed XML (${reason}). Repair it, or give its text as a .txt file.`;
    throw dataError(file, parser.line, cause);
  }
}

async function* filePassages(file: string, inFolder: boolean, options: Options): Passages {
  if (XML.test(file)) yield* xmlPassages(file, options);
  else if (formatOfPath(file) || (!inFolder && options.textColumn !== undefined)) {
    for await (const { text } of textsOf(file, options)) yield [text, null];
  } else {
    await refuseOtherFormat(file, options.signal);
    for await (const lines of readLines(file, options)) yield lines.map((line) => line.trim() || null);
  }
  yield [null];
}

/** Streams a corpus. In plain text a blank line ends a document; in a table each row is one. */
export async function* readCorpus(corpus: Corpus, options: Options): Passages {
  if (typeof corpus === 'string') {
    const { files, isFolder } = await filesUnder(corpus);
    for (const file of files) {
      if (!isFolder || PLAIN.test(file) || XML.test(file) || formatOfPath(file))
        yield* filePassages(file, isFolder, options);
    }
  } else {
    for await (const { text } of itemTexts(corpus, 'the corpus', options.signal)) yield [text, null];
  }
}
