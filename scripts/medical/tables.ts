// Writes the tables of the `medical` terminology, in models/medical/terminology, from the open sources.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { append } from '../../lib/data/multimap.js';
import type { Terminology, TerminologyConcept } from '../../lib/index.js';
import { MERGES_FILE, TABLES_FOLDER } from '../../lib/terminology/medical/terminology.js';
import { readNearMissGroups, readPhraseGroups, TEXT_FOLDER } from '../../lib/terminology/medical/text.js';
import { bagOfWords, matchKey } from '../../lib/tokenizer/keys.js';
import { writeChecksums } from '../shipped-files.js';
import {
  type Drug,
  type MeshDescriptor,
  readDrugs,
  readHpo,
  readMesh,
  readMondo,
  readTsv,
} from './sources.js';

const HPO_BRANCHES = { phenotypicAbnormality: 'HP:0000118', pregnancyHistory: 'HP:0002686' };

/** Mondo's generated synonyms, which nobody writes. Each would cost the index a row. */
const GENERATED_SYNONYM = /disease or disorder|caused by mutation|\((disease|disorder)\)|, (type|autosomal)/i;
/** The first synonyms of a disease that has no phrases are enough, and keep the first indexing short. */
const RARE_DISEASE_SYNONYMS = 2;

/** Chemical names, laboratory codes and foreign spellings. */
const NOT_A_DRUG_NAME = /[^a-z -]|^.{0,3}$|.{31}|^[a-z]{1,2}-|yl-/;

/** Names that differ in one of these words are not the same thing, whatever their cross-references say. */
const QUALIFIER = /\b(recurrent|chronic|acute|congenital|maternal|fetal|neonatal|primary|secondary)\b/gi;

/** Our prefixes, by those of the sources. Cross-references to other systems are left out. */
const XREF_PREFIXES: Record<string, string> = {
  UMLS: 'UMLS',
  SCTID: 'SNOMEDCT_US',
  mesh: 'MESH',
  ICD10CM: 'ICD10CM',
  ICD10WHO: 'ICD-10',
  OMIM: 'OMIM',
  Orphanet: 'ORPHA',
  DOID: 'DOID',
  NCIT: 'NCIT',
  HP: 'HP',
};

function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

/** The names whose words differ from those of `name` and of each earlier one. */
function distinctNames(name: string, others: string[]): string[] {
  const seen = new Set([bagOfWords(name)]);
  return others.filter((other) => !seen.has(bagOfWords(other)) && seen.add(bagOfWords(other)));
}

/** HPO's findings as they are, and the events outside that branch that the training text names. */
function selectHpo(hpo: Terminology, written: Set<string>): TerminologyConcept[] {
  const kept = hpo.subtree(Object.values(HPO_BRANCHES));
  const modifiers = hpo.subtree(['HP:0012823']);
  for (const event of hpo.subtree(['HP:0040006'])) modifiers.delete(event);
  return hpo.concepts
    .filter(({ id }) => kept.has(id) || (written.has(id) && !modifiers.has(id)))
    .map(({ types, ...concept }) => concept);
}

async function selectMondo(root: string, written: Set<string>): Promise<TerminologyConcept[]> {
  return (await readMondo(root)).map(({ id, name, synonyms, parents, xrefs }) => {
    const usable = distinctNames(
      name,
      synonyms.filter((synonym) => !GENERATED_SYNONYM.test(synonym)),
    );
    const isRare = !written.has(id) && xrefs.some((xref) => /^(OMIM|Orphanet)/.test(xref));
    return {
      id,
      name,
      synonyms: isRare
        ? usable.toSorted((a, b) => a.length - b.length).slice(0, RARE_DISEASE_SYNONYMS)
        : usable,
      parents,
      xrefs: xrefs.flatMap((xref) => {
        const [prefix, code] = xref.split(':');
        return XREF_PREFIXES[prefix] ? `${XREF_PREFIXES[prefix]}:${code}` : [];
      }),
    };
  });
}

/** The descriptors that the training text names. Each has its nearest such ancestor in a tree as a parent. */
function selectMesh(mesh: MeshDescriptor[], written: Set<string>): TerminologyConcept[] {
  const kept = mesh.filter(({ id }) => written.has(id));
  const byTreeNumber = new Map(kept.flatMap(({ id, treeNumbers }) => treeNumbers.map((tree) => [tree, id])));
  const parentAt = (tree: string): string[] => {
    const above = tree.replace(/\.?[^.]+$/, '');
    return above ? [byTreeNumber.get(above) ?? parentAt(above)].flat() : [];
  };
  // MeSH's entry terms include narrower things, so they are no exact synonyms.
  return kept.map(({ id, name, entryTerms, treeNumbers }) => ({
    id,
    name,
    relatedNames: distinctNames(
      name,
      entryTerms.filter((term) => !term.includes(',')),
    ).slice(0, 4),
    parents: [...new Set(treeNumbers.flatMap(parentAt))],
  }));
}

