export type { Entity, TaggedText } from './data/annotated/types.js';
export type { ColumnOptions, Example } from './data/examples.js';
export type { LabelledPair, Pair } from './data/pairs.js';
export { BertmcnError, type ErrorCode } from './errors.js';
export type { Precision } from './model/addon.js';
export type { Progress } from './progress.js';
export type { Cues } from './tasks/annotate/cues.js';
export { type Bundle, toFhirBundle } from './tasks/annotate/fhir-bundle.js';
export type { AnnotateOptions } from './tasks/annotate/options.js';
export type { Mention } from './tasks/annotate/types.js';
export { type DistillOptions, distill } from './tasks/distill/distill.js';
export type { LabellerInfo } from './tasks/labelling/parts.js';
export { type LoadOptions, load } from './tasks/load.js';
export { type CodeableConcept, toCodeableConcept } from './tasks/normalize/fhir.js';
export type { CalibrateOptions, Model } from './tasks/normalize/model.js';
export type { EvaluateOptions, PredictOptions, Predictor } from './tasks/normalize/predict/predictor.js';
export { loadTorchScript, type TorchScriptOptions } from './tasks/normalize/predict/torchscript.js';
export type { TrainOptions } from './tasks/normalize/train/options.js';
export type {
  Candidate,
  Concept,
  Evaluation,
  ModelInfo,
  Prediction,
  Status,
} from './tasks/normalize/types.js';
export type { UpdateReport } from './tasks/normalize/update/report.js';
export type { UpdateOptions } from './tasks/normalize/update/update.js';
export type { PairClassifier, PairEvaluation, PairPrediction } from './tasks/pairs/classifier.js';
export type { PairsOptions } from './tasks/pairs/train.js';
export type { PretrainOptions } from './tasks/pretrain/options.js';
export { type Pretrained, pretrain } from './tasks/pretrain/pretrain.js';
export type { TagEvaluation } from './tasks/tag/evaluate.js';
export type { Tagger, TagPrediction } from './tasks/tag/tagger.js';
export type { TagOptions } from './tasks/tag/train.js';
export { train } from './tasks/train.js';
export { loadTerminology, type TerminologyOptions, type TerminologySource } from './terminology/load.js';
export type { Terminology } from './terminology/terminology.js';
export type { TerminologyConcept } from './terminology/types.js';
