// Which models a model was made from. It does not decide any answer, so it is no part of the `modelId`.

import { z } from 'zod';

/** One step that made a model out of another. */
export interface Derivation {
  /** The `modelId` that it started from, without a precision. */
  parent: string;
  operation: 'update' | 'calibrate' | 'distill';
  /** How many there were of each kind of change, as in `{ corrections: 12, retired: 1 }`. */
  changes: Record<string, number>;
}

export const lineageSchema = z
  .array(
    z.object({
      parent: z.string(),
      operation: z.enum(['update', 'calibrate', 'distill']),
      changes: z.record(z.string(), z.number()),
    }),
  )
  .optional();

/** The lineage of a model that `operation` makes from `parent`. Changes that number 0 are left out. */
export function descendFrom(
  { modelId, lineage = [] }: { modelId: string; lineage?: Derivation[] },
  operation: Derivation['operation'],
  counts: Derivation['changes'],
): Derivation[] {
  const changes = Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
  return [{ parent: modelId, operation, changes }, ...lineage];
}
