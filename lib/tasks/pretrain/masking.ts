import type { MaskedLmTargets } from '../../model/heads.js';
import type { Tokens } from '../../model/types.js';
import type { Random } from '../../training/random.js';

interface Masking {
  boundaryIds: readonly number[];
  maskId: number;
  /** The tokens that a chosen one may be replaced by. */
  ordinary: number[];
  share: number;
  /** For the multi-label loss: all the tokens of a token's concept. */
  synonyms?: Map<number, number[]>;
  typeOfToken?: Int32Array;
}

/**
 * Adds the special tokens, and chooses `share` of each sequence's tokens, at least one.
 * Of those, 80% become [MASK], 10% a
 * random token, and 10% stay. Semantic types follow the tokens that the encoder sees,
 * so that they do not give a masked token away.
 */
export function maskBatch(
  sequences: number[][],
  masking: Masking,
  random: Random,
): { tokens: Tokens; targets: { maskedLm: MaskedLmTargets } } {
  const { boundaryIds, maskId, ordinary, share, synonyms, typeOfToken } = masking;
  const ids = Int32Array.from(sequences.flatMap((sequence) => [boundaryIds[0], ...sequence, boundaryIds[1]]));
  const [positions, rows, columns]: number[][] = [[], [], []];
  let start = 1;
  for (const sequence of sequences) {
    for (const place of random.sample(
      [...sequence.keys()],
      Math.max(1, Math.round(share * sequence.length)),
    )) {
      const original = sequence[place];
      for (const right of synonyms?.get(original) ?? [original]) {
        rows.push(positions.length);
        columns.push(right);
      }
      positions.push(start + place);
      const draw = random.below(10);
      if (draw < 9) ids[start + place] = draw < 8 ? maskId : ordinary[random.below(ordinary.length)];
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
      maskedLm: {
        positions: Int32Array.from(positions),
        rows: Int32Array.from(rows),
        columns: Int32Array.from(columns),
      },
    },
  };
}
