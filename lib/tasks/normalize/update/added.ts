import { listFirst } from '../../../data/strings.js';
import { warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { Progress, ProgressOptions } from '../../../progress.js';
import { loadTerminology, type TerminologySource } from '../../../terminology/load.js';
import type { Terminology } from '../../../terminology/terminology.js';
import type { TerminologyConcept } from '../../../terminology/types.js';
import { isNoticeOf } from '../../../terminology/warnings.js';

/** Replaces each parent that is gone by its own parents, so that its children stay in their subtrees. */
export function liftParents(
  parents: string[],
  isGone: (id: string) => boolean,
  conceptOf: (id: string) => TerminologyConcept | undefined,
): string[] {
  const reached = new Set(parents);
  for (const id of reached) {
    if (isGone(id)) for (const parent of conceptOf(id)?.parents ?? []) reached.add(parent);
  }
  return [...reached].filter((id) => !isGone(id));
}

/** A user's earlier concepts, under the nearest of their ancestors that `release` still has. */
export function placeInRelease(
  added: TerminologyConcept[],
  before: Terminology,
  release: Terminology,
): TerminologyConcept[] {
  const own = new Set(added.map(({ id }) => id));
  const isGone = (id: string) => !own.has(id) && !release.get(id);
  return added.map((concept) => {
    const { parents } = before.get(concept.id) ?? concept;
    return parents ? { ...concept, parents: liftParents(parents, isGone, (id) => before.get(id)) } : concept;
  });
}

/** Reads a user's new concepts. Their parents may be each other, or the model's concepts. */
export async function readAdded(
  source: TerminologySource,
  isInModel: (id: string) => boolean,
  progress: ProgressOptions,
): Promise<TerminologyConcept[]> {
  const onProgress = (event: Progress) => {
    if (!isNoticeOf('danglingParent', event)) progress.onProgress?.(event);
  };
  const own = await loadTerminology(source, { ...progress, onProgress });
  const isKnown = (id: string) => own.get(id) !== undefined || isInModel(id);
  const added: TerminologyConcept[] = [];
  const unknown = new Set<string>();
  const add = (concept: TerminologyConcept) => {
    const { parents } = own.asStated(concept);
    for (const id of parents ?? []) if (!isKnown(id)) unknown.add(id);
    added.push(parents ? { ...concept, parents: parents.filter(isKnown) } : concept);
  };
  await forEachPaced(own.concepts, add, progress.signal);
  if (unknown.size > 0) {
    const cause = 'Links to parents that are neither added nor live in the model were dropped';
    warn(progress, `${cause}: ${unknown.size} (${listFirst(unknown, 5)}).`);
  }
  return added;
}
