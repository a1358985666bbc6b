export { entityKey, scoreEntities, type TagEvaluation } from './evaluate.js';
export { Tagger, type TagPrediction } from './tagger.js';
export { type TagOptions, tagSchema, trainTagger } from './train.js';
