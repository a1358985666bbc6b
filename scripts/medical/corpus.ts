// What the `medical` encoder learns from: the open terminologies, and our own phrases and near misses.
import type { Example, TerminologyConcept } from '../../lib/index.js';
import { readMedicalTerminology } from '../../lib/terminology/medical/terminology.js';
import {
  type PhraseGroup,
  readNearMissGroups,
  readPhraseGroups,
} from '../../lib/terminology/medical/text.js';
import { bagOfWords } from '../../lib/tokenizer/keys.js';
import { HPO_FILE, type IcdCode, readJsonLines, readMesh, readMondo, readText, readTsv } from './sources.js';

/** Longer names and definitions cost more time than they teach. */
const MOST_NAME_WORDS = 8;
const MOST_DEFINITION_WORDS = 20;
/** Whole families of rare concepts differ only in a gene, a number or a finger bone. They would crowd out the rest. */
const FORMULAIC_NAME = /\d|phalan|epiphys|autosomal|susceptibility|X-linked/;
/** The near misses whose rows each have one meaning, and so can be learnt like a concept. */
const KINDS_WITH_ONE_MEANING = ['normal', 'recoveries'];

export interface Corpus {
  terminology: TerminologyConcept[];
  data: Example[];
  definitions: Example[];
  nearMisses: Example[];
}

const isShort = (text: string, words = MOST_NAME_WORDS) => text.split(' ').length <= words;

/** Concepts by id. One that shares a name with an earlier one adds its names to that one. */
class Concepts {
  readonly byId = new Map<string, { id: string; name: string; synonyms: string[] }>();
  readonly #idByName = new Map<string, string>();

  addNames(id: string, names: string[]): void {
    const concept = this.byId.get(id) ?? { id, name: names[0], synonyms: [] };
    this.byId.set(id, concept);
    for (const name of names.filter((one) => isShort(one))) {
      if ((this.idOf(name) ?? id) !== id) continue;
      this.#idByName.set(bagOfWords(name), id);
      concept.synonyms.push(name);
    }
  }

  /** Returns the id that the names went to. */
  merge(id: string, names: string[]): string {
    const target = this.idOf(names[0]) ?? id;
    this.addNames(target, names);
    return target;
  }

  idOf(name: string): string | undefined {
    return this.#idByName.get(bagOfWords(name));
  }
}

async function readDefinitions(root: string): Promise<{ id: string; text: string }[]> {
  const stanzas = (await readText(root, HPO_FILE)).matchAll(/^id: (HP:\d+)\n(?:.+\n)*?def: "(.+?)" \[/gm);
  const all = [
    ...[...stanzas].map(([, id, text]) => ({ id, text })),
    ...(await readMondo(root)).map(({ id, definition }) => ({ id, text: definition ?? '' })),
  ];
  return all
    .map(({ id, text }) => ({ id, text: text.split('. ')[0] }))
    .filter(({ text }) => text && isShort(text, MOST_DEFINITION_WORDS));
}

async function addOtherTerminologies(concepts: Concepts, root: string): Promise<void> {
  for (const { id, name, entryTerms, treeNumbers } of await readMesh(root)) {
    const names = [name, ...entryTerms].filter((term) => !term.includes(','));
    // Diseases, mental disorders and behaviour.
    if (names.length > 0 && treeNumbers.some((tree) => /^(C|F0[13])/.test(tree))) concepts.merge(id, names);
  }
  for (const { id, name, inclusion } of await readJsonLines<IcdCode>(root, 'icd10cm/icd10cm.jsonl.gz')) {
    // An inclusion term can be a narrower thing, so only the symptom chapter's are taken as synonyms.
    const names = [name, ...inclusion].map((text) => text.replace(/,? (NOS|unspecified)$/, ''));
    if (id.startsWith('R') && names.length > 1) concepts.merge(`ICD10CM:${id}`, names);
  }
  const topics = await readJsonLines<{ name: string; synonyms: string[] }>(root, 'medlineplus/topics.jsonl');
  for (const { name, synonyms } of topics) concepts.merge(`MEDLINEPLUS:${name}`, [name, ...synonyms]);
  for (const [short, long, source] of await readTsv(root, 'abbreviations/abbreviations.tsv')) {
    const id = concepts.idOf(long);
    if (id && source !== 'wikipedia' && source !== 'berman') concepts.addNames(id, [short]);
  }
}

/** `select` narrows our phrases, for the learning curves. */
export async function readCorpus(root: string, select = (groups: PhraseGroup[]) => groups): Promise<Corpus> {
  const { terminology, merged } = await readMedicalTerminology();
  const drugs = (await readPhraseGroups('drugs')).filter(({ phrases }) => phrases.length > 0);
  const groups = select([...(await readPhraseGroups()), ...drugs]);
  const concepts = new Concepts();
  const data: Example[] = [];
  const nearMisses: Example[] = [];
  const liveId = (id = '') => terminology.get(id)?.id;

  // The narrower concepts come first, as a terminology often lists their names as synonyms of the broader one.
  for (const { name, terms, phrases } of groups.filter(({ isNarrower }) => isNarrower)) {
    const concept = concepts.merge(`NARROWER:${name}`, [name, ...terms]);
    data.push(...phrases.map((text) => ({ text, concept })));
  }
  const written = new Set(groups.map(({ id }) => liveId(id)));
  for (const concept of terminology.concepts) {
    const isDrug = concept.types?.includes('drug');
    if (!written.has(concept.id) && (isDrug || FORMULAIC_NAME.test(concept.name))) continue;
    const names = [concept, ...(merged.get(concept.id) ?? [])].flatMap(({ name, synonyms = [] }) => [
      name,
      ...synonyms,
    ]);
    concepts.addNames(concept.id, names);
  }
  for (const { id, terms, phrases } of groups.filter(({ isNarrower }) => !isNarrower)) {
    const concept = liveId(id);
    if (!concept) continue;
    concepts.addNames(concept, terms);
    data.push(...phrases.map((text) => ({ text, concept })));
  }
  await addOtherTerminologies(concepts, root);

  for (const [row, { kind, near, concept: meant, phrases }] of (await readNearMissGroups()).entries()) {
    const state = KINDS_WITH_ONE_MEANING.includes(kind) ? `NORMAL:${row}` : undefined;
    if (state) concepts.addNames(state, [phrases[0]]);
    const concept = state ?? liveId(meant);
    const resembled = near
      .flatMap((id) => liveId(id) ?? [])
      .filter((id) => id !== concept && concepts.byId.has(id));
    for (const text of phrases) {
      if (concept && concepts.byId.has(concept)) data.push({ text, concept });
      if (resembled.length > 0) nearMisses.push({ text, concept: resembled });
    }
  }
  const definitions = (await readDefinitions(root)).flatMap(({ id, text }) => {
    const concept = liveId(id);
    return concept && concepts.byId.has(concept) ? { text, concept } : [];
  });
  return { terminology: [...concepts.byId.values()], data, definitions, nearMisses };
}
