import { stemmer } from 'stemmer';
import { append } from '../../data/multimap.js';
import { wordsOf } from '../../tokenizer/keys.js';
import { IdMap } from './id-map.js';

/** A unit vector, as its words' ids and weights. */
export interface SparseVector {
  ids: number[];
  weights: number[];
}

/** Lower-cased, and cut to their Porter stems. */
export function stemsOf(text: string): string[] {
  return wordsOf(text).map((word) => stemmer(word));
}

/** Counts times ln((1 + documents) / (1 + documents with the word)) + 1, as scikit-learn has it. */
export class TfIdf {
  readonly ids = new IdMap();
  readonly #idf: number[];

  constructor(documents: string[]) {
    const counts: number[] = [];
    for (const document of documents) {
      for (const stem of new Set(stemsOf(document))) {
        const id = this.ids.add(stem);
        counts[id] = (counts[id] ?? 0) + 1;
      }
    }
    this.#idf = counts.map((count) => Math.log((1 + documents.length) / (1 + count)) + 1);
  }

  /** Words that no document had are left out. */
  vectorOf(text: string, maxWords?: number): SparseVector {
    const sums = new Map<number, number>();
    for (const stem of stemsOf(text).slice(0, maxWords)) {
      const id = this.ids.idOf(stem);
      if (id !== undefined) sums.set(id, (sums.get(id) ?? 0) + this.#idf[id]);
    }
    const norm = Math.hypot(...sums.values());
    return { ids: [...sums.keys()], weights: [...sums.values()].map((sum) => sum / norm) };
  }
}

/** The tf-idf(max) features: for each text and concept, the best cosine to one of the concept's names. */
export function bestCosines(tfidf: TfIdf, names: string[][]): (texts: string[]) => Float32Array {
  const postings = new Map<number, { name: { concept: number }; weight: number }[]>();
  for (const [concept, texts] of names.entries()) {
    for (const { ids, weights } of texts.map((text) => tfidf.vectorOf(text))) {
      const name = { concept };
      for (const [at, id] of ids.entries()) append(postings, id, { name, weight: weights[at] });
    }
  }
  return (texts) => {
    const features = new Float32Array(texts.length * names.length);
    for (const [row, text] of texts.entries()) {
      const { ids, weights } = tfidf.vectorOf(text);
      const cosines = new Map<{ concept: number }, number>();
      for (const [at, id] of ids.entries()) {
        for (const { name, weight } of postings.get(id) ?? []) {
          cosines.set(name, (cosines.get(name) ?? 0) + weight * weights[at]);
        }
      }
      for (const [{ concept }, cosine] of cosines) {
        const place = row * names.length + concept;
        features[place] = Math.max(features[place], cosine);
      }
    }
    return features;
  };
}
