import type { Neighbour } from '../word-space.js';

export interface EncoderEmbeddings {
  encoder: string;
  /** Each word's nearest neighbours, by the cosine of their word embeddings. */
  neighbours: { word: string; nearest: Neighbour[] }[];
  /** For each ordered pair of tokens that share a concept, the second's rank among the first's neighbours. */
  sameConcept?: { pairs: number; medianRank: number; meanReciprocalRank: number; inTop10: number };
  /** The share of a token's nearest neighbours that are in its semantic group. Type embeddings are included. */
  groupAgreement?: number;
  /** The UMAP coordinates of the tokens that have a semantic type. */
  projection?: { word: string; group: string; x: number; y: number }[];
}

export interface EmbeddingsReport {
  version: string;
  encoders: EncoderEmbeddings[];
}
