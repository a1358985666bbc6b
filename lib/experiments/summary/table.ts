import { type Cell, distinctNames } from '../../data/tables/cell.js';
import type { TableFormat } from '../../data/tables/format.js';
import { outputFormat, type Target } from '../../data/tables/output.js';
import { openTable } from '../../data/tables/table.js';
import { writeTable } from '../../data/tables/write.js';
import { checkOutputFile } from '../../io/output-file.js';
import type { Summary } from './types.js';

const COUNTS = ['posts', 'of_posts', 'share', 'share_low', 'share_high', 'mentions'];

/** Fails early if `file` cannot be written, or if it exists and is not an earlier summary's table. */
export async function checkSummaryTable(file: string): Promise<void> {
  outputFormat(file);
  await checkOutputFile(file, async () => {
    await using table = await openTable(file, { header: true }).catch(() => undefined);
    return table?.columns.includes('of_posts') === true;
  });
}

export function writeSummaryTable(
  target: Target,
  { columns, rows }: Summary,
  options: { format?: TableFormat; signal?: AbortSignal },
): Promise<void> {
  function* cells(): Iterable<Cell[]> {
    for (const { group, posts, ofPosts, share, interval, mentions } of rows) {
      const shares = [share, ...interval].map((fraction) => Number(fraction.toPrecision(4)));
      yield [...columns.map((column) => group[column]), posts, ofPosts, ...shares, mentions];
    }
  }
  return writeTable(target, options, [...columns, ...distinctNames(COUNTS, columns)], cells());
}
