import { dataError, throwIfAborted } from '../../../errors.js';
import { forEachPaced } from '../../../io/pace.js';
import { FEATURES, type Precision } from '../../../model/addon.js';
import type { ByPrecision } from '../../../model/precision.js';
import type { ProgressOptions } from '../../../progress.js';
import type { HeadKind, RankedCandidates } from '../head.js';
import type { Phrase } from '../phrases.js';
import {
  type Calibration,
  DEFAULT_SCORING,
  evidence,
  type Gate,
  preferredTermShare,
  type Scoring,
  SHORTLIST,
} from '../predict/confidence.js';
import { type DecisionContext, decide, isAnswer } from '../predict/decide.js';
import { prepareRanker, type Ranker, rank } from '../predict/ranker.js';
import type { CalibrationInfo } from '../types.js';
import { type Choice, fitChoices, softmax } from './conditional-logit.js';
import { type Answer, chooseThreshold, fewestAnswers, RISK } from './threshold.js';

/** A labelled phrase, as ranked by a model that was not trained on it. */
export interface Trial {
  phrase: Phrase;
  scored: RankedCandidates;
  knowledge: Omit<DecisionContext, 'scoring'>;
}

/** The same phrases, ranked at each precision that the device has. */
export type Trials = Map<Precision, Trial[]>;

export interface CalibrationSettings extends ProgressOptions {
  source: CalibrationInfo['source'];
  exactMatch: boolean;
  maxErrorRate?: number;
  /** In force where there is no `maxErrorRate`. */
  minConfidence: number;
}

export const FEWEST_TRIALS = 30;
/** A dozen weights need no more. */
const MOST_FITTED = 3000;
const CROSS_FITS = 3;
const RANK_DEVIATIONS: Record<HeadKind, number[]> = {
  concept: [3, 3, 1.5, 2, 0.4, 1, 3],
  classifier: [0.5, 1, 1, 1, 1, 1, 1],
};
/** No held-out phrase is of a concept with no other example, so they overrate having a learnt row. */
const HELD_OUT_LEARNT_DEVIATION = 0.3;
const GATE_DEVIATIONS = [2, 0.3, 2, 1, 1];

/** Refuses before any work where `count` phrases could never be enough. */
export function requireEnough(count: number, maxErrorRate: number | undefined, source: string): void {
  const needed = Math.max(FEWEST_TRIALS, maxErrorRate === undefined ? 0 : fewestAnswers(maxErrorRate));
  if (count >= needed) return;
  const goal = maxErrorRate === undefined ? 'calibrate' : `show maxErrorRate ${maxErrorRate}`;
  const remedy = 'Label more phrases, or set minConfidence, which carries no guarantee.';
  throw dataError(
    source,
    undefined,
    `${count} labelled phrases are too few to ${goal}: that takes at least ${needed}, and several hundred to answer much. ${remedy}`,
  );
}

export async function runTrials(
  phrases: Phrase[],
  model: Omit<Ranker, 'precision'>,
  knowledge: Trial['knowledge'],
  { signal, onProgress }: ProgressOptions,
): Promise<Trials> {
  const { encoder, head } = model;
  const options = { count: SHORTLIST, weights: Float32Array.from(DEFAULT_SCORING[head.kind].weights) };
  const trials = new Map(encoder.precisions.map((precision) => [precision, [] as Trial[]]));
  for (const precision of trials.keys()) await prepareRanker({ ...model, precision });
  let done = 0;
  for (const batch of encoder.batches(phrases)) {
    throwIfAborted(signal);
    const texts = batch.map(({ text }) => text);
    for (const [precision, earlier] of trials) {
      const ranked = await rank({ ...model, precision }, texts, options);
      earlier.push(...batch.map((phrase, index) => ({ phrase, scored: ranked[index], knowledge })));
    }
    done += batch.length;
    onProgress?.({ type: 'encode', stage: 'evaluate', done, total: phrases.length });
  }
  return trials;
}

/** The shortlist as other weights would rank it. It keeps its share of the softmax. */
function reranked({ scored }: Trial, weights: number[]): RankedCandidates {
  const shares = softmax(
    scored.matches.map(({ features }) => features),
    weights,
  );
  const mass = scored.matches.reduce((sum, { probability }) => sum + probability, 0);
  const matches = scored.matches.map((match, at) => ({ ...match, probability: shares[at] * mass }));
  return { ...scored, matches: matches.sort((a, b) => b.probability - a.probability) };
}

function isRightTerm({ phrase, knowledge: { catalog } }: Trial, concept: number): boolean {
  return phrase.concepts.some((right) => catalog.preferredTermOf(right) === catalog.preferredTermOf(concept));
}

function judge(trial: Trial, scoring: Scoring, exactMatch: boolean) {
  const scored = reranked(trial, scoring.weights);
  const policy = { exactMatch, minConfidence: 0, minTermConfidence: 0 };
  return decide(trial.phrase.text, scored, { ...trial.knowledge, scoring }, policy);
}

