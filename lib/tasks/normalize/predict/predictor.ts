import type { z } from 'zod';
import { type ColumnOptions, readExamples, tableOptionsShape } from '../../../data/examples.js';
import { BertmcnError } from '../../../errors.js';
import { forEachPaced } from '../../../io/pace.js';
import { requireDocumentLength, requireLength } from '../../../limits.js';
import { describe, parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import { Batcher, type Request } from '../../../serving/batcher.js';
import { Lifetime } from '../../../serving/lifetime.js';
import { streamResults } from '../../../serving/stream.js';
import type { Terminology } from '../../../terminology/terminology.js';
import { estimateTokens } from '../../../tokenizer/batches.js';
import { fingerprint } from '../../../tokenizer/keys.js';
import type { Linker } from '../../annotate/index.js';
import type { Concept, Prediction } from '../../prediction.js';
import { type PredictOptions, predictSchema } from '../../prediction.js';
import type { RankedCandidates, RankOptions } from '../head.js';
import { resolvePhrases } from '../phrases.js';
import type { Evaluation, PredictorInfo } from '../types.js';
import { resemblanceOf, SHORTLIST } from './confidence.js';
import { type DecisionContext, decide, type Policy, present } from './decide.js';
import { type EvaluationRun, scorePredictions } from './evaluate.js';
import { type Examples, findExact } from './exact.js';
import { remembering } from './rank-cache.js';

export interface EvaluateOptions extends PredictOptions, ColumnOptions, ProgressOptions {}

const evaluateSchema = predictSchema.extend({ ...tableOptionsShape, ...progressOptionsShape });

/** What ranks concepts for a `Predictor`. */
export interface Engine extends AsyncDisposable {
  batchTokens: number;
  exactMatch: boolean;
  /** How many phrases' rankings are remembered. */
  cache?: number;
  rank(texts: string[], options: RankOptions): Promise<RankedCandidates[]>;
  hasSeen?(key: number): boolean;
}

interface Settings extends Policy {
  topK: number;
  /** Whether to note each prediction's resemblance. */
  measures?: boolean;
}

/** Phrases that `predictStream` reads ahead. */
const STREAM_WINDOW = 2048;
/** Phrases between two of `evaluate`'s progress events. */
const EVALUATION_STEP = 512;

function checkText(text: unknown, where: string, kind: 'phrase' | 'text' = 'phrase'): string {
  if (typeof text !== 'string') {
    throw new BertmcnError('INVALID_OPTION', `${where} must be a string, but got ${describe(text)}.`);
  }
  (kind === 'text' ? requireDocumentLength : requireLength)(text, where);
  return text;
}

/** Of a stream's item: a string, or `{ id, text }`. */
export function textOf(item: unknown, where: string, kind?: 'phrase' | 'text'): string {
  return checkText(typeof item === 'string' ? item : Object(item).text, where, kind);
}

/** A copy, so that the caller may go on to change the array. */
export async function checkTexts(
  caller: string,
  input: unknown,
  kind: 'phrase' | 'text' = 'phrase',
): Promise<string[]> {
  if (!Array.isArray(input)) return [checkText(input, `${caller}: the ${kind}`, kind)];
  const texts = [...input];
  await forEachPaced(texts, (text, index) =>
    checkText(text, `${caller}: the ${kind} at index ${index}`, kind),
  );
  return texts;
}

/** Maps phrases to concepts. Calls may overlap freely: they are merged into batches, off the event loop. */
export class Predictor<Info extends PredictorInfo = PredictorInfo> extends Lifetime {
  readonly info: Readonly<Info>;
  /** The concepts that it answers with, with their synonyms and hierarchy, and the retired ones. */
  readonly terminology: Terminology;
  readonly #engine: Engine;
  readonly #knowledge: DecisionContext;
  readonly #batcher: Batcher<Settings, Prediction>;
  readonly #rank: Engine['rank'];
  readonly #resemblances = new WeakMap<Prediction, number>();

  /** @internal */
  constructor(info: Info, engine: Engine, knowledge: DecisionContext) {
    super(engine);
    this.info = Object.freeze(info);
    this.terminology = knowledge.catalog.terminology;
    this.#engine = engine;
    this.#knowledge = knowledge;
    this.#rank = remembering(engine);
    this.#batcher = new Batcher({
      batchTokens: engine.batchTokens,
      tokensOf: (text) => estimateTokens(text, info.maxTokens),
      compatible: (a, b) => a.allowed === b.allowed,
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
    return this.admit(input, async () => {
      const parsed = parseOptions('predict', predictSchema, options);
      const texts = await checkTexts('predict', input);
      const predictions = await this.#batcher.submit(texts, await this.#settings(parsed), parsed);
      return typeof input === 'string' ? predictions[0] : predictions;
    });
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
    yield* streamResults<Id, Prediction>(items, pace, (item, number, abandoned) =>
      this.guard(async () => {
        const texts = [textOf(item, `predictStream: the text of item ${number}`)];
        return (await this.#batcher.submit(texts, settings, { signal: abandoned, isBulk: true }))[0];
      }),
    );
  }

  /**
   * Scores the model on labelled phrases: a table's path, or an iterable of `{ text, concept }`.
   *
   * @example
   * const { accuracy, coverage, errorRate } = await model.evaluate('test.tsv');
   */
  evaluate(data: Examples, options?: EvaluateOptions): Promise<Evaluation> {
    return this.guard(async () => scorePredictions(await this.#sit(data, options)));
  }

  /** What `evaluate` scores, row by row. @internal */
  static sit(model: Predictor, data: Examples, options?: EvaluateOptions): Promise<EvaluationRun> {
    return model.guard(() => model.#sit(data, options));
  }

  /** The live concept with this id, or `undefined`. */
  concept(id: string): Concept | undefined {
    const { catalog } = this.#knowledge;
    const concept = catalog.terminology.get(id);
    return concept && catalog.describe(concept);
  }

  /** What `annotate` looks phrases up with. It is for use within `guard`. @internal */
  protected async linker(options: z.output<typeof predictSchema>): Promise<Linker> {
    const settings = { ...(await this.#settings(options)), measures: true };
    const { exact, catalog } = this.#knowledge;
    const isKnown = (phrase: string) => {
      const key = fingerprint(phrase);
      return (
        this.#engine.hasSeen?.(key) === true ||
        findExact(phrase, key, exact, catalog, true) !== undefined ||
        exact.contested.has(key)
      );
    };
    const lookUp = async (phrases: string[]) =>
      (await this.#batcher.submit(phrases, settings, { signal: options.signal, isBulk: true })).map(
        (prediction, index) => {
          const known = prediction.status !== 'no-match' && isKnown(phrases[index]);
          return { prediction, known, resemblance: known ? 1 : (this.#resemblances.get(prediction) ?? 0) };
        },
      );
    return { isKnown, lookUp, findsParaphrases: this.#knowledge.kind === 'concept' };
  }

  async #sit(data: Examples, options?: EvaluateOptions): Promise<EvaluationRun> {
    const parsed = parseOptions('evaluate', evaluateSchema, options);
    const { catalog } = this.#knowledge;
    const phrases = await resolvePhrases(await readExamples(data, parsed), catalog);
    const settings = await this.#settings(parsed);
    const predictions: Prediction[] = [];
    while (predictions.length < phrases.length) {
      const texts = phrases
        .slice(predictions.length, predictions.length + EVALUATION_STEP)
        .map(({ text }) => text);
      predictions.push(...(await this.#batcher.submit(texts, settings, parsed)));
      parsed.onProgress?.({
        type: 'encode',
        stage: 'evaluate',
        done: predictions.length,
        total: phrases.length,
      });
    }
    return { phrases, predictions, catalog, topK: parsed.topK, hasSeen: this.#engine.hasSeen };
  }

  async #settings(options: z.output<typeof predictSchema>): Promise<Settings> {
    const { catalog, scoring } = this.#knowledge;
    return {
      topK: options.topK,
      exactMatch: options.exactMatch ?? this.#engine.exactMatch,
      minConfidence: options.minConfidence ?? this.info.minConfidence,
      minTermConfidence: options.minConfidence ?? scoring.preferredTerm?.threshold ?? this.info.minConfidence,
      allowed: await catalog.allowed(options),
    };
  }

  async #run(requests: Request<Settings>[]): Promise<Prediction[]> {
    const ranked = await this.#rank(
      requests.map(({ item }) => item),
      {
        count: Math.max(SHORTLIST, ...requests.map(({ settings }) => settings.topK)),
        weights: Float32Array.from(this.#knowledge.scoring.weights),
        allowed: requests[0].settings.allowed,
      },
    );
    const predictions: Prediction[] = [];
    await forEachPaced(requests, ({ item: text, settings }, index) => {
      const decision = decide(text, ranked[index], this.#knowledge, settings);
      const { truncated } = ranked[index];
      predictions.push(
        present(decision, this.#knowledge, {
          text,
          truncated,
          modelId: this.info.modelId,
          topK: settings.topK,
        }),
      );
      if (settings.measures)
        this.#resemblances.set(predictions[index], resemblanceOf(this.#knowledge.kind, ranked[index]));
    });
    return predictions;
  }
}
