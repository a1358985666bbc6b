import { type AnnotatedOptions, readAnnotated, type TaggedTexts } from '../data/annotated/index.js';
import type { TaggedText } from '../data/annotated/types.js';
import { type ColumnOptions, type ExampleSet, readExamples } from '../data/examples.js';
import { type LabelledPair, type LabelledPairs, type PairColumnOptions, readPairs } from '../data/pairs.js';
import type { ProgressOptions } from '../progress.js';
import type { Examples } from '../tasks/normalize/predict/exact.js';
import type { Task } from '../tasks/saved.js';

/** What `train` takes as data, for any task. */
export type Rows = Examples | TaggedTexts | LabelledPairs;

/**
 * Every task's rows look like labelled phrases, so that folds, overlap and hashes work alike: a pair's concept is its
 * label, and a tagged text's are its types. `item` is what the task itself takes.
 */
export interface RowSet extends ExampleSet {
  examples: (ExampleSet['examples'][number] & { item?: TaggedText | LabelledPair })[];
}

export async function readRows(
  task: Task,
  source: Rows,
  options: ColumnOptions & PairColumnOptions & AnnotatedOptions & ProgressOptions,
): Promise<RowSet> {
  if (task === 'normalize') return readExamples(source as Examples, options);
  const set = { source: typeof source === 'string' ? source : 'the data', names: new Map() };
  if (task === 'pairs') {
    const examples = (await readPairs(source as LabelledPairs, options)).map(
      ({ first, second, label, line }) => ({
        text: `${first} | ${second}`,
        concepts: [label],
        line,
        item: { first, second, label },
      }),
    );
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
