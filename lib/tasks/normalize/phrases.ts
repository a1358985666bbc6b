import type { ExampleSet } from '../../data/examples.js';
import { append } from '../../data/multimap.js';
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { forEachPaced } from '../../io/pace.js';
import { requireLength } from '../../limits.js';
import type { ProgressOptions } from '../../progress.js';
import { buildTerminology, type Terminology } from '../../terminology/terminology.js';
import { fingerprint } from '../../tokenizer/keys.js';
import { hashItems } from '../../training/run-identity.js';
import type { Catalog } from './catalog.js';

/** Stands for "no concept" wherever concepts are numbered. */
export const NO_CONCEPT = -1;

/** One labelled row. Any of `concepts` is right; none means that the text should get no code. */
export interface Phrase {
  text: string;
  key: number;
  concepts: number[];
  line: number;
  /** The expected ids as given, and those of them that the model does not have. */
  ids: string[];
  unknown: string[];
}

/** Numbers the examples' concepts. Ids that the catalog lacks are noted in `unknown`. */
export async function resolvePhrases(set: ExampleSet, catalog: Catalog): Promise<Phrase[]> {
  const phrases: Phrase[] = [];
  await forEachPaced(set.examples, ({ text, concepts: ids, line }) => {
    requireLength(text, `${set.source}:${line}: the phrase`);
    const concepts = [...new Set(ids.flatMap((id) => catalog.indexOf(id) ?? []))];
    const unknown = ids.filter((id) => catalog.indexOf(id) === undefined);
    phrases.push({ text, key: fingerprint(text), concepts, line, ids, unknown });
  });
  return phrases;
}

/** Like `resolvePhrases`, but for examples to learn from, so every id must be a live concept. */
export async function resolveKnownPhrases(set: ExampleSet, catalog: Catalog): Promise<Phrase[]> {
  const phrases = await resolvePhrases(set, catalog);
  const faulty = phrases.filter(({ unknown }) => unknown.length > 0);
  if (faulty.length === 0) return phrases;
  const [{ line, unknown }] = faulty;
  const retired = catalog.terminology.getRetired(unknown[0]);
  const successors = [...(retired?.replacedBy ?? []), ...(retired?.consider ?? [])];
  const state = retired?.notSelectable ? 'notSelectable' : 'retired';
  const cause = retired ? `is ${state} in the terminology` : 'is not in the terminology';
  const remedy =
    successors.length > 0 ? `Consider ${successors.join(' or ')}` : 'Correct the id, or add the concept';
  const others =
    faulty.length > 1
      ? ` ${faulty.length - 1} more rows have such ids, the next on line ${faulty[1].line}.`
      : '';
  throw dataError(set.source, line, `concept '${unknown[0]}' ${cause}. ${remedy}.${others}`);
}

/** With no terminology, the concepts are the data's own labels. */
export async function terminologyOfLabels({ examples, names, source }: ExampleSet): Promise<Terminology> {
  const ids = new Set<string>();
  await forEachPaced(examples, ({ concepts }) => {
    for (const id of concepts) ids.add(id);
  });
  if (ids.size === 0)
    throw dataError(source, undefined, 'no example has a concept. Label some, or give a terminology.');
  return buildTerminology(
    {},
    [...ids].sort().map((id) => ({ id, name: names.get(id) ?? id })),
    [],
  );
}

/** A phrase's labels, with "no concept" as one. */
export function labelsOf({ concepts }: Phrase): number[] {
  return concepts.length > 0 ? concepts : [NO_CONCEPT];
}

/** The rows that share one spelling. Each row has one vote, which it splits evenly among its labels. */
export interface MergedPhrase {
  text: string;
  key: number;
  line: number;
  votes: Map<number, number>;
  /** Whether a row shares no label with those before it. */
  disputed: boolean;
}

export async function mergePhrases(phrases: Phrase[], by: 'text' | 'key' | 'line'): Promise<MergedPhrase[]> {
  const merged = new Map<string | number, MergedPhrase>();
  await forEachPaced(phrases, (phrase) => {
    const { text, key, line } = phrase;
    const entry = merged.get(phrase[by]) ?? {
      text,
      key,
      line,
      votes: new Map<number, number>(),
      disputed: false,
    };
    merged.set(phrase[by], entry);
    const labels = labelsOf(phrase);
    entry.disputed ||= entry.votes.size > 0 && !labels.some((label) => entry.votes.has(label));
    for (const label of labels) entry.votes.set(label, (entry.votes.get(label) ?? 0) + 1 / labels.length);
  });
  return [...merged.values()];
}

/** The rows of each distinct phrase, by its fingerprint. */
export async function groupByKey<Row extends Phrase>(rows: Row[]): Promise<Map<number, Row[]>> {
  const groups = new Map<number, Row[]>();
  await forEachPaced(rows, (row) => append(groups, row.key, row));
  return groups;
}

/** A row with the id that leads back to it. */
export interface IdentifiedPhrase extends Phrase {
  example: string;
}

/** For each distinct phrase, the id of its first row that has its most frequent label. */
export async function idsByPhrase<Row extends Phrase>(
  rows: Row[],
  idOf: (row: Row) => string,
): Promise<Map<number, string>> {
  const votesOf = new Map((await mergePhrases(rows, 'key')).map(({ key, votes }) => [key, votes]));
  const ids = new Map<number, string>();
  await forEachPaced(rows, (row) => {
    const votes = votesOf.get(row.key);
    if (!votes || ids.has(row.key)) return;
    const most = Math.max(...votes.values());
    if (labelsOf(row).some((label) => votes.get(label) === most)) ids.set(row.key, idOf(row));
  });
  return ids;
}

/** A hash of the labelled rows in their order, whatever file they came from. */
export function hashExamples({ examples }: ExampleSet): Promise<string> {
  return hashItems(examples, ({ text, concepts }) => [text, concepts]);
}

export function warnOfUnknown(phrases: Phrase[], source: string, progress: ProgressOptions): void {
  const faulty = phrases.filter(({ concepts, unknown }) => concepts.length === 0 && unknown.length > 0);
  if (faulty.length === 0) return;
  const [{ line, unknown }] = faulty;
  const message = `${source}:${line}: the model has no concept '${unknown[0]}'. Rows like this one (${faulty.length} in all) count as errors.`;
  warn(progress, message);
}
