import { type ColumnOptions, readExamples } from '../../../data/examples.js';
import { dataError, msg, option } from '../../../errors.js';
import { warn } from '../../../io/notices.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Examples } from '../../shared/options.js';
import { hashExamples, type Phrase, resolvePhrases, warnOfUnknown } from '../phrases.js';
import { calibrationOf, decisionContextOf, type ModelState } from '../state.js';
import { fitCalibrations, rankSamples, requireEnough } from './calibrate.js';

interface CalibrationSet {
  phrases: Phrase[];
  maxErrorRate?: number;
}

/** Above this share of training phrases, a calibration set says little about new ones. */
const MOSTLY_SEEN = 0.9;

/** Reads labelled phrases, and refuses those that cannot calibrate this model. */
export async function readCalibrationSet(
  state: ModelState,
  data: Examples,
  options: ColumnOptions & ProgressOptions & { maxErrorRate?: number },
): Promise<CalibrationSet> {
  const maxErrorRate = options.maxErrorRate ?? calibrationOf(state)?.maxErrorRate;
  const set = await readExamples(data, { ...options, set: 'test' });
  requireEnough(set.examples.length, maxErrorRate, set.source);
  if ((await hashExamples(set)) === state.training.dataHash) {
    const remedy = msg`Give other phrases, or pass ${option('maxErrorRate')} to train, which calibrates out of fold.`;
    const cause = 'the model was trained on this data, so it would seem surer than it is.';
    throw dataError(set.source, undefined, msg`${cause} ${remedy}`);
  }
  const phrases = await resolvePhrases(set, state.catalog);
  warnOfUnknown(phrases, set.source, options);
  if (phrases.filter(({ key }) => state.index.hasSeen(key)).length > MOSTLY_SEEN * phrases.length) {
    const message = `${set.source}: the model was trained on nearly all of these phrases, so the calibration will not hold for new ones.`;
    warn(options, message);
  }
  return { phrases, maxErrorRate };
}

/** New calibrations for a finished model, at each precision of its device. */
export async function recalibrate(
  state: ModelState,
  { phrases, maxErrorRate }: CalibrationSet,
  { signal, onProgress }: ProgressOptions,
): Promise<ModelState['calibrations']> {
  const { kind, precision, exactMatch, minConfidence } = state;
  const samples = await rankSamples(phrases, state, decisionContextOf(state), { signal, onProgress });
  const settings = {
    source: 'validation',
    exactMatch,
    maxErrorRate,
    minConfidence,
    signal,
    onProgress,
  } as const;
  return fitCalibrations(samples, kind, precision, settings);
}
