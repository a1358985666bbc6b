export type { AnnotatedPost, Entity, LabelledMention, TaggedText } from './data/annotated/types.js';
export type { ColumnOptions, Example } from './data/examples.js';
export type { LabelledPair, Pair } from './data/pairs.js';
export { BertmcnError, type ErrorCode } from './errors.js';
export { type SummarizeOptions, summarize } from './experiments/summary/index.js';
export type { CodedData, Summary, SummaryRow } from './experiments/summary/types.js';
export type { Precision } from './model/types.js';
export type { Progress } from './progress.js';
export { toFhirBundle } from './tasks/annotate/fhir-bundle.js';
export type {
  AnnotateOptions,
  Annotator,
  AnnotatorInfo,
  AnnotatorOptions,
  Bundle,
  Cues,
  FoundMention,
  Mention,
  Miss,
  PostEvaluation,
} from './tasks/annotate/index.js';
export { compare } from './tasks/compare.js';
export type { DistillOptions } from './tasks/distill/index.js';
export { load, loadTorchScript } from './tasks/load.js';
export type {
  AuditOptions,
  CalibrateOptions,
  CalibratePostsOptions,
  Change,
  CompareOptions,
  Comparison,
  Conflict,
  CorrectionReport,
  CountedPhrase,
  Derivation,
  EvaluateOptions,
  EvaluatePostsOptions,
  Evaluation,
  Model,
  ModelInfo,
  Predictor,
  Suggestions,
  SuggestOptions,
  SuspectLabel,
  TorchScriptOptions,
  TrainOptions,
  UpdateOptions,
  UpdateReport,
} from './tasks/normalize/index.js';
export type { PairClassifier, PairEvaluation, PairPrediction, PairsOptions } from './tasks/pairs/index.js';
export type { Pretrained, PretrainOptions } from './tasks/pretrain/index.js';
export { type CodeableConcept, toCodeableConcept } from './tasks/shared/fhir.js';
export type { LabellerInfo } from './tasks/shared/labelling/state.js';
export type { LoadOptions } from './tasks/shared/options.js';
export {
  type Candidate,
  type Concept,
  isAnswered,
  type Prediction,
  type PredictOptions,
  type Reason,
  type Status,
} from './tasks/shared/prediction.js';
export type { TagEvaluation, Tagger, TagOptions, TagPrediction } from './tasks/tag/index.js';
export { distill, pretrain, train, trainEncoder } from './tasks/train.js';
export type { TrainEncoderOptions, TrainedEncoder } from './tasks/train-encoder/index.js';
export type { CrosswalkOptions } from './terminology/crosswalk/crosswalk.js';
export type { Crosswalk, Links } from './terminology/crosswalk/types.js';
export { loadTerminology, type TerminologyOptions, type TerminologySource } from './terminology/load.js';
export type { MedicalMatch } from './terminology/medical/matches.js';
export { listMatches, loadCrosswalk } from './terminology/on-demand.js';
export type { Terminology } from './terminology/terminology.js';
export type { TerminologyConcept } from './terminology/types.js';
