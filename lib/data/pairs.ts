import { setImmediate } from 'node:timers/promises';
import { BertmcnError, dataError, throwIfAborted } from '../errors.js';
import { warn } from '../io/notices.js';
import { numbered } from '../io/pace.js';
import { requireLength } from '../limits.js';
import { describe, isIterable } from '../options.js';
import type { ProgressOptions } from '../progress.js';
import { findPairColumns, openPairTable, type PairColumnOptions } from './pair-columns.js';
import { cellAt, isBlank, ROWS_PER_TURN } from './tables/row.js';
import { requireSoundRow } from './tables/row-checks.js';
import { repeatsHeader } from './tables/table.js';
import { lineCounter, readStart, readWhole } from './whole-file.js';
import { unescapeXml, xmlTags } from './xml-tags.js';

export { type PairColumnOptions, pairOptionsShape } from './pair-columns.js';

export interface Pair {
  first: string;
  second: string;
}

export interface LabelledPair extends Pair {
  label: string | number | boolean;
}

/** A table's path, MedNLI's JSON Lines, RQE's XML, or any iterable. */
export type LabelledPairs = string | Iterable<LabelledPair> | AsyncIterable<LabelledPair>;

export interface PairRow extends Pair {
  label: string;
  source: string;
  line: number;
}

type Options = PairColumnOptions & ProgressOptions;
type Rows = AsyncIterable<Omit<PairRow, 'source'>>;

const ITERABLE = 'the pairs';
/** The label that NLI data sets give a pair on which the annotators disagreed. */
const NO_AGREEMENT = '-';

/** Normalizes a label for comparison, ignoring case, character width and a final full stop. */
export function labelKey(label: LabelledPair['label']): string {
  return String(label)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=\p{L})\.$/u, '');
}

async function* tableRows(file: string, options: Options): Rows {
  await using table = await openPairTable(file, options);
  if (table.sample.length === 0) return;
  const found = findPairColumns(table, options, true);
  const columns = [found.first, found.second, found.label];
  for await (const row of table.rows) {
    if (isBlank(row) || repeatsHeader(table, row)) continue;
    requireSoundRow(table, row, columns);
    const [first, second, label] = columns.map((column) => cellAt(row, column));
    yield { first, second, label, line: row.line };
  }
}

/** Reads RQE's XML: `<pair value="true"><chq>...</chq><faq>...</faq></pair>`. */
async function* rqeRows(file: string, options: Options): Rows {
  const xml = await readWhole(file, options);
  const lineAt = lineCounter(xml);
  let pair: Omit<PairRow, 'source'> | undefined;
  let opened = 0;
  for (const { name, closes, attributes, start, end } of xmlTags(xml)) {
    if (name === 'pair' && pair && !closes) break;
    if (name === 'pair' && !closes)
      pair = { first: '', second: '', label: attributes.get('value') ?? '', line: lineAt(start) };
    if (!pair || !['pair', 'chq', 'faq'].includes(name)) continue;
    if (!closes) opened = end;
    else if (name !== 'pair')
      pair[name === 'chq' ? 'first' : 'second'] = unescapeXml(xml.slice(opened, start)).replace(/\s+/g, ' ');
    else {
      yield pair;
      pair = undefined;
    }
  }
  if (pair) throw dataError(file, pair.line, 'this <pair> is never closed. Get a fresh copy of the file.');
}

async function* itemRows(items: Iterable<unknown> | AsyncIterable<unknown>): Rows {
  for await (const [item, line] of numbered(items)) {
    const { first, second, label }: Record<string, unknown> = Object(item);
    const isLabel = ['string', 'number', 'boolean'].includes(typeof label);
    if (typeof first !== 'string' || typeof second !== 'string' || !isLabel) {
      throw dataError(ITERABLE, line, 'expected { first, second, label }, where the first two are strings.');
    }
    yield { first, second, label: String(label), line };
  }
}

async function rowsOf(source: LabelledPairs, options: Options): Promise<Rows> {
  if (isIterable(source)) return itemRows(source);
  if (typeof source !== 'string') {
    const message = `Pairs must be a path, or an iterable of { first, second, label }, but got ${describe(source)}.`;
    throw new BertmcnError('INVALID_OPTION', message);
  }
  const isXml =
    !/\.xlsx$/i.test(source) && /^\s*<[\s\S]*<pair\b/.test(await readStart(source, options).catch(() => ''));
  return isXml ? rqeRows(source, options) : tableRows(source, options);
}

/** Reads and validates labelled pairs. Variants of a label all get the spelling that appears first. */
export async function readPairs(source: LabelledPairs, options: Options): Promise<PairRow[]> {
  const name = typeof source === 'string' ? source : ITERABLE;
  const [pairs, skipped] = [[] as PairRow[], [] as number[]];
  const spellings = new Map<string, string>();
  for await (const row of await rowsOf(source, options)) {
    if (pairs.length % ROWS_PER_TURN === 0) await setImmediate();
    throwIfAborted(options.signal);
    const [first, second, written] = [row.first.trim(), row.second.trim(), row.label.trim()];
    if (written === '') throw dataError(name, row.line, 'the label is blank. Fill it in, or remove the row.');
    for (const text of [first, second]) requireLength(text, `${name}:${row.line}: a text`);
    if (written === NO_AGREEMENT || first === '' || second === '') {
      skipped.push(row.line);
      continue;
    }
    const label = spellings.get(labelKey(written)) ?? written;
    spellings.set(labelKey(written), label);
    pairs.push({ first, second, label, source: name, line: row.line });
  }
  if (pairs.length === 0)
    throw dataError(name, undefined, 'found no pairs. Give at least one with both texts and a label.');
  if (skipped.length > 0) {
    const message = `${name}:${skipped[0]}: a text is blank, or the label is '${NO_AGREEMENT}'. Pairs skipped for this: ${skipped.length}.`;
    warn(options, message);
  }
  return pairs;
}
