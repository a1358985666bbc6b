import { forEachPaced } from '../io/pace.js';
import { checkFilter, optionError, type TerminologyOptions } from './options.js';
import { buildTerminology, type Terminology } from './terminology.js';
import type { TerminologyConcept } from './types.js';

/** Applies the options that work for every format: `subtree`, `types`, `system` and `version`. */
export async function applyFilters(whole: Terminology, options: TerminologyOptions): Promise<Terminology> {
  const { subtree, types, system = whole.info.system, version = whole.info.version, signal } = options;
  const inSubtree = subtree && descendants(whole, subtree);
  const present = new Set<string>();
  const kept: TerminologyConcept[] = [];
  const keepIfWanted = (concept: TerminologyConcept) => {
    if (inSubtree?.has(concept.id) === false) return;
    if (types) for (const type of concept.types ?? []) present.add(type);
    if (!types || concept.types?.some((type) => types.includes(type))) kept.push(whole.asStated(concept));
  };
  await forEachPaced(whole.concepts, keepIfWanted, signal);
  checkFilter('types', options, present);
  const isSame = system === whole.info.system && version === whole.info.version;
  if (isSame && kept.length === whole.concepts.length) return whole;
  // `onProgress` is not passed, because links to concepts that were filtered out are expected here.
  return buildTerminology({ ...whole.info, system, version }, kept, whole.retired, { signal });
}

function descendants(whole: Terminology, roots: string[]): Set<string> {
  const unknown = roots.find((id) => !whole.get(id) && whole.subtree([id]).size === 0);
  if (unknown === undefined) return whole.subtree(roots);
  const retired = whole.getRetired(unknown);
  const successors = retired?.replacedBy?.join(', ');
  const advice = successors
    ? `Use ${successors}`
    : `Give a live concept's id, such as ${whole.concepts[0].id}`;
  const cause = `${unknown} is ${retired ? 'retired' : 'not in this terminology'}. ${advice}.`;
  throw optionError('subtree', cause);
}
