import { type Annotator, type AnnotatorOptions, trainAnnotator } from './annotate/index.js';
import { type Model, type TrainOptions, trainNormalizer } from './normalize/index.js';
import { type PairClassifier, type PairsOptions, trainPairs } from './pairs/index.js';
import { type Tagger, type TagOptions, trainTagger } from './tag/index.js';

/**
 * Fine-tunes an encoder. By default it learns to map phrases to concepts, from labelled phrases, a terminology's
 * synonyms, or both. `task: 'annotate'` adapts the annotator to your posts, `task: 'tag'` finds entities in text, and
 * `task: 'pairs'` classifies pairs of texts.
 * Rejects with `INVALID_OPTION`, `BAD_DATA`, `BAD_CHECKPOINT`, `OUTPUT_REFUSED`, `DIVERGED` or `ABORTED`, among others.
 *
 * @example
 * await using model = await train({ data: 'train.tsv', terminology: 'hp.obo', output: 'my-model' });
 * await using tagger = await train({ task: 'tag', data: 'train.conll' });
 */
export function train(options: TagOptions): Promise<Tagger>;
export function train(options: PairsOptions): Promise<PairClassifier>;
export function train(options: AnnotatorOptions): Promise<Annotator>;
export function train(options: TrainOptions): Promise<Model>;
export function train(
  options: TrainOptions | TagOptions | PairsOptions | AnnotatorOptions,
): Promise<Model | Tagger | PairClassifier | Annotator> {
  if (options?.task === 'annotate') return trainAnnotator(options);
  if (options?.task === 'tag') return trainTagger(options);
  return options?.task === 'pairs' ? trainPairs(options) : trainNormalizer(options);
}
