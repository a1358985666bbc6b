export type { AnnotatedPost, Entity, LabelledMention, TaggedText } from './data/annotated/types.js';
export type { ColumnOptions, Example } from './data/examples.js';
export type { LabelledPair, Pair } from './data/pairs.js';
export { BertmcnError, type ErrorCode } from './errors.js';
export { type SummarizeOptions, summarize } from './experiments/summary/summarize.js';
export type { CodedData, Summary, SummaryRow } from './experiments/summary/types.js';
export type { Precision } from './model/types.js';
export type { Progress } from './progress.js';
export {
  type AnnotateOptions,
  type Annotator,
  type AnnotatorInfo,
  type AnnotatorOptions,
  type Bundle,
  type Cues,
  type FoundMention,
  type Mention,
  type Miss,
  type PostEvaluation,
  toFhirBundle,
} from './tasks/annotate/index.js';
export { type DistillOptions, distill } from './tasks/distill/index.js';
export { load } from './tasks/load.js';
export {
  type AuditOptions,
  type CalibrateOptions,
  type CalibratePostsOptions,
  type Change,
  type CompareOptions,
  type Comparison,
  type Conflict,
  type CorrectionReport,
  type CountedPhrase,
  compare,
  type Derivation,
  type EvaluateOptions,
  type EvaluatePostsOptions,
  type Evaluation,
  loadTorchScript,
  type Model,
  type ModelInfo,
  type Predictor,
  type Suggestions,
  type SuggestOptions,
  type SuspectLabel,
  type TorchScriptOptions,
  type TrainOptions,
  type UpdateOptions,
  type UpdateReport,
} from './tasks/normalize/index.js';
export type { PairClassifier, PairEvaluation, PairPrediction, PairsOptions } from './tasks/pairs/index.js';
export { type Pretrained, type PretrainOptions, pretrain } from './tasks/pretrain/index.js';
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
export { train } from './tasks/train.js';
export { type TrainEncoderOptions, type TrainedEncoder, trainEncoder } from './tasks/train-encoder/index.js';
export { type CrosswalkOptions, loadCrosswalk } from './terminology/crosswalk/crosswalk.js';
export type { Crosswalk, Links } from './terminology/crosswalk/types.js';
export { loadTerminology, type TerminologyOptions, type TerminologySource } from './terminology/load.js';
export { listMatches, type MedicalMatch } from './terminology/medical/matches.js';
export type { Terminology } from './terminology/terminology.js';
export type { TerminologyConcept } from './terminology/types.js';
