import { dataError, msg, option, throwIfAborted } from '../../../errors.js';
import { forEachPaced } from '../../../io/pace.js';
import { type Features, featureArray, featuresAt } from '../../../model/features.js';
import type { ByPrecision } from '../../../model/precision.js';
import { rescore } from '../../../model/scorer.js';
import type { Precision } from '../../../model/types.js';
import { notice, type ProgressOptions } from '../../../progress.js';
import type { HeadKind } from '../head-kinds/head-kind.js';
import type { Phrase } from '../phrases.js';
import {
  type Calibration,
  type Calibrator,
  EVIDENCE,
  type Evidence,
  evidenceArray,
  evidenceFrom,
  preferredTermShare,
  type RankedCandidates,
  type Scoring,
  SHORTLIST,
} from '../predict/confidence.js';
import { type DecisionContext, decide, isAnswer } from '../predict/decide.js';
import { prepareRanker, type Ranker, rank } from '../predict/ranker.js';
import type { CalibrationInfo } from '../types.js';
import { type Choice, fitChoices } from './conditional-logit.js';
import { type Answer, chooseThreshold, minAnswers, RISK } from './threshold.js';

/** A labelled phrase, as ranked by a model that was not trained on it. */
interface CalibrationSample {
  phrase: Phrase;
  ranked: RankedCandidates;
  context: Omit<DecisionContext, 'scoring'>;
}

/** The same phrases, ranked at each precision that the device has. */
export type SamplesByPrecision = Map<Precision, CalibrationSample[]>;

interface CalibrationSettings extends ProgressOptions {
  source: CalibrationInfo['source'];
  exactMatch: boolean;
  maxErrorRate?: number;
  /** In force where there is no `maxErrorRate`. */
  minConfidence: number;
}

export const MIN_CALIBRATION_SAMPLES = 30;
/** More samples than this would not improve a fit of a dozen weights. */
const MAX_FITTED_SAMPLES = 3000;
const CROSS_FITS = 3;
/** Every held-out phrase's concept also has training examples, so such phrases overrate having a learnt row. */
const HELD_OUT_LEARNT_DEVIATION = 0.3;
/** For the same reason, a fit to the training data's own rows must not undo the priors that balance an index. */
const BALANCED_DEVIATIONS = { learnt: 0.001, examples: 0.001 };
/** The prior's standard deviation for each of a calibrator's weights. */
const CALIBRATOR_DEVIATIONS: Evidence = { bias: 2, logOdds: 0.3, nearest: 2, spelling: 1, margin: 1 };

/** Refuses before any work where `count` phrases could never be enough. */
export function requireEnough(count: number, maxErrorRate: number | undefined, source: string): void {
  const needed = Math.max(MIN_CALIBRATION_SAMPLES, maxErrorRate === undefined ? 0 : minAnswers(maxErrorRate));
  if (count >= needed) return;
  const goal = maxErrorRate === undefined ? 'calibrate' : msg`show ${option('maxErrorRate')} ${maxErrorRate}`;
  const remedy = msg`Label more phrases, or set ${option('minConfidence')}, which carries no guarantee.`;
  throw dataError(
    source,
    undefined,
    msg`${count} labelled phrases are too few to ${goal}: that takes at least ${needed}, and several hundred to answer much. ${remedy}`,
  );
}

export async function rankSamples(
  phrases: Phrase[],
  model: Omit<Ranker, 'precision'>,
  context: CalibrationSample['context'],
  { signal, onProgress }: ProgressOptions,
): Promise<SamplesByPrecision> {
  const { encoder, kind } = model;
  const options = { count: SHORTLIST, weights: kind.scoring.weights };
  const samples = new Map(encoder.precisions.map((precision) => [precision, [] as CalibrationSample[]]));
  for (const precision of samples.keys()) await prepareRanker({ ...model, precision });
  let done = 0;
  for (const batch of encoder.batches(phrases)) {
    throwIfAborted(signal);
    const texts = batch.map(({ text }) => text);
    for (const [precision, earlier] of samples) {
      const ranked = await rank({ ...model, precision }, texts, options);
      earlier.push(...batch.map((phrase, index) => ({ phrase, ranked: ranked[index], context })));
    }
    done += batch.length;
    onProgress?.({ type: 'encode', stage: 'evaluate', done, total: phrases.length });
  }
  return samples;
}

