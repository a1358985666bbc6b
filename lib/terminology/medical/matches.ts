// Finds which concepts of a user's terminology are also ours.
import { forEachPaced } from '../../io/pace.js';
import type { ProgressOptions } from '../../progress.js';
import { loadTerminology, type TerminologySource } from '../load.js';
import type { Terminology } from '../terminology.js';
import type { TerminologyConcept } from '../types.js';
import { type Lexicon, type LexiconEntry, nameKey, readLexicon } from './lexicon.js';

/** The evidence that two concepts are the same, strongest first. */
const EVIDENCE = ['id', 'name', 'cross-reference', 'synonym'] as const;

/** Our prefixes, by the other spellings that cross-references use. */
const PREFIXES: Record<string, string> = {
  SCTID: 'SNOMEDCT_US',
  SNOMED: 'SNOMEDCT_US',
  SNOMEDCT: 'SNOMEDCT_US',
  MSH: 'MESH',
  MDR: 'MEDDRA',
  UMLS_CUI: 'UMLS',
  ORPHANET: 'ORPHA',
};

/** The systems whose ids have no prefix of their own, each with the end of its FHIR URI. */
const BARE_SYSTEMS = {
  SNOMEDCT_US: /snomed\.info\/sct$/,
  UMLS: /umls$/,
  MEDDRA: /(mdr|meddra)$/i,
  MESH: /mesh$/i,
  ICD10CM: /icd-10-cm$/,
};

export interface ConceptMatch {
  /** The place of the user's concept in its terminology. */
  index: number;
  entry: LexiconEntry;
  by: (typeof EVIDENCE)[number];
}

function codeOf(reference: string): string {
  const [prefix, ...rest] = reference.split(':');
  return [PREFIXES[prefix.toUpperCase()] ?? prefix.toUpperCase(), ...rest].join(':');
}

function lookUp(index: Map<string, LexiconEntry[]>, keys: (string | undefined)[]): LexiconEntry[] {
  return keys.flatMap((key) => index.get(key ?? '') ?? []);
}

/**
 * The system that the terminology's ids belong to. A table seldom states it, and its own numbers may equal another
 * system's by chance. So an unstated one counts only if the names agree for at least half of the ids that we know.
 */
function systemOfIds({ info, concepts }: Terminology, lexicon: Lexicon): string | undefined {
  const systems = Object.entries(BARE_SYSTEMS);
  if (info.system) return systems.find(([, uri]) => uri.test(info.system ?? ''))?.[0];
  return systems.find(([prefix]) => {
    const known = concepts.filter(({ id }) => lexicon.byCode.has(`${prefix}:${id}`));
    const agreeing = known.filter(({ id, name }) => {
      const named = [lexicon.byName, lexicon.bySynonym].flatMap((index) => lookUp(index, [nameKey(name)]));
      return lookUp(lexicon.byCode, [`${prefix}:${id}`]).some((entry) => named.includes(entry));
    });
    return agreeing.length > 0 && 2 * agreeing.length >= known.length;
  })?.[0];
}

function bestMatch(
  { id, name, synonyms = [], xrefs = [] }: TerminologyConcept,
  lexicon: Lexicon,
  system?: string,
): Omit<ConceptMatch, 'index'> | undefined {
  const codes = [id, ...(system ? [`${system}:${id}`] : []), ...xrefs].map(codeOf);
  const coded = lookUp(lexicon.byCode, codes);
  const find = {
    id: () => coded.filter((entry) => codes.includes(entry.id ?? '')),
    name: () => lookUp(lexicon.byName, [nameKey(name)]),
    'cross-reference': () => coded,
    synonym: () => [
      ...lookUp(lexicon.bySynonym, [nameKey(name)]),
      ...lookUp(lexicon.byName, synonyms.map(nameKey)),
    ],
  };
  for (const by of EVIDENCE) {
    const [entry] = find[by]().sort((a, b) => b.phrases.length - a.phrases.length);
    if (entry) return { entry, by };
  }
  return undefined;
}

/** Several of the user's concepts may match one of ours. Their own names then tell them apart. */
export async function matchConcepts(terminology: Terminology, signal?: AbortSignal): Promise<ConceptMatch[]> {
  const lexicon = await readLexicon();
  const system = systemOfIds(terminology, lexicon);
  const matches: ConceptMatch[] = [];
  function match(concept: TerminologyConcept, index: number): void {
    const found = bestMatch(concept, lexicon, system);
    if (found) matches.push({ index, ...found });
  }
  await forEachPaced(terminology.concepts, match, signal);
  return matches;
}

/** One of your concepts that is also one of ours, and what `train` lends to it. */
export interface MedicalMatch {
  id: string;
  name: string;
  /** Our concept. It has no id if only our phrases have it, such as "Severe pain". */
  match: { id?: string; name: string };
  by: 'id' | 'name' | 'cross-reference' | 'synonym';
  synonyms: string[];
  /** Model-labelled ways in which people write it. */
  phrases: string[];
}

export async function listMatches(
  source: TerminologySource,
  options?: ProgressOptions,
): Promise<MedicalMatch[]> {
  const terminology = await loadTerminology(source, options);
  return (await matchConcepts(terminology, options?.signal)).map(({ index, entry, by }) => ({
    id: terminology.concepts[index].id,
    name: terminology.concepts[index].name,
    match: { ...(entry.id && { id: entry.id }), name: entry.name },
    by,
    synonyms: [...entry.synonyms],
    phrases: [...entry.phrases],
  }));
}
