import type { Targets, Tokens } from '../../model/addon.js';
import type { Random } from '../../training/random.js';

export interface Masking {
  frame: readonly number[];
  maskId: number;
  /** The tokens that a chosen one may be replaced by. */
  ordinary: number[];
  share: number;
  /** For the multi-label loss: all the tokens of a token's concept. */
  kin?: Map<number, number[]>;
  typeOfToken?: Int32Array;
}

/**
 * Frames the sequences and chooses `share` of each one's tokens, at least one. Of those, 80% become [MASK], 10% a
 * random token, and 10% stay. Types follow the tokens that the encoder sees, so [MASK] gives none away.
 */
export function maskBatch(
  sequences: number[][],
  masking: Masking,
  random: Random,
): { tokens: Tokens; targets: Targets } {
  const { frame, maskId, ordinary, share, kin, typeOfToken } = masking;
  const ids = Int32Array.from(sequences.flatMap((sequence) => [frame[0], ...sequence, frame[1]]));
  const [positions, phrases, columns]: number[][] = [[], [], []];
  let start = 1;
  for (const sequence of sequences) {
    for (const place of random.sample(
      [...sequence.keys()],
      Math.max(1, Math.round(share * sequence.length)),
    )) {
      const original = sequence[place];
      for (const right of kin?.get(original) ?? [original]) {
        phrases.push(positions.length);
        columns.push(right);
      }
      positions.push(start + place);
      const way = random.below(10);
      if (way < 9) ids[start + place] = way < 8 ? maskId : ordinary[random.below(ordinary.length)];
    }
    start += sequence.length + 2;
  }
  return {
    tokens: {
      ids,
      lengths: Int32Array.from(sequences, ({ length }) => length + 2),
      semanticTypes: typeOfToken && ids.map((id) => typeOfToken[id]),
    },
    targets: {
      positions: Int32Array.from(positions),
      phrases: Int32Array.from(phrases),
      columns: Int32Array.from(columns),
      weights: new Float32Array(columns.length).fill(1),
    },
  };
}
