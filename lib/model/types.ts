// The plain data that crosses into native code.

/** Where an object's tensors live, and how many CPU threads its work may use. */
export interface Placement {
  /** `cpu` or `cuda:N` */
  device: string;
  threads: number;
}

/** `int8` is for CPUs and `fp16` for CUDA. */
export type Precision = 'fp32' | 'int8' | 'fp16';

/** A batch of phrases: their token ids end to end, with no padding. */
export interface Tokens {
  ids: Int32Array;
  lengths: Int32Array;
  /** For each token: 1 in the second text of a pair. */
  segments?: Int32Array;
  /** For each token: its row of UmlsBERT's table, or 0 for none. */
  semanticTypes?: Int32Array;
  /** For each token: its tf-idf weight, which only DNorm reads. */
  weights?: Float32Array;
}

export function packTokens(phrases: number[][]): Tokens {
  return { ids: Int32Array.from(phrases.flat()), lengths: Int32Array.from(phrases, ({ length }) => length) };
}

/** Row `rows[i]` of a head's output has `columns[i]` as a right answer. A row may have several, or none. */
export interface Labels {
  rows: Int32Array;
  columns: Int32Array;
}

export interface WeightedLabels extends Labels {
  weights: Float32Array;
}

export function packLabels(labels: { row: number; column: number; weight?: number }[]): WeightedLabels {
  return {
    rows: Int32Array.from(labels, ({ row }) => row),
    columns: Int32Array.from(labels, ({ column }) => column),
    weights: Float32Array.from(labels, ({ weight = 1 }) => weight),
  };
}

/** For each row of a head's output: its best column, that column's probability, and its loss. */
export interface RowScores {
  best: Int32Array;
  probabilities: Float32Array;
  losses: Float32Array;
}

/** AdamW's settings for one step. `encoder` and `head` are the learning rates of the two groups of parameters. */
export interface Rates {
  encoder: number;
  head: number;
  weightDecay: number;
  maxGradientNorm: number;
}
