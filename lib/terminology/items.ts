import { z } from 'zod';
import { listFirst } from '../data/strings.js';
import { BertmcnError } from '../errors.js';
import { warn } from '../io/notices.js';
import type { ProgressOptions } from '../progress.js';
import type { TerminologyConcept } from './types.js';

const id = z
  .string({ error: 'expected a string, because numbers lose the digits of long ids' })
  .trim()
  .min(1, 'expected an id that is not blank');
const optionalList = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? undefined);

export const conceptSchema = z.looseObject({
  id,
  name: z.string(),
  synonyms: optionalList(z.string()),
  relatedNames: optionalList(z.string()),
  types: optionalList(z.string()),
  parents: optionalList(id),
  xrefs: optionalList(z.string()),
  altIds: optionalList(id),
  levels: optionalList(z.object({ level: z.string(), id, name: z.string() })),
  system: z.string().optional(),
  version: z.string().optional(),
});

/** A caller's own concepts, each checked. Other keys are reported once, since one may be a misspelling. */
export async function* checkedConcepts(
  items: Iterable<unknown> | AsyncIterable<unknown>,
  options: ProgressOptions,
): AsyncIterable<TerminologyConcept> {
  const ignored = new Set<string>();
  let count = 0;
  for await (const item of items) {
    count++;
    const result = conceptSchema.safeParse(item);
    if (!result.success) {
      const [{ path, message }] = result.error.issues;
      const where = [`Concept ${count} of the terminology`, path.join('.')].filter(Boolean).join(': ');
      throw new BertmcnError('BAD_DATA', `${where}: ${message}. Give objects like { id, name, synonyms }.`);
    }
    for (const key of Object.keys(result.data))
      if (!Object.hasOwn(conceptSchema.shape, key)) ignored.add(key);
    yield result.data;
  }
  if (ignored.size === 0) return;
  const known = Object.keys(conceptSchema.shape).join(', ');
  const message = `These keys of the concepts were ignored: ${listFirst(ignored, 10)}. The known ones are ${known}.`;
  warn(options, message);
}
