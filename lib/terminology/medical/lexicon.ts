// What we know of each medical concept, in a form that can be matched to other terminologies.

import { append } from '../../data/multimap.js';
import { forEachPaced } from '../../io/pace.js';
import { wordsOf } from '../../tokenizer/keys.js';
import { exactNames } from '../names.js';
import type { TerminologyConcept } from '../types.js';
import { readMedicalTerminology } from './terminology.js';
import { readNearMissGroups, readPhraseGroups } from './text.js';

export interface LexiconEntry {
  /** Absent for a concept that only our phrases have, such as "Severe pain". */
  id?: string;
  name: string;
  synonyms: string[];
  /** Model-labelled ways in which people write it. */
  phrases: string[];
  /** Normal states and everyday phrases that resemble it. */
  nearMisses: string[];
}

export interface Lexicon {
  /** This map and the next are by `nameKey`. */
  byName: Map<string, LexiconEntry[]>;
  bySynonym: Map<string, LexiconEntry[]>;
  /** By own id, merged id or cross-reference, as `PREFIX:code`. */
  byCode: Map<string, LexiconEntry[]>;
}

/** SNOMED CT's semantic tag, and the marks of ICD and MedDRA for "not otherwise specified". */
const SUFFIX = / \((finding|disorder|disease|symptom|substance|product|event)\)$|,? (NOS|unspecified)$/i;
/** Body parts, tests and procedures are left out, because they may be concepts of the user's. */
const LENT_NEAR_MISSES = ['normal', 'recoveries', 'everyday'];
const FILLERS = new Set(['of', 'the', 'in', 'on']);
/** A short acronym has too many meanings to match by. */
const ACRONYM = /^[\p{Lu}\d-]{1,4}s?$/u;

/** What two names of one concept share, whatever their word order, plurals, or British or American spelling. */
export function nameKey(name: string): string | undefined {
  if (ACRONYM.test(name)) return undefined;
  const words = wordsOf(name.replace(SUFFIX, ''))
    .filter((word) => !FILLERS.has(word))
    .map((word) =>
      word
        .replace(/[ao]e(?=\w)/g, 'e')
        .replace(/our/, 'or')
        .replace(/(?<=\w{3})is(?=ed|at)/, 'iz'),
    )
    .map((word) => word.replace(/(?<=\w{3})s$/, ''));
  // The order matters in "left to right shunt", and the signs in "ER+".
  const signs = name.match(/[+<>]|-(?=\s|$)/g) ?? [];
  return [...(words.includes('to') ? words : words.sort()), ...signs].join(' ') || undefined;
}

async function readEntries(): Promise<Map<LexiconEntry, TerminologyConcept[]>> {
  const { terminology, merged } = await readMedicalTerminology();
  const entries = new Map<LexiconEntry, TerminologyConcept[]>();
  const byId = new Map<string | undefined, LexiconEntry>();
  function add(sources: TerminologyConcept[]): void {
    const [name, ...synonyms] = sources.flatMap(exactNames);
    const entry = { id: sources[0].id, name, synonyms, phrases: [], nearMisses: [] };
    entries.set(entry, sources);
    for (const { id } of sources) byId.set(id, entry);
  }
  await forEachPaced(terminology.concepts, (concept) => {
    const others = merged.get(concept.id) ?? [];
    // HPO takes dizziness for vertigo, but most terminologies have both, as MeSH does.
    const isApart = ({ id, name }: TerminologyConcept) =>
      id.startsWith('MESH:') && !exactNames(concept).map(nameKey).includes(nameKey(name));
    add([concept, ...others.filter((other) => !isApart(other))]);
    for (const other of others.filter(isApart)) add([other]);
  });
  for (const group of [...(await readPhraseGroups()), ...(await readPhraseGroups('drugs'))]) {
    const key = group.isNarrower || !group.id ? nameKey(group.name) : group.id;
    const entry = byId.get(key) ?? { name: group.name, synonyms: [], phrases: [], nearMisses: [] };
    byId.set(key, entry);
    entries.set(entry, entries.get(entry) ?? []);
    entry.synonyms.push(...group.terms);
    entry.phrases.push(...group.phrases);
  }
  for (const { kind, near, concept, phrases } of await readNearMissGroups()) {
    if (concept) byId.get(concept)?.phrases.push(...phrases);
    if (LENT_NEAR_MISSES.includes(kind)) for (const id of near) byId.get(id)?.nearMisses.push(...phrases);
  }
  return entries;
}

async function buildLexicon(): Promise<Lexicon> {
  const lexicon: Lexicon = { byName: new Map(), bySynonym: new Map(), byCode: new Map() };
  await forEachPaced(await readEntries(), ([entry, sources]) => {
    const add = (index: Map<string, LexiconEntry[]>, keys: (string | undefined)[]) => {
      for (const key of new Set(keys)) if (key) append(index, key, entry);
    };
    add(lexicon.byName, [nameKey(entry.name)]);
    add(lexicon.bySynonym, entry.synonyms.map(nameKey));
    add(
      lexicon.byCode,
      sources.flatMap(({ id, altIds = [], xrefs = [] }) => [id, ...altIds, ...xrefs]),
    );
  });
  return lexicon;
}

let cached: WeakRef<Promise<Lexicon>> | undefined;

/** It takes a few seconds to build and tens of megabytes to hold, so it is kept only while memory allows. */
export function readLexicon(): Promise<Lexicon> {
  const lexicon = cached?.deref() ?? buildLexicon();
  cached = new WeakRef(lexicon);
  return lexicon;
}
