import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import { parseOptions, progressOptionsShape, requirePath } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Batcher } from '../../serving/batcher.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { WeightedSemaphore } from '../../serving/semaphore.js';
import { estimateTokens } from '../../tokenizer/batches.js';
import { type AnnotateOptions, annotateSchema, annotateText, type FoundMention } from '../annotate/index.js';
import { type Examples, maxErrorRateSchema, signalOnlySchema } from '../shared/options.js';
import { readCalibrationSet, recalibrate } from './calibrate/recalibrate.js';
import { checkText, Predictor } from './predict/predictor.js';
import { rank, releaseRanker, shareRanker } from './predict/ranker.js';
import { decisionContextOf, infoOf, type ModelState, withModelId } from './state.js';
import { saveState } from './store/store.js';
import type { ModelInfo } from './types.js';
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

/** A trained model. It never changes: `calibrate` and `update` return new ones, each to be disposed. */
export class Model extends Predictor<ModelInfo> {
  readonly #state: ModelState;
  readonly #embedder: Batcher<undefined, Float32Array>;
  readonly #semaphore = new WeightedSemaphore();

  /** Takes over one share of the model's tensors. @internal */
  constructor(state: ModelState) {
    const { encoder, index, exactMatch } = state;
    const { batchTokens } = encoder;
    super(
      infoOf(state),
      {
        batchTokens: state.student ? 2 * batchTokens : batchTokens,
        exactMatch,
        cache: state.cache ?? DEFAULT_CACHE,
        rank: (texts, options) => rank(state, texts, options),
        hasSeen: (key) => index.hasSeen(key),
        knowsWord: (word) => index.knowsWord(word),
        [Symbol.asyncDispose]: () => releaseRanker(state),
      },
      decisionContextOf(state),
    );
    this.#state = state;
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

  /** Lends a model's state to work that its `dispose` must wait for. @internal */
  static withState<Result>(model: Model, work: (state: ModelState) => Promise<Result>): Promise<Result> {
    return model.guard(() => work(model.#state));
  }

  /**
   * Finds and codes the concepts in a post or a note, or in each of many, and says which are denied, uncertain, past or
   * somebody else's.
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
    return this.oneOrMany(ANNOTATE, input, options, async (texts, parsed) => {
      const linker = await this.linker(parsed);
      const inTurn = (text: string) =>
        this.#semaphore.map([text], async () => [await annotateText(text, linker, parsed)], parsed.signal);
      const annotated: FoundMention[][] = [];
      for await (const [mentions] of mapAhead(texts, inTurn, TEXTS_AHEAD, parsed.signal))
        annotated.push(mentions);
      return annotated;
    });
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
   * Rejects with `BAD_DATA` where they are too few.
   *
   * @example
   * await using strict = await model.calibrate('dev.tsv', { maxErrorRate: 0.05 });
   */
  calibrate(data: Examples, options?: CalibrateOptions): Promise<Model> {
    return this.guard(async () => {
      const parsed = parseOptions('calibrate', calibrateSchema, options);
      const set = await readCalibrationSet(this.#state, data, parsed);
      const calibrations = await recalibrate(this.#state, set, parsed);
      return new Model(shareRanker(await withModelId({ ...this.#state, calibrations }, parsed.signal)));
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
