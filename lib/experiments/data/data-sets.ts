import { basename, isAbsolute, join } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { type AnnotatedOptions, annotatedOptionsShape } from '../../data/annotated/index.js';
import { type ColumnOptions, tableOptionsShape } from '../../data/examples.js';
import type { LabelSet } from '../../data/label-sheet.js';
import { type PairColumnOptions, pairOptionsShape } from '../../data/pairs.js';
import { invalidCall, type Message, msg, option, quotedOption } from '../../errors.js';
import { exists, readJson } from '../../io/files.js';
import { shippedFile } from '../../io/shipped.js';
import { parseOptions } from '../../options.js';
import type { ProgressOptions } from '../../progress.js';
import { examplesSchema, TASKS, type Task, terminologySchema } from '../../tasks/index.js';
import type { TerminologySource } from '../../terminology/load.js';
import { type Fold, makeFolds } from './folds.js';
import { type Rows, readRows } from './rows.js';

/** Labelled data in folds. In a path, `{fold}` stands for the fold's number. */
export interface DataSet extends ColumnOptions, PairColumnOptions, AnnotatedOptions {
  /** Default `'normalize'`. The others take annotated text, or pairs. */
  task?: Task;
  /** Default: the file's name. */
  name?: string;
  /** Where it comes from and who labelled it, for the report. */
  source?: string;
  /** With `test`, each fold's training rows. Without, all the rows, which are split into folds. */
  data: Rows;
  validation?: Rows;
  test?: Rows;
  terminology?: TerminologySource;
  /** The number of folds. Default: 5 when they are made from `data`, or as many as have files when they are given. */
  foldCount?: number;
  /** How folds are made. `'disjoint'`, the default, keeps a phrase out of the other folds and drops repeats. */
  split?: 'random' | 'disjoint';
}

export type NamedDataSet = DataSet & { name: string };

const FOLD = '{fold}';
const MAX_FOLDS = 100;

const dataSetSchema = z.strictObject({
  name: z.string().min(1).optional(),
  source: z.string().optional(),
  task: z.enum(TASKS).optional(),
  data: examplesSchema.unwrap(),
  validation: examplesSchema,
  test: examplesSchema,
  terminology: terminologySchema,
  foldCount: z.int().min(2).max(MAX_FOLDS).optional(),
  split: z.enum(['random', 'disjoint']).optional(),
  ...tableOptionsShape,
  ...pairOptionsShape,
  ...annotatedOptionsShape,
});

/** `findDataSet` validates each entry later, with errors that suggest the nearest option's name. */
export const dataSetsSchema = z
  .array(
    z.custom<string | DataSet>((set) => ['string', 'object'].includes(typeof set), 'expected a data set'),
  )
  .min(1);

function isPattern(source: Rows | undefined): source is string {
  return typeof source === 'string' && source.includes(FOLD);
}

async function builtIn(name: string): Promise<DataSet> {
  const file = await shippedFile('data-sets.json');
  const sets = await readJson(file, z.array(dataSetSchema), 'SETUP_REQUIRED');
  const found = sets.find((set) => set.name === name);
  if (found) return found;
  const names = sets.map((set) => set.name ?? '');
  const advice = msg`Did you mean '${closest(name, names)}'? Your own file goes in a data set's ${option('data')}.`;
  throw invalidCall('experiment', msg`there is no built-in data set '${name}'. ${advice}`, 'dataSets');
}

