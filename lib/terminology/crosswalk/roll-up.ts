import { BertmcnError, msg, option } from '../../errors.js';
import type { Terminology } from '../terminology.js';
import type { ConceptLevel } from '../types.js';
import { bodySystems } from './systems.js';
import type { Code } from './types.js';

export const ROLL_UP_RULES = ['all', 'nearest'] as const;

/** The ancestors that one item of `rollUp` names: by the id that is looked for, the code that is reported. */
function targetsOf(wanted: string, terminology: Terminology, levels: ConceptLevel[]): [string, Code][] {
  const isSystems = wanted.toLowerCase() === 'systems';
  const level = isSystems ? 'SOC' : wanted.toUpperCase();
  const ofLevel = levels.filter((one) => one.level === level || one.id === wanted);
  if (ofLevel.length > 0) return ofLevel.map(({ id, name }) => [id, { id, name }]);
  const concept = terminology.get(wanted);
  if (concept) return [[concept.id, { id: concept.id, name: concept.name }]];
  const grouper = terminology.getRetired(wanted);
  if (grouper?.notSelectable)
    return (grouper.consider ?? []).map((id) => [id, { id: wanted, name: grouper.name }]);
  const systems = isSystems ? [...bodySystems(terminology)] : [];
  if (systems.length > 0) return systems.map(([from, id]) => [from, { id, name: terminology.get(id)?.name }]);
  const cause = isSystems
    ? "the terminology has none of HPO's, Mondo's, MedDRA's or SNOMED CT's body systems. List the ancestors' ids"
    : `'${wanted}' is no live concept or level of the terminology. Check the id`;
  const message = msg`${option('rollUp')}: ${cause}, or give the whole release as ${option('terminology')}.`;
  throw new BertmcnError('INVALID_OPTION', message);
}

/** The concept, then its parents, then theirs, each once. A MedDRA term follows its primary path alone. */
function* generations(id: string, terminology: Terminology): Iterable<string[]> {
  const levels = terminology.get(id)?.levels;
  if (levels) return yield* [[id], ...levels.map((level) => [level.id])];
  const seen = new Set([id]);
  for (let generation = [id]; generation.length > 0; ) {
    yield generation;
    const parents = generation.flatMap((one) => terminology.get(one)?.parents ?? []);
    generation = parents.filter((parent) => !seen.has(parent) && seen.add(parent));
  }
}

/** Returns a function from a live concept's id to its chosen ancestors, in the order in which they were chosen. */
export function rollUpTo(
  wanted: string[],
  rule: (typeof ROLL_UP_RULES)[number],
  terminology: Terminology,
): (id: string) => Code[] {
  const levels = new Map<string, ConceptLevel>();
  for (const concept of terminology.concepts)
    for (const level of concept.levels ?? []) levels.set(level.id, level);
  const chosen = wanted.flatMap((one) => targetsOf(one, terminology, [...levels.values()]));
  const targets = new Map(chosen.map(([id, code], rank) => [id, { code, rank }]));
  function climb(id: string): Code[] {
    const found = [...generations(id, terminology)].map((ids) =>
      ids.flatMap((one) => targets.get(one) ?? []),
    );
    const kept = rule === 'all' ? found.flat() : (found.find((some) => some.length > 0) ?? []);
    const codes = new Map(kept.sort((a, b) => a.rank - b.rank).map(({ code }) => [code.id, code]));
    return [...codes.values()].slice(0, rule === 'all' ? undefined : 1);
  }
  const cache = new Map<string, Code[]>();
  return (id) => {
    const codes = cache.get(id) ?? climb(id);
    cache.set(id, codes);
    return codes.map((code) => ({ ...code }));
  };
}
