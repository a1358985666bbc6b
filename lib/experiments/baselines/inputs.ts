// How each baseline reads text. lib/model/baselines.ts has their networks.

import { stemmer } from 'stemmer';
import { BertmcnError } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { type BaselineArchitecture, BaselineNetwork } from '../../model/baselines.js';
import { packTokens } from '../../model/types.js';
import { wordsOf } from '../../tokenizer/keys.js';
import { IdMap } from './id-map.js';
import { type SparseVector, stemsOf, TfIdf } from './tfidf.js';
import type { BaselineContext, Encode } from './types.js';
import { loadWordTable } from './word-table.js';

/** Stands for a text with no words, and for a character that training never saw. */
const UNKNOWN = '?';

/** A network with fresh weights, which the caller owns, and the way to give it text. */
interface NetworkWithInput {
  network: BaselineNetwork;
  encode: Encode;
  /** Where its word vectors came from, if it has any. */
  vectors?: string;
}

function createNetwork(architecture: BaselineArchitecture, { settings, seedOf }: BaselineContext) {
  return BaselineNetwork.create(architecture, settings.placement, seedOf);
}

export async function overWords(
  kind: 'logistic' | 'cnn' | 'gru',
  context: BaselineContext,
): Promise<NetworkWithInput> {
  const maxWords = context.settings.maxTokens;
  const ids = new IdMap();
  function idsOf(text: string): number[] {
    const words = wordsOf(text).slice(0, maxWords);
    return (words.length > 0 ? words : [UNKNOWN]).map((word) => ids.add(word));
  }
  for (const text of [...context.trainingTexts, ...context.otherTexts]) idsOf(text);
  const { table, source } = await loadWordTable(ids.words, context);
  await using words = table;
  return {
    network: await createNetwork({ kind, words, maxWords }, context),
    encode: async (phrases) => ({ tokens: packTokens(phrases.map(({ text }) => idsOf(text))) }),
    vectors: source,
  };
}

/** The char-CNN's second task marks the characters of the words that are also in a name of the phrase's concept. */
export async function overCharacters(context: BaselineContext): Promise<NetworkWithInput> {
  const ids = new IdMap();
  for (const text of [UNKNOWN, ' ', ...context.trainingTexts.flatMap(wordsOf)])
    for (const letter of text) ids.add(letter);
  return {
    network: await createNetwork({ kind: 'char-cnn', alphabetSize: ids.size }, context),
    async encode(phrases) {
      const marked = phrases.map(({ text, names }) => {
        const named = new Set(names.flatMap(stemsOf));
        const letters = wordsOf(text).flatMap((word) => {
          const mark = Number(named.has(stemmer(word)));
          return [...[...word].map((letter) => ({ letter, mark })), { letter: ' ', mark: 0 }];
        });
        return [{ letter: ' ', mark: 0 }, ...letters].slice(0, context.settings.maxTokens);
      });
      return {
        tokens: packTokens(marked.map((letters) => letters.map(({ letter }) => ids.idOf(letter) ?? 0))),
        marks: Float32Array.from(marked.flat(), ({ mark }) => mark),
      };
    },
  };
}

/** DNorm reads phrases and names as tf-idf vectors. */
export async function overTfIdf(context: BaselineContext): Promise<NetworkWithInput> {
  const { trainingTexts, names, settings } = context;
  const tfidf = new TfIdf([...trainingTexts, ...names.flat()]);
  const vocabularySize = Math.max(1, tfidf.ids.size);
  if (vocabularySize > LIMITS.dnormWords) {
    const cause = `DNorm has a weight for each pair of words, and the data has ${vocabularySize}. The limit is ${LIMITS.dnormWords}`;
    throw new BertmcnError('OUT_OF_MEMORY', `${cause}. Use fewer concepts, or another baseline.`);
  }
  function tokensOf(texts: string[]) {
    const orZero = (vector: SparseVector) => (vector.ids.length > 0 ? vector : { ids: [0], weights: [0] });
    const vectors = texts.map((text) => orZero(tfidf.vectorOf(text, settings.maxTokens)));
    const weights = Float32Array.from(vectors.flatMap((vector) => vector.weights));
    return { ...packTokens(vectors.map(({ ids }) => ids)), weights };
  }
  const namesPerConcept = Int32Array.from(names, ({ length }) => length);
  const shape = { vocabularySize, names: tokensOf(names.flat()), namesPerConcept };
  return {
    network: await createNetwork({ kind: 'dnorm', ...shape }, context),
    encode: async (phrases) => ({ tokens: tokensOf(phrases.map(({ text }) => text)) }),
  };
}
