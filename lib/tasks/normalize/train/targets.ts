import { packLabels, type WeightedLabels } from '../../../model/types.js';
import type { MergedPhrase } from '../phrases.js';

/** A phrase to learn, and how many of its rows each label has. */
export type TrainingExample = Pick<MergedPhrase, 'text' | 'votes'>;

/** `columns` gives each label's column of the head's output. A label without one is left out. */
export function targetsOf(examples: TrainingExample[], columns: Map<number, number>): WeightedLabels {
  const entries = examples.flatMap(({ votes }, row) => {
    const repeats = [...votes.values()].reduce((sum, share) => sum + share);
    // A repeated phrase weighs 1 + ln(repeats). At its full count it would drown the rest of its batch.
    const weight = (1 + Math.log(repeats)) / repeats;
    return [...votes].flatMap(([label, share]) => {
      const column = columns.get(label);
      return column === undefined ? [] : { row, column, weight: share * weight };
    });
  });
  return packLabels(entries);
}
