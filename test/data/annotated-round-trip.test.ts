import test from 'ava';
import fc from 'fast-check';
import { readAnnotated } from '../../lib/data/annotated/index.js';
import type { TaggedText } from '../../lib/data/annotated/types.js';
import { awkwardText, scratchFile, scratchFolder } from './support.js';

/** Some words, which are an entity if they have a type. */
interface Run {
  words: string[];
  type: string | null;
}

function textOf(runs: Run[]): TaggedText {
  let start = 0;
  const entities = runs.flatMap(({ words, type }) => {
    const span = { start, end: start + words.join(' ').length };
    start = span.end + 1;
    return type ? { ...span, type } : [];
  });
  return { text: runs.flatMap(({ words }) => words).join(' '), entities };
}

/** A line for each entity, with its offsets in code points, as Python's tools count. */
function mentions(
  runs: Run[],
  line: (start: number, end: number, quote: string, type: string) => string,
): string {
  const { text, entities } = textOf(runs);
  const count = (end: number) => [...text.slice(0, end)].length;
  return entities
    .map(({ start, end, type }) => `${line(count(start), count(end), text.slice(start, end), type)}\n`)
    .join('');
}

const escaped = (text: string) => text.replace(/[<>&"]/g, (sign) => `&#${sign.charCodeAt(0)};`);

const WRITERS: Record<string, (runs: Run[]) => string> = {
  conll(runs) {
    const rows = runs.flatMap(({ words, type }) =>
      words.map((word, at) => `${word}\t${type ? `${at ? 'I' : 'B'}-${type}` : 'O'}\n`),
    );
    return scratchFile('a.conll', rows.join(''));
  },
  pubtator: (runs) =>
    scratchFile(
      'a.txt',
      `7|t|${textOf(runs).text}\n${mentions(runs, (...fields) => [7, ...fields].join('\t'))}`,
    ),
  brat: (runs) =>
    scratchFolder({
      'a.txt': textOf(runs).text,
      'a.ann': mentions(runs, (start, end, quote, type) => `T${start}\t${type} ${start} ${end}\t${quote}`),
    }),
  'i2b2 2006'(runs) {
    const parts = runs.map(({ words, type }) => {
      const text = escaped(words.join(' '));
      return type ? `<PHI TYPE="${type}">${text}</PHI>` : text;
    });
    return scratchFile('a.xml', `<ROOT><RECORD><TEXT>${parts.join(' ')}</TEXT></RECORD></ROOT>`);
  },
  'i2b2 2010'(runs) {
    let next = 0;
    const rows = runs.map(({ words, type }) => {
      const first = next;
      next += words.length;
      return type ? `c="${words.join(' ').toLowerCase()}" 1:${first} 1:${next - 1}||t="${type}"\n` : '';
    });
    return scratchFolder({ 'a.txt': textOf(runs).text, 'a.con': rows.join('') });
  },
  'i2b2 2014'(runs) {
    const tags = mentions(
      runs,
      (start, end, quote, type) =>
        `<A start="${start}" end="${end}" text="${escaped(quote)}" TYPE="${type}"/>`,
    );
    return scratchFile('a.xml', `<a><TEXT><![CDATA[${textOf(runs).text}]]></TEXT><TAGS>${tags}</TAGS></a>`);
  },
  jsonl: (runs) => scratchFile('a.jsonl', JSON.stringify(textOf(runs))),
};

for (const [format, write] of Object.entries(WRITERS)) {
  test(`${format} gives back the text and the entities that were written`, async (t) => {
    const words = fc.array(awkwardText(' '), { minLength: 1, maxLength: 3 });
    const run = fc.record({ words, type: fc.constantFrom(null, 'Drug', 'side_effect') });
    const property = fc.asyncProperty(fc.array(run, { minLength: 1 }), async (runs) => {
      const read = await readAnnotated(write(runs), { onProgress: (event) => t.fail(JSON.stringify(event)) });
      t.deepEqual(
        read.map(({ text, entities }) => ({ text, entities })),
        [textOf(runs)],
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
}
