import { BertmcnError } from '../errors.js';
import { readSafetensors, writeSafetensors } from '../pretrained/safetensors.js';
import type { DType, TensorSource } from '../pretrained/types.js';
import { type Addon, type Handle, loadAddon, type TensorLayout, type TensorValues } from './addon.js';
import { Shared } from './shared.js';
import type { Placement } from './types.js';

/** The standard deviation of a new matrix's entries, as in BERT. */
const WEIGHT_DEVIATION = 0.02;

/** A reference to the tensor `tensor` of `store`. Files and trainers know it as `name`. */
export interface StoredTensor {
  name: string;
  store: TensorStore;
  tensor: string;
  dtype: DType;
  shape: number[];
}

/** Named tensors in native memory. Every encoder, head and index keeps its weights in one of these. */
export class TensorStore extends Shared {
  readonly handle: Handle<'store'>;
  readonly #layouts = new Map<string, { dtype: DType; shape: number[] }>();

  private constructor(
    readonly addon: Addon,
    readonly placement: Placement,
  ) {
    super();
    this.handle = addon.createStore(placement);
  }

  static async create(placement: Placement): Promise<TensorStore> {
    return new TensorStore(await loadAddon(), placement);
  }

  /** References to all the tensors, in the order in which they were added. */
  get tensors(): StoredTensor[] {
    return [...this.#layouts].map(([name, layout]) => ({ name, store: this, tensor: name, ...layout }));
  }

  read(name: string, source: TensorSource, dtype: DType = 'float32'): Promise<void> {
    this.#layouts.set(name, { dtype, shape: source.shape });
    return this.addon.readTensor(this.handle, name, source, dtype);
  }

  /** Like `read`, for a tensor that will never change. It stays in its file, and takes no memory until it is used. */
  map(name: string, source: TensorSource, dtype: DType = 'float32'): Promise<void> {
    this.#layouts.set(name, { dtype, shape: source.shape });
    return this.addon.mapTensor(this.handle, name, source, dtype);
  }

  /** Records the tensors that a native job has added. */
  adopt(added: TensorLayout[]): void {
    for (const { name, ...layout } of added) this.#layouts.set(name, layout);
  }

  /**
   * Reads tensors from a safetensors file, where their names may have a `prefix`. One with a `dtype` must be stored as
   * that; the others become float32.
   */
  async readFile(
    file: string,
    wanted: { name: string; shape: number[]; dtype?: DType; isMapped?: boolean }[],
    prefix = '',
  ): Promise<void> {
    const sources = await readSafetensors(file);
    const reads = wanted.map(async ({ name, shape, dtype, isMapped }) => {
      const source = sources.get(prefix + name);
      if (source?.shape.join() !== shape.join() || (dtype && source.dtype !== dtype))
        throw damagedModel(file, `${prefix}${name} is missing or misshapen`);
      await (isMapped ? this.map(name, source, dtype) : this.read(name, source, dtype));
    });
    await Promise.all(reads);
  }

  set(name: string, values: TensorValues, shape = [values.length]): Promise<void> {
    const dtype =
      values instanceof Int32Array ? 'int32' : values instanceof Float32Array ? 'float32' : 'float64';
    this.#layouts.set(name, { dtype, shape });
    return this.addon.setTensor(this.handle, name, values, shape);
  }

  fill(name: string, shape: number[], value = 0, dtype: DType = 'float32'): Promise<void> {
    this.#layouts.set(name, { dtype, shape });
    return this.addon.fillTensor(this.handle, name, { shape, dtype, mean: value, deviation: 0, seed: 0 });
  }

  /** Initializes a new layer's tensor: a matrix from a normal distribution around zero, or a bias as zeros. */
  init(name: string, shape: number[], seed: number, deviation = WEIGHT_DEVIATION): Promise<void> {
    if (shape.length === 1) return this.fill(name, shape);
    this.#layouts.set(name, { dtype: 'float32', shape });
    return this.addon.fillTensor(this.handle, name, { shape, dtype: 'float32', mean: 0, deviation, seed });
  }

  /** Makes a square matrix that is `value` times the identity. */
  async setIdentity(name: string, size: number, value = 1): Promise<void> {
    await this.fill(name, [size, size]);
    await this.addon.setDiagonal(this.handle, name, value);
  }

  /** Adds a copy of another store's tensor, under its `name`. */
  copy({ name, store, tensor, dtype, shape }: StoredTensor): Promise<void> {
    this.#layouts.set(name, { dtype, shape });
    return this.addon.copyTensor(this.handle, name, store.handle, tensor);
  }

  /** Overwrites the rows `to` with the rows `from` of `source`'s tensor of the same name. */
  copyRows(name: string, source: TensorStore, from: ArrayLike<number>, to = from): Promise<void> {
    return this.addon.copyRows(this.handle, name, source.handle, Int32Array.from(from), Int32Array.from(to));
  }

  /** Scales each row to unit length, in place. */
  normalizeRows(name: string): Promise<void> {
    return this.addon.normalizeTensor(this.handle, name);
  }

  /** A flat copy: an `Int32Array` for integers, a `Float64Array` for float64, and else a `Float32Array`. */
  get<Values extends TensorValues = Float32Array>(name: string): Promise<Values> {
    return this.addon.getTensor(this.handle, name);
  }

  hash(names: Iterable<string> = this.#layouts.keys()): Promise<string[]> {
    return Promise.all(Array.from(names, (name) => this.addon.hashTensor(this.handle, name)));
  }

  protected release(): Promise<void> {
    return this.addon.release(this.handle);
  }
}

/** Writes tensors from any number of stores as one safetensors file. */
export function writeTensors(file: string, tensors: StoredTensor[]): Promise<void> {
  return writeSafetensors(file, tensors, async (key, path, offset) => {
    const found = tensors.find(({ name }) => name === key);
    await found?.store.addon.writeTensor(found.store.handle, found.tensor, path, offset);
  });
}

export function damagedModel(file: string, cause: string): BertmcnError {
  return new BertmcnError('BAD_MODEL', `${file}: ${cause}. Get a fresh copy of the model.`);
}
