// Readers of the open terminologies that the `medical` encoder and model are made from. The card lists them.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { loadTerminology, type Terminology } from '../../lib/index.js';

export interface MondoTerm {
  id: string;
  name: string;
  definition: string | null;
  synonyms: string[];
  other_synonyms: string[];
  parents: string[];
  xrefs: string[];
  human: boolean;
}

export interface Drug {
  name: string;
  drugbank: string | null;
  brands: string[];
  synonyms: string[];
}

export interface MeshDescriptor {
  id: string;
  name: string;
  entryTerms: string[];
  treeNumbers: string[];
}

export interface IcdCode {
  id: string;
  name: string;
  inclusion: string[];
}

export async function readText(root: string, path: string): Promise<string> {
  const bytes = await readFile(join(root, path));
  return (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
}

export async function readJsonLines<Item>(root: string, path: string): Promise<Item[]> {
  const lines = (await readText(root, path)).trimEnd().split('\n');
  return lines.map((line) => JSON.parse(line));
}

/** The cells of each row below the header. */
export async function readTsv(root: string, path: string): Promise<string[][]> {
  const lines = (await readText(root, path)).split('\n').filter(Boolean);
  return lines.slice(1).map((line) => line.split('\t'));
}

export const HPO_FILE = 'hpo-2026/hp.obo.gz';

export function readHpo(root: string): Promise<Terminology> {
  return loadTerminology(join(root, HPO_FILE));
}

export async function readMondo(root: string): Promise<MondoTerm[]> {
  return (await readJsonLines<MondoTerm>(root, 'mondo/mondo.jsonl.gz')).filter(({ human }) => human);
}

export function readDrugs(root: string): Promise<Drug[]> {
  return readJsonLines(root, 'drug-names/drugs.jsonl.gz');
}

export async function readMesh(root: string): Promise<MeshDescriptor[]> {
  return (await readTsv(root, 'mesh/descriptors.tsv.gz')).map(([id, name, entryTerms, treeNumbers]) => ({
    id: `MESH:${id}`,
    name,
    entryTerms: entryTerms ? entryTerms.split('|') : [],
    treeNumbers: treeNumbers.split('|'),
  }));
}
