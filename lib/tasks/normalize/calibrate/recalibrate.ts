import { type ColumnOptions, readExamples } from '../../../data/examples.js';
import { dataError } from '../../../errors.js';
import type { ProgressOptions } from '../../../progress.js';
import { hashExamples, type Phrase, resolvePhrases, warnOfUnknown } from '../phrases.js';
import type { Examples } from '../predict/exact.js';
import { calibrationOf, decisionContextOf, type ModelState } from '../state.js';
import { calibrateOn, requireEnough, runTrials } from './calibrate.js';

export interface CalibrationSet {
  phrases: Phrase[];
  maxErrorRate?: number;
}

/** Above this share of training phrases, a calibration set says little about new ones. */
const MOSTLY_SEEN = 0.9;

/** Reads labelled phrases, and refuses those that cannot calibrate this model. */
export async function readCalibrationSet(
  parts: ModelState,
  data: Examples,
  options: ColumnOptions & ProgressOptions & { maxErrorRate?: number },
): Promise<CalibrationSet> {
  const maxErrorRate = options.maxErrorRate ?? calibrationOf(parts)?.maxErrorRate;
  const set = await readExamples(data, options);
  requireEnough(set.examples.length, maxErrorRate, set.source);
  if ((await hashExamples(set)) === parts.training.dataHash) {
    const remedy = 'Give other phrases, or pass maxErrorRate to train, which calibrates out of fold.';
    const cause = 'the model was trained on this data, so it would seem surer than it is.';
    throw dataError(set.source, undefined, `${cause} ${remedy}`);
  }
  const phrases = await resolvePhrases(set, parts.catalog);
  warnOfUnknown(phrases, set.source, options);
  if (phrases.filter(({ key }) => parts.head.hasSeen(key)).length > MOSTLY_SEEN * phrases.length) {
    const message = `${set.source}: the model was trained on nearly all of these phrases, so the calibration will not hold for new ones.`;
    options.onProgress?.({ type: 'notice', level: 'warning', message });
  }
  return { phrases, maxErrorRate };
}

/** New calibrations for a finished model, at each precision of its device. */
export async function recalibrate(
  parts: ModelState,
  { phrases, maxErrorRate }: CalibrationSet,
  { signal, onProgress }: ProgressOptions,
): Promise<ModelState['calibrations']> {
  const { head, precision, exactMatch, minConfidence } = parts;
  const trials = await runTrials(phrases, parts, decisionContextOf(parts), { signal, onProgress });
  const settings = {
    source: 'validation',
    exactMatch,
    maxErrorRate,
    minConfidence,
    signal,
    onProgress,
  } as const;
  return calibrateOn(trials, head.kind, precision, settings);
}
