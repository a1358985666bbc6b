import { z } from 'zod';
import { type Posts, peekPosts } from '../../data/annotated/posts.js';
import type { AnnotatedPost } from '../../data/annotated/types.js';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import type { Phrases } from '../../data/phrases.js';
import { disposeAll } from '../../model/shared.js';
import { parseOptions, progressOptionsShape, requirePath } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Batcher } from '../../serving/batcher.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { WeightedSemaphore } from '../../serving/semaphore.js';
import { estimateTokens } from '../../tokenizer/batches.js';
import {
  type AnnotateOptions,
  AnnotatorSlot,
  annotateSchema,
  annotateText,
  type FoundMention,
  type PostEvaluation,
} from '../annotate/index.js';
import { type Examples, maxErrorRateSchema, signalOnlySchema } from '../shared/options.js';
import { readCalibrationSet, recalibrate } from './calibrate/recalibrate.js';
import { type AuditOptions, audit } from './labels/audit.js';
import { type Suggestions, type SuggestOptions, suggest, suggestSchema } from './labels/suggest.js';
import type { SuspectLabel } from './labels/suspicion.js';
import { descendFrom } from './lineage.js';
import { linkerOf } from './linker.js';
import { type CalibratePostsOptions, calibratePosts } from './posts/calibrate.js';
import { stalePosts, withholdDoubtful } from './posts/calibration.js';
import { type Annotate, type EvaluatePostsOptions, evaluatePosts } from './posts/evaluate.js';
import { checkText, type EvaluateOptions, Predictor } from './predict/predictor.js';
import { rank, releaseRanker, shareRanker } from './predict/ranker.js';
import { calibrationOf, decisionContextOf, infoOf, type ModelState, withModelId } from './state.js';
import { saveState } from './store/store.js';
import type { Evaluation, ModelInfo } from './types.js';
import type { UpdateOptions } from './update/options.js';
import type { UpdateReport } from './update/report.js';
import { updateState } from './update/update.js';

export interface CalibrateOptions extends ColumnOptions, ProgressOptions {
  /** Picks `minConfidence` so that at most this share of answers is wrong. Default: the model's own, if it has one. */
  maxErrorRate?: number;
}

export const calibrateSchema = z.strictObject({
  maxErrorRate: maxErrorRateSchema,
  ...tableOptionsShape,
  ...progressOptionsShape,
});

const EMBED = { name: 'embed', noun: 'phrase', schema: signalOnlySchema, check: checkText };
const ANNOTATE = {
  name: 'annotate',
  noun: 'text',
  schema: annotateSchema,
  check: (text: unknown, where: string) => checkText(text, where, 'text'),
};

const DEFAULT_CACHE = 10_000;
/** Texts of one call that `annotate` works on at once. With more, other callers would wait behind them all. */
const TEXTS_AHEAD = 16;
/** `annotate` weighs this many candidates for a mention's scope and the watchlist, however few it returns. */
const WEIGHED_CANDIDATES = 10;

/** A trained model. It never changes: `calibrate` and `update` return new ones, each to be disposed. */
export class Model extends Predictor<ModelInfo> {
  readonly #state: ModelState;
  readonly #embedder: Batcher<undefined, Float32Array>;
  readonly #annotators: AnnotatorSlot;
  readonly #semaphore = new WeightedSemaphore();

