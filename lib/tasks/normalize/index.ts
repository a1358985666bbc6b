export { readCalibrationSet, recalibrate } from './calibrate/recalibrate.js';
export { binomialTail } from './calibrate/threshold.js';
export { Catalog } from './catalog.js';
export type { AuditOptions } from './labels/audit.js';
export type { Change, CompareOptions, Comparison } from './labels/compare.js';
export type { CountedPhrase, Suggestions, SuggestOptions } from './labels/suggest.js';
export type { SuspectLabel } from './labels/suspicion.js';
export { type Derivation, descendFrom } from './lineage.js';
export { type CalibrateOptions, Model } from './model.js';
export {
  hashExamples,
  mergePhrases,
  NO_CONCEPT,
  resolveKnownPhrases,
  resolvePhrases,
  terminologyOfLabels,
} from './phrases.js';
export type { CalibratePostsOptions } from './posts/calibrate.js';
export { stalePosts } from './posts/calibration.js';
export type { EvaluatePostsOptions } from './posts/evaluate.js';
export { type EvaluationRun, expectedIds, judgePrediction, scorePredictions } from './predict/evaluate.js';
export { wilsonInterval, Z } from './predict/intervals.js';
export { type EvaluateOptions, Predictor, textOf } from './predict/predictor.js';
export type { TorchScriptOptions } from './predict/torchscript.js';
export { isReadyModel, readyModelFolder } from './ready/ready-models.js';
export { calibrationOf, type ModelState, markStale } from './state.js';
export { finishModel } from './store/store.js';
export { mineNeighbours } from './train/neighbours.js';
export {
  parseTrainOptions,
  type RecipeOptions,
  resolveTrainOptions,
  type TrainOptions,
  trainSchema,
} from './train/options.js';
export { type TrainingExample, targetsOf } from './train/targets.js';
export { trainNormalizer } from './train/train.js';
export type { Evaluation, ModelInfo, PredictorInfo, Scores } from './types.js';
export type { Conflict, CorrectionReport } from './update/corrections.js';
export type { UpdateOptions } from './update/options.js';
export type { ConceptChange, UpdateReport } from './update/report.js';
