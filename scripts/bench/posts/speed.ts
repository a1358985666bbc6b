// Posts a second on a sample of CADEC's, against the search by names in the same run. The cache is off.
import type { AnnotateOptions } from '../../../lib/index.js';
import { readCadecPosts } from './cadec.js';
import { printRow } from './report.js';
import { loadModel, SEARCH, settings } from './settings.js';

const POSTS = 48;
/** The two take turns on this many posts, so that a change in the machine's load falls on both. */
const TURN = 16;

export async function speed(): Promise<void> {
  const texts = (await readCadecPosts(POSTS)).map(({ text }) => text);
  await using model = await loadModel({ cache: 0 });
  const contestant = (options: AnnotateOptions) => ({ options, seconds: 0 });
  const [own, search] = [contestant(settings.options), contestant(SEARCH)];
  for (const { options } of [own, search]) await model.annotate('A headache, to warm up.', options);
  for (let at = 0; at < texts.length; at += TURN) {
    for (const one of [own, search]) {
      const start = performance.now();
      await model.annotate(texts.slice(at, at + TURN), one.options);
      one.seconds += (performance.now() - start) / 1000;
    }
  }
  const print = (name: string, figure: number) => printRow(name, texts.length, '', '', figure.toFixed(1));
  print('Posts a second', texts.length / own.seconds);
  print('Posts a second, by the search', texts.length / search.seconds);
  print("Times the search's rate", search.seconds / own.seconds);
}
