import type { Precision } from '../../../model/types.js';
import { requirePath } from '../../../options.js';
import type { EpochRecord } from '../../../progress.js';
import { Batcher } from '../../../serving/batcher.js';
import { BaseModel } from '../../shared/base-model.js';
import type { Window } from '../../shared/labelling/windows.js';
import { publicModelId } from '../../shared/store.js';
import { runWindows, type WindowOutput } from './network.js';
import { type ReadHints, type Reading, readText } from './read.js';
import { type AnnotatorState, releaseNetwork, saveAnnotator } from './state.js';

export interface AnnotatorInfo {
  task: 'annotate';
  /** A hash of the weights, for audit trails. It ends in the precision, unless that is fp32. */
  modelId: string;
  /** What training started from. */
  encoder: string;
  /** The length of the windows in which it reads a text. */
  maxTokens: number;
  precision: Precision;
  device: string;
  threads: number;
  /** The options that were in force, the data's size and hash, and the epoch kept. */
  training: Record<string, string | number | boolean>;
  history: EpochRecord[];
}

/** Finds the findings and drugs in a text, with their attributes and links. Give it to `Model.annotate`, which codes them. */
export class Annotator extends BaseModel<AnnotatorInfo> {
  readonly #state: AnnotatorState;
  readonly #batcher: Batcher<undefined, WindowOutput, Window>;

  /** Takes over one share of the encoder and of each head. @internal */
  constructor(state: AnnotatorState) {
    const { encoder, origin, precision, training, history } = state;
    const { maxTokens, placement } = encoder.settings;
    super(
      {
        task: 'annotate',
        modelId: publicModelId(state),
        encoder: origin,
        maxTokens,
        precision,
        ...placement,
        training: { ...training },
        history: structuredClone(history),
      },
      { [Symbol.asyncDispose]: () => releaseNetwork(state) },
    );
    this.#state = state;
    this.#batcher = new Batcher({
      batchTokens: encoder.batchTokens,
      tokensOf: ({ ids }) => ids.length,
      run: (requests) =>
        runWindows(
          state,
          requests.map(({ item }) => item),
        ),
    });
  }

  /** Writes the annotator as a folder that `load` reads. An earlier model there is replaced in one step. */
  save(folder: string): Promise<void> {
    return this.guard(() => saveAnnotator(requirePath('save', folder), this.#state));
  }

  /** Reads a clean text, or only the given spans of it. @internal */
  read(text: string, { signal, ...hints }: ReadHints & { signal?: AbortSignal }): Promise<Reading[]> {
    const { pretrained } = this.#state.encoder;
    const run = (windows: Window[]) => this.#batcher.submit(windows, undefined, { signal });
    return this.guard(() => readText(text, { pretrained, maxTokens: this.info.maxTokens, run }, hints));
  }
}
