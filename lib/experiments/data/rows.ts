import { type AnnotatedOptions, readAnnotated, type TaggedTexts } from '../../data/annotated/index.js';
import type { TaggedText } from '../../data/annotated/types.js';
import { type ColumnOptions, type ExampleSet, readExamples } from '../../data/examples.js';
import type { LabelSet } from '../../data/label-sheet.js';
import {
  type LabelledPair,
  type LabelledPairs,
  type PairColumnOptions,
  readPairs,
} from '../../data/pairs.js';
import type { ProgressOptions } from '../../progress.js';
import type { Examples, Task } from '../../tasks/index.js';

/** What `train` takes as data, for any task. */
export type Rows = Examples | TaggedTexts | LabelledPairs;

/**
 * Any task's rows in the shape of labelled phrases, so that folds, overlap and hashes need only one implementation. A
 * pair's label and a tagged text's entity types stand in for concepts. `item` is the row as the task itself takes it.
 */
export interface RowSet extends ExampleSet {
  examples: (ExampleSet['examples'][number] & { item?: TaggedText | LabelledPair })[];
}

export async function readRows(
  task: Task,
  source: Rows,
  options: ColumnOptions & PairColumnOptions & AnnotatedOptions & ProgressOptions & { set?: LabelSet },
): Promise<RowSet> {
  if (task === 'normalize') return readExamples(source as Examples, options);
  const set = { source: typeof source === 'string' ? source : 'the data', names: new Map() };
  if (task === 'pairs') {
    const pairs = await readPairs(source as LabelledPairs, options);
    const examples = pairs.map(({ first, second, label, line }) => ({
      text: `${first} | ${second}`,
      concepts: [label],
      line,
      item: { first, second, label },
    }));
    return { ...set, examples };
  }
  const examples = (await readAnnotated(source as TaggedTexts, options)).map(({ text, entities, line }) => ({
    text,
    concepts: [...new Set(entities.map(({ type }) => type))],
    line,
    item: { text, entities },
  }));
  return { ...set, examples };
}