/** Re-ranks a sample's shortlist under other weights. The shortlist as a whole keeps its share of the softmax. */
function reranked({ ranked }: CalibrationSample, weights: Features): RankedCandidates {
  const shares = rescore(ranked.matches, weights);
  const mass = ranked.matches.reduce((sum, { probability }) => sum + probability, 0);
  const matches = ranked.matches.map((match, at) => ({ ...match, probability: shares[at] * mass }));
  return { ...ranked, matches: matches.sort((a, b) => b.probability - a.probability) };
}

function isRightTerm({ phrase, context: { catalog } }: CalibrationSample, concept: number): boolean {
  return phrase.concepts.some((right) => catalog.preferredTermOf(right) === catalog.preferredTermOf(concept));
}

function decideSample(sample: CalibrationSample, scoring: Scoring, exactMatch: boolean) {
  const ranked = reranked(sample, scoring.weights);
  const policy = { exactMatch, minConfidence: 0, minTermConfidence: 0 };
  return decide(sample.phrase.text, ranked, { ...sample.context, scoring }, policy);
}

/** Fits the ranking's weights, then the calibrators, on the samples that the model itself decides. */
async function fitScoring(
  all: CalibrationSample[],
  kind: HeadKind,
  source: CalibrationInfo['source'],
): Promise<Scoring> {
  const defaults = kind.scoring;
  const stride = Math.ceil(all.length / MAX_FITTED_SAMPLES);
  const samples = all.filter((_, index) => index % stride === 0);
  const rankings = samples.map(({ phrase, ranked: { matches } }) => ({
    options: matches.map(({ features }) => featureArray(features)),
    right: matches.map(({ concept }) => phrase.concepts.includes(concept)),
    offsets: matches.map(({ prior = 0 }) => prior),
  }));
  const hasPriors = samples[0]?.ranked.matches[0]?.prior !== undefined;
  const deviations = {
    ...kind.weightDeviations,
    ...(source === 'held-out' && { learnt: HELD_OUT_LEARNT_DEVIATION }),
    ...(source !== 'validation' && hasPriors && BALANCED_DEVIATIONS),
  };
  const prior = { mean: featureArray(defaults.weights), deviation: featureArray(deviations) };
  const weights = featuresAt(
    await fitChoices(
      rankings.filter(({ right }) => right.includes(true)),
      prior,
    ),
  );

  const [concepts, terms]: Choice[][] = [[], []];
  const outcome = (evidence: Evidence, right: boolean) => ({
    options: [evidenceArray(evidence), EVIDENCE.map(() => 0)],
    right: [right, !right],
  });
  await forEachPaced(samples, (sample) => {
    const ranked = reranked(sample, weights);
    const [{ concept, probability }] = ranked.matches;
    const { catalog } = sample.context;
    concepts.push(outcome(kind.evidence(ranked, probability), sample.phrase.concepts.includes(concept)));
    if (catalog.preferredTermOf(concept) === undefined) return;
    terms.push(
      outcome(
        kind.evidence(ranked, preferredTermShare(ranked.matches, catalog)),
        isRightTerm(sample, concept),
      ),
    );
  });
  const calibratorPrior = {
    mean: evidenceArray(defaults.concept.weights),
    deviation: evidenceArray(CALIBRATOR_DEVIATIONS),
  };
  const fitCalibrator = async (outcomes: Choice[]): Promise<Calibrator> => ({
    weights: evidenceFrom(await fitChoices(outcomes, calibratorPrior)),
  });
  return {
    weights,
    concept: await fitCalibrator(concepts),
    ...(terms.length > 0 && { preferredTerm: await fitCalibrator(terms) }),
  };
}

