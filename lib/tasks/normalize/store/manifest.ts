import { z } from 'zod';
import { FEATURE_COUNT } from '../../../model/addon.js';
import { PRECISIONS } from '../../../model/precision.js';
import { manifestShape, readManifestAs } from '../../saved.js';

const share = z.number().min(0).max(1);
const gateSchema = z.object({ weights: z.array(z.number()).length(5), threshold: share.optional() });
const calibrationSchema = z.object({
  weights: z.array(z.number()).length(FEATURE_COUNT),
  concept: gateSchema,
  preferredTerm: gateSchema.optional(),
  source: z.enum(['validation', 'held-out', 'out-of-fold']),
  examples: z.int(),
  maxErrorRate: share.optional(),
  coverage: share,
  errorRate: share.nullable(),
  stale: z.boolean(),
});

const manifestSchema = z.object({
  ...manifestShape,
  task: z.literal('normalize'),
  highway: z.union([z.enum(['softmax', 'sigmoid']), z.literal(false)]),
  head: z.enum(['concept', 'classifier']),
  concepts: z.int().min(1),
  terminology: z.object({
    name: z.string().optional(),
    system: z.string().optional(),
    version: z.string().optional(),
    licence: z.string().optional(),
  }),
  /** The lines of `edits.jsonl`. */
  edits: z.int(),
  keepExamples: z.boolean(),
  exactMatch: z.boolean(),
  minConfidence: share,
  /** By the precision that it was measured at. */
  calibration: z.partialRecord(z.enum(PRECISIONS), calibrationSchema),
  /** Present where the folder has a student. */
  handOffBelow: share.optional(),
});

export type Manifest = z.output<typeof manifestSchema>;

export function readManifest(folder: string): Promise<Manifest> {
  return readManifestAs(folder, ['normalize'], manifestSchema);
}
