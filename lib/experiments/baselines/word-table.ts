import { basename } from 'node:path';
import { dataError } from '../../errors.js';
import { EmbeddingTable } from '../../model/embedding-table.js';
import { openPretrained } from '../../pretrained/index.js';
import { DEFAULT_ENCODER } from '../../tasks/index.js';
import type { BaselineContext } from './types.js';
import { readWordVectors } from './vector-file.js';

const MAX_PIECES = 32;

/** `source` says where the vectors came from, for the report. */
type WordTable = { table: EmbeddingTable; source: string };

/** A word that the file lacks gets a random vector. */
async function fromFile(file: string, words: string[], { settings, seedOf }: BaselineContext) {
  const { width, vectors } = await readWordVectors(file, new Set(words), settings.signal);
  if (vectors.size === 0) {
    throw dataError(file, undefined, "it has none of the phrases' words. Give vectors in their language.");
  }
  const rows = words.map((word) => vectors.get(word));
  const { placement } = settings;
  const table = await EmbeddingTable.of(rows, { width, seed: seedOf('words'), placement });
  return { table, source: basename(file) };
}

/** A word's vector is the mean of its pieces' vectors. */
async function fromEncoder(encoder: string, words: string[], { settings }: BaselineContext) {
  const pretrained = await openPretrained(encoder, settings);
  const { ids, lengths } = await pretrained.tokenizer.encode(words, MAX_PIECES);
  let end = 0;
  const pieces = Array.from(lengths, (length) => {
    end += length;
    return length > 2 ? [...ids.subarray(end - length + 1, end - 1)] : [pretrained.tokenizer.padId];
  });
  await using pieceTable = await EmbeddingTable.read(pretrained, 'words', settings.placement);
  return { table: await pieceTable.means(pieces), source: `the word pieces of ${basename(pretrained.name)}` };
}

/** A unit vector for each word, so that one learning rate suits every source. The caller owns the table. */
export async function loadWordTable(words: string[], context: BaselineContext): Promise<WordTable> {
  const { vectors, encoder = DEFAULT_ENCODER } = context.settings;
  const loaded = await (vectors ? fromFile(vectors, words, context) : fromEncoder(encoder, words, context));
  await loaded.table.normalize();
  return loaded;
}
