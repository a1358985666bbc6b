import { z } from 'zod';
import {
  type AnnotatedOptions,
  annotatedOptionsShape,
  readAnnotated,
  type TaggedTexts,
} from '../../data/annotated/index.js';
import type { AnnotatedText } from '../../data/annotated/types.js';
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { pacer } from '../../io/pace.js';
import { LIMITS } from '../../limits.js';
import { parseOptions } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import type { Validation } from '../../training/loop.js';
import { type LabellingOptions, labellingSchema } from '../shared/labelling/options.js';
import { LossTally } from '../shared/labelling/scores.js';
import type { LabelledSequence, SequenceClassifier, SequenceFormat } from '../shared/labelling/sequences.js';
import { tagNames, tagsOf, withoutOverlaps } from '../shared/labelling/tags.js';
import { trainLabeller } from '../shared/labelling/train.js';
import { windowsOf } from '../shared/labelling/windows.js';
import { sourceSchema } from '../shared/options.js';
import { scoreEntities } from './evaluate.js';
import { findEntities } from './find.js';
import { Tagger } from './tagger.js';

export interface TagOptions extends LabellingOptions, AnnotatedOptions {
  task: 'tag';
  /** A file or a folder of annotated text, or an iterable of such paths or of `{ text, entities }`. */
  data: TaggedTexts;
  /** More of it, which picks the epoch and is never learnt. */
  validation?: TaggedTexts;
}

const textsSchema = sourceSchema<TaggedTexts>('{ text, entities }');
export const tagSchema = labellingSchema.extend({
  task: z.literal('tag'),
  data: textsSchema,
  validation: textsSchema.optional(),
  ...annotatedOptionsShape,
});

function labelsOf(texts: AnnotatedText[]): string[] {
  const types = [...new Set(texts.flatMap(({ entities }) => entities.map(({ type }) => type)))].sort();
  const refuse = (cause: string) => dataError(texts[0].source, undefined, cause);
  if (types.length === 0)
    throw refuse('no text has an entity, so there is nothing to learn. Check the format.');
  if (types.length > LIMITS.entityTypes) {
    throw refuse(
      `it has ${types.length} types of entity, and the limit is ${LIMITS.entityTypes}. Tag a few kinds, and link them to concepts afterwards.`,
    );
  }
  return tagNames(types);
}

async function sequencesOf(
  texts: AnnotatedText[],
  labels: string[],
  format: SequenceFormat,
  progress: ProgressOptions,
): Promise<LabelledSequence[]> {
  const sequences: LabelledSequence[] = [];
  const overlapping: AnnotatedText[] = [];
  const pace = pacer(progress.signal);
  for (const annotated of texts) {
    await pace();
    const entities = withoutOverlaps(annotated.entities, annotated.text.length);
    if (entities.length < annotated.entities.length) overlapping.push(annotated);
    const cuts = new Set(entities.flatMap(({ start, end }) => [start, end]));
    const { words, windows } = await windowsOf(annotated.text, format, cuts);
    const tags = tagsOf(words, entities, labels);
    let end = 0;
    for (const window of windows) {
      const start = end;
      end += window.positions?.length ?? 0;
      sequences.push({ ...window, labels: tags.slice(start, end) });
    }
  }
  if (sequences.length === 0)
    throw dataError(texts[0].source, undefined, 'the encoder finds no words in it.');
  if (overlapping.length > 0) {
    const [{ source, line }] = overlapping;
    const message = `${source}:${line}: entities overlap, and only the longest is learnt. Texts like this one: ${overlapping.length}.`;
    warn(progress, message);
  }
  return sequences;
}

async function validate(texts: AnnotatedText[], classifier: SequenceClassifier): Promise<Validation> {
  const { labels } = classifier;
  const tagged = await findEntities(
    texts.map(({ text }) => text),
    classifier,
  );
  const tally = new LossTally();
  for (const [index, { words, probabilities }] of tagged.entries()) {
    const { text, entities } = texts[index];
    for (const [word, tag] of tagsOf(words, withoutOverlaps(entities, text.length), labels).entries())
      tally.add(probabilities[word], tag);
  }
  return { ...tally.means(), f1: (await scoreEntities(texts, tagged, labels)).f1 };
}

export async function trainTagger(given: TagOptions): Promise<Tagger> {
  const options = parseOptions('train', tagSchema, given);
  const state = await trainLabeller<TaggedTexts, AnnotatedText>(options, {
    task: 'tag',
    usesPooler: false,
    read: (source) => readAnnotated(source, options),
    content: ({ text, entities }) => [text, entities],
    labelsIn: ({ entities }) => entities.map(({ type }) => type),
    labelsOf,
    sequencesOf: (...work) => sequencesOf(...work, options),
    validate,
  });
  return new Tagger(state);
}
