import { CosineHead } from '../../../model/heads.js';
import type { ScoredCandidates } from '../../../model/scorer.js';
import { logOddsOf, MAX_CONFIDENCE } from '../predict/confidence.js';
import { handicapOf } from './handicap.js';
import type { HeadKind } from './head-kind.js';

/** In training, the logits are cosines times this. */
export const COSINE_SCALE = 12;
/** Below this cosine, nothing that the model knows resembles the phrase. */
const MIN_RESEMBLANCE = 0.3;
/** A close spelling counts in a concept's favour, because a misspelt word means nothing to the encoder. */
const SPELLING_CREDIT = 0.3;
/** One wrong letter costs a short word about this much more of its trigrams' cosine than a paraphrase loses. */
const SPELLING_SLACK = 0.1;

/** Whether the phrase is closer to the texts that are no concept than to its first match. */
export function isBackground(ranked: ScoredCandidates, spellingCredit = SPELLING_CREDIT): boolean {
  const {
    matches: [{ features }],
    background,
  } = ranked;
  const credit = spellingCredit * Math.max(0, features.spelling - 0.4);
  return features.nearest + credit < Math.max(background, MIN_RESEMBLANCE);
}

/** Compares a phrase with each concept's names, examples and learnt row, by cosine and by spelling. */
export const CONCEPT_HEAD: HeadKind = {
  name: 'concept',
  indexesTexts: true,
  defaults: ({ layers }) => ({
    pooling: 'mean',
    highway: false,
    freeze: Math.floor(layers / 2),
    epochs: 6,
    learningRate: 2e-4,
    noise: 0.25,
    // It withholds an answer that is more likely wrong than right.
    minConfidence: 0.5,
  }),
  async createHead(encoder, { labels, examples, signal, onProgress }) {
    const head = await CosineHead.create(
      encoder,
      { labels, examples, scale: COSINE_SCALE },
      { signal, onProgress },
    );
    return { head, finish: () => head.normalize() };
  },

  priorOf: (rows) => -handicapOf(rows),
  // These weights are rounded from fits on validation data.
  scoring: {
    weights: { centroid: 12, nearest: 4, spelling: 1.5, learnt: 1, examples: -0.1, votes: 0.7, oov: 8 },
    concept: { weights: { bias: -2, logOdds: 0.8, nearest: 2, spelling: 0, margin: 1 } },
  },
  weightDeviations: { centroid: 3, nearest: 3, spelling: 1.5, learnt: 2, examples: 0.4, votes: 1, oov: 3 },
  evidence({ matches, background }, share) {
    const { nearest, spelling } = matches[0].features;
    return {
      bias: 1,
      logOdds: logOddsOf(share),
      nearest,
      spelling,
      margin: nearest - Math.max(background, 0),
    };
  },
  isNoConcept: (ranked) => isBackground(ranked),
  resemblance(ranked) {
    if (ranked.matches.length === 0 || isBackground(ranked)) return 0;
    const { nearest, spelling, oov } = ranked.matches[0].features;
    // Where a word is probably misspelt, its spelling stands in for its meaning.
    return Math.min(MAX_CONFIDENCE, Math.max(nearest, oov > 0 ? spelling + SPELLING_SLACK : 0));
  },
};
