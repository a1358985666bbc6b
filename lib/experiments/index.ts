export type { DataSet } from './data/data-sets.js';
export { compareEmbeddings, type EmbeddingsOptions } from './embeddings/compare.js';
export type { EmbeddingsReport } from './embeddings/types.js';
export { type ExperimentOptions, experiment } from './experiment.js';
export { type ReportOptions, report } from './model-report.js';
export type { Comparison } from './report/comparisons.js';
export type {
  DataSetReport,
  ExperimentReport,
  RunReport,
  StudyReport,
  VariantReport,
} from './report/summary.js';
export type { RunOptions } from './study/run-options.js';
export type { Grid, Study } from './study/study.js';
