export { type TrainEncoderOptions, trainEncoderSchema } from './options.js';
export { type TrainedEncoder, trainEncoder } from './train-encoder.js';
