// The terminology of the `medical` model. Each table holds a selection from one source, and our merges lie apart.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { append } from '../../data/multimap.js';
import { forEachPaced } from '../../io/pace.js';
import { packagePath } from '../../io/paths.js';
import { verifyShipped } from '../../io/shipped.js';
import type { ProgressOptions } from '../../progress.js';
import { matchKey } from '../../tokenizer/keys.js';
import { buildTerminology, type Terminology } from '../terminology.js';
import type { TerminologyConcept } from '../types.js';

export const TABLES_FOLDER = packagePath('models', 'medical', 'terminology');
export const MERGES_FILE = join(TABLES_FOLDER, 'merges.tsv');

const MESH = { system: 'https://www.nlm.nih.gov/mesh', version: '2025' };

/** What all the concepts of a table share. A name that two tables have belongs to the earlier one. */
const TABLES = {
  hpo: { types: ['finding'], system: 'http://human-phenotype-ontology.org', version: '2026-02-16' },
  mondo: { types: ['disease'], system: 'http://purl.obolibrary.org/obo/mondo.owl', version: '2026-05-05' },
  'mesh-events': { types: ['event'], ...MESH },
  drugbank: {
    types: ['drug'],
    system: 'https://www.drugbank.ca',
    version: 'drug-named-entity-recognition-2.0.9',
  },
  'mesh-drugs': { types: ['drug'], ...MESH },
};

const INFO = {
  name: 'HPO, Mondo, MeSH and DrugBank',
  licence: "Each source's own: see models/medical/README.md",
};

async function readTables(signal?: AbortSignal): Promise<TerminologyConcept[]> {
  const concepts: TerminologyConcept[] = [];
  for (const [name, shared] of Object.entries(TABLES)) {
    const bytes = await promisify(gunzip)(await readFile(join(TABLES_FOLDER, `${name}.jsonl.gz`)));
    const lines = bytes.toString().split('\n').slice(0, -1);
    await forEachPaced(lines, (line) => concepts.push({ ...JSON.parse(line), ...shared }), signal);
  }
  return concepts;
}

/** By the id of a concept, the id of the one that answers for it. */
async function readMerges(): Promise<Map<string, string>> {
  const [, ...lines] = (await readFile(MERGES_FILE, 'utf8')).trimEnd().split('\n');
  const merges = new Map(lines.map((line) => line.split('\t')).map(([id, into]) => [id, into]));
  return new Map([...merges].map(([id, into]) => [id, merges.get(into) ?? into]));
}

export interface MedicalTerminology {
  terminology: Terminology;
  /** The concepts that were merged into others, by the id of the one that answers for them. */
  merged: Map<string, TerminologyConcept[]>;
}

/** Findings, diseases, events and drugs as one terminology. A merged concept's id is an `altId` of the survivor. */
export async function readMedicalTerminology({ signal }: ProgressOptions = {}): Promise<MedicalTerminology> {
  await verifyShipped(TABLES_FOLDER, signal);
  const [all, merges] = await Promise.all([readTables(signal), readMerges()]);
  const merged = new Map<string, TerminologyConcept[]>();
  const concepts: TerminologyConcept[] = [];
  /** The system of the first concept that has each name. */
  const claimed = new Map<string, string | undefined>();
  for (const concept of all) {
    const into = merges.get(concept.id);
    if (into) append(merged, into, concept);
  }
  function keep(concept: TerminologyConcept): void {
    const { id, name, system, altIds = [] } = concept;
    if (merges.has(id)) return;
    const synonyms = concept.synonyms?.filter((text) => (claimed.get(matchKey(text)) ?? system) === system);
    for (const text of [name, ...(synonyms ?? [])])
      claimed.set(matchKey(text), claimed.get(matchKey(text)) ?? system);
    const others = merged.get(id) ?? [];
    const xrefs = [concept, ...others].flatMap((one) => one.xrefs ?? []);
    concepts.push({ ...concept, synonyms, xrefs, altIds: [...altIds, ...others.map((other) => other.id)] });
  }
  await forEachPaced(all, keep, signal);
  return { terminology: await buildTerminology(INFO, concepts, [], { signal }), merged };
}
