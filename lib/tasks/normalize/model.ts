import { z } from 'zod';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import { parseOptions, progressOptionsShape, requirePath, signalSchema } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { Batcher } from '../../serving/batcher.js';
import { mapAhead } from '../../serving/map-ahead.js';
import { WeightedSemaphore } from '../../serving/semaphore.js';
import { estimateTokens } from '../../tokenizer/batches.js';
import type { Mention } from '../annotate/index.js';
import { type AnnotateOptions, annotateSchema, annotateText } from '../annotate/index.js';
import { readCalibrationSet, recalibrate } from './calibrate/recalibrate.js';
import type { Examples } from './predict/exact.js';
import { checkTexts, Predictor } from './predict/predictor.js';
import { rank, releaseRanker, shareRanker } from './predict/ranker.js';
import { maxErrorRateSchema } from './sources.js';
import { decisionContextOf, identify, infoOf, type ModelState } from './state.js';
import { saveParts } from './store/store.js';
import type { ModelInfo } from './types.js';
import type { UpdateReport } from './update/report.js';
import { type UpdateOptions, updateParts } from './update/update.js';

export interface CalibrateOptions extends ColumnOptions, ProgressOptions {
  /** Picks `minConfidence` so that at most this share of answers is wrong. Default: the model's own, if it has one. */
  maxErrorRate?: number;
}

export const calibrateSchema = z.strictObject({
  maxErrorRate: maxErrorRateSchema,
  ...tableOptionsShape,
  ...progressOptionsShape,
});
const embedSchema = z.strictObject({ signal: signalSchema.optional() });

const DEFAULT_CACHE = 10_000;
/** Texts of one call that `annotate` works on at once. With more, other callers would wait behind them all. */
const TEXTS_AHEAD = 16;

/** A trained model. It never changes: `calibrate` and `update` return new ones, each to be disposed. */
export class Model extends Predictor<ModelInfo> {
  readonly #parts: ModelState;
  readonly #embedder: Batcher<undefined, Float32Array>;
  readonly #turns = new WeightedSemaphore();

  /** Takes over one share of the parts' tensors. @internal */
  constructor(parts: ModelState) {
    const { encoder, head, exactMatch } = parts;
    const { batchTokens } = encoder;
    super(
      infoOf(parts),
      {
        batchTokens: parts.student ? 2 * batchTokens : batchTokens,
        exactMatch,
        cache: parts.cache ?? DEFAULT_CACHE,
        rank: (texts, options) => rank(parts, texts, options),
        hasSeen: (key) => head.hasSeen(key),
        [Symbol.asyncDispose]: () => releaseRanker(parts),
      },
      decisionContextOf(parts),
    );
    this.#parts = parts;
    this.#embedder = new Batcher({
      batchTokens,
      tokensOf: (text) => estimateTokens(text, encoder.settings.maxTokens),
      run: (requests) =>
        encoder.embed(
          requests.map(({ item }) => item),
          parts.precision,
        ),
    });
  }

  /** Lends a model's parts to work that its `dispose` must wait for. @internal */
  static withParts<Result>(model: Model, work: (parts: ModelState) => Promise<Result>): Promise<Result> {
    return model.guard(() => work(model.#parts));
  }

  /**
   * Finds and codes the concepts in a post or a note, or in each of many, and says which are denied, uncertain, past or
   * somebody else's.
   *
   * @example
   * for (const { text, concept, negated, subject } of await model.annotate('No headache, but I feel sick'))
   *   console.log(text, concept?.name, negated, subject);
   */
  annotate(text: string, options?: AnnotateOptions): Promise<Mention[]>;
  annotate(texts: readonly string[], options?: AnnotateOptions): Promise<Mention[][]>;
  annotate(input: string | readonly string[], options?: AnnotateOptions): Promise<Mention[] | Mention[][]> {
    return this.admit(input, async () => {
      const parsed = parseOptions('annotate', annotateSchema, options);
      const texts = await checkTexts('annotate', input, 'text');
      const linker = await this.linker(parsed);
      const inTurn = (text: string) =>
        this.#turns.map([text], async () => [await annotateText(text, linker, parsed)], parsed.signal);
      const annotated: Mention[][] = [];
      for await (const [mentions] of mapAhead(texts, inTurn, TEXTS_AHEAD, parsed.signal))
        annotated.push(mentions);
      return typeof input === 'string' ? annotated[0] : annotated;
    });
  }

  /** The unit vector of a phrase, or of each of many. Their dot product is the cosine that the concept head uses. */
  embed(phrase: string, options?: { signal?: AbortSignal }): Promise<Float32Array>;
  embed(phrases: readonly string[], options?: { signal?: AbortSignal }): Promise<Float32Array[]>;
  embed(
    input: string | readonly string[],
    options?: { signal?: AbortSignal },
  ): Promise<Float32Array | Float32Array[]> {
    return this.admit(input, async () => {
      const { signal } = parseOptions('embed', embedSchema, options);
      const vectors = await this.#embedder.submit(await checkTexts('embed', input), undefined, { signal });
      return typeof input === 'string' ? vectors[0] : vectors;
    });
  }

  /**
   * Writes the model as a folder that `load` and Hugging Face's tools read. An earlier model there is replaced in
   * one step; a folder with other files is refused with `OUTPUT_REFUSED`.
   */
  save(folder: string): Promise<void> {
    return this.guard(() => saveParts(requirePath('save', folder), this.#parts));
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
      const set = await readCalibrationSet(this.#parts, data, parsed);
      const calibrations = await recalibrate(this.#parts, set, parsed);
      return new Model(shareRanker(await identify({ ...this.#parts, calibrations }, parsed.signal)));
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
      const { parts, report } = await updateParts(this.#parts, options);
      return Object.assign(new Model(parts), { report });
    });
  }
}
