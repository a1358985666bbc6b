// The rows of the table, and with --misses the lines under them.
import type { Span } from '../../../lib/data/annotated/types.js';
import type { Miss } from '../../../lib/index.js';
import type { F1Scores } from '../../../lib/tasks/shared/labelling/scores.js';
import { settings } from './settings.js';

const CONTEXT = 50;

const percent = (share: number) => (Number.isNaN(share) ? '-' : (100 * share).toFixed(1));

export function printRow(...cells: (string | number)[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printScores(name: string, { support, precision, recall, f1 }: F1Scores): void {
  printRow(name, support, ...[precision, recall, f1].map(percent));
}

export function printShare<Item>(name: string, items: Item[], holds: (item: Item) => boolean): void {
  printRow(name, items.length, '', '', percent(items.filter(holds).length / items.length));
}

/** Scores where one thing that is expected may be matched by several that are found, and the other way round. */
export function looseScores(
  matches: { expected: unknown; found: unknown }[],
  counts: { expected: number; given: number },
): F1Scores {
  const precision = new Set(matches.map(({ found }) => found)).size / counts.given;
  const recall = new Set(matches.map(({ expected }) => expected)).size / counts.expected;
  const f1 = matches.length > 0 ? (2 * precision * recall) / (precision + recall) : 0;
  return { precision, recall, f1, support: counts.expected };
}

/** A span in brackets, with the text around it. */
export function inContext(text: string, { start, end }: Span): string {
  const [before, after] = [text.slice(Math.max(0, start - CONTEXT), start), text.slice(end, end + CONTEXT)];
  return `${before}[${text.slice(start, end)}]${after}`;
}

export function printMisses(lines: string[]): void {
  for (const line of settings.misses ? lines : []) console.log(`    ${line.replace(/\s+/g, ' ')}`);
}

export function describeMiss(text: string, miss: Miss): string {
  return `expected ${miss.expected}, got ${miss.got}: ${inContext(text, miss)}`;
}
