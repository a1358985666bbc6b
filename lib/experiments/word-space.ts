import { throwIfAborted } from '../errors.js';
import { forEachPaced } from '../io/pace.js';
import { choosePlacement, type DeviceOptions } from '../model/device.js';
import { EmbeddingTable } from '../model/embedding-table.js';
import { disposeAll } from '../model/shared.js';
import { openPretrainedWithoutTypes } from '../pretrained/index.js';
import type { PretrainedEncoder } from '../pretrained/types.js';
import type { ProgressOptions } from '../progress.js';
import { chooseTokenTable } from '../tasks/pretrain/index.js';
import type { TokenTable } from '../tokenizer/token-table.js';
import { Vocabulary } from '../tokenizer/vocabulary.js';

export interface Neighbour {
  word: string;
  cosine: number;
}

const MAX_PIECES = 32;
const ROWS_AT_ONCE = 256;

/** An encoder's input embeddings, without its layers. */
export class WordSpace implements AsyncDisposable {
  /** The tokens that start a word. */
  readonly #wordIds: number[];

  private constructor(
    private readonly words: EmbeddingTable,
    private readonly types: EmbeddingTable | undefined,
    readonly pretrained: PretrainedEncoder,
    readonly vocabulary: Vocabulary,
    /** The table that its semantic-type embeddings were trained with, or that its folder has. */
    readonly ownTable: TokenTable | undefined,
  ) {
    this.#wordIds = [...vocabulary.tokens.keys()].filter((id) => vocabulary.wordOf(id));
  }

  static async open(
    encoder: string,
    { signal, onProgress, threads }: Pick<DeviceOptions, 'threads'> & ProgressOptions,
  ): Promise<WordSpace> {
    const { pretrained } = await openPretrainedWithoutTypes(encoder, { signal, onProgress });
    const placement = await choosePlacement({ device: 'cpu', threads });
    await using words = await EmbeddingTable.read(pretrained, 'words', placement);
    await using types =
      pretrained.config.semanticTypes > 0
        ? await EmbeddingTable.read(pretrained, 'semanticTypes', placement)
        : undefined;
    const vocabulary = await Vocabulary.of(pretrained);
    const table = await chooseTokenTable(encoder, pretrained, { signal });
    return new WordSpace(words.share(), types?.share(), pretrained, vocabulary, table);
  }

  /** The words nearest to a text, whose vector is the mean of its pieces'. The text's own spellings are left out. */
  async nearest(text: string, count: number): Promise<Neighbour[]> {
    const [pieces] = await this.pretrained.tokenizer.split([` ${text}`], MAX_PIECES);
    const known = pieces.filter((id) => this.vocabulary.isOrdinary(id));
    if (known.length === 0) return [];
    await using query = await this.words.means([known]);
    const cosines = await query.cosines(this.words);
    const own = text.trim().toLowerCase();
    return this.#wordIds
      .map((id) => ({ word: this.vocabulary.wordOf(id) ?? '', cosine: cosines[id] }))
      .filter(({ word }) => word.toLowerCase() !== own)
      .sort((a, b) => b.cosine - a.cosine)
      .slice(0, count);
  }

  /** For each ordered pair of tokens of one concept: the second's rank among the first's neighbours, from 1. */
  async synonymRanks({ synonyms }: TokenTable, signal?: AbortSignal): Promise<number[]> {
    const { vocabSize } = this.pretrained.config;
    const ids = [...synonyms.keys()].filter((id) => (synonyms.get(id)?.length ?? 0) > 1);
    const ranks: number[] = [];
    for (let start = 0; start < ids.length; start += ROWS_AT_ONCE) {
      throwIfAborted(signal);
      const some = ids.slice(start, start + ROWS_AT_ONCE);
      await using queries = await this.words.means(some.map((id) => [id]));
      const cosines = await queries.cosines(this.words);
      await forEachPaced(some, (id, row) => {
        const own = cosines.subarray(row * vocabSize, (row + 1) * vocabSize);
        for (const synonym of synonyms.get(id)?.filter((other) => other !== id) ?? [])
          ranks.push(
            this.#wordIds.reduce((rank, word) => rank + Number(word !== id && own[word] > own[synonym]), 1),
          );
      });
    }
    return ranks;
  }

  /**
   * Each token's input to the first layer without its position, as a unit vector: its word's embedding plus its type's.
   * `nearest` has, for each token, the indices into `ids` of its `count` nearest among them.
   */
  async inputVectors(ids: number[], count: number): Promise<{ vectors: number[][]; nearest: number[][] }> {
    await using inputs = await this.words.means(ids.map((id) => [id]));
    const typeOfToken = this.ownTable?.typeOfToken;
    const typeIds = typeOfToken && ids.map((id) => [typeOfToken[id]]);
    if (this.types && typeIds) await inputs.addMeans(this.types, typeIds);
    await inputs.normalize();
    const [values, cosines] = [await inputs.values(), await inputs.cosines(inputs)];
    const rows = [...ids.keys()];
    const nearest: number[][] = [];
    await forEachPaced(rows, (row) => {
      const own = cosines.subarray(row * ids.length);
      const others = rows.filter((other) => other !== row);
      nearest.push(others.sort((a, b) => own[b] - own[a]).slice(0, count));
    });
    const vectors = rows.map((row) => [...values.subarray(row * inputs.width, (row + 1) * inputs.width)]);
    return { vectors, nearest };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return disposeAll(this.words, this.types);
  }
}
