import { LruCache } from '../../../serving/lru-cache.js';
import type { RankedCandidates } from '../head.js';
import { SHORTLIST } from './confidence.js';
import type { Engine } from './predictor.js';

/** Longer texts seldom repeat, and would leave the cache's size in bytes open. */
const LONGEST_REMEMBERED = 256;

/**
 * The engine's `rank`, which ranks a repeated phrase only once. Calls with a scope or a long list of candidates
 * pass the cache by. A model never changes, so nothing in its cache grows old.
 */
export function remembering(engine: Engine): Engine['rank'] {
  if (!engine.cache) return engine.rank;
  const recent = new LruCache<RankedCandidates>(engine.cache);
  return async (texts, options) => {
    if (options.allowed || options.count !== SHORTLIST) return engine.rank(texts, options);
    const known = new Map(texts.map((text) => [text, recent.get(text)]));
    const fresh = [...known.keys()].filter((text) => !known.get(text));
    const ranked = fresh.length > 0 ? await engine.rank(fresh, options) : [];
    for (const [index, text] of fresh.entries()) {
      known.set(text, ranked[index]);
      if (text.length <= LONGEST_REMEMBERED) recent.set(text, ranked[index]);
    }
    return texts.flatMap((text) => known.get(text) ?? []);
  };
}
