import { BertmcnError } from '../errors.js';
import { SEMANTIC_TYPES, WORD_EMBEDDINGS } from '../pretrained/keys.js';
import type { PretrainedEncoder } from '../pretrained/types.js';
import { disposeAll, Shared } from './shared.js';
import { type StoredTensor, TensorStore } from './tensor-store.js';
import { type Placement, packTokens } from './types.js';

const TABLE = 'table';

/** A matrix with a vector for each token or word. */
export class EmbeddingTable extends Shared {
  private constructor(
    private readonly store: TensorStore,
    readonly width: number,
  ) {
    super();
  }

  static async #create(
    placement: Placement,
    width: number,
    fill: (store: TensorStore) => Promise<void>,
  ): Promise<EmbeddingTable> {
    await using store = await TensorStore.create(placement);
    await fill(store);
    return new EmbeddingTable(store.share(), width);
  }

  /** Reads one of an encoder's input tables, and none of its layers. */
  static async read(
    { name, config, tensors }: PretrainedEncoder,
    table: 'words' | 'semanticTypes',
    placement: Placement,
  ): Promise<EmbeddingTable> {
    const source = tensors.get(table === 'words' ? WORD_EMBEDDINGS : SEMANTIC_TYPES);
    if (!source) throw new BertmcnError('BAD_CHECKPOINT', `${name} has no embeddings of ${table}.`);
    return EmbeddingTable.#create(placement, config.hiddenSize, (store) => store.read(TABLE, source));
  }

  /** A row for each of `vectors`. A missing one is drawn from the standard normal distribution. */
  static of(
    vectors: (Float32Array | undefined)[],
    { width, seed, placement }: { width: number; seed: number; placement: Placement },
  ): Promise<EmbeddingTable> {
    return EmbeddingTable.#create(placement, width, async (store) => {
      await store.init(TABLE, [vectors.length, width], seed, 1);
      const values = await store.get(TABLE);
      for (const [row, vector] of vectors.entries()) values.set(vector ?? [], row * width);
      await store.set(TABLE, values, [vectors.length, width]);
    });
  }

  get tensor(): StoredTensor {
    return this.store.tensors[0];
  }

  /** A new table with a row for each bag of this table's rows: their mean. */
  async means(bags: number[][]): Promise<EmbeddingTable> {
    const zeros = (store: TensorStore) => store.fill(TABLE, [bags.length, this.width]);
    await using table = await EmbeddingTable.#create(this.store.placement, this.width, zeros);
    await table.addMeans(this, bags);
    return table.share();
  }

  /** Adds to each row the mean of one bag of `source`'s rows. */
  addMeans(source: EmbeddingTable, bags: number[][]): Promise<void> {
    return this.store.addon.addMeanRows(
      this.store.handle,
      TABLE,
      source.store.handle,
      TABLE,
      packTokens(bags),
    );
  }

  normalize(): Promise<void> {
    return this.store.normalizeRows(TABLE);
  }

  /** The cosine of each row to every row of `other`, row by row. */
  cosines(other: EmbeddingTable): Promise<Float32Array> {
    return this.store.addon.cosines(this.store.handle, TABLE, other.store.handle, TABLE);
  }

  values(): Promise<Float32Array> {
    return this.store.get(TABLE);
  }

  protected release(): Promise<void> {
    return disposeAll(this.store);
  }
}
