import { type ColumnOptions, readExamples } from '../../../data/examples.js';
import { inform, warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Examples } from '../../shared/options.js';
import type { Catalog } from '../catalog.js';
import { mergePhrases, NO_CONCEPT, type Phrase, resolveKnownPhrases } from '../phrases.js';

/** The answers that win over the model, by the phrases' fingerprints. Ids stay as given, even once they are retired. */
export interface ExactTables {
  /** No concept, or several, sends the phrase to review. */
  overrides: Map<number, { text: string; concepts: string[] }>;
  /** Examples given to `update`. */
  corrections: Map<number, string[]>;
  /** Names that the examples give to another concept, or that several concepts share. The model decides these. */
  contested: Set<number>;
}

export function noExactTables(): ExactTables {
  return { overrides: new Map(), corrections: new Map(), contested: new Set() };
}

export interface ExactHit {
  source: 'override' | 'correction' | 'name';
  concepts: { concept: number; name?: string }[];
}

export function findExact(
  text: string,
  key: number,
  tables: ExactTables,
  catalog: Catalog,
  byName: boolean,
): ExactHit | undefined {
  const live = (id: string) => catalog.terminology.get(id)?.id === id;
  const numbered = (ids: string[]) =>
    ids.flatMap((id) => catalog.indexOf(id) ?? []).map((concept) => ({ concept }));
  const override = tables.overrides.get(key)?.concepts;
  if (override) return { source: 'override', concepts: override.every(live) ? numbered(override) : [] };
  const correction = tables.corrections.get(key);
  if (correction?.every(live)) return { source: 'correction', concepts: numbered(correction) };
  const concepts = byName && !tables.contested.has(key) ? catalog.named(text) : [];
  return concepts.length > 0 ? { source: 'name', concepts } : undefined;
}

function warnOfLines(progress: ProgressOptions, source: string, lines: number[], what: string): void {
  if (lines.length === 0) return;
  const shown = `${lines.slice(0, 5).join(', ')}${lines.length > 5 ? ', ...' : ''}`;
  const message = `${source}: ${what} (${lines.length === 1 ? 'line' : `${lines.length} phrases: lines`} ${shown}).`;
  warn(progress, message);
}

/**
 * Compares the concepts that have a phrase as a name with the examples' `votes` for it. The name is denied if none of
 * them has the most votes, and contested if it is denied or belongs to several concepts.
 */
export function checkNameAgainstVotes(
  named: { concept: number }[],
  votes: Map<number, number>,
): { isContested: boolean; isDenied: boolean } {
  const most = Math.max(...votes.values());
  const isDenied = named.length > 0 && !named.some(({ concept }) => votes.get(concept) === most);
  return { isContested: isDenied || named.length > 1, isDenied };
}

/** Finds the names that the examples contest. It warns of those, and of examples that contradict each other. */
export async function findContested(
  phrases: Phrase[],
  catalog: Catalog,
  source: string,
  progress: ProgressOptions,
): Promise<Set<number>> {
  const contested = new Set<number>();
  const [againstNames, againstEachOther]: number[][] = [[], []];
  await forEachPaced(await mergePhrases(phrases, 'key'), ({ text, key, line, votes, disputed }) => {
    if (disputed) againstEachOther.push(line);
    const { isContested, isDenied } = checkNameAgainstVotes(catalog.named(text), votes);
    if (isContested) contested.add(key);
    if (isDenied) againstNames.push(line);
  });
  warnOfLines(
    progress,
    source,
    againstEachOther,
    'one phrase has different labels on different rows, and all of them are learnt',
  );
  warnOfLines(
    progress,
    source,
    againstNames,
    "a concept's name is labelled as something else, so the model decides it, not the name",
  );
  return contested;
}

export async function reportSharedNames(
  catalog: Catalog,
  { signal, onProgress }: ProgressOptions,
): Promise<void> {
  const shared: string[] = [];
  await forEachPaced(
    catalog.concepts,
    ({ name, synonyms = [] }, index) => {
      for (const text of [name, ...synonyms]) {
        const named = catalog.named(text);
        if (named.length > 1 && named[0].concept === index && named[0].name === text) shared.push(text);
      }
    },
    signal,
  );
  if (shared.length === 0) return;
  const count = shared.length === 1 ? '1 name belongs' : `${shared.length} names belong`;
  const message = `${count} to several concepts, such as '${shared[0]}'. Such a phrase is 'unsure' and shows them all, unless an override or examples settle it.`;
  inform({ onProgress }, message);
}

/** Reads a user's overrides, and reports those that conflict with each other or with a name. */
export async function readOverrides(
  source: Examples,
  catalog: Catalog,
  { signal, onProgress, encoding }: ProgressOptions & Pick<ColumnOptions, 'encoding'>,
): Promise<ExactTables['overrides']> {
  const set = await readExamples(source, { signal, onProgress, encoding, blankIsNone: true, set: 'label' });
  const name = typeof source === 'string' ? source : 'the overrides';
  const overrides: ExactTables['overrides'] = new Map();
  const [againstNames, againstEachOther]: number[][] = [[], []];
  const phrases = await resolveKnownPhrases({ ...set, source: name }, catalog);
  await forEachPaced(await mergePhrases(phrases, 'key'), ({ text, key, line, votes }) => {
    const concepts = votes.has(NO_CONCEPT)
      ? []
      : [...votes.keys()].map((index) => catalog.concepts[index].id);
    overrides.set(key, { text, concepts });
    const named = catalog.named(text);
    if (votes.size > 1) againstEachOther.push(line);
    else if (concepts.length > 0 && named.length > 0 && !named.some(({ concept }) => votes.has(concept)))
      againstNames.push(line);
  });
  warnOfLines(
    { onProgress },
    name,
    againstEachOther,
    'one phrase has conflicting overrides, so it goes to review',
  );
  warnOfLines(
    { onProgress },
    name,
    againstNames,
    "an override gives another concept's name a new meaning, and wins",
  );
  return overrides;
}
