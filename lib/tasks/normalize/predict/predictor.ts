import type { z } from 'zod';
import { type ColumnOptions, readExamples, tableOptionsShape } from '../../../data/examples.js';
import { BertmcnError } from '../../../errors.js';
import { forEachPaced } from '../../../io/pace.js';
import { requireDocumentLength, requireLength } from '../../../limits.js';
import { describe, parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import { Batcher, type Request } from '../../../serving/batcher.js';
import type { Terminology } from '../../../terminology/terminology.js';
import { estimateTokens } from '../../../tokenizer/batches.js';
import { BaseModel, predictInSteps } from '../../shared/base-model.js';
import type { Examples } from '../../shared/options.js';
import {
  type Concept,
  type Prediction,
  type PredictOptions,
  predictSchema,
} from '../../shared/prediction.js';
import type { SpanPredictor } from '../linker.js';
import { resolvePhrases } from '../phrases.js';
import type { Evaluation, PredictorInfo } from '../types.js';
import { SHORTLIST } from './confidence.js';
import { type DecisionContext, type Policy, toPrediction } from './decide.js';
import { decideAll } from './decide-all.js';
import { type EvaluationRun, scorePredictions } from './evaluate.js';
import { createExplainer, type Explainer } from './explain.js';
import { withCache } from './rank-cache.js';
import type { RankingEngine } from './ranker.js';

export interface EvaluateOptions extends PredictOptions, ColumnOptions, ProgressOptions {}

const evaluateSchema = predictSchema.extend({ ...tableOptionsShape, ...progressOptionsShape });

export type BulkPredictor = (phrases: { text: string }[]) => Promise<Prediction[]>;

interface Settings extends Policy {
  topK: number;
  explain?: Explainer;
  /** Whether to record each prediction's resemblance, which `annotate` needs. */
  recordsResemblance?: boolean;
}

/** How many concepts are ranked. */
const countOf = ({ topK }: Settings): number => Math.max(SHORTLIST, topK);

/** Phrases that `predictStream` reads ahead. */
const STREAM_WINDOW = 2048;
/** Phrases between two of `evaluate`'s progress events. */
export const EVALUATION_STEP = 512;

export function checkText(text: unknown, where: string, kind: 'phrase' | 'text' = 'phrase'): string {
  if (typeof text !== 'string') {
    throw new BertmcnError('INVALID_OPTION', `${where} must be a string, but got ${describe(text)}.`);
  }
  (kind === 'text' ? requireDocumentLength : requireLength)(text, where);
  return text;
}

/** The text of a stream's item, which is a string, or `{ id, text }`. */
export function textOf(item: unknown, where: string, kind?: 'phrase' | 'text'): string {
  return checkText(typeof item === 'string' ? item : Object(item).text, where, kind);
}

const PREDICT = { name: 'predict', noun: 'phrase', schema: predictSchema, check: checkText };

/** Maps phrases to concepts. Calls may overlap freely: they are merged into batches, off the event loop. */
export class Predictor<Info extends PredictorInfo = PredictorInfo> extends BaseModel<Info> {
  /** The concepts that it answers with, with their synonyms and hierarchy, and the retired ones. */
  readonly terminology: Terminology;
  readonly #engine: RankingEngine;
  readonly #context: DecisionContext;
  readonly #batcher: Batcher<Settings, Prediction>;
  readonly #rank: RankingEngine['rank'];
  #explainer?: Promise<Explainer>;
  readonly #resemblances = new WeakMap<Prediction, number>();

  /** @internal */
  constructor(info: Info, engine: RankingEngine, context: DecisionContext) {
    super(info, engine);
    this.terminology = context.catalog.terminology;
    this.#engine = engine;
    this.#context = context;
    this.#rank = withCache(engine);
    this.#batcher = new Batcher({
      batchTokens: engine.batchTokens,
      tokensOf: (text) => estimateTokens(text, info.maxTokens),
      // A longer list of candidates can change a shortlist's confidences, which must not depend on other calls.
      compatible: (a, b) => a.allowed === b.allowed && countOf(a) === countOf(b),
      run: (requests) => this.#run(requests),
    });
  }

  /**
   * The concept of a phrase, or of each of many, in their order.
   * Rejects with `INVALID_OPTION`, `LIMIT_EXCEEDED`, `QUEUE_FULL`, `ABORTED` or `DISPOSED`.
   *
   * @example
   * const { status, concept, confidence } = await model.predict('head spinning a little');
   */
  predict(phrase: string, options?: PredictOptions): Promise<Prediction>;
  predict(phrases: readonly string[], options?: PredictOptions): Promise<Prediction[]>;
  predict(input: string | readonly string[], options?: PredictOptions): Promise<Prediction | Prediction[]> {
    return this.oneOrMany(PREDICT, input, options, async (texts, parsed) =>
      this.#batcher.submit(texts, await this.#settings(parsed), parsed),
    );
  }

  /**
   * Predicts any number of phrases in bounded memory, in their order. An item's `id` comes back on its result.
   *
   * @example
   * for await (const { id, concept } of model.predictStream(rows)) console.log(id, concept?.id);
   */
  async *predictStream<Id = unknown>(
    items: Iterable<string | { id?: Id; text: string }> | AsyncIterable<string | { id?: Id; text: string }>,
    options?: PredictOptions,
  ): AsyncGenerator<Prediction & { id?: Id }, void> {
    const parsed = parseOptions('predictStream', predictSchema, options);
    const settings = await this.guard(() => this.#settings(parsed));
    const pace = { window: STREAM_WINDOW, signal: parsed.signal };
    yield* this.stream<Id, Prediction>(items, pace, (item, number, submit) =>
      this.#batcher.submit([textOf(item, `predictStream: the text of item ${number}`)], settings, submit),
    );
  }

  /**
   * Scores the model on labelled phrases: a table's path, or an iterable of `{ text, concept }`.
   *
   * @example
   * const { accuracy, coverage, errorRate } = await model.evaluate('test.tsv');
   */
  evaluate(data: Examples, options?: EvaluateOptions): Promise<Evaluation> {
    return this.guard(() => this.evaluatePhrases(data, options));
  }

  /** The work of `evaluate`. Use it only within `guard`. @internal */
  protected async evaluatePhrases(data: Examples, options?: EvaluateOptions): Promise<Evaluation> {
    return scorePredictions(await this.#predictLabelled(data, options));
  }

  /** The predictions that `evaluate` scores, row by row. @internal */
  static predictLabelled(
    model: Predictor,
    data: Examples,
    options?: EvaluateOptions,
  ): Promise<EvaluationRun> {
    return model.guard(() => model.#predictLabelled(data, options));
  }

  /** The live concept with this id, or `undefined`. */
  concept(id: string): Concept | undefined {
    const { catalog } = this.#context;
    const concept = catalog.terminology.get(id);
    return concept && catalog.describe(concept);
  }

  /** What `annotate` looks phrases up with. Use it only within `guard`. @internal */
  protected async spanPredictor(
    options: z.output<typeof predictSchema>,
    isSpan: boolean,
  ): Promise<SpanPredictor> {
    const settings = { ...(await this.#settings(options)), recordsResemblance: true, isInText: true, isSpan };
    return async (phrases) =>
      (await this.#batcher.submit(phrases, settings, { signal: options.signal, isBulk: true })).map(
        (prediction) => ({ prediction, resemblance: this.#resemblances.get(prediction) ?? 0 }),
      );
  }

  /** Predicts for a method that has checked its phrases itself. Use it only within `guard`. @internal */
  protected async bulkPredictor(options: z.output<typeof predictSchema>): Promise<BulkPredictor> {
    const settings = await this.#settings(options);
    return (phrases) =>
      this.#batcher.submit(
        phrases.map(({ text }) => text),
        settings,
        options,
      );
  }

  async #predictLabelled(data: Examples, options?: EvaluateOptions): Promise<EvaluationRun> {
    const parsed = parseOptions('evaluate', evaluateSchema, options);
    const { catalog } = this.#context;
    const phrases = await resolvePhrases(await readExamples(data, { ...parsed, set: 'test' }), catalog);
    const predict = await this.bulkPredictor(parsed);
    const predictions = await predictInSteps(phrases, EVALUATION_STEP, parsed, predict);
    return { phrases, predictions, catalog, topK: parsed.topK, hasSeen: this.#engine.hasSeen };
  }

  async #settings(options: z.output<typeof predictSchema>): Promise<Settings> {
    const { catalog, scoring } = this.#context;
    if (options.explain) this.#explainer ??= createExplainer(this.#context);
    return {
      topK: options.topK,
      explain: options.explain ? await this.#explainer : undefined,
      exactMatch: options.exactMatch ?? this.#engine.exactMatch,
      minConfidence: options.minConfidence ?? this.info.minConfidence,
      minTermConfidence: options.minConfidence ?? scoring.preferredTerm?.threshold ?? this.info.minConfidence,
      allowed: await catalog.allowed(options),
    };
  }

  async #run(requests: Request<Settings>[]): Promise<Prediction[]> {
    const options = {
      count: countOf(requests[0].settings),
      weights: this.#context.scoring.weights,
      allowed: requests[0].settings.allowed,
    };
    const rank = (texts: string[]) => this.#rank(texts, options);
    const ranked = await rank(requests.map(({ item }) => item));
    const phrases = requests.map(({ item, settings }, index) => ({
      text: item,
      ranked: ranked[index],
      policy: settings,
    }));
    const decisions = await decideAll(phrases, this.#context, this.#engine, rank);
    const predictions: Prediction[] = [];
    await forEachPaced(requests, ({ item: text, settings }, index) => {
      const decision = decisions[index];
      const { truncated } = ranked[index];
      const { modelId } = this.info;
      predictions.push(
        toPrediction(decision, this.#context, { text, truncated, modelId, topK: settings.topK }),
      );
      const why = settings.explain?.(text, decision);
      if (why) predictions[index].why = why;
      if (settings.recordsResemblance)
        this.#resemblances.set(predictions[index], this.#context.kind.resemblance(ranked[index]));
    });
    return predictions;
  }
}
