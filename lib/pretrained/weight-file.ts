import { open } from 'node:fs/promises';
import { fileError } from '../errors.js';
import { requireExpansion } from '../io/bounds.js';
import { LIMITS } from '../limits.js';
import { corruptFileError, pretrainedError } from './errors.js';
import type { DType, TensorSource } from './types.js';

export const ELEMENT_BYTES: Record<DType, number> = {
  float32: 4,
  float16: 2,
  bfloat16: 2,
  float64: 8,
  int8: 1,
  int32: 4,
  int64: 8,
};

const LFS_POINTER = 'version https://git-lfs';

export interface WeightFile {
  path: string;
  size: number;
  /** Reads exactly `length` bytes, and throws if the file is too short. */
  read(position: number, length: number): Promise<Buffer>;
}

type Tensors = Map<string, TensorSource>;

/** Opens a weight file, has `locate` find its tensors, and closes it. */
export async function readWeightFile(path: string, locate: (file: WeightFile) => Promise<Tensors>) {
  try {
    await using handle = await open(path);
    const { size } = await handle.stat();
    async function read(position: number, length: number): Promise<Buffer> {
      requireBytes({ path, size }, position + length);
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, position);
      if (bytesRead < length) throw corruptFileError(path, 'it shrank while being read');
      return buffer;
    }
    if (String(await read(0, Math.min(size, LFS_POINTER.length))) === LFS_POINTER) {
      const cause = 'this is a Git LFS pointer, not the weights. Run `git lfs pull` in its folder';
      throw pretrainedError(path, cause);
    }
    const tensors = await locate({ path, size, read });
    // Overlaps and zero strides let tensors need far more memory than the file's size.
    let bytes = 0;
    for (const { dtype, shape } of tensors.values()) bytes += elementCount(shape) * ELEMENT_BYTES[dtype];
    const advice = 'Its tensors repeat their data: check where it came from';
    requireExpansion(bytes, size, path, advice, LIMITS.tensorExpansion);
    return tensors;
  } catch (error) {
    throw fileError(error, 'read', path);
  }
}

export function requireBytes({ path, size }: Pick<WeightFile, 'path' | 'size'>, needed: number): void {
  if (needed > size) throw corruptFileError(path, `it has ${size} bytes, but needs at least ${needed}`);
}

export function elementCount(shape: number[]): number {
  return shape.reduce((product, length) => product * length, 1);
}

/** Bytes from a tensor's first element to the end of its last. */
export function byteSpan({ dtype, shape, strides }: TensorSource): number {
  if (shape.includes(0)) return 0;
  return shape.reduce((last, length, axis) => last + (length - 1) * strides[axis], 1) * ELEMENT_BYTES[dtype];
}
