import type { Precision, Targets, Tokens } from '../../model/addon.js';
import type { Encoder } from '../../model/encoder.js';

/** One input of the encoder, with its special tokens. */
export interface Sequence {
  ids: number[];
  segments?: number[];
  semanticTypes?: number[];
  /** The tokens to classify. With none, the sequence is classified as a whole. */
  positions?: number[];
}

/** With the right label of each of its positions, or of the whole. */
export interface Lesson extends Sequence {
  labels: number[];
}

export function packSequences(sequences: Sequence[]): { tokens: Tokens; positions?: Int32Array } {
  const joined = (part: 'ids' | 'segments' | 'semanticTypes') =>
    Int32Array.from(sequences.flatMap((one) => one[part] ?? []));
  const [first] = sequences;
  let end = 0;
  const positions = sequences.flatMap(({ ids, positions = [] }) => {
    end += ids.length;
    return positions.map((position) => end - ids.length + position);
  });
  const tokens = {
    ids: joined('ids'),
    lengths: Int32Array.from(sequences, ({ ids }) => ids.length),
    segments: first.segments && joined('segments'),
    semanticTypes: first.semanticTypes && joined('semanticTypes'),
  };
  return { tokens, positions: first.positions && Int32Array.from(positions) };
}

export function packLessons(lessons: Lesson[]): { tokens: Tokens; targets: Targets } {
  const { tokens, positions } = packSequences(lessons);
  const columns = Int32Array.from(lessons.flatMap(({ labels }) => labels));
  const weights = new Float32Array(columns.length).fill(1);
  return { tokens, targets: { phrases: Int32Array.from(columns.keys()), columns, weights, positions } };
}

/** For each sequence, the labels' probabilities at each of its positions, end to end. */
export async function classify(
  encoder: Encoder,
  sequences: Sequence[],
  precision: Precision,
): Promise<Float32Array[]> {
  const { tokens, positions } = packSequences(sequences);
  const flat = await encoder.addon.classify(encoder.network, tokens, precision, positions);
  const labels = flat.length / (positions ?? sequences).length;
  let end = 0;
  return sequences.map((sequence) => {
    const start = end;
    end += labels * (sequence.positions?.length ?? 1);
    return flat.slice(start, end);
  });
}
