import type { TerminologyConcept } from './types.js';

/** The names that mean the concept. A code that stands in for a missing name is not one. */
export function exactNames({ id, name, synonyms = [] }: TerminologyConcept): string[] {
  return name === id && /\d/.test(id) ? synonyms : [name, ...synonyms];
}

export function allNames(concept: TerminologyConcept): string[] {
  return [...exactNames(concept), ...(concept.relatedNames ?? [])];
}
