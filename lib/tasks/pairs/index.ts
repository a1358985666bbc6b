export { PairClassifier, type PairEvaluation, type PairPrediction } from './classifier.js';
export { type PairsOptions, pairsSchema, trainPairs } from './train.js';
