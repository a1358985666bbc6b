import { throwIfAborted } from '../errors.js';
import { forEachPaced } from '../io/pace.js';
import { loadAddon, type Tensors } from '../model/addon.js';
import { choosePlacement, type DeviceOptions } from '../model/device.js';
import { Resources } from '../model/resources.js';
import { openPretrainedWithoutTypes } from '../pretrained/index.js';
import { SEMANTIC_TYPES, WORD_EMBEDDINGS } from '../pretrained/keys.js';
import type { PretrainedEncoder } from '../pretrained/types.js';
import type { ProgressOptions } from '../progress.js';
import { chooseTokenTable } from '../tasks/pretrain/knowledge.js';
import type { TokenTable } from '../tokenizer/token-table.js';
import { Vocabulary } from '../tokenizer/vocabulary.js';
import { pack } from './baselines/numbering.js';

export interface Neighbour {
  word: string;
  cosine: number;
}

const MOST_PIECES = 32;
const ROWS_AT_ONCE = 256;

/** An encoder's input embeddings, without its layers. */
export class WordSpace implements AsyncDisposable {
  /** The tokens that start a word. */
  readonly #words: number[];

  private constructor(
    private readonly resources: Resources,
    private readonly tensors: Tensors,
    readonly checkpoint: PretrainedEncoder,
    readonly vocabulary: Vocabulary,
    /** The table that its semantic-type embeddings were trained with, or that its folder has. */
    readonly ownTable: TokenTable | undefined,
  ) {
    this.#words = [...vocabulary.tokens.keys()].filter((id) => vocabulary.wordOf(id));
  }

  static async open(
    encoder: string,
    options: Pick<DeviceOptions, 'threads'> & ProgressOptions,
  ): Promise<WordSpace> {
    const { signal, onProgress, threads } = options;
    const { pretrained: checkpoint } = await openPretrainedWithoutTypes(encoder, { signal, onProgress });
    const addon = await loadAddon();
    await using resources = new Resources(addon);
    const tensors = resources.hold(addon.createTensors(await choosePlacement({ device: 'cpu', threads })));
    for (const [name, source] of checkpoint.tensors) {
      if (name === WORD_EMBEDDINGS || name === SEMANTIC_TYPES)
        await addon.readTensor(tensors, name, source, 'float32');
    }
    const [vocabulary, table] = [
      await Vocabulary.of(checkpoint),
      await chooseTokenTable(encoder, checkpoint, { signal }),
    ];
    return new WordSpace(resources.keep(), tensors, checkpoint, vocabulary, table);
  }

  /** The words nearest to a text, whose vector is the mean of its pieces'. Its own spellings are left out. */
  async nearest(text: string, count: number): Promise<Neighbour[]> {
    const { addon } = this.resources;
    const [pieces] = await this.checkpoint.tokenizer.split([` ${text}`], MOST_PIECES);
    const known = pieces.filter((id) => this.vocabulary.isOrdinary(id));
    if (known.length === 0) return [];
    await this.#gather([known], WORD_EMBEDDINGS, true);
    const cosines = await addon.cosines(this.tensors, 'gathered', WORD_EMBEDDINGS);
    const own = text.trim().toLowerCase();
    return this.#words
      .map((id) => ({ word: this.vocabulary.wordOf(id) ?? '', cosine: cosines[id] }))
      .filter(({ word }) => word.toLowerCase() !== own)
      .sort((a, b) => b.cosine - a.cosine)
      .slice(0, count);
  }

  /** For each ordered pair of tokens of one concept: the second's place among the first's neighbours, from 1. */
  async kinRanks({ synonyms }: TokenTable, signal?: AbortSignal): Promise<number[]> {
    const { vocabSize } = this.checkpoint.config;
    const ids = [...synonyms.keys()].filter((id) => (synonyms.get(id)?.length ?? 0) > 1);
    const ranks: number[] = [];
    for (let start = 0; start < ids.length; start += ROWS_AT_ONCE) {
      throwIfAborted(signal);
      const some = ids.slice(start, start + ROWS_AT_ONCE);
      await this.#gather(
        some.map((id) => [id]),
        WORD_EMBEDDINGS,
        true,
      );
      const cosines = await this.resources.addon.cosines(this.tensors, 'gathered', WORD_EMBEDDINGS);
      await forEachPaced(some, (id, row) => {
        const own = cosines.subarray(row * vocabSize, (row + 1) * vocabSize);
        for (const mate of synonyms.get(id)?.filter((other) => other !== id) ?? []) {
          ranks.push(
            this.#words.reduce((rank, word) => rank + Number(word !== id && own[word] > own[mate]), 1),
          );
        }
      });
    }
    return ranks;
  }

  /** What the first layer is given for each token, apart from its position, as a unit vector: the word's plus its type's. */
  async inputVectors(ids: number[]): Promise<number[][]> {
    const { addon } = this.resources;
    const { hiddenSize, semanticTypes } = this.checkpoint.config;
    await this.#gather(
      ids.map((id) => [id]),
      WORD_EMBEDDINGS,
      true,
    );
    const types = this.ownTable?.typeOfToken;
    if (semanticTypes > 0 && types)
      await this.#gather(
        ids.map((id) => [types[id]]),
        SEMANTIC_TYPES,
        false,
      );
    await addon.normalizeRows(this.tensors, 'gathered');
    const flat = await addon.getTensor<Float32Array>(this.tensors, 'gathered');
    return ids.map((_, row) => [...flat.subarray(row * hiddenSize, (row + 1) * hiddenSize)]);
  }

  /** For each of the tokens of the last `inputVectors`, the places of its nearest among them. */
  async nearestGathered(size: number, count: number): Promise<number[][]> {
    const cosines = await this.resources.addon.cosines(this.tensors, 'gathered', 'gathered');
    const places = [...Array(size).keys()];
    const nearest: number[][] = [];
    await forEachPaced(places, (row) => {
      const others = places.filter((place) => place !== row);
      nearest.push(others.sort((a, b) => cosines[row * size + b] - cosines[row * size + a]).slice(0, count));
    });
    return nearest;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.resources[Symbol.asyncDispose]();
  }

  /** Adds the mean of each bag's rows of `table` to a row of the tensor `gathered`. */
  async #gather(bags: number[][], table: string, afresh: boolean): Promise<void> {
    const { addon } = this.resources;
    const shape = [bags.length, this.checkpoint.config.hiddenSize];
    if (afresh)
      await addon.fillTensor(this.tensors, 'gathered', {
        shape,
        dtype: 'float32',
        mean: 0,
        deviation: 0,
        seed: 0,
      });
    await addon.addMeanRows(this.tensors, 'gathered', this.tensors, table, pack(bags));
  }
}
