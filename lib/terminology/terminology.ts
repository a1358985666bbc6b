import { append } from '../data/multimap.js';
import { detach } from '../data/strings.js';
import { BertmcnError, msg, option, throwIfAborted } from '../errors.js';
import { forEachItem, forEachPaced } from '../io/pace.js';
import { LIMITS } from '../limits.js';
import type { ProgressOptions } from '../progress.js';
import { resolveRetired } from './retired.js';
import type { RetiredConcept, TerminologyConcept, TerminologyInfo } from './types.js';
import { Warnings } from './warnings.js';

const LISTS = ['synonyms', 'relatedNames', 'types', 'parents', 'xrefs', 'altIds'] as const;

type ById = Map<string, TerminologyConcept>;

interface Contents {
  info: TerminologyInfo;
  concepts: TerminologyConcept[];
  retired: RetiredConcept[];
  /** Places in `concepts`, by own id and by alternative id. */
  indexById: Map<string, number>;
  retiredById: Map<string, RetiredConcept>;
  /** The parents that are no live concepts here, by their child's id. */
  outsideParents?: Map<string, string[]>;
}

/** A set of concepts with their names, hierarchy and history. It never changes. `loadTerminology` makes one. */
export class Terminology {
  readonly info: TerminologyInfo;
  /** The live concepts, in the order of their source. */
  readonly concepts: readonly TerminologyConcept[];
  /** The concepts that are no longer given as answers. */
  readonly retired: readonly RetiredConcept[];
  readonly #indexById: Contents['indexById'];
  readonly #retiredById: Contents['retiredById'];
  readonly #outsideParents: Contents['outsideParents'];
  #children?: Map<string, string[]>;

  /** @internal */
  constructor(contents: Contents) {
    this.info = Object.freeze(contents.info);
    this.concepts = Object.freeze(contents.concepts);
    this.retired = Object.freeze(contents.retired);
    this.#indexById = contents.indexById;
    this.#retiredById = contents.retiredById;
    this.#outsideParents = contents.outsideParents;
  }

  /** The live concept that has this id, as its own or as one of its `altIds`. */
  get(id: string): TerminologyConcept | undefined {
    const index = this.indexOf(id);
    return index === undefined ? undefined : this.concepts[index];
  }

  /** That concept's place in `concepts`. @internal */
  indexOf(id: string): number | undefined {
    return this.#indexById.get(id);
  }

  /** The retired concept that had this id, with the live concepts that take its place. */
  getRetired(id: string): RetiredConcept | undefined {
    return this.#retiredById.get(id);
  }

  /** A concept with all the parents that its source stated, which another terminology may have. @internal */
  asStated(concept: TerminologyConcept): TerminologyConcept {
    const outside = this.#outsideParents?.get(concept.id);
    return outside ? { ...concept, parents: [...(concept.parents ?? []), ...outside] } : concept;
  }

