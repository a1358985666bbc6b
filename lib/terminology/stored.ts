import { readJsonLines } from '../io/json-lines.js';
import { Terminology } from './terminology.js';
import type { RetiredConcept, TerminologyConcept, TerminologyInfo } from './types.js';

/** The lines of a saved model's `concepts.jsonl`. */
export function* storedConcepts(terminology: Terminology): Iterable<object> {
  yield* terminology.concepts;
  for (const concept of terminology.retired) yield { ...concept, retired: true };
}

/** Reads `concepts.jsonl` back. It skips `buildTerminology`'s slow cleaning, which was done before saving. */
export async function restoreTerminology(
  file: string,
  info: TerminologyInfo,
  signal?: AbortSignal,
): Promise<Terminology> {
  const concepts: TerminologyConcept[] = [];
  const retired: RetiredConcept[] = [];
  const indexById = new Map<string, number>();
  const retiredById = new Map<string, RetiredConcept>();
  const restore = (value: unknown) => {
    const concept: TerminologyConcept & { retired?: true } = Object(value);
    if (typeof concept.id !== 'string') throw new Error('the concept has no id');
    if (concept.retired) {
      const { retired: _, ...history } = concept;
      retired.push(history);
      retiredById.set(concept.id, history);
      return;
    }
    if (typeof concept.name !== 'string') throw new Error('the concept has no name');
    const index = concepts.push(Object.freeze(concept)) - 1;
    indexById.set(concept.id, index);
    for (const id of concept.altIds ?? []) if (!indexById.has(id)) indexById.set(id, index);
  };
  await readJsonLines(file, restore, signal);
  return new Terminology({ info, concepts, retired, indexById, retiredById });
}
