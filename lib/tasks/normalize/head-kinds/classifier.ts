import { ZERO_FEATURES } from '../../../model/features.js';
import { LinearHead } from '../../../model/heads.js';
import { Random } from '../../../training/random.js';
import { logOddsOf } from '../predict/confidence.js';
import type { HeadKind } from './head-kind.js';

/** A classifier starts from random rows, which fewer steps than this do not move far enough. */
const MIN_STEPS = 150;

/** The BertMCN paper's head: a highway layer and a linear classifier. It always answers, with its own probabilities. */
export const CLASSIFIER_HEAD: HeadKind = {
  name: 'classifier',
  indexesTexts: false,
  defaults: ({ stepsPerEpoch }) => ({
    pooling: 'cls',
    highway: 'softmax',
    freeze: false,
    epochs: Math.max(10, Math.ceil(MIN_STEPS / stepsPerEpoch)),
    learningRate: 1e-4,
    noise: 0,
    minConfidence: 0,
  }),
  async createHead({ width, settings }, { labels, seed }) {
    const shape = { labels, width, placement: settings.placement };
    return { head: await LinearHead.create(shape, new Random(seed, 'rows').integer()) };
  },

  priorOf: () => 0,
  scoring: {
    weights: { ...ZERO_FEATURES, centroid: 1 },
    concept: { weights: { bias: 0, logOdds: 1, nearest: 0, spelling: 0, margin: 0 } },
  },
  weightDeviations: { centroid: 0.5, nearest: 1, spelling: 1, learnt: 1, examples: 1, votes: 1, oov: 1 },
  evidence: (_, share) => ({ bias: 1, logOdds: logOddsOf(share), nearest: 0, spelling: 0, margin: 0 }),
  isNoConcept: ({ matches, background }) => background > matches[0].features.centroid,
  // It has no names or examples to compare a phrase with.
  resemblance: () => 0,
};
