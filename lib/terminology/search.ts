import { forEachPaced } from '../io/pace.js';
import type { TerminologyConcept } from './types.js';

/**
 * Searches for autocompletion: finds concepts with a name or synonym in which each word of `filter` is the
 * start of a word. Concepts with the shortest matching name come first.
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
