import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { throwIfAborted } from '../../errors.js';
import { jsonLineChunks } from '../../io/json-lines.js';
import type { ByPrecision } from '../../model/precision.js';
import type { TerminologyConcept, TerminologyInfo } from '../../terminology/types.js';
import { type Provenance, publicModelId } from '../shared/store.js';
import type { Catalog } from './catalog.js';
import type { Derivation } from './lineage.js';
import type { PostCalibration } from './posts/calibration.js';
import type { Calibration } from './predict/confidence.js';
import type { DecisionContext } from './predict/decide.js';
import type { ExactTables } from './predict/exact.js';
import type { Ranker } from './predict/ranker.js';
import { storedCalibrations } from './store/manifest.js';
import type { ModelInfo } from './types.js';

/** A user's own changes to the terminology, kept so that they apply to its next release too. */
export interface LocalEdits {
  added: TerminologyConcept[];
  synonyms: { text: string; concept: string }[];
  retired: string[];
}

/** Everything that a model is made of. None of it ever changes, so models share its parts freely. */
export interface ModelState extends Ranker, Provenance {
  catalog: Catalog;
  exact: ExactTables;
  edits: LocalEdits;
  exampleTexts?: Map<number, string>;
  /** By the examples' fingerprints. They decide no answer, so they are no part of the `modelId`. */
  exampleIds?: Map<number, string>;
  lineage?: Derivation[];
  calibrations: ByPrecision<Calibration>;
  postCalibration?: PostCalibration;
  /** How many phrases' rankings are cached. It is not saved. */
  cache?: number;
  exactMatch: boolean;
  /** Whether `annotate` uses the shipped annotator by default. */
  annotator?: boolean;
  /** In force unless the calibration has a threshold. */
  minConfidence: number;
}

/** Adds the `modelId`, which is a hash of everything that decides an answer. */
export async function withModelId(
  state: Omit<ModelState, 'modelId'>,
  signal?: AbortSignal,
): Promise<ModelState> {
  return { ...state, modelId: await hashModel(state, state.catalog.terminology.info, signal) };
}

/**
 * The ids that a loaded model may have been saved with. An id depends on the order of the keys in the terminology's
 * `info`, which loading loses: a `system` or `version` that was added to a loaded terminology came last.
 */
export function possibleIds(state: ModelState, signal?: AbortSignal): (() => Promise<string>)[] {
  const entries = Object.entries(state.catalog.terminology.info);
  const orders = [[], ['system'], ['version'], ['system', 'version'], ['version', 'system']].map((last) =>
    Object.fromEntries(entries.toSorted(([a], [b]) => last.indexOf(a) - last.indexOf(b))),
  );
  const distinct = new Map(orders.map((info) => [JSON.stringify(info), info]));
  return [...distinct.values()].map((info) => () => hashModel(state, info, signal));
}

async function hashModel(
  state: Omit<ModelState, 'modelId'>,
  info: TerminologyInfo,
  signal?: AbortSignal,
): Promise<string> {
  const { kind, encoder, index, student, catalog, exact, calibrations, exactMatch, minConfidence } = state;
  const hash = createHash('sha256');
  const settings = [
    await encoder.hash(),
    await index.hash(),
    // The names are hashed below, and release 0.1.0 drops `language` when it saves a model again.
    { ...info, language: undefined },
    student && [await student.encoder.hash(), student.handOffBelow],
    storedCalibrations(calibrations),
    exactMatch,
    minConfidence,
    ...(kind.profile ? [kind.profile] : []),
    ...(state.postCalibration ? [state.postCalibration] : []),
  ];
  for (const values of [settings, catalog.concepts, exact.overrides, exact.corrections, exact.contested]) {
    for (const chunk of jsonLineChunks(values)) {
      hash.update(chunk);
      await setImmediate();
      throwIfAborted(signal);
    }
    hash.update('\0');
  }
  return hash.digest('hex').slice(0, 16);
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

export function decisionContextOf(state: ModelState): DecisionContext {
  const { kind, catalog, exact, exampleTexts, exampleIds, training } = state;
  const hasShippedTexts = kind.profile === 'medical-model' || Number(training.lentConcepts) > 0;
  return {
    kind,
    catalog,
    exact,
    scoring: calibrationOf(state) ?? kind.scoring,
    exampleTexts,
    exampleIds,
    hasShippedTexts,
  };
}

export function infoOf(state: ModelState): ModelInfo {
  const { kind, encoder, student, catalog, precision, postCalibration: posts } = state;
  const calibration = calibrationOf(state);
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
    modelId: publicModelId(state),
    precision,
    head: kind.name,
    encoder: state.origin,
    pooling,
    highway,
    layers: encoder.pretrained.config.layers,
    ...(student && {
      student: { layers: student.encoder.pretrained.config.layers, handOffBelow: student.handOffBelow },
    }),
    dimensions: encoder.width,
    maxTokens,
    concepts: catalog.concepts.length,
    terminology: catalog.terminology.info,
    overrides: state.exact.overrides.size,
    annotator: state.annotator ?? false,
    exactMatch: state.exactMatch,
    minConfidence: calibration?.concept.threshold ?? state.minConfidence,
    calibrated: calibration?.stale === false,
    ...(calibration && { calibration: summary(calibration) }),
    ...(posts && { postCalibration: { ...posts, stale: posts.stale || posts.precision !== precision } }),
    ...placement,
    ...(state.lineage?.length && {
      parent: state.lineage[0].parent,
      lineage: structuredClone(state.lineage),
    }),
    training: { ...state.training },
    history: structuredClone(state.history),
  };
}