  /** Takes over one share of the model's tensors. @internal */
  constructor(state: ModelState) {
    const { encoder, index, exactMatch } = state;
    const { batchTokens } = encoder;
    const annotators = new AnnotatorSlot(
      state.annotator ?? false,
      state.precision,
      encoder.settings.placement,
    );
    super(
      infoOf(state),
      {
        batchTokens: state.student ? 2 * batchTokens : batchTokens,
        exactMatch,
        cache: state.cache ?? DEFAULT_CACHE,
        rank: (texts, options) => rank(state, texts, options),
        hasSeen: (key) => index.hasSeen(key),
        knowsWord: (word) => index.knowsWord(word),
        isEnglishOnly: state.annotator,
        [Symbol.asyncDispose]: () => disposeAll(annotators).finally(() => releaseRanker(state)),
      },
      decisionContextOf(state),
    );
    this.#state = state;
    this.#annotators = annotators;
    this.#embedder = new Batcher({
      batchTokens,
      tokensOf: (text) => estimateTokens(text, encoder.settings.maxTokens),
      run: (requests) =>
        encoder.embed(
          requests.map(({ item }) => item),
          state.precision,
        ),
    });
  }

  /** Lends its state to work that `dispose` must wait for. @internal */
  withState<Result>(work: (state: ModelState) => Promise<Result>): Promise<Result> {
    return this.guard(() => work(this.#state));
  }

  /**
   * Finds and codes the findings and drugs in a post or a note, or in each of many. It says which are denied, uncertain,
   * past or somebody else's, and which finding is a reaction to which drug.
   *
   * @example
   * for (const { text, concept, negated, subject } of await model.annotate('No headache, but I feel sick'))
   *   console.log(text, concept?.name, negated, subject);
   */
  annotate(text: string, options?: AnnotateOptions): Promise<FoundMention[]>;
  annotate(texts: readonly string[], options?: AnnotateOptions): Promise<FoundMention[][]>;
  annotate(
    input: string | readonly string[],
    options?: AnnotateOptions,
  ): Promise<FoundMention[] | FoundMention[][]> {
    return this.oneOrMany(ANNOTATE, input, options, this.#annotate);
  }

  readonly #annotate: Annotate = async (texts, parsed) => {
    const found = await this.#findMentions(texts, parsed);
    const calibration = parsed.minConfidence === undefined && this.#state.postCalibration;
    return calibration ? found.map((mentions) => withholdDoubtful(mentions, calibration)) : found;
  };

  /** All of `annotate` but the threshold that was calibrated on posts. */
  readonly #findMentions: Annotate = async (texts, parsed) => {
    const { signal } = parsed;
    // A call sets itself up at its first turn, so that a long queue of calls holds little.
    let annotator: Promise<(text: string) => Promise<FoundMention[]>> | undefined;
    const annotateOne = async (text: string) => {
      annotator ??= this.#textAnnotator(parsed);
      return [await (await annotator)(text)];
    };
    if (texts.length === 0) await this.#textAnnotator(parsed);
    const inTurn = (text: string) => this.#semaphore.map([text], () => annotateOne(text), signal);
    if (texts.length === 1) return inTurn(texts[0]);
    const annotated: FoundMention[][] = [];
    for await (const [mentions] of mapAhead(texts, inTurn, TEXTS_AHEAD, signal)) annotated.push(mentions);
    return annotated;
  };

  async #textAnnotator(parsed: Parameters<Annotate>[1]): Promise<(text: string) => Promise<FoundMention[]>> {
    const settings = { ...parsed, annotator: await this.#annotators.choose(parsed) };
    const topK = Math.max(parsed.topK, WEIGHED_CANDIDATES);
    const access: Parameters<typeof linkerOf>[1] = {
      predictor: ({ types, subtree }, isSpan) =>
        this.spanPredictor({ ...parsed, topK, types, subtree }, isSpan),
      embed: (phrases) => this.#embedder.submit(phrases, undefined, { signal: parsed.signal }),
    };
    const linker = await linkerOf(this.#state, access, parsed);
    return (text) => annotateText(text, linker, settings);
  }

  /**
   * Scores the model on labelled phrases: a table's path, or an iterable of `{ text, concept }`.
   *
   * @example
   * const { accuracy, coverage, errorRate } = await model.evaluate('test.tsv');
   */
  override evaluate(data: Examples, options?: EvaluateOptions & { task?: undefined }): Promise<Evaluation>;
  /** Scores `annotate` on annotated posts: their spans, codes, attributes and drug links, each with its misses. */
  override evaluate(
    posts: Iterable<AnnotatedPost> | AsyncIterable<AnnotatedPost>,
    options?: EvaluatePostsOptions,
  ): Promise<PostEvaluation>;
  /**
   * Scores `annotate` on the posts in brat, PubTator or JSON Lines files.
   *
   * @example
   * const { spans, codes, attributes } = await model.evaluate('brat-folder', { task: 'annotate' });
   */
  override evaluate(
    posts: Posts,
    options: EvaluatePostsOptions & { task: 'annotate' },
  ): Promise<PostEvaluation>;
  /** The first again, since TypeScript gives data of type `any` the first signature, and `ReturnType` the last. @hidden */
  override evaluate(data: Examples, options?: EvaluateOptions): Promise<Evaluation>;
  override evaluate(
    source: Examples | Posts,
    options?: EvaluateOptions,
  ): Promise<Evaluation | PostEvaluation> {
    return this.guard(async () => {
      await using peeked = await peekPosts(source, options);
      return await ('posts' in peeked
        ? evaluatePosts(this.terminology, this.#annotate, peeked.posts, options)
        : this.evaluatePhrases(peeked.phrases, options));
    });
  }

  /**
   * Picks the phrases that are most worth labelling, and sets a random sample of others aside to test on.
   * Rejects with `INVALID_OPTION`, `BAD_DATA`, `LIMIT_EXCEEDED` or `ABORTED`.
   *
   * @example
   * const { label, test } = await model.suggest('unlabelled.csv', { budget: 200 });
   */
  suggest(phrases: Phrases, options?: SuggestOptions): Promise<Suggestions> {
    return this.guard(async () => {
      const parsed = parseOptions('suggest', suggestSchema, options);
      return suggest(this.#state, await this.bulkPredictor({ ...parsed, topK: 1 }), phrases, parsed);
    });
  }

  /**
   * The labels that are likely wrong, worst first. Each is judged by the names and by the other rows, so the model
   * may have been trained on this data or not. Rejects with `BAD_DATA`, `LIMIT_EXCEEDED` or `ABORTED`.
   *
   * @example
   * for (const { line, text, concept, suggested } of await model.audit('labelled.csv'))
   *   console.log(line, text, concept, suggested);
   */
  audit(data: Examples, options?: AuditOptions): Promise<SuspectLabel[]> {
    return this.guard(() => audit(this.#state, data, options));
  }

  /** The unit vector of a phrase, or of each of many. Their dot product is the cosine that the concept head uses. */
  embed(phrase: string, options?: { signal?: AbortSignal }): Promise<Float32Array>;
  embed(phrases: readonly string[], options?: { signal?: AbortSignal }): Promise<Float32Array[]>;
  embed(
    input: string | readonly string[],
    options?: { signal?: AbortSignal },
  ): Promise<Float32Array | Float32Array[]> {
    return this.oneOrMany(EMBED, input, options, (texts, parsed) =>
      this.#embedder.submit(texts, undefined, parsed),
    );
  }

  /**
   * Writes the model as a folder that `load` and Hugging Face's tools read. An earlier model there is replaced in
   * one step; a folder with other files is refused with `OUTPUT_REFUSED`.
   */
  save(folder: string): Promise<void> {
    return this.guard(() => saveState(requirePath('save', folder), this.#state));
  }

  /**
   * A model with the same weights, whose confidences are fitted to labelled phrases that it was not trained on.
   * With annotated posts instead, it bounds the errors among the mentions that `annotate` codes.
   * Rejects with `BAD_DATA` where they are too few.
   *
   * @example
   * await using strict = await model.calibrate('dev.tsv', { maxErrorRate: 0.05 });
   */
  calibrate(data: Examples | Posts, options?: CalibrateOptions | CalibratePostsOptions): Promise<Model> {
    return this.guard(async () => {
      const state = { ...this.#state };
      await using peeked = await peekPosts(data, options);
      if ('posts' in peeked)
        state.postCalibration = await calibratePosts(state, this.#findMentions, peeked.posts, options);
      else {
        const parsed = parseOptions('calibrate', calibrateSchema, options);
        const set = await readCalibrationSet(state, peeked.phrases, parsed);
        state.calibrations = await recalibrate(state, set, parsed);
        state.postCalibration = stalePosts(state.postCalibration);
      }
      const next = await withModelId(state, options?.signal);
      const measured: Record<string, number> =
        'posts' in peeked
          ? { posts: next.postCalibration?.posts ?? 0 }
          : { phrases: calibrationOf(next)?.examples ?? 0 };
      if (next.modelId !== state.modelId) next.lineage = descendFrom(state, 'calibrate', measured);
      return new Model(shareRanker(next));
    });
  }

  /**
   * A model with other concepts, names, examples or overrides, made without training. Its `report` says what changed.
   *
   * @example
   * await using next = await model.update({ terminology: 'hp.obo', codings: 'coded.csv' });
   * console.log(next.report.retired, next.report.codings);
   */
  update(options: UpdateOptions): Promise<Model & { readonly report: UpdateReport }> {
    return this.guard(async () => {
      const { state, report } = await updateState(this.#state, options);
      return Object.assign(new Model(state), { report });
    });
  }
}
