import { z } from 'zod';
import type { Concept, Prediction, Predictor } from '../index.js';
import { searchNames } from '../terminology/search.js';
import type { RequestContext } from './route.js';
import { countSchema } from './schemas.js';

/** Searching the names of this many concepts takes about as long as predicting one phrase. */
const CONCEPTS_PER_PHRASE = 2000;
const CANDIDATES = 10;

export const searchShape = {
  filter: z.string().max(1000).optional().describe('A phrase, the starts of words in a name, or an id'),
  count: countSchema(0, 1000).default(20),
  offset: countSchema(0, 2 ** 31 - 1).default(0),
};

interface Query {
  filter?: string;
  count: number;
  offset: number;
  subtree?: string[];
  /** Keeps the concepts that have this system of their own. */
  system?: string;
}

interface SearchResult {
  total: number;
  concepts: Concept[];
  /** The model's prediction for the filter's text. */
  prediction?: Prediction;
}

/**
 * Returns one page of the concepts that match a filter, in this order: the concept with that id, the model's answer,
 * concepts with a matching name, and the model's other candidates. Without a filter, every concept matches.
 */
export async function searchConcepts(
  model: Predictor,
  { filter = '', count, offset, subtree, system }: Query,
  { signal, reserve }: RequestContext,
): Promise<SearchResult> {
  const { terminology } = model;
  const text = filter.trim();
  reserve(1 + terminology.concepts.length / CONCEPTS_PER_PHRASE);
  const prediction = text ? await model.predict(text, { topK: CANDIDATES, subtree, signal }) : undefined;
  const branch = subtree && terminology.subtree(subtree);
  let found: readonly { id: string; system?: string }[] = terminology.concepts;
  if (prediction) {
    const { status, concept, candidates } = prediction;
    const likely = candidates.filter(({ confidence }) => status !== 'no-match' && confidence >= 0.01);
    const ranked = [
      terminology.get(text),
      concept,
      ...(await searchNames(terminology.concepts, text, signal)),
      ...likely.map((candidate) => candidate.concept),
    ];
    found = [...new Set(ranked.flatMap((one) => (one && terminology.get(one.id)) ?? []))];
  }
  if (branch) found = found.filter(({ id }) => branch.has(id));
  if (system) found = found.filter((concept) => concept.system === system);
  const concepts = found.slice(offset, offset + count).flatMap(({ id }) => model.concept(id) ?? []);
  return { total: found.length, concepts, prediction };
}
