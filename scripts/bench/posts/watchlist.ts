// Model-written reports of serious events: the share that get a `watched` mention.
import { packagePath } from '../../../lib/io/paths.js';
import { readTsv } from '../../medical/sources.js';
import { printMisses, printShare } from './report.js';
import { annotate, sample } from './settings.js';

export async function watchlist(name: 'watchlist' | 'watchlist-tuning'): Promise<void> {
  const table = await readTsv(packagePath('test', 'fixtures', 'annotator'), `${name}.tsv`);
  const posts = sample(table).map(([category, text]) => ({ category, text }));
  const found = await annotate(posts);
  const rows = posts.map((post, at) => ({ ...post, isWatched: found[at].some(({ watched }) => watched) }));
  const print = (part: string, some: typeof rows) =>
    printShare(`${name}.tsv: ${part}`, some, ({ isWatched }) => isWatched);
  print(
    'recall',
    rows.filter(({ category }) => category !== 'none'),
  );
  for (const one of new Set(rows.map(({ category }) => category)))
    print(
      one === 'none' ? 'flagged wrongly' : `recall of ${one}`,
      rows.filter(({ category }) => category === one),
    );
  // watchlist.tsv is frozen, so its misses are never shown.
  if (name === 'watchlist') return;
  const faulty = rows.filter(({ category, isWatched }) => isWatched === (category === 'none'));
  printMisses(faulty.map(({ category, text }) => `${category}: ${text}`));
}
