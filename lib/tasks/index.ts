// What the tasks have in common, for the layers above them. Each task has an index.ts of its own.
export { taskOf } from './open.js';
export { ENCODER_FOLDER } from './shared/encoder-store.js';
export { codingOf } from './shared/fhir.js';
export type { LabellingOptions } from './shared/labelling/options.js';
export type { LabellerInfo } from './shared/labelling/state.js';
export {
  DEFAULT_ENCODER,
  type Examples,
  examplesSchema,
  seedSchema,
  terminologySchema,
} from './shared/options.js';
export { type Prediction, type PredictOptions, predictSchema, REASONS } from './shared/prediction.js';
export {
  historySchema,
  MANIFEST_FILE,
  MODEL_FOLDER,
  originOf,
  readManifestAs,
  TASKS,
  type Task,
} from './shared/store.js';
export { train } from './train.js';
