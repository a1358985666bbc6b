import { writeFile } from 'node:fs/promises';
import { SENSES_FILE } from '../../lib/tasks/annotate/annotator/senses.js';
import { matchKey } from '../../lib/tokenizer/keys.js';
import type { Piece } from './passages.js';

/** Counts the senses that our passages give to the abbreviations of findings. */
export async function writeSenses(passages: Piece[][]): Promise<void> {
  const counts = new Map<string, number>();
  for (const { text, longForm, tags = [] } of passages.flat()) {
    if (!longForm || tags.some((tag) => /^[DC]\d/.test(tag))) continue;
    const row = `${matchKey(text)}\t${matchKey(longForm)}`;
    counts.set(row, (counts.get(row) ?? 0) + 1);
  }
  const rows = [...counts].map(([row, count]) => `${row}\t${count}\n`).sort();
  await writeFile(SENSES_FILE, ['abbreviation\tsense\tcount\n', ...rows]);
}
