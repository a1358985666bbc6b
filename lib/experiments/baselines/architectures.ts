// Each baseline's tensors, and how it reads text. native/baselines has their mathematics.
import { stemmer } from 'stemmer';
import { BertmcnError } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { wordsOf } from '../../tokenizer/keys.js';
import type { Baseline } from '../study/run-options.js';
import { Numbering, pack } from './numbering.js';
import { type Sparse, stemsOf, TfIdf } from './tfidf.js';
import type { Material, Reader, Workbench } from './types.js';
import { fillWordTable } from './word-table.js';

const WORD_CNN = { windows: [3, 4, 5], filters: 100 };
const CHAR_CNN = { width: 32, context: 9, contextFilters: 32, windows: [3, 5, 7], filters: 128 };
const GRU = { units: 100, attention: 100 };
/** Stands for a text with no words, and for a character that training never saw. */
const UNKNOWN = '?';

async function addLinear(bench: Workbench, name: string, inputs: number, outputs: number): Promise<void> {
  await bench.fill(`${name}.weight`, [outputs, inputs], inputs ** -0.5);
  await bench.fill(`${name}.bias`, [outputs], 0);
}

/** Returns the width of their pooled responses. */
async function addConvolutions(
  bench: Workbench,
  width: number,
  { windows, filters }: typeof WORD_CNN,
): Promise<number> {
  for (const [index, window] of windows.entries())
    await addLinear(bench, `conv.${index}`, window * width, filters);
  return windows.length * filters;
}

async function overWords(
  { learnt, others }: Material,
  bench: Workbench,
): Promise<Reader & { width: number }> {
  const numbering = new Numbering();
  function idsOf(text: string): number[] {
    const words = wordsOf(text).slice(0, bench.settings.maxTokens);
    return (words.length > 0 ? words : [UNKNOWN]).map((word) => numbering.add(word));
  }
  for (const text of [...learnt, ...others]) idsOf(text);
  return {
    ...(await fillWordTable(numbering.words, bench)),
    read: async (items) => ({ tokens: pack(items.map(({ text }) => idsOf(text))) }),
  };
}

async function logistic(material: Material, bench: Workbench): Promise<Reader> {
  const reader = await overWords(material, bench);
  return { ...reader, width: bench.settings.maxTokens * reader.width };
}

async function cnn(material: Material, bench: Workbench): Promise<Reader> {
  const reader = await overWords(material, bench);
  return { ...reader, width: await addConvolutions(bench, reader.width, WORD_CNN) };
}

async function gru(material: Material, bench: Workbench): Promise<Reader> {
  const reader = await overWords(material, bench);
  for (const direction of ['forward', 'backward']) {
    await addLinear(bench, `${direction}.input`, reader.width, 3 * GRU.units);
    await addLinear(bench, `${direction}.state`, GRU.units, 3 * GRU.units);
  }
  await addLinear(bench, 'attention', 2 * GRU.units, GRU.attention);
  await bench.fill('query', [1, GRU.attention], GRU.attention ** -0.5);
  return { ...reader, width: 2 * GRU.units };
}

/** Its second task marks the characters of the words that are also in a name of the phrase's concept. */
async function charCnn({ learnt }: Material, bench: Workbench): Promise<Reader> {
  const { width, context, contextFilters } = CHAR_CNN;
  const numbering = new Numbering();
  for (const text of [UNKNOWN, ' ', ...learnt.flatMap(wordsOf)])
    for (const letter of text) numbering.add(letter);
  await bench.fill('words', [numbering.size, width], 1);
  await addLinear(bench, 'context', context * width, contextFilters);
  await addLinear(bench, 'mark', contextFilters, 1);
  return {
    width: await addConvolutions(bench, width, CHAR_CNN),
    async read(items) {
      const phrases = items.map(({ text, names }) => {
        const named = new Set(names.flatMap(stemsOf));
        const letters = wordsOf(text).flatMap((word) => {
          const mark = Number(named.has(stemmer(word)));
          return [...[...word].map((letter) => ({ letter, mark })), { letter: ' ', mark: 0 }];
        });
        return [{ letter: ' ', mark: 0 }, ...letters].slice(0, bench.settings.maxTokens);
      });
      return {
        tokens: pack(phrases.map((letters) => letters.map(({ letter }) => numbering.idOf(letter) ?? 0))),
        tokenValues: Float32Array.from(phrases.flat(), ({ mark }) => mark),
      };
    },
  };
}

/** The similarity matrix starts as the identity, which is the plain tf-idf cosine. */
async function dnorm({ learnt, names }: Material, bench: Workbench): Promise<Reader> {
  const { addon, tensors, settings } = bench;
  const tfidf = new TfIdf([...learnt, ...names.flat()]);
  const size = Math.max(1, tfidf.numbering.size);
  if (size > LIMITS.dnormWords) {
    const cause = `DNorm has a weight for each pair of words, and the data has ${size}. The limit is ${LIMITS.dnormWords}`;
    throw new BertmcnError('OUT_OF_MEMORY', `${cause}. Use fewer concepts, or another baseline.`);
  }
  await bench.fill('similarity', [size, size], 0);
  await addon.setDiagonal(tensors, 'similarity', 1);
  function bagsOf(texts: string[]) {
    const orZero = (vector: Sparse) => (vector.ids.length > 0 ? vector : { ids: [0], weights: [0] });
    const vectors = texts.map((text) => orZero(tfidf.vectorOf(text, settings.maxTokens)));
    const tokenValues = Float32Array.from(vectors.flatMap(({ weights }) => weights));
    return { tokens: pack(vectors.map(({ ids }) => ids)), tokenValues };
  }
  const { tokens, tokenValues } = bagsOf(names.flat());
  const starts = new Int32Array(tokens.lengths.length);
  for (let name = 1; name < starts.length; name++) starts[name] = starts[name - 1] + tokens.lengths[name - 1];
  const counts = Int32Array.from(names, ({ length }) => length);
  for (const [name, values] of Object.entries({ words: tokens.ids, weights: tokenValues, starts, counts })) {
    await addon.setTensor(tensors, `names.${name}`, values, [values.length]);
  }
  return { read: async (items) => bagsOf(items.map(({ text }) => text)) };
}

export const ARCHITECTURES: Record<
  Exclude<Baseline, 'bert'>,
  (material: Material, bench: Workbench) => Promise<Reader>
> = { dnorm, logistic, cnn, 'char-cnn': charCnn, gru };
