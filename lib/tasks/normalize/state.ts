import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from '../../errors.js';
import { jsonLineChunks } from '../../io/json-lines.js';
import type { ByPrecision } from '../../model/precision.js';
import type { TerminologyConcept } from '../../terminology/types.js';
import type { Catalog } from './catalog.js';
import type { HeadKind } from './head.js';
import { type Calibration, DEFAULT_SCORING } from './predict/confidence.js';
import type { DecisionContext } from './predict/decide.js';
import type { ExactTables } from './predict/exact.js';
import type { Ranker } from './predict/ranker.js';
import type { ModelInfo } from './types.js';

/** A user's own changes to the terminology, kept so that they apply to its next release too. */
export interface LocalEdits {
  added: TerminologyConcept[];
  synonyms: { text: string; concept: string }[];
  retired: string[];
}

/** Everything that a model is made of. None of it ever changes, so models share parts freely. */
export interface ModelState extends Ranker {
  catalog: Catalog;
  exact: ExactTables;
  edits: LocalEdits;
  exampleTexts?: Map<number, string>;
  calibrations: ByPrecision<Calibration>;
  /** How many phrases' rankings are remembered. It is not saved. */
  cache?: number;
  exactMatch: boolean;
  /** In force unless the calibration has a threshold. */
  minConfidence: number;
  /** The encoder that training started from. */
  origin: string;
  training: ModelInfo['training'];
  history: ModelInfo['history'];
  modelId: string;
}

/** The concept head withholds what is more likely wrong than right. The paper's classifier always answers. */
export const DEFAULT_MIN_CONFIDENCE: Record<HeadKind, number> = { concept: 0.5, classifier: 0 };

/** Gives the parts their `modelId`: a hash of all that decides an answer. */
export async function identify(
  parts: Omit<ModelState, 'modelId'>,
  signal?: AbortSignal,
): Promise<ModelState> {
  const { encoder, head, student, catalog, exact, calibrations, exactMatch, minConfidence } = parts;
  const hash = createHash('sha256');
  const settings = [
    await encoder.hash(),
    await head.hash(),
    catalog.terminology.info,
    student && [await student.encoder.hash(), student.handOffBelow],
    calibrations,
    exactMatch,
    minConfidence,
  ];
  for (const values of [settings, catalog.concepts, exact.overrides, exact.corrections, exact.contested]) {
    for (const chunk of jsonLineChunks(values)) {
      hash.update(chunk);
      await setImmediate();
      throwIfAborted(signal);
    }
    hash.update('\0');
  }
  return { ...parts, modelId: hash.digest('hex').slice(0, 16) };
}

export function markStale(calibrations: ModelState['calibrations']): ModelState['calibrations'] {
  return Object.fromEntries(
    Object.entries(calibrations).map(([precision, old]) => [precision, { ...old, stale: true }]),
  );
}

/** The calibration in force. One that was measured at another precision is only a stale stand-in. */
export function calibrationOf({ calibrations, precision }: ModelState): Calibration | undefined {
  return calibrations[precision] ?? markStale(calibrations).fp32;
}

export function decisionContextOf(parts: ModelState): DecisionContext {
  const { head, catalog, exact, exampleTexts } = parts;
  return {
    kind: head.kind,
    catalog,
    exact,
    scoring: calibrationOf(parts) ?? DEFAULT_SCORING[head.kind],
    exampleTexts,
  };
}

export function infoOf(parts: ModelState): ModelInfo {
  const { encoder, head, student, catalog, precision } = parts;
  const calibration = calibrationOf(parts);
  const { pooling, highway, maxTokens, placement } = encoder.settings;
  const summary = ({ source, examples, maxErrorRate, coverage, errorRate, stale }: Calibration) => ({
    source,
    examples,
    ...(maxErrorRate !== undefined && { maxErrorRate }),
    coverage,
    errorRate,
    stale,
  });
  return {
    task: 'normalize',
    modelId: precision === 'fp32' ? parts.modelId : `${parts.modelId}-${precision}`,
    precision,
    head: head.kind,
    encoder: parts.origin,
    pooling,
    highway,
    layers: encoder.checkpoint.config.layers,
    ...(student && {
      student: { layers: student.encoder.checkpoint.config.layers, handOffBelow: student.handOffBelow },
    }),
    dimensions: encoder.width,
    maxTokens,
    concepts: catalog.concepts.length,
    terminology: catalog.terminology.info,
    overrides: parts.exact.overrides.size,
    exactMatch: parts.exactMatch,
    minConfidence: calibration?.concept.threshold ?? parts.minConfidence,
    calibrated: calibration?.stale === false,
    ...(calibration && { calibration: summary(calibration) }),
    ...placement,
    training: { ...parts.training },
    history: structuredClone(parts.history),
  };
}
