import { LruCache } from '../../../serving/lru-cache.js';
import { type RankedCandidates, SHORTLIST } from './confidence.js';
import type { RankingEngine } from './ranker.js';

/** Longer texts seldom repeat, and would leave the cache's size in bytes unbounded. */
const MAX_CACHED_LENGTH = 256;

/**
 * The engine's `rank`, which ranks a repeated phrase only once. Calls with a scope or a long list of candidates
 * bypass the cache. A model never changes, so no entry ever goes stale.
 */
export function withCache(engine: RankingEngine): RankingEngine['rank'] {
  if (!engine.cache) return engine.rank;
  const recent = new LruCache<RankedCandidates>(engine.cache);
  return async (texts, options) => {
    if (options.allowed || options.count !== SHORTLIST) return engine.rank(texts, options);
    const known = new Map(texts.map((text) => [text, recent.get(text)]));
    const missing = [...known.keys()].filter((text) => !known.get(text));
    const ranked = missing.length > 0 ? await engine.rank(missing, options) : [];
    for (const [index, text] of missing.entries()) {
      known.set(text, ranked[index]);
      if (text.length <= MAX_CACHED_LENGTH) recent.set(text, ranked[index]);
    }
    return texts.flatMap((text) => known.get(text) ?? []);
  };
}
