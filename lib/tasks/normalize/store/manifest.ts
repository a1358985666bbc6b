import { z } from 'zod';
import { FEATURES, featureArray, featuresAt } from '../../../model/features.js';
import { type ByPrecision, PRECISIONS } from '../../../model/precision.js';
import { type CommonManifest, manifestShape, readManifestAs } from '../../shared/store.js';
import { PROFILES } from '../head-kinds/head-kind.js';
import { lineageSchema } from '../lineage.js';
import { postCalibrationSchema } from '../posts/calibration.js';
import {
  type Calibration,
  type Calibrator,
  EVIDENCE,
  evidenceArray,
  evidenceFrom,
} from '../predict/confidence.js';

const share = z.number().min(0).max(1);
const calibratorSchema = z.object({
  weights: z.array(z.number()).length(EVIDENCE.length).transform(evidenceFrom),
  threshold: share.optional(),
});
const calibrationSchema = z.object({
  weights: z
    .array(z.number())
    .length(FEATURES.length)
    .transform((values) => featuresAt(values)),
  concept: calibratorSchema,
  preferredTerm: calibratorSchema.optional(),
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
  profile: z.enum(PROFILES).optional(),
  concepts: z.int().min(1),
  terminology: z.object({
    name: z.string().optional(),
    system: z.string().optional(),
    version: z.string().optional(),
    licence: z.string().optional(),
    language: z.string().optional(),
  }),
  /** The lines of `edits.jsonl`. */
  edits: z.int(),
  keepExamples: z.boolean(),
  /** The lines of `example-ids.jsonl`, if the folder has it. */
  exampleIds: z.int().optional(),
  lineage: lineageSchema,
  exactMatch: z.boolean(),
  annotator: z.boolean().optional(),
  minConfidence: share,
  /** By the precision that it was measured at. */
  calibration: z.partialRecord(z.enum(PRECISIONS), calibrationSchema),
  postCalibration: postCalibrationSchema.optional(),
  /** Present where the folder has a student. */
  handOffBelow: share.optional(),
});

export type Manifest = z.output<typeof manifestSchema>;

/** The fields that a model of concepts adds to every manifest's, as they are written. */
export type OwnManifest = Omit<z.input<typeof manifestSchema>, keyof CommonManifest>;

/** Calibrations as they are saved and hashed, with arrays in place of named weights. */
export function storedCalibrations(calibrations: ByPrecision<Calibration>): OwnManifest['calibration'] {
  const stored = (calibrator: Calibrator) => ({ ...calibrator, weights: evidenceArray(calibrator.weights) });
  return Object.fromEntries(
    Object.entries(calibrations).map(([precision, calibration]) => {
      const { weights, concept, preferredTerm } = calibration;
      const arrays = { weights: featureArray(weights), concept: stored(concept) };
      return [
        precision,
        { ...calibration, ...arrays, preferredTerm: preferredTerm && stored(preferredTerm) },
      ];
    }),
  );
}

export function readManifest(folder: string): Promise<Manifest> {
  return readManifestAs(folder, ['normalize'], manifestSchema);
}