/** Fits the ranking's weights, then the gates, on the trials that the model itself decides. */
async function fitScoring(all: Trial[], kind: HeadKind, source: CalibrationInfo['source']): Promise<Scoring> {
  const defaults = DEFAULT_SCORING[kind];
  const stride = Math.ceil(all.length / MOST_FITTED);
  const trials = all.filter((_, index) => index % stride === 0);
  const rankings = trials.map(({ phrase, scored: { matches } }) => ({
    options: matches.map(({ features }) => features),
    right: matches.map(({ concept }) => phrase.concepts.includes(concept)),
  }));
  const weights = await fitChoices(
    rankings.filter(({ right }) => right.includes(true)),
    {
      mean: defaults.weights,
      deviation:
        source === 'held-out'
          ? RANK_DEVIATIONS[kind].with(FEATURES.learnt, HELD_OUT_LEARNT_DEVIATION)
          : RANK_DEVIATIONS[kind],
    },
  );

  const [concepts, terms]: Choice[][] = [[], []];
  const outcome = (clues: number[], right: boolean) => ({
    options: [clues, clues.map(() => 0)],
    right: [right, !right],
  });
  await forEachPaced(trials, (trial) => {
    const scored = reranked(trial, weights);
    const [{ concept, probability }] = scored.matches;
    const { catalog } = trial.knowledge;
    concepts.push(outcome(evidence(kind, scored, probability), trial.phrase.concepts.includes(concept)));
    if (catalog.preferredTermOf(concept) === undefined) return;
    terms.push(
      outcome(
        evidence(kind, scored, preferredTermShare(scored.matches, catalog)),
        isRightTerm(trial, concept),
      ),
    );
  });
  const fitGate = async (outcomes: Choice[]): Promise<Gate> => ({
    weights: await fitChoices(outcomes, { mean: defaults.concept.weights, deviation: GATE_DEVIATIONS }),
  });
  return {
    weights,
    concept: await fitGate(concepts),
    ...(terms.length > 0 && { preferredTerm: await fitGate(terms) }),
  };
}

/** What would be answered with no threshold. Each part is judged by weights that were fitted on the others. */
async function crossFittedAnswers(
  trials: Trial[],
  decided: Set<Trial>,
  kind: HeadKind,
  { source, exactMatch }: CalibrationSettings,
) {
  const [concepts, terms]: Answer[][] = [[], []];
  for (let part = 0; part < CROSS_FITS; part++) {
    const scoring = await fitScoring(
      trials.filter((trial, index) => index % CROSS_FITS !== part && decided.has(trial)),
      kind,
      source,
    );
    await forEachPaced(
      trials.filter((_, index) => index % CROSS_FITS === part),
      (trial) => {
        const {
          status,
          choices: [first],
          preferredTerm,
        } = judge(trial, scoring, exactMatch);
        if (isAnswer(status))
          concepts.push({
            confidence: first.confidence,
            right: trial.phrase.concepts.includes(first.concept),
          });
        if (preferredTerm?.sure)
          terms.push({ confidence: preferredTerm.confidence, right: isRightTerm(trial, first.concept) });
      },
    );
  }
  return { concepts, terms };
}

function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

async function calibrateAt(
  trials: Trial[],
  kind: HeadKind,
  settings: CalibrationSettings,
): Promise<Calibration> {
  const { source, exactMatch, maxErrorRate, onProgress } = settings;
  const decided = new Set<Trial>();
  await forEachPaced(trials, (trial) => {
    if (judge(trial, DEFAULT_SCORING[kind], exactMatch).byModel) decided.add(trial);
  });
  const scoring = await fitScoring([...decided], kind, source);
  const answers = await crossFittedAnswers(trials, decided, kind, settings);
  const shown = maxErrorRate === undefined ? undefined : chooseThreshold(answers.concepts, maxErrorRate);
  if (maxErrorRate !== undefined) {
    // At 1, only exact answers pass.
    scoring.concept.threshold = shown ?? 1;
    if (scoring.preferredTerm)
      scoring.preferredTerm.threshold = chooseThreshold(answers.terms, maxErrorRate) ?? 1;
  }
  const threshold = scoring.concept.threshold ?? settings.minConfidence;
  const given = answers.concepts.filter(({ confidence }) => confidence >= threshold);
  const coverage = given.length / trials.length;
  const errorRate = given.length > 0 ? given.filter(({ right }) => !right).length / given.length : null;

  if (maxErrorRate !== undefined) {
    const bound = `at most ${percent(maxErrorRate)} errors with ${100 * (1 - RISK)}% confidence`;
    const exact = errorRate === null ? '' : ` (${percent(errorRate)} of which were wrong here)`;
    const message =
      shown === undefined
        ? `${trials.length} phrases are too few, or the model is too often wrong on them, to show ${bound}. Only exact matches${exact} will be answered; the rest is 'unsure'. Label more phrases, or raise maxErrorRate.`
        : `minConfidence ${shown.toFixed(3)} gives ${bound}. It answers ${percent(coverage)} of the ${trials.length} ${source} phrases.`;
    onProgress?.({ type: 'notice', level: shown === undefined ? 'warning' : 'info', message });
  }
  return { ...scoring, source, examples: trials.length, maxErrorRate, coverage, errorRate, stale: false };
}

/**
 * Fits ranks and confidences to the trials, and with `maxErrorRate` picks the thresholds. The notices are of the
 * precision in use.
 */
export async function calibrateOn(
  trials: Trials,
  kind: HeadKind,
  inUse: Precision,
  settings: CalibrationSettings,
): Promise<ByPrecision<Calibration>> {
  const calibrations: ByPrecision<Calibration> = {};
  for (const [precision, some] of trials) {
    const onProgress = precision === inUse ? settings.onProgress : undefined;
    calibrations[precision] = await calibrateAt(some, kind, { ...settings, onProgress });
  }
  return calibrations;
}
