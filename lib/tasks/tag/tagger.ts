import { z } from 'zod';
import {
  type AnnotatedOptions,
  annotatedOptionsShape,
  readAnnotated,
  type TaggedTexts,
} from '../../data/annotated/index.js';
import { BertmcnError } from '../../errors.js';
import { requireDocumentLength } from '../../limits.js';
import { describe, parseOptions, progressOptionsShape } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Labeller } from '../shared/labelling/labeller.js';
import type { SequenceClassifier } from '../shared/labelling/sequences.js';
import type { LabellerState } from '../shared/labelling/state.js';
import { scoreEntities, type TagEvaluation } from './evaluate.js';
import { type FoundEntity, findEntities } from './find.js';

export interface TagPrediction {
  text: string;
  /** In order. They never overlap. */
  entities: FoundEntity[];
  modelId: string;
}

const evaluateSchema = z.strictObject({ ...annotatedOptionsShape, ...progressOptionsShape });

/** Finds entities in text of any length. */
export class Tagger extends Labeller<'tag', string, TagPrediction> {
  /** @internal */
  constructor(state: LabellerState) {
    super('tag', state);
  }

  /**
   * The entities of a text, or of each of many, in their order.
   *
   * @example
   * const { entities } = await tagger.predict('She has had asthma since childhood.');
   */
  predict(text: string, options?: { signal?: AbortSignal }): Promise<TagPrediction>;
  predict(texts: readonly string[], options?: { signal?: AbortSignal }): Promise<TagPrediction[]>;
  predict(
    input: string | readonly string[],
    options?: { signal?: AbortSignal },
  ): Promise<TagPrediction | TagPrediction[]> {
    return this.labelInput(input, options);
  }

  /** Tags any number of texts in bounded memory, in their order. An item's `id` comes back on its result. */
  predictStream<Id = unknown>(
    items: Iterable<string | { id?: Id; text: string }> | AsyncIterable<string | { id?: Id; text: string }>,
    options?: { signal?: AbortSignal },
  ): AsyncGenerator<TagPrediction & { id?: Id }, void> {
    return this.labelStream(items, options);
  }

  /**
   * Scores the tagger on annotated text, entity by entity.
   *
   * @example
   * const { f1, byType } = await tagger.evaluate('test.conll');
   */
  evaluate(data: TaggedTexts, options?: AnnotatedOptions & ProgressOptions): Promise<TagEvaluation> {
    return this.guard(async () => {
      const parsed = parseOptions('evaluate', evaluateSchema, options);
      const texts = await readAnnotated(data, parsed);
      return scoreEntities(
        texts,
        await this.labelAll(
          texts.map(({ text }) => text),
          parsed,
        ),
        this.info.labels,
      );
    });
  }

  /** @internal */
  protected check(item: unknown, where: string): string {
    const text: unknown = typeof item === 'string' ? item : Object(item).text;
    if (typeof text !== 'string')
      throw new BertmcnError('INVALID_OPTION', `${where} must be a string, but got ${describe(item)}.`);
    requireDocumentLength(text, where);
    return text;
  }

  /** @internal */
  protected async label(texts: string[], classifier: SequenceClassifier): Promise<TagPrediction[]> {
    const tagged = await findEntities(texts, classifier);
    return tagged.map(({ entities }, index) => ({
      text: texts[index],
      entities,
      modelId: this.info.modelId,
    }));
  }
}
