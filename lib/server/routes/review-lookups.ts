// What the review page asks of the terminology.
import { z } from 'zod';
import { SERVER_LIMITS } from '../../limits.js';
import { readWatchlist } from '../../tasks/annotate/index.js';
import { searchNames } from '../../terminology/search.js';
import type { TerminologyConcept } from '../../terminology/types.js';
import { route } from '../route.js';
import { conceptSchema, noInput } from '../schemas.js';
import { searchConcepts, searchShape } from '../search.js';

const SHOWN_RESULTS = 8;
/** Looking up this many ids takes about as long as predicting one phrase. */
const IDS_PER_PHRASE = 100;

/** The concept's name if it matches the filter, or else a synonym that does. */
async function matchingName({ id, name, synonyms = [] }: TerminologyConcept, filter: string) {
  const matches = await searchNames(
    [name, ...synonyms].map((one) => ({ id, name: one })),
    filter,
  );
  return matches.some((match) => match.name === name) ? name : matches[0]?.name;
}

export const reviewLookupRoutes = [
  route({
    method: 'POST',
    url: '/review/search',
    name: 'reviewSearch',
    summary: 'For the review page: the concepts whose id or name matches, and then those found by meaning',
    access: 'queued',
    input: z.strictObject({ filter: searchShape.filter.unwrap() }),
    output: z.array(
      z.strictObject({
        concept: conceptSchema,
        matched: z
          .string()
          .optional()
          .describe('The id, name or synonym. It is absent for a match by meaning'),
      }),
    ),
    async handle({ filter }, context) {
      const model = context.model();
      const { terminology } = model;
      const { concepts } = await searchConcepts(model, { filter, count: SHOWN_RESULTS, offset: 0 }, context);
      const results = [];
      for (const concept of concepts) {
        const full = terminology.get(concept.id);
        const isId = full === terminology.get(filter.trim());
        results.push({ concept, matched: full && (isId ? full.id : await matchingName(full, filter)) });
      }
      return results.sort((a, b) => Number(a.matched === undefined) - Number(b.matched === undefined));
    },
  }),
  route({
    method: 'POST',
    url: '/review/concepts',
    name: 'reviewConcepts',
    summary: 'For the review page: the concepts with these ids, where the model has them',
    access: 'queued',
    input: z.strictObject({ ids: z.array(z.string()).max(SERVER_LIMITS.reviewRows) }),
    output: z.array(conceptSchema),
    handle({ ids }, { model, reserve }) {
      reserve(ids.length / IDS_PER_PHRASE);
      return ids.flatMap((id) => model().concept(id) ?? []);
    },
  }),
  route({
    method: 'GET',
    url: '/review/watchlist',
    name: 'reviewWatchlist',
    summary: "For the review page: the ids of the model's concepts that are on the default watchlist",
    access: 'keyed',
    input: noInput,
    output: z.array(z.string()),
    async handle(_, { model }) {
      const listed = await readWatchlist();
      return [...model().terminology.subtree(listed)];
    },
  }),
];
