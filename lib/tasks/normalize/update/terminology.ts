import { readExamples } from '../../../data/examples.js';
import { append } from '../../../data/multimap.js';
import { BertmcnError, dataError, invalidCall, invalidOption } from '../../../errors.js';
import type { ProgressOptions } from '../../../progress.js';
import { loadTerminology } from '../../../terminology/load.js';
import { buildTerminology, type Terminology } from '../../../terminology/terminology.js';
import type { TerminologyConcept } from '../../../terminology/types.js';
import type { LocalEdits } from '../state.js';
import { liftParents, placeInRelease, readAdded } from './added.js';
import type { UpdateOptions } from './options.js';

/** The concept that a retired one's examples, synonyms and overrides move to, if they move. */
export type Successor = (id: string) => string | undefined;

export function successorIn(terminology: Terminology, { followReplacements }: UpdateOptions): Successor {
  return (id) => {
    const now = terminology.get(id);
    const replacements = now ? [now.id] : (terminology.getRetired(id)?.replacedBy ?? []);
    return followReplacements && replacements.length === 1 && replacements[0] !== id
      ? replacements[0]
      : undefined;
  };
}

/** `base` with a user's own concepts and synonyms, and without those that they retired. */
function applyEdits(
  base: Terminology,
  before: Terminology,
  edits: LocalEdits,
  progress: ProgressOptions,
): Promise<Terminology> {
  const retired = new Set(edits.retired);
  const synonyms = new Map<string, string[]>();
  for (const { text, concept } of edits.synonyms) append(synonyms, concept, text);
  const added = edits.added.filter(({ id }) => base.get(id)?.id !== id);
  const isRetired = (id: string) => retired.has(base.get(id)?.id ?? id);
  const conceptOf = (id: string) => added.find((concept) => concept.id === id) ?? base.get(id);
  function* concepts(): Iterable<TerminologyConcept> {
    for (const concept of [...base.concepts, ...added]) {
      if (retired.has(concept.id)) continue;
      yield {
        ...concept,
        synonyms: [...(concept.synonyms ?? []), ...(synonyms.get(concept.id) ?? [])],
        parents: concept.parents && liftParents(concept.parents, isRetired, conceptOf),
      };
    }
  }
  const history = [...retired].map((id) => ({
    id,
    name: (base.get(id) ?? before.get(id) ?? before.getRetired(id))?.name,
  }));
  // No warnings are passed on, because they were given when each part was loaded.
  return buildTerminology(base.info, concepts(), [...base.retired, ...history], { signal: progress.signal });
}

interface Edited {
  terminology: Terminology;
  /** The user's own edits so far. */
  edits: LocalEdits;
}

async function editTerminology(
  before: Terminology,
  earlier: LocalEdits,
  options: UpdateOptions,
): Promise<Edited> {
  const { signal, onProgress, retire = [] } = options;
  const progress = { signal, onProgress };
  if (!options.terminology && !options.add && !options.synonyms && retire.length === 0)
    return { terminology: before, edits: earlier };
  const base = options.terminology ? await loadTerminology(options.terminology, progress) : before;
  if (!before.concepts.some(({ id }) => base.get(id) ?? base.getRetired(id))) {
    throw new BertmcnError(
      'BAD_DATA',
      "update: the new terminology has none of the model's concepts. To add some, use 'add'; for another terminology, train a new model.",
    );
  }
  const own = options.terminology ? placeInRelease(earlier.added, before, base) : earlier.added;
  const ownIds = new Set(own.map(({ id }) => id));
  const isInModel = (id: string) => ownIds.has(id) || base.get(id) !== undefined;
  const added = options.add ? await readAdded(options.add, isInModel, progress) : [];
  const addedIds = new Set(added.map(({ id }) => id));
  const isLive = (id: string) => addedIds.has(id) || base.get(id)?.id === id || ownIds.has(id);
  const unknown = retire.find((id) => !isLive(id) && !base.getRetired(id));
  if (unknown !== undefined)
    throw invalidOption('update', 'retire', `the model has no concept '${unknown}'.`);

  const retired = new Set([...earlier.retired.filter((id) => !addedIds.has(id)), ...retire]);
  // Adding a concept that is there already adds its names.
  const synonyms = added
    .filter(({ id }) => base.get(id)?.id === id)
    .flatMap(({ id, name, synonyms = [] }) => [name, ...synonyms].map((text) => ({ text, concept: id })));
  const table = options.synonyms
    ? await readExamples(options.synonyms, { ...progress, set: 'label' })
    : undefined;
  for (const { text, concepts, line } of table?.examples ?? []) {
    const ids = concepts.map((id) => base.get(id)?.id ?? id);
    if (ids.length === 0 || !ids.every((id) => isLive(id) && !retired.has(id))) {
      throw dataError(
        table?.source ?? '',
        line,
        `a synonym needs a live concept, but got '${concepts.join('|') || 'none'}'. Correct the id, or add the concept.`,
      );
    }
    synonyms.push(...ids.map((concept) => ({ text, concept })));
  }
  const edits = {
    added: [
      ...own.filter(({ id }) => !addedIds.has(id) || base.get(id)),
      ...added.filter(({ id }) => base.get(id)?.id !== id),
    ],
    synonyms: [...earlier.synonyms, ...synonyms],
    retired: [...retired],
  };
  const terminology = await applyEdits(base, before, edits, progress);
  if (terminology.concepts.length === 0)
    throw invalidCall('update', 'no concept would be left. Retire fewer.', 'retire');
  return { terminology, edits };
}

/** The terminology after an update. A retired concept's synonyms stay in the edits, so a later one can move them. */
export async function nextTerminology(
  before: Terminology,
  earlier: LocalEdits,
  options: UpdateOptions,
): Promise<Edited> {
  const { terminology, edits } = await editTerminology(before, earlier, options);
  const successorOf = successorIn(terminology, options);
  if (!edits.synonyms.some(({ concept }) => successorOf(concept))) return { terminology, edits };
  const synonyms = edits.synonyms.map(({ text, concept }) => ({
    text,
    concept: successorOf(concept) ?? concept,
  }));
  const moved = { ...edits, synonyms };
  return { terminology: await applyEdits(terminology, before, moved, options), edits: moved };
}
