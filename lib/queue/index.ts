export {
  type AnnotateOnWorkersOptions,
  annotateOnWorkers,
  type PredictOnWorkersOptions,
  predictOnWorkers,
} from './bulk.js';
export { type ExperimentOnWorkersOptions, experimentOnWorkers } from './experiment.js';
export type { QueueOptions, WorkerOptions } from './options.js';
export { startWorker, type Worker } from './worker.js';
