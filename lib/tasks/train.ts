// The functions that train. Each imports its task when it is called, so that a program that only predicts starts sooner.
import { z } from 'zod';
import { parseOptions, snapshot } from '../options.js';
import type { Annotator, AnnotatorOptions } from './annotate/index.js';
import type { DistillOptions } from './distill/index.js';
import type { Model, TrainOptions } from './normalize/index.js';
import type { PairClassifier, PairsOptions } from './pairs/index.js';
import type { Pretrained, PretrainOptions } from './pretrain/index.js';
import type { Tagger, TagOptions } from './tag/index.js';
import type { TrainEncoderOptions, TrainedEncoder } from './train-encoder/index.js';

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
export async function train(
  given: TrainOptions | TagOptions | PairsOptions | AnnotatorOptions,
): Promise<Model | Tagger | PairClassifier | Annotator> {
  const options = snapshot(given);
  if (options?.task === 'annotate')
    return (await import('./annotate/annotator/train.js')).trainAnnotator(options);
  if (options?.task === 'tag') return (await import('./tag/index.js')).trainTagger(options);
  if (options?.task === 'pairs') return (await import('./pairs/index.js')).trainPairs(options);
  return (await import('./normalize/index.js')).trainNormalizer(options);
}

const teacherSchema = z.custom<Model>(
  (value) => 'withState' in Object(value),
  'expected a model from train or load',
);

/**
 * Makes a faster model: a few of the teacher's layers, trained to give the teacher's vectors. It keeps the teacher's
 * concepts, examples and overrides. Rejects with `INVALID_OPTION`, `BAD_DATA`, `OUTPUT_REFUSED`, `DIVERGED` or `ABORTED`.
 *
 * @example
 * await using student = await distill({ teacher, phrases: 'messages.csv', validation: 'dev.tsv' });
 */
export async function distill(options: DistillOptions): Promise<Model> {
  const { teacher } = parseOptions('distill', z.looseObject({ teacher: teacherSchema }), options);
  const given = snapshot(options);
  // The teacher is held at once, in case it is disposed of during the import.
  return teacher.withState(async (state) => (await import('./distill/index.js')).distillFrom(given, state));
}

/**
 * Trains an encoder further on running text by masked LM. With a terminology or a token table it is UmlsBERT's:
 * semantic-type embeddings, and a loss for which every token of a masked token's concept is right.
 * It saves as it goes and when aborted, and the same call carries on from there.
 *
 * @example
 * const { encoder } = await pretrain({ corpus: 'notes/', terminology: '2024AA/META', output: 'my-encoder' });
 * await using tagger = await train({ task: 'tag', data: 'train.conll', encoder });
 */
export async function pretrain(given: PretrainOptions): Promise<Pretrained> {
  const options = snapshot(given);
  return (await import('./pretrain/index.js')).pretrain(options);
}

/**
 * Trains an encoder to place the names and phrases of one concept together, by contrastive learning. The `medical`
 * encoder is made this way. It saves as it goes and when aborted, and the same call carries on from there.
 * Rejects with `INVALID_OPTION`, `BAD_DATA`, `BAD_CHECKPOINT`, `OUTPUT_REFUSED`, `DIVERGED` or `ABORTED`.
 *
 * @example
 * const { encoder } = await trainEncoder({ encoder: 'medical', terminology: '2024AA/META', output: 'my-encoder' });
 * await using model = await train({ terminology: '2024AA/META', encoder, epochs: 0 });
 */
export async function trainEncoder(given: TrainEncoderOptions): Promise<TrainedEncoder> {
  const options = snapshot(given);
  return (await import('./train-encoder/index.js')).trainEncoder(options);
}
