import type { Targets } from '../../../model/addon.js';
import type { Merged } from '../phrases.js';

/** A phrase to learn, and how many of its rows each label has. */
export type Lesson = Pick<Merged, 'text' | 'votes'>;

/** `rows` gives each label's row of the head. A label without one is left out. */
export function targetsOf(lessons: Lesson[], rows: Map<number, number>): Targets {
  const entries = lessons.flatMap(({ votes }, phrase) => {
    const repeats = [...votes.values()].reduce((sum, share) => sum + share);
    // With their plain counts, a few common phrases would drown the rest of their batch.
    const weight = (1 + Math.log(repeats)) / repeats;
    return [...votes].flatMap(([label, share]) => {
      const column = rows.get(label);
      return column === undefined ? [] : { phrase, column, weight: share * weight };
    });
  });
  return {
    phrases: Int32Array.from(entries, ({ phrase }) => phrase),
    columns: Int32Array.from(entries, ({ column }) => column),
    weights: Float32Array.from(entries, ({ weight }) => weight),
  };
}