/** The answers that would be given with no threshold. Each third of the samples is judged by weights fitted on the rest. */
async function crossFittedAnswers(
  samples: CalibrationSample[],
  decided: Set<CalibrationSample>,
  kind: HeadKind,
  { source, exactMatch }: CalibrationSettings,
) {
  const [concepts, terms]: Answer[][] = [[], []];
  for (let part = 0; part < CROSS_FITS; part++) {
    const scoring = await fitScoring(
      samples.filter((sample, index) => index % CROSS_FITS !== part && decided.has(sample)),
      kind,
      source,
    );
    await forEachPaced(
      samples.filter((_, index) => index % CROSS_FITS === part),
      (sample) => {
        const {
          status,
          choices: [first],
          preferredTerm,
        } = decideSample(sample, scoring, exactMatch);
        if (isAnswer(status))
          concepts.push({
            confidence: first.confidence,
            right: sample.phrase.concepts.includes(first.concept),
          });
        if (preferredTerm?.sure)
          terms.push({ confidence: preferredTerm.confidence, right: isRightTerm(sample, first.concept) });
      },
    );
  }
  return { concepts, terms };
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

async function calibrateAt(
  samples: CalibrationSample[],
  kind: HeadKind,
  settings: CalibrationSettings,
): Promise<Calibration> {
  const { source, exactMatch, maxErrorRate, onProgress } = settings;
  const decided = new Set<CalibrationSample>();
  await forEachPaced(samples, (sample) => {
    if (decideSample(sample, kind.scoring, exactMatch).byModel) decided.add(sample);
  });
  const scoring = await fitScoring([...decided], kind, source);
  const answers = await crossFittedAnswers(samples, decided, kind, settings);
  const shown = maxErrorRate === undefined ? undefined : chooseThreshold(answers.concepts, maxErrorRate);
  if (maxErrorRate !== undefined) {
    // At 1, only exact answers pass.
    scoring.concept.threshold = shown ?? 1;
    if (scoring.preferredTerm)
      scoring.preferredTerm.threshold = chooseThreshold(answers.terms, maxErrorRate) ?? 1;
  }
  const threshold = scoring.concept.threshold ?? settings.minConfidence;
  const given = answers.concepts.filter(({ confidence }) => confidence >= threshold);
  const coverage = given.length / samples.length;
  const errorRate = given.length > 0 ? given.filter(({ right }) => !right).length / given.length : null;

  if (maxErrorRate !== undefined) {
    const bound = `at most ${percent(maxErrorRate)} errors with ${100 * (1 - RISK)}% confidence`;
    const exact = errorRate === null ? '' : ` (${percent(errorRate)} of which were wrong here)`;
    const message =
      shown === undefined
        ? msg`${samples.length} phrases are too few, or the model is too often wrong on them, to show ${bound}. Only exact matches${exact} will be answered; the rest is 'unsure'. Label more phrases, or raise ${option('maxErrorRate')}.`
        : msg`${option('minConfidence')} ${shown.toFixed(3)} gives ${bound}. It answers ${percent(coverage)} of the ${samples.length} ${source} phrases.`;
    onProgress?.(notice(shown === undefined ? 'warning' : 'info', message));
  }
  return { ...scoring, source, examples: samples.length, maxErrorRate, coverage, errorRate, stale: false };
}

/**
 * Fits ranks and confidences to the samples, and with `maxErrorRate` picks the thresholds. Only the precision in use
 * gives notices.
 */
export async function fitCalibrations(
  samples: SamplesByPrecision,
  kind: HeadKind,
  inUse: Precision,
  settings: CalibrationSettings,
): Promise<ByPrecision<Calibration>> {
  const calibrations: ByPrecision<Calibration> = {};
  for (const [precision, some] of samples) {
    const onProgress = precision === inUse ? settings.onProgress : undefined;
    calibrations[precision] = await calibrateAt(some, kind, { ...settings, onProgress });
  }
  return calibrations;
}
