// Posts that the caller gives as objects, or as JSON Lines.

import { z } from 'zod';
import { dataError } from '../../errors.js';
import { meansNoConcept } from '../ids.js';
import type { Draft, DraftMention, Place } from './drafts.js';
import { checkSpans } from './items.js';
import type { TypeMap } from './mention-types.js';
import type { Collector } from './types.js';

const offset = z.int().min(0);
/** A larger number than a safe integer has been rounded. */
const id = z.union([z.string().trim().min(1), z.int().transform(String)]);

/** Other keys are dropped, so that what `annotate` and a tagger give can be read back. */
const mentionSchema = z
  .object({
    parts: z.array(z.tuple([offset, offset])).min(1),
    text: z.string(),
    type: z.string().trim().min(1),
    kind: z.enum(['finding', 'drug']),
    status: z.unknown(),
    concept: z.union([id, z.array(id), z.object({ id }).transform((concept) => concept.id), z.null()], {
      error: 'expected an id as a string, an array of them, or null',
    }),
    negated: z.boolean(),
    uncertain: z.boolean(),
    hypothetical: z.boolean(),
    historical: z.boolean(),
    subject: z.enum(['patient', 'family', 'other']),
    relative: z.string(),
    role: z.enum(['reaction', 'indication']).nullable(),
    drugs: z.array(offset),
    severity: z.enum(['mild', 'moderate', 'severe']).nullable(),
    outcome: z.enum(['ongoing', 'improving', 'resolved', 'fatal']).nullable(),
    dose: z
      .string()
      .nullable()
      .transform((dose) => dose ?? ''),
  })
  .partial()
  .extend({ start: offset, end: offset });

/** The key under which an object lists its mentions, if it does. */
export function mentionsKey(value: unknown): 'mentions' | 'entities' | undefined {
  return (['mentions', 'entities'] as const).find((key) => Array.isArray(Object(value)[key]));
}

function parseItem(value: unknown, { source, line }: Place) {
  const key = mentionsKey(value);
  const item: Record<string, unknown> = Object(value);
  if (!key || typeof item.text !== 'string')
    throw dataError(source, line, 'expected { text, mentions }, where each mention has a start and an end.');
  const { data: mentions, error } = z.array(mentionSchema).safeParse(item[key]);
  if (mentions) return { text: item.text, mentions, key };
  const [{ path, message }] = error.issues;
  throw dataError(source, line, `${key}${z.core.toDotPath(path)}: ${message.replace(/^Invalid \w+: /, '')}.`);
}

/** Checks one `{ text, mentions }` or `{ text, entities }`. */
export function draftOfItem(value: unknown, place: Place, types: TypeMap, collector: Collector): Draft {
  const { text, mentions, key } = parseItem(value, place);
  const fault = (at: number, cause: string) => dataError(place.source, place.line, `${key}[${at}].${cause}`);
  checkSpans({ text, ...place }, mentions, 'mention', collector);
  const drafts = mentions.map(({ text, type, kind, status, concept, drugs, ...labels }, at): DraftMention => {
    if (labels.parts?.some(([start, end]) => start < labels.start || start >= end || end > labels.end))
      throw fault(at, 'parts: each must be a [start, end] within the mention.');
    // Where `annotate` was unsure, its null is no claim that there is no concept.
    const isCoded = concept !== undefined && !(concept === null && status === 'unsure');
    return {
      ...(type === undefined ? { kind: kind ?? 'finding' } : types.labelsOf(type, kind)),
      ...labels,
      ...(isCoded && { concept: [concept ?? []].flat().filter((one) => !meansNoConcept(one)) }),
    };
  });
  for (const [at, { drugs }] of mentions.entries()) {
    const stray = drugs?.find((index) => drafts[index]?.kind !== 'drug');
    if (stray !== undefined) throw fault(at, `drugs: ${key}[${stray}] is no drug. Indices count from 0.`);
    drafts[at].drugs = drugs?.map((index) => drafts[index]);
  }
  return { text, mentions: drafts, ...place };
}
