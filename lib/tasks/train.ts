import type { Model } from './normalize/model.js';
import type { TrainOptions } from './normalize/train/options.js';
import { trainNormalizer } from './normalize/train/train.js';
import type { PairClassifier } from './pairs/classifier.js';
import { type PairsOptions, trainPairs } from './pairs/train.js';
import type { Tagger } from './tag/tagger.js';
import { type TagOptions, trainTagger } from './tag/train.js';

/**
 * Fine-tunes an encoder. By default it learns to map phrases to concepts, from labelled phrases, a terminology's
 * synonyms, or both. `task: 'tag'` finds entities in text, and `task: 'pairs'` classifies pairs of texts.
 * Rejects with `INVALID_OPTION`, `BAD_DATA`, `BAD_CHECKPOINT`, `OUTPUT_REFUSED`, `DIVERGED` or `ABORTED`, among others.
 *
 * @example
 * await using model = await train({ data: 'train.tsv', terminology: 'hp.obo', output: 'my-model' });
 * await using tagger = await train({ task: 'tag', data: 'train.conll' });
 */
export function train(options: TagOptions): Promise<Tagger>;
export function train(options: PairsOptions): Promise<PairClassifier>;
export function train(options: TrainOptions): Promise<Model>;
export function train(
  options: TrainOptions | TagOptions | PairsOptions,
): Promise<Model | Tagger | PairClassifier> {
  if (options?.task === 'tag') return trainTagger(options);
  return options?.task === 'pairs' ? trainPairs(options) : trainNormalizer(options);
}
