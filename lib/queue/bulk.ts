import { z } from 'zod';
import { invalidCall } from '../errors.js';
import { PRECISIONS } from '../model/precision.js';
import type { Precision } from '../model/types.js';
import { describe, isIterable, parseOptions, requirePath } from '../options.js';
import { type AnnotateOptions, annotateSchema, type FoundMention } from '../tasks/annotate/index.js';
import { type Prediction, type PredictOptions, predictSchema } from '../tasks/index.js';
import { textOf } from '../tasks/normalize/index.js';
import { type QueueOptions, queueShape } from './options.js';
import { inShards, rangeOf } from './shards.js';

type Texts<Id> =
  Iterable<string | { id?: Id; text: string }> | AsyncIterable<string | { id?: Id; text: string }>;

interface BulkOptions extends QueueOptions {
  /** The precision at which the workers have loaded the model. Default `'fp32'`. */
  precision?: Precision;
}

export interface PredictOnWorkersOptions extends PredictOptions, BulkOptions {}

export interface AnnotateOnWorkersOptions extends Omit<AnnotateOptions, 'tagger' | 'annotator'>, BulkOptions {
  /** A saved tagger's folder, or its `modelId`. The workers must have it too. */
  tagger?: string;
  /** The same for a saved annotator. `true` is the shipped one, and `false` the search by names. */
  annotator?: string | boolean;
}

const bulkShape = { ...queueShape, precision: z.enum(PRECISIONS).optional() };
const predictOnWorkersSchema = predictSchema.extend(bulkShape);
const annotateOnWorkersSchema = annotateSchema.extend({
  ...bulkShape,
  tagger: z.string().min(1).optional(),
  annotator: z.union([z.string().min(1), z.boolean()]).optional(),
});

function distribute<Id, Result>(
  verb: 'predict' | 'annotate',
  model: string,
  items: Texts<Id>,
  parsed: AnnotateOnWorkersOptions,
) {
  const caller = `${verb}OnWorkers`;
  if (!isIterable(items))
    throw invalidCall(caller, `expected an iterable of texts, but got ${describe(items)}.`);
  async function* numbered() {
    let number = 0;
    for await (const item of items) {
      const { id }: { id?: Id } = Object(item);
      const where = `${caller}: the text of item ${++number}`;
      yield { id, number, text: textOf(item, where, verb === 'predict' ? 'phrase' : 'text') };
    }
  }
  const { redis, wait, precision, tagger, annotator, signal, onProgress, ...options } = parsed;
  return inShards<{ id?: Id; number: number; text: string }, Result>(numbered(), {
    ...{ redis, wait, precision, tagger, annotator, signal, onProgress, verb, options },
    model: requirePath(caller, model),
    task: 'normalize',
    inputOf: ({ text }) => text,
    placeOf: (first, last) => rangeOf('Item', first.number, last.number),
  });
}

/**
 * `model.predictStream`, shared out among workers. `model` is a saved model's folder, of which only `bertmcn.json` is
 * read, or its `modelId`. An item's `id` comes back on its result, and is not sent.
 * Rejects with `WORKERS_UNAVAILABLE` without Redis or a worker, or with the code of a shard that always fails.
 *
 * @example
 * for await (const { id, concept } of predictOnWorkers('my-model', rows, { redis })) console.log(id, concept?.id);
 */
export async function* predictOnWorkers<Id = unknown>(
  model: string,
  items: Texts<Id>,
  options?: PredictOnWorkersOptions,
): AsyncGenerator<Prediction & { id?: Id }, void> {
  const parsed = parseOptions('predictOnWorkers', predictOnWorkersSchema, options);
  for await (const [{ id }, prediction] of distribute<Id, Prediction>('predict', model, items, parsed))
    yield id === undefined ? prediction : { id, ...prediction };
}

/**
 * `model.annotate`, shared out among workers as in `predictOnWorkers`. Yields each text with its mentions, in order.
 *
 * @example
 * for await (const { id, mentions } of annotateOnWorkers('my-model', posts, { redis })) console.log(id, mentions);
 */
export async function* annotateOnWorkers<Id = unknown>(
  model: string,
  items: Texts<Id>,
  options?: AnnotateOnWorkersOptions,
): AsyncGenerator<{ id?: Id; text: string; mentions: FoundMention[] }, void> {
  const parsed = parseOptions('annotateOnWorkers', annotateOnWorkersSchema, options);
  for await (const [{ id, text }, mentions] of distribute<Id, FoundMention[]>(
    'annotate',
    model,
    items,
    parsed,
  ))
    yield { ...(id !== undefined && { id }), text, mentions };
}
