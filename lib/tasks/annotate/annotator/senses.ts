// An abbreviation that the text does not define can mean several things. The mentions around it tell which.
import { readFile } from 'node:fs/promises';
import type { Span } from '../../../data/annotated/types.js';
import { append } from '../../../data/multimap.js';
import { packagePath } from '../../../io/paths.js';
import { verifyShipped } from '../../../io/shipped.js';
import { matchKey } from '../../../tokenizer/keys.js';
import type { Post } from '../types.js';

/** Each row has an abbreviation, one of its senses, and how often our passages use it so. */
export const SENSES_FILE = packagePath('models', 'annotator', 'senses.tsv');
/** A sense is compared with the mentions within this many characters, and the closest counts. */
const CONTEXT = 200;
/** What the logarithm of a sense's count adds to that cosine. */
const COUNT_WEIGHT = 0.04;

type Senses = Map<string, { sense: string; count: number }[]>;

let table: Promise<Senses> | undefined;

async function readSenses(): Promise<Senses> {
  const senses: Senses = new Map();
  for (const row of (await readFile(await verifyShipped(SENSES_FILE), 'utf8'))
    .trim()
    .split(/\r?\n/)
    .slice(1)) {
    const [short, sense, count] = row.split('\t');
    append(senses, matchKey(short), { sense, count: Number(count) });
  }
  return senses;
}

/** The long form of a mention that is an abbreviation, unless the model knows the only sense that we do. */
export async function chooseSense(
  { clean, linker }: Post,
  { start, end }: Span,
  others: Span[],
): Promise<string | undefined> {
  const short = clean.text.slice(start, end);
  table ??= readSenses();
  const senses = (await table).get(matchKey(short)) ?? [];
  if (senses.length < 2) return senses.length === 0 || linker.isKnown(short) ? undefined : senses[0].sense;
  const near = others.filter(
    (other) =>
      other.start < end + CONTEXT &&
      other.end > start - CONTEXT &&
      (other.end <= start || other.start >= end),
  );
  const scores = await Promise.all(
    senses.map(async ({ sense, count }) => {
      const cosines = await linker.compare(
        sense,
        near.map((other) => clean.phrase([other])),
      );
      return Math.max(0, ...cosines) + COUNT_WEIGHT * Math.log(count);
    }),
  );
  return senses[scores.indexOf(Math.max(...scores))].sense;
}
