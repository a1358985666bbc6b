import { basename } from 'node:path';
import { dataError } from '../../errors.js';
import { Resources } from '../../model/resources.js';
import { openPretrained } from '../../pretrained/index.js';
import { WORD_EMBEDDINGS } from '../../pretrained/keys.js';
import { pack } from './numbering.js';
import type { Workbench } from './types.js';
import { readWordVectors } from './vector-file.js';

const MOST_PIECES = 32;

/** How wide the vectors are, and for the report, where they came from. */
type Filled = { width: number; vectors: string };

/** A word that the file lacks gets a random vector. */
async function fromFile(file: string, words: string[], bench: Workbench): Promise<Filled> {
  const { addon, tensors, settings } = bench;
  const { width, vectors } = await readWordVectors(file, new Set(words), settings.signal);
  if (vectors.size === 0) {
    throw dataError(file, undefined, "it has none of the phrases' words. Give vectors in their language.");
  }
  await bench.fill('words', [words.length, width], 1);
  const table = await addon.getTensor<Float32Array>(tensors, 'words');
  for (const [row, word] of words.entries()) table.set(vectors.get(word) ?? [], row * width);
  await addon.setTensor(tensors, 'words', table, [words.length, width]);
  return { width, vectors: basename(file) };
}

/** A word's vector is the mean of its pieces'. */
async function fromEncoder(encoder: string, words: string[], bench: Workbench): Promise<Filled> {
  const { addon, tensors, settings } = bench;
  const checkpoint = await openPretrained(encoder, settings);
  const { ids, lengths } = await checkpoint.tokenizer.encode(words, MOST_PIECES);
  let end = 0;
  const pieces = Array.from(lengths, (length) => {
    end += length;
    return length > 2 ? [...ids.subarray(end - length + 1, end - 1)] : [checkpoint.tokenizer.padId];
  });
  await using resources = new Resources(addon);
  const source = resources.hold(addon.createTensors(settings.placement));
  const table = checkpoint.tensors.get(WORD_EMBEDDINGS);
  if (table) await addon.readTensor(source, WORD_EMBEDDINGS, table, 'float32');
  const width = checkpoint.config.hiddenSize;
  await bench.fill('words', [words.length, width], 0);
  await addon.addMeanRows(tensors, 'words', source, WORD_EMBEDDINGS, pack(pieces));
  return { width, vectors: `the word pieces of ${basename(checkpoint.name)}` };
}

/** Fills the tensor `words` with a unit vector for each word, so that one learning rate suits every source. */
export async function fillWordTable(words: string[], bench: Workbench): Promise<Filled> {
  const { vectors, encoder = 'minilm' } = bench.settings;
  const filled = await (vectors ? fromFile(vectors, words, bench) : fromEncoder(encoder, words, bench));
  await bench.addon.normalizeRows(bench.tensors, 'words');
  return filled;
}
