// The concepts and phrases that the medical model is made from, as a workload that needs no download.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../lib/io/paths.js';
import { Random } from '../../lib/training/random.js';
import { settings } from './settings.js';

const BATCH_SIZE = 32;
const FOLDER = packagePath('models/medical/text/phrases');

export interface Workload {
  concepts: { id: string; name: string }[];
  /** Enough for one epoch to hold all the timed steps. */
  rows: { text: string; concept: string }[];
  batchSize: number;
  /** Distinct phrases to predict. */
  phrases: string[];
}

export async function readWorkload(): Promise<Workload> {
  const { window, concepts: mostConcepts, phrases: mostPhrases } = settings.sizes;
  const names = new Map<string, string>();
  const conceptOf = new Map<string, string>();
  for (const file of (await readdir(FOLDER)).sort()) {
    const [_header, ...lines] = (await readFile(join(FOLDER, file), 'utf8')).trimEnd().split('\n');
    for (const line of lines) {
      const [id, name, _terms, phrases] = line.split('\t');
      if (!phrases || names.size >= mostConcepts) continue;
      names.set(id, name);
      for (const phrase of phrases.split('|')) conceptOf.set(phrase.toLowerCase(), id);
    }
  }
  const shuffled = new Random(1, 'phrases').sample([...conceptOf]);
  const rowCount = (window.skipped + window.timed) * BATCH_SIZE;
  if (shuffled.length < rowCount) throw new Error(`${FOLDER} has fewer than ${rowCount} phrases.`);
  return {
    concepts: Array.from(names, ([id, name]) => ({ id, name })),
    rows: shuffled.slice(0, rowCount).map(([text, concept]) => ({ text, concept })),
    batchSize: BATCH_SIZE,
    phrases: shuffled.slice(0, mostPhrases).map(([text]) => text),
  };
}
