import { truncate, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { requireNesting } from '../io/bounds.js';
import { failedTo } from '../io/files.js';
import { forEachJsonMark } from '../io/scan.js';
import { LIMITS } from '../limits.js';
import { corruptFileError, requireWithin } from './errors.js';
import type { DType, TensorSource, TensorWriter } from './types.js';
import { ELEMENT_BYTES, elementCount, readWeightFile, requireBytes } from './weight-file.js';

const DTYPE_NAMES: Record<DType, string> = {
  float32: 'F32',
  float16: 'F16',
  bfloat16: 'BF16',
  float64: 'F64',
  int8: 'I8',
  int32: 'I32',
  int64: 'I64',
};
const DTYPES = new Map(Object.entries(DTYPE_NAMES).map(([dtype, name]) => [name, dtype as DType]));
const LENGTH_BYTES = 8;

const count = z.int().nonnegative();
const headerSchema = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) }),
);

/** Locates the tensors in a safetensors file. Tensors of unsupported types, such as boolean masks, are left out. */
export function readSafetensors(file: string): Promise<Map<string, TensorSource>> {
  return readWeightFile(file, async (weights) => {
    const headerBytes = Number((await weights.read(0, LENGTH_BYTES)).readBigUInt64LE());
    if (headerBytes > LIMITS.tensorHeaderBytes && headerBytes >= weights.size) {
      throw corruptFileError(file, 'it does not start like a safetensors file');
    }
    requireWithin(file, 'tensorHeaderBytes', headerBytes);
    const header = parseHeader(file, await weights.read(LENGTH_BYTES, headerBytes));
    const dataStart = LENGTH_BYTES + headerBytes;
    const tensors = new Map<string, TensorSource>();
    for (const [name, { dtype: dtypeName, shape, data_offsets }] of Object.entries(header)) {
      requireWithin(file, 'tensorNameLength', name.length);
      requireWithin(file, 'tensorAxes', shape.length);
      const [start, end] = data_offsets;
      requireBytes(weights, dataStart + end);
      const dtype = DTYPES.get(dtypeName);
      if (!dtype) continue;
      if (end - start !== elementCount(shape) * ELEMENT_BYTES[dtype]) {
        const cause = `${name} has ${end - start} bytes, which does not fit its shape [${shape}]`;
        throw corruptFileError(file, cause);
      }
      const strides = shape.map((_, axis) => elementCount(shape.slice(axis + 1)));
      tensors.set(name, { file, offset: dataStart + start, dtype, shape, strides });
    }
    return tensors;
  });
}

function parseHeader(file: string, bytes: Buffer): z.output<typeof headerSchema> {
  const json = bytes.toString();
  let items = 0;
  forEachJsonMark(json, (_mark, _at, depth) => {
    requireNesting(depth, file);
    requireWithin(file, 'tensorHeaderItems', ++items);
  });
  try {
    const { __metadata__, ...entries } = JSON.parse(json);
    return headerSchema.parse(entries);
  } catch {
    throw corruptFileError(file, 'its header is not a list of tensors');
  }
}

/** Writes the header and sizes the file, then has `write` fill in each tensor in turn. Unwritten bytes are zero. */
export async function writeSafetensors(
  file: string,
  tensors: { name: string; dtype: DType; shape: number[] }[],
  write: TensorWriter,
): Promise<void> {
  let end = 0;
  const entries = tensors.map(({ name, dtype, shape }) => {
    const start = end;
    end += elementCount(shape) * ELEMENT_BYTES[dtype];
    return [name, { dtype: DTYPE_NAMES[dtype], shape, data_offsets: [start, end] }] as const;
  });
  const json = JSON.stringify({ __metadata__: { format: 'pt' }, ...Object.fromEntries(entries) });
  const header = Buffer.alloc(LENGTH_BYTES + Math.ceil(Buffer.byteLength(json) / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - LENGTH_BYTES));
  header.write(json, LENGTH_BYTES);
  await writeFile(file, header).catch(failedTo('write', file));
  await truncate(file, header.length + end).catch(failedTo('write', file));
  for (const [name, { data_offsets }] of entries) await write(name, file, header.length + data_offsets[0]);
}
