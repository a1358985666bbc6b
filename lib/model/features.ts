/** What is known about one phrase and one concept. A scorer's weights have the same shape. */
export interface Features {
  /** The cosine to the concept's learnt row, or else to the mean of its rows. For a classifier, the logit. */
  centroid: number;
  /** The best cosine among the concept's names and examples. */
  nearest: number;
  /** The best cosine of character trigrams among them. */
  spelling: number;
  /** 1 if the concept has a learnt row. */
  learnt: number;
  /** log(1 + the concept's examples) */
  examples: number;
  /** log(1 + its examples that are spelt like the phrase) */
  votes: number;
  /** The part of `spelling` that comes from out-of-vocabulary words, most of which are misspelt. */
  oov: number;
}

/** The order of the features in saved files and in native/search/features.h. */
export const FEATURES = ['centroid', 'nearest', 'spelling', 'learnt', 'examples', 'votes', 'oov'] as const;

/** Names the features that start at `offset`. It is written out because it runs for every candidate of every phrase. */
export function featuresAt(values: ArrayLike<number>, offset = 0): Features {
  return {
    centroid: values[offset],
    nearest: values[offset + 1],
    spelling: values[offset + 2],
    learnt: values[offset + 3],
    examples: values[offset + 4],
    votes: values[offset + 5],
    oov: values[offset + 6],
  };
}

export function featureArray(features: Features): number[] {
  return FEATURES.map((name) => features[name]);
}

export const ZERO_FEATURES = featuresAt(FEATURES.map(() => 0));
