import { z } from 'zod';
import { BertmcnError } from '../../errors.js';
import { type RequestContext, route } from '../route.js';
import { conceptSchema } from '../schemas.js';
import { searchConcepts, searchShape } from '../search.js';

const strings = z.array(z.string());

const searchSchema = z.strictObject(searchShape);

const search = {
  url: '/concepts',
  access: 'queued',
  input: searchSchema,
  output: z.strictObject({ total: z.int(), concepts: z.array(conceptSchema) }),
  async handle(query: z.output<typeof searchSchema>, context: RequestContext) {
    const { total, concepts } = await searchConcepts(context.model(), query, context);
    return { total, concepts };
  },
} as const;

export const conceptRoutes = [
  route({
    ...search,
    method: 'GET',
    name: 'searchConcepts',
    summary: 'Search the concepts by name, by meaning or by id',
  }),
  route({
    ...search,
    method: 'POST',
    name: 'searchConceptsByPost',
    summary: 'The same, with the text kept out of URLs',
  }),
  route({
    method: 'GET',
    url: '/concepts/:id',
    name: 'concept',
    summary: 'Look a concept up by its id',
    access: 'keyed',
    input: z.strictObject({ id: z.string().min(1) }),
    output: conceptSchema.extend({ synonyms: strings, parents: strings, types: strings }),
    handle({ id }, context) {
      const model = context.model();
      const found = model.terminology.get(id);
      if (found) {
        const { synonyms = [], parents = [], types = [] } = found;
        return { ...model.concept(id), synonyms, parents, types };
      }
      const retired = model.terminology.getRetired(id);
      if (!retired) throw new BertmcnError('NOT_FOUND', 'The model has no concept with this id.');
      if (retired.notSelectable) throw new BertmcnError('NOT_FOUND', 'The id names a group of concepts.');
      const successors = retired.replacedBy?.length
        ? `, and replaced by ${retired.replacedBy.join(', ')}`
        : '';
      throw new BertmcnError('NOT_FOUND', `The concept is retired${successors}.`);
    },
  }),
];
