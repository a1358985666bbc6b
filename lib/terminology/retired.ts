import { detach } from '../data/strings.js';
import { limitError } from '../io/bounds.js';
import { forEachPaced } from '../io/pace.js';
import { LIMITS } from '../limits.js';
import type { RetiredConcept, TerminologyConcept } from './types.js';
import type { Warnings } from './warnings.js';

const LINKS = ['replacedBy', 'consider'] as const;

type Link = (typeof LINKS)[number];
type Live = ReadonlyMap<string, TerminologyConcept>;

/** Merges repeated ids, and points every replacement and suggestion at live concepts. */
export async function resolveRetired(
  records: Iterable<RetiredConcept>,
  live: Live,
  warnings: Warnings,
  source: string,
  signal?: AbortSignal,
): Promise<{ retired: RetiredConcept[]; retiredById: Map<string, RetiredConcept> }> {
  const stated = new Map<string, RetiredConcept>();
  const merged = new Map<string, Record<Link, string[]>>();
  const collect = (record: RetiredConcept) => {
    const id = record.id.trim();
    if (live.get(id)?.id === id) return warnings.add('liveAndRetired', id);
    const earlier = stated.get(id);
    if (!earlier) return stated.set(id, record);
    // The lists are copied once and then extended in place, because an id can be repeated thousands of times.
    const { replacedBy = [], consider = [] } = earlier;
    const links = merged.get(id) ?? { replacedBy: [...replacedBy], consider: [...consider] };
    merged.set(id, links);
    for (const link of LINKS) for (const target of record[link] ?? []) links[link].push(target);
    return stated.set(id, { id, name: earlier.name || record.name, ...links });
  };
  await forEachPaced(records, collect, signal);

  const follow = linkResolver(stated, live, source);
  const retired: RetiredConcept[] = [];
  const retiredById = new Map<string, RetiredConcept>();
  const resolve = ([id, record]: [string, RetiredConcept]) => {
    const replacements = follow(id, ['replacedBy']);
    const replacedBy = [...replacements];
    const consider = [...follow(id, LINKS)].filter((target) => !replacements.has(target));
    if (record.replacedBy?.length && replacedBy.length === 0) warnings.add('lostReplacement', id);
    const concept: RetiredConcept = { id: detach(id) };
    if (record.name?.trim()) concept.name = detach(record.name.trim());
    if (record.notSelectable) concept.notSelectable = true;
    if (replacedBy.length > 0) concept.replacedBy = replacedBy;
    if (consider.length > 0) concept.consider = consider;
    for (const part of [replacedBy, consider, concept]) Object.freeze(part);
    retired.push(concept);
    retiredById.set(concept.id, concept);
  };
  await forEachPaced(stated, resolve, signal);
  return { retired, retiredById };
}

/** Returns a function that follows `links` from `start`, through other retired concepts, to live ones. */
function linkResolver(stated: ReadonlyMap<string, RetiredConcept>, live: Live, source: string) {
  // Following a chain from each of its concepts takes quadratic time, so the links' total is limited.
  let indirect = 0;
  return (start: string, links: readonly Link[]): Set<string> => {
    const reached = new Set([start]);
    const targets = new Set<string>();
    for (const id of reached) {
      const concept = live.get(id);
      if (concept) targets.add(concept.id);
      for (const link of links) {
        const nexts = stated.get(id)?.[link] ?? [];
        if (id !== start) indirect += nexts.length;
        for (const next of nexts) reached.add(next.trim());
      }
    }
    if (indirect <= LIMITS.indirectReplacements) return targets;
    const cause = `its retired concepts lead through more than ${LIMITS.indirectReplacements} links of other retired ones`;
    throw limitError(source, `${cause}. Point their replacements at live concepts`);
  };
}
