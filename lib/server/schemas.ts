// Response schemas for the OpenAPI document. `satisfies` keeps them in step with the library's types.
import { z } from 'zod';
import type { Concept, FoundMention, Prediction, Reason } from '../index.js';
import { REASONS } from '../tasks/index.js';

const fraction = z.number().min(0).max(1);

export const conceptSchema = z.strictObject({
  id: z.string(),
  name: z.string(),
  system: z.string().optional(),
  version: z.string().optional(),
  levels: z.array(z.strictObject({ level: z.string(), id: z.string(), name: z.string() })).optional(),
}) satisfies z.ZodType<Concept>;

const reasonSchema = z.strictObject({
  by: z.enum(REASONS),
  text: z.string().optional(),
  example: z.string().optional(),
}) satisfies z.ZodType<Reason>;

export const predictionSchema = z.strictObject({
  text: z.string(),
  status: z.enum(['exact', 'predicted', 'unsure', 'no-match', 'empty']),
  concept: conceptSchema.nullable().describe('null unless the status is exact or predicted'),
  confidence: fraction.describe('The probability that the first candidate is right'),
  candidates: z.array(
    z.strictObject({ concept: conceptSchema, confidence: fraction, matched: z.string().optional() }),
  ),
  preferredTerm: z.strictObject({ concept: conceptSchema.nullable(), confidence: fraction }).optional(),
  truncated: z.boolean(),
  unsupportedLanguage: z
    .boolean()
    .optional()
    .describe('Set where the text is not English, and so was not read'),
  why: reasonSchema.optional().describe('Only with explain'),
  modelId: z.string(),
}) satisfies z.ZodType<Prediction>;

export const mentionSchema = predictionSchema.extend({
  start: z.int().min(0).describe('In UTF-16 units'),
  end: z.int().min(0),
  parts: z.array(z.tuple([z.int(), z.int()])).optional(),
  expanded: z.string().optional(),
  decidedBy: z
    .strictObject({
      span: z.enum(['annotator', 'search', 'tagger']),
      attributes: z.enum(['annotator', 'rules']),
      cues: z.partialRecord(z.enum(['negated', 'uncertain', 'historical', 'subject']), z.string()).optional(),
    })
    .optional()
    .describe('Only with explain'),
  negated: z.boolean(),
  uncertain: z.boolean(),
  historical: z.boolean(),
  subject: z.enum(['patient', 'family', 'other']),
  relative: z.string().optional(),
  kind: z.enum(['finding', 'drug']),
  type: z.string().optional().describe("The entity type that the server's tagger gave"),
  spanConfidence: fraction.describe('The probability that these words are a mention'),
  hypothetical: z.boolean().describe('It has not happened: a warning, a risk or a condition'),
  role: z.enum(['reaction', 'indication']).nullable(),
  drugs: z
    .array(z.int().min(0))
    .describe("The drugs that it has that role for, as indices among the text's mentions"),
  severity: z.enum(['mild', 'moderate', 'severe']).nullable(),
  outcome: z.enum(['ongoing', 'improving', 'resolved', 'fatal']).nullable(),
  dose: z.string().optional().describe("A drug's dose, as written"),
  watched: z.boolean().describe('It is on the watchlist, or may be. This is no triage.'),
}) satisfies z.ZodType<FoundMention>;

export const columnChoicesSchema = z
  .array(z.strictObject({ number: z.int().describe('From 1'), name: z.string(), example: z.string() }))
  .describe("The columns of a table that could be its text, for /review/read's textColumn");

export const failureSchema = z.strictObject({
  error: z.strictObject({
    code: z.string(),
    message: z.string(),
    option: z.string().optional(),
    choices: columnChoicesSchema.optional(),
  }),
});

export const NAMED_SCHEMAS = {
  Concept: conceptSchema,
  Prediction: predictionSchema,
  Mention: mentionSchema,
  Failure: failureSchema,
};

export const noInput = z.object({});

/** An integer, which may arrive as a string in a query. */
export function countSchema(min: number, max: number) {
  const toNumber = (value: unknown) =>
    typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  return z.preprocess(toNumber, z.int().min(min).max(max));
}