  /**
   * The ids of these live concepts and of all their live descendants. The id of a level, such as a
   * MedDRA SOC, or of a `notSelectable` group gives the concepts under it. An unknown id adds nothing.
   */
  subtree(ids: string[]): Set<string> {
    this.#children ??= childLists(this);
    const found = new Set(ids.map((id) => this.get(id)?.id ?? id));
    const notLive = [...found].filter((id) => !this.get(id));
    // Iterating a set also visits what is added meanwhile, each once.
    for (const id of found) {
      for (const child of this.#children.get(id) ?? []) found.add(child);
    }
    for (const id of notLive) found.delete(id);
    return found;
  }
}

function childLists({ concepts, retired }: Terminology): Map<string, string[]> {
  const children = new Map<string, string[]>();
  for (const { id, parents = [], levels = [] } of concepts) {
    for (const parent of parents) append(children, parent, id);
    for (const level of levels) append(children, level.id, id);
  }
  for (const { id, consider = [], notSelectable } of retired) if (notSelectable) children.set(id, consider);
  return children;
}

/**
 * Makes a `Terminology` from raw concepts, which are copied and may repeat an id.
 * `info` and `retired` are read once `concepts` has ended, so a reader may fill them in as it goes.
 * `source` is what errors call it.
 */
export async function buildTerminology(
  info: TerminologyInfo,
  concepts: Iterable<TerminologyConcept> | AsyncIterable<TerminologyConcept>,
  retired: Iterable<RetiredConcept>,
  options: ProgressOptions = {},
  source = info.name ?? 'The terminology',
): Promise<Terminology> {
  const { signal } = options;
  throwIfAborted(signal);
  const warnings = new Warnings();
  const liveById = new Map<string, TerminologyConcept>();
  let names = 0;
  await forEachItem(
    concepts,
    (concept) => {
      names += merge(liveById, concept, warnings);
      if (names > LIMITS.terminologyNames) throw tooManyNames(source);
    },
    signal,
  );

  const live: TerminologyConcept[] = [];
  const keepIfNamed = (concept: TerminologyConcept) => {
    if (!concept.name && concept.synonyms) {
      concept.name = concept.synonyms[0];
      warnings.add('namedBySynonym', concept.id);
    }
    if (concept.name) live.push(concept);
    else {
      liveById.delete(concept.id);
      warnings.add('nameless', concept.id);
    }
  };
  await forEachPaced(liveById.values(), keepIfNamed, signal);
  await forEachPaced(live, (concept) => claimAltIds(concept, liveById, warnings), signal);
  const outsideParents = new Map<string, string[]>();
  await forEachPaced(live, (concept) => finish(concept, liveById, outsideParents, warnings), signal);
  const history = await resolveRetired(retired, liveById, warnings, source, signal);

  const indexById = new Map<string, number>();
  const number = (concept: TerminologyConcept, index: number) => {
    for (const id of [concept.id, ...(concept.altIds ?? [])])
      if (liveById.get(id) === concept) indexById.set(id, index);
  };
  await forEachPaced(live, number, signal);

  warnings.report(info.name, options);
  const known = Object.entries(info).flatMap(([key, value]) => (value ? [[key, detach(value)]] : []));
  return new Terminology({
    info: Object.fromEntries(known),
    concepts: live,
    indexById,
    outsideParents,
    ...history,
  });
}

export function tooManyNames(name: string): BertmcnError {
  const cause = `${name} has more than ${LIMITS.terminologyNames.toLocaleString('en')} names, which is the limit.`;
  const filters = msg`${option('sources')} such as SNOMEDCT_US and MDR or ${option('types')} such as T184 and T047`;
  const advice = msg`for UMLS, give ${filters}, and one ${option('language')}; for other formats, make a smaller file`;
  return new BertmcnError('LIMIT_EXCEEDED', msg`${cause} Load a part of it: ${advice}.`);
}

/** Adds `source` to the concept that has its id, and returns the number of names added. */
function merge(byId: ById, source: TerminologyConcept, warnings: Warnings): number {
  const id = detach(source.id.trim());
  const name = detach(source.name.trim());
  const earlier = byId.get(id);
  const concept = earlier ?? { id, name };
  const before = earlier ? countNames(earlier) : 0;
  if (earlier) {
    warnings.add('repeated', id);
    concept.name ||= name;
    if (name !== concept.name) extend(concept, 'synonyms', [name]);
  } else byId.set(id, concept);
  for (const key of LISTS) extend(concept, key, source[key]);
  if (source.levels?.length) concept.levels ??= source.levels.map((level) => Object.freeze({ ...level }));
  if (source.system) concept.system ??= source.system;
  if (source.system && source.version) concept.version ??= source.version;
  return countNames(concept) - before;
}

function countNames({ synonyms, relatedNames }: TerminologyConcept): number {
  return 1 + (synonyms?.length ?? 0) + (relatedNames?.length ?? 0);
}

function extend(concept: TerminologyConcept, key: (typeof LISTS)[number], values: string[] = []): void {
  for (const value of values) {
    const text = value.trim();
    if (!text) continue;
    concept[key] ??= [];
    concept[key].push(detach(text));
  }
}

function claimAltIds(concept: TerminologyConcept, byId: ById, warnings: Warnings): void {
  for (const altId of concept.altIds ?? []) {
    const owner = byId.get(altId);
    if (!owner) byId.set(altId, concept);
    else if (owner !== concept) warnings.add('sharedAltId', altId);
  }
}

function finish(
  concept: TerminologyConcept,
  byId: ById,
  outsideParents: Map<string, string[]>,
  warnings: Warnings,
): void {
  const parents = concept.parents?.flatMap((id) => {
    const parent = byId.get(id);
    if (parent && parent !== concept) return parent.id;
    warnings.add(parent ? 'ownParent' : 'danglingParent', id);
    if (!parent) append(outsideParents, concept.id, id);
    return [];
  });
  if (parents) concept.parents = parents;
  for (const key of LISTS) {
    if (!concept[key]) continue;
    const values = new Set(concept[key]);
    if (key === 'altIds') values.delete(concept.id);
    if (key === 'synonyms' || key === 'relatedNames') values.delete(concept.name);
    if (key === 'relatedNames') for (const synonym of concept.synonyms ?? []) values.delete(synonym);
    if (values.size === 0) delete concept[key];
    else concept[key] = [...values];
    Object.freeze(concept[key]);
  }
  Object.freeze(concept.levels);
  Object.freeze(concept);
}
