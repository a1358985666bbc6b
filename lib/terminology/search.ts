import { forEachPaced } from '../io/pace.js';
import type { TerminologyConcept } from './types.js';

/**
 * The concepts with a name or a synonym in which every word of `filter` starts a word, as for a field that completes
 * what is typed. The shortest such name comes first.
 */
export async function searchNames(
  concepts: readonly TerminologyConcept[],
  filter: string,
  signal?: AbortSignal,
): Promise<TerminologyConcept[]> {
  const words = new Set(filter.match(/[\p{L}\p{M}\p{N}]+/gu));
  const starts = [...words].map((word) => new RegExp(`(?<![\\p{L}\\p{N}])${word}`, 'iu'));
  if (starts.length === 0) return [];
  const byLength: TerminologyConcept[][] = [];
  const visit = (concept: TerminologyConcept) => {
    let shortest = Infinity;
    for (const name of [concept.name, ...(concept.synonyms ?? [])])
      if (name.length < shortest && starts.every((start) => start.test(name))) shortest = name.length;
    if (shortest === Infinity) return;
    byLength[shortest] ??= [];
    byLength[shortest].push(concept);
  };
  await forEachPaced(concepts, visit, signal);
  return byLength.flat();
}
