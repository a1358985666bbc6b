// Packs a trained encoder for shipping: each matrix in int8, with a scale for each of its rows.
import { cp, open, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isPooler } from '../../lib/pretrained/keys.js';
import { readSafetensors, writeSafetensors } from '../../lib/pretrained/safetensors.js';
import type { DType } from '../../lib/pretrained/types.js';

const WEIGHTS_FILE = 'model.safetensors';
const COPIED_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json', '1_Pooling'];
/** These are added to every token, and are small. */
const KEPT_WHOLE = /position_embeddings|token_type_embeddings/;

interface Packed {
  name: string;
  dtype: DType;
  shape: number[];
  values: Int8Array | Float32Array;
}

function quantizeRows(matrix: Float32Array, rows: number): { values: Int8Array; scales: Float32Array } {
  const width = matrix.length / rows;
  const scales = Float32Array.from({ length: rows }, (_, row) => {
    const largest = matrix
      .subarray(row * width, (row + 1) * width)
      .reduce((most, x) => Math.max(most, Math.abs(x)), 0);
    return largest / 127 || 1;
  });
  const values = new Int8Array(matrix.length).map((_, at) =>
    Math.round(matrix[at] / scales[Math.floor(at / width)]),
  );
  return { values, scales };
}

/** `trained` is a folder that bertmcn saved, so its weights are contiguous float32. */
export async function packEncoder(trained: string, output: string): Promise<void> {
  const bytes = await readFile(join(trained, WEIGHTS_FILE));
  const tensors: Packed[] = [];
  for (const [name, { offset, shape }] of await readSafetensors(join(trained, WEIGHTS_FILE))) {
    if (isPooler(name)) continue;
    const floats = new Float32Array(
      bytes.buffer,
      bytes.byteOffset + offset,
      shape.reduce((a, b) => a * b),
    );
    if (shape.length === 1 || KEPT_WHOLE.test(name)) {
      tensors.push({ name, dtype: 'float32', shape, values: floats });
      continue;
    }
    const { values, scales } = quantizeRows(floats, shape[0]);
    tensors.push({ name, dtype: 'int8', shape, values });
    tensors.push({ name: `${name}_scale`, dtype: 'float32', shape: [shape[0], 1], values: scales });
  }

  await rm(output, { recursive: true, force: true });
  for (const file of COPIED_FILES) await cp(join(trained, file), join(output, file), { recursive: true });
  const packed = join(output, WEIGHTS_FILE);
  await writeSafetensors(packed, tensors, async (key, file, offset) => {
    await using handle = await open(file, 'r+');
    for (const { name, values } of tensors)
      if (name === key) await handle.write(values, 0, values.byteLength, offset);
  });
}