/** Looks up a built-in data set or validates the user's, and resolves its relative paths against `folder`. */
export async function findDataSet(given: string | DataSet, folder = ''): Promise<NamedDataSet> {
  const set =
    typeof given === 'string' ? await builtIn(given) : parseOptions('experiment', dataSetSchema, given);
  const refuse = (cause: Message) => invalidCall('experiment', msg`${cause}.`);
  const [data, test, split] = ['data', 'test', 'split'].map((name) => quotedOption(name));
  if (set.terminology && (set.task ?? 'normalize') !== 'normalize')
    throw refuse(msg`the task ${String(set.task)} takes no ${quotedOption('terminology')}`);
  if (set.test && set.split) throw refuse(msg`${split} makes folds, and ${test} gives them. Leave one out`);
  if (isPattern(set.data) !== isPattern(set.test) || (isPattern(set.validation) && !isPattern(set.data)))
    throw refuse(msg`for given folds, the paths of both ${data} and ${test} need ${FOLD} in them`);
  if (set.test && set.foldCount && !isPattern(set.test))
    throw refuse(
      msg`one ${test} file is one fold. Leave ${quotedOption('foldCount')} out, or put ${FOLD} in the paths`,
    );
  const place = <Source>(path: Source) =>
    typeof path === 'string' && !isAbsolute(path) ? join(folder, path) : path;
  const isPublished = set.terminology === 'hpo' || set.terminology === 'mondo';
  return {
    ...set,
    name: set.name ?? (typeof set.data === 'string' ? basename(set.data) : 'data'),
    data: place(set.data),
    validation: place(set.validation),
    test: place(set.test),
    terminology: isPublished ? set.terminology : place(set.terminology),
  };
}

function foldPath(pattern: string, fold: number): string {
  return pattern.replaceAll(FOLD, String(fold));
}

async function existingFoldNumbers({ data, foldCount }: DataSet): Promise<number[]> {
  if (!isPattern(data)) return [0];
  const present: number[] = [];
  for (let fold = 0; fold <= MAX_FOLDS; fold++) if (await exists(foldPath(data, fold))) present.push(fold);
  if (foldCount === undefined) return present.length > 0 ? present : [0];
  const startsAtOne = present[0] === 1 && present.includes(foldCount);
  return Array.from({ length: foldCount }, (_, fold) => fold + Number(startsAtOne));
}

function selectFolds(set: NamedDataSet, numbers: number[], wanted = numbers): number[] {
  const missing = wanted.find((number) => !numbers.includes(number));
  if (missing === undefined) return [...new Set(wanted)];
  const cause = `${set.name} has no fold ${missing}. Its folds are ${numbers.join(', ')}.`;
  throw invalidCall('experiment', cause, 'folds');
}

/** Reads or makes the folds with these numbers, by default all. */
export async function readFolds(
  set: NamedDataSet,
  wanted: number[] | undefined,
  { signal, onProgress }: ProgressOptions,
): Promise<Fold[]> {
  const { name, source, terminology, data, validation, test, ...settings } = set;
  const { task = 'normalize', foldCount = 5, split = 'disjoint', ...columns } = settings;
  // All folds have the same columns, so only the first file's notices are passed on. Warnings always are.
  let files = 0;
  const read = (rows: Rows, fold = 0, part?: LabelSet) => {
    const isFirst = files++ === 0;
    return readRows(task, typeof rows === 'string' ? foldPath(rows, fold) : rows, {
      ...columns,
      set: part,
      signal,
      onProgress: (event) =>
        (isFirst || (event.type === 'notice' && event.level === 'warning')) && onProgress?.(event),
    });
  };
  const shared = validation && !isPattern(validation) ? await read(validation) : undefined;
  if (!test) {
    const made = await makeFolds(await read(data), foldCount, split);
    const numbers = selectFolds(set, [...made.keys()], wanted);
    return numbers.map((number) => ({ ...made[number], validation: shared }));
  }
  const folds: Fold[] = [];
  for (const number of selectFolds(set, await existingFoldNumbers(set), wanted)) {
    folds.push({
      number,
      train: await read(data, number, 'label'),
      validation: isPattern(validation) ? await read(validation, number) : shared,
      test: await read(test, number, 'test'),
    });
  }
  return folds;
}

/** Tells a user who lacks a data set where it comes from and where its files go. */
export function describeLayout({ name, source, data, validation, test, terminology }: NamedDataSet): string {
  const paths = [data, validation, test, terminology].filter((path) => typeof path === 'string');
  return `The data set ${name} needs ${paths.join(', ')}. ${source ?? ''}`.trim();
}
