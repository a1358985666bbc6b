// The model-labelled text in models/medical/text. Its card describes the columns.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../io/paths.js';
import { verifyShipped } from '../../io/shipped.js';

export const TEXT_FOLDER = packagePath('models', 'medical', 'text');

/** The ways in which people write one concept. */
export interface PhraseGroup {
  /** The concept's id. If `isNarrower`, it is the id of the nearest broader concept, where there is one. */
  id?: string;
  /** Whether the group is a concept that has no id of its own in the `medical` terminology. */
  isNarrower: boolean;
  name: string;
  /** Formal names with the same meaning, as other terminologies word them. */
  terms: string[];
  phrases: string[];
}

/** Phrases that resemble the concepts in `near`, and must not get their codes. */
export interface NearMissGroup {
  /** The name of its file: `normal`, `opposites`, `everyday` and so on. */
  kind: string;
  near: string[];
  /** What the phrases do mean, if that is a concept. */
  concept?: string;
  phrases: string[];
}

const listOf = (cell: string) => (cell ? cell.split('|') : []);

async function readRows(folder: string): Promise<{ kind: string; cells: string[] }[]> {
  const rows = [];
  for (const file of (await readdir(await verifyShipped(join(TEXT_FOLDER, folder)))).sort()) {
    const lines = (await readFile(join(TEXT_FOLDER, folder, file), 'utf8')).trimEnd().split('\n');
    const kind = file.replace('.tsv', '');
    for (const line of lines.slice(1)) rows.push({ kind, cells: line.split('\t') });
  }
  return rows;
}

/** The phrases of findings, diseases and events, or those of drugs. A concept may have several groups. */
export async function readPhraseGroups(folder: 'phrases' | 'drugs' = 'phrases'): Promise<PhraseGroup[]> {
  return (await readRows(folder)).map(({ cells: [id, name, terms, phrases] }) => ({
    id: id.replace('<', '') || undefined,
    isNarrower: id.startsWith('<'),
    name,
    terms: listOf(terms),
    phrases: listOf(phrases),
  }));
}

export async function readNearMissGroups(): Promise<NearMissGroup[]> {
  return (await readRows('near-misses')).map(({ kind, cells: [near, concept, phrases] }) => ({
    kind,
    near: listOf(near),
    concept: concept === 'none' ? undefined : concept,
    phrases: listOf(phrases),
  }));
}