/** The drugs that the training text lists as marketed, with those of their names that no other has. */
function selectDrugs(
  drugs: Drug[],
  listed: Map<string, string>,
  mesh: MeshDescriptor[],
): TerminologyConcept[] {
  const meshByName = new Map(mesh.map(({ id, name }) => [matchKey(name), id]));
  const kept = drugs.filter(({ drugbank, name }) => listed.get(`DRUGBANK:${drugbank}`) === name);
  const owners = groupBy(
    kept.flatMap(({ name, brands, synonyms }) => [...new Set([name, ...brands, ...synonyms].map(matchKey))]),
    (key) => key,
  );
  return kept.map(({ drugbank, name, brands, synonyms }) => {
    const stem = name.toLowerCase().slice(0, -1);
    // A salt, a form or a Latin ending adds nothing to the name that it starts with.
    const usable = [...brands, ...synonyms].filter(
      (other) =>
        !NOT_A_DRUG_NAME.test(other) && !other.includes(stem) && owners.get(matchKey(other))?.length === 1,
    );
    const descriptor = meshByName.get(matchKey(name));
    return {
      id: `DRUGBANK:${drugbank}`,
      name,
      synonyms: distinctNames(name, usable),
      xrefs: descriptor ? [descriptor] : [],
    };
  });
}

interface Merge {
  id: string;
  into: string;
  by: 'name' | 'cross-reference' | 'UMLS id' | 'synonym' | 'related name';
}

/** For each of `others`, the concept among `preferred` that is the same thing. The strongest evidence decides. */
function findMerges(
  preferred: TerminologyConcept[],
  others: TerminologyConcept[],
  notSame: Set<string>,
): Merge[] {
  const indexBy = (keysOf: (concept: TerminologyConcept) => string[]) =>
    groupBy(
      preferred.flatMap((concept) => keysOf(concept).map((key) => ({ key, concept }))),
      ({ key }) => key,
    );
  const byName = indexBy(({ name }) => [bagOfWords(name)]);
  const bySynonym = indexBy(({ synonyms = [] }) => synonyms.map(bagOfWords));
  const byRelatedName = indexBy(({ relatedNames = [] }) => relatedNames.map(bagOfWords));
  const byId = indexBy(({ id, altIds = [], xrefs = [] }) => [id, ...altIds, ...xrefs]);
  const qualifiers = (name: string) => name.toLowerCase().match(QUALIFIER)?.sort().join();
  return others.flatMap(({ id, name, synonyms = [], relatedNames = [], xrefs = [] }) => {
    const isEvent = id.startsWith('MESH:');
    const startingWith = (prefix: string) => xrefs.filter((xref) => xref.startsWith(prefix));
    const evidence = [
      ['name', byName, [bagOfWords(name)]],
      ['cross-reference', byId, [id, ...startingWith('HP:')]],
      ['UMLS id', byId, startingWith('UMLS:')],
      ['synonym', bySynonym, [bagOfWords(name)]],
      ['synonym', byName, synonyms.filter((synonym) => /[a-z]/.test(synonym)).map(bagOfWords)],
      ['related name', byRelatedName, isEvent ? [bagOfWords(name)] : []],
      ['related name', byName, isEvent ? relatedNames.map(bagOfWords) : []],
    ] as const;
    for (const [by, index, keys] of evidence) {
      const same = keys
        .flatMap((key) => index.get(key) ?? [])
        .filter(({ concept }) => !notSame.has(`${id} ${concept.id}`))
        .find(({ concept }) => by === 'cross-reference' || qualifiers(concept.name) === qualifiers(name));
      if (same) return { id, into: same.concept.id, by };
    }
    return [];
  });
}

async function writeTable(name: string, concepts: TerminologyConcept[]): Promise<void> {
  const withoutEmptyLists = (_: string, value: unknown) =>
    Array.isArray(value) && value.length === 0 ? undefined : value;
  const lines = concepts.map((concept) => `${JSON.stringify(concept, withoutEmptyLists)}\n`);
  await writeFile(join(TABLES_FOLDER, `${name}.jsonl.gz`), gzipSync(lines.join(''), { level: 9 }));
}

export async function writeTables(root: string): Promise<void> {
  const idsOf = (groups: { id?: string }[]) => new Set(groups.flatMap(({ id }) => id ?? []));
  const opposites = (await readNearMissGroups()).map(({ concept }) => ({ id: concept }));
  const written = idsOf([...(await readPhraseGroups()), ...opposites]);
  const drugGroups = await readPhraseGroups('drugs');
  const descriptors = await readMesh(root);

  const hpo = selectHpo(await readHpo(root), written);
  const mondo = await selectMondo(root, written);
  const mesh = selectMesh(descriptors, written);
  const listed = new Map(drugGroups.map(({ id = '', name }) => [id, name]));
  const drugs = selectDrugs(await readDrugs(root), listed, descriptors);
  const notSame = new Set(
    (await readTsv(TEXT_FOLDER, 'not-same.tsv')).map(([id, , other]) => `${id} ${other}`),
  );
  const merges = [...findMerges(hpo, mondo, notSame), ...findMerges([...hpo, ...mondo], mesh, notSame)];

  await mkdir(TABLES_FOLDER, { recursive: true });
  const drugClasses = selectMesh(descriptors, idsOf(drugGroups));
  const tables = { hpo, mondo, 'mesh-events': mesh, drugbank: drugs, 'mesh-drugs': drugClasses };
  for (const [name, concepts] of Object.entries(tables)) await writeTable(name, concepts);
  const rows = merges.map(({ id, into, by }) => `${id}\t${into}\t${by}\n`);
  await writeFile(MERGES_FILE, `id\tinto\tby\n${rows.join('')}`);
  await writeChecksums();
}
