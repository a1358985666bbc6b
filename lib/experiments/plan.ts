import { BertmcnError, type ErrorCode } from '../errors.js';
import type { ProgressOptions } from '../progress.js';
import { type DataSet, describeLayout, findDataSet, type NamedDataSet, readFolds } from './data-sets.js';
import type { Fold } from './folds.js';
import { Inputs } from './inputs.js';
import { methodOf, planRun, type Run, type RunResult } from './run.js';
import { type Grid, openStudy, type Study } from './study.js';
import { listVariants, type Variant } from './variants.js';

/** What a caller may change in a study. */
export interface StudyChoices {
  /** In place of the study's own. */
  dataSets?: (string | DataSet)[];
  /** The folder that the data sets' relative paths start from. Default: the working folder. */
  dataFolder?: string;
  /** Only the folds with these numbers. Made folds count from 0. */
  folds?: number[];
  /** In place of the study's own. */
  seeds?: number[];
  /** Adds axes to the study's grid, or replaces them. One value sets an option for every run. */
  grid?: Grid;
  /** Only those of the study's variants that have these names. */
  variants?: string[];
}

/** A variant on a data set. */
export interface Cell {
  variant: Variant;
  runs: { run: Run; result?: RunResult }[];
  /** Why some or all of its runs could not be done. */
  obstacle?: BertmcnError;
}

export interface Table {
  set: NamedDataSet;
  folds: Fold[];
  cells: Cell[];
  /** Why the data set could not be read. */
  obstacle?: BertmcnError;
}

export interface StudyPlan {
  study: Study;
  tables: Table[];
}

/** What keeps one variant from running and leaves the others free: a checkpoint that cannot be had. */
const UNAVAILABLE: ErrorCode[] = ['NOT_FOUND', 'DOWNLOAD_FAILED', 'BAD_CHECKPOINT'];

/** Once it runs, also a rate too high, too little memory, or more frozen layers than its encoder has. */
export const RUN_OBSTACLES: ErrorCode[] = [...UNAVAILABLE, 'DIVERGED', 'OUT_OF_MEMORY', 'INVALID_OPTION'];

/** Any other error is thrown on. */
export function asObstacle(error: unknown, codes = UNAVAILABLE): BertmcnError {
  if (error instanceof BertmcnError && codes.includes(error.code)) return error;
  throw error;
}

async function openStudies(sources: (string | Study)[], choices: StudyChoices) {
  const opened = [];
  for (const source of sources) opened.push(await openStudy(source));
  const names = opened.flatMap(({ study }) => study.variants?.map(({ name }) => name) ?? []);
  const unknown = choices.variants?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const known =
      names.length > 0 ? `The variants are: ${names.join(', ')}` : 'Narrow a grid with grid (--grid)';
    throw new BertmcnError('INVALID_OPTION', `experiment: there is no variant '${unknown}'. ${known}.`);
  }
  return opened.map(({ study, caller }) => ({ study, variants: listVariants(study, choices, caller) }));
}

/** Reads and checks everything, so that a fault shows before the first run and not hours later. */
export async function planStudies(
  sources: (string | Study)[],
  choices: StudyChoices & ProgressOptions,
): Promise<StudyPlan[]> {
  const inputs = new Inputs({ signal: choices.signal, onProgress: choices.onProgress });
  const read = new Map<string | DataSet, Omit<Table, 'cells'>>();

  async function readDataSet(given: string | DataSet): Promise<Omit<Table, 'cells'>> {
    const set = await findDataSet(given, choices.dataFolder);
    try {
      const folds = await readFolds(set, choices.folds, choices);
      await inputs.catalog(set.terminology, folds[0].train);
      return { set, folds };
    } catch (error) {
      const { code, message } = asObstacle(error, typeof given === 'string' ? ['NOT_FOUND'] : []);
      const advice = `${describeLayout(set)} Name the folder that holds it with dataFolder (--data-folder).`;
      return { set, folds: [], obstacle: new BertmcnError(code, `${message} ${advice}`) };
    }
  }

  async function planCell(
    { set, folds }: Omit<Table, 'cells'>,
    variant: Variant,
    seeds: number[],
  ): Promise<Cell> {
    const runs: Cell['runs'] = [];
    try {
      const method = await methodOf(variant.options, set.task);
      for (const fold of folds) {
        for (const seed of new Set(seeds)) {
          runs.push({ run: await planRun({ set, fold, options: variant.options, method, seed }, inputs) });
        }
      }
      return { variant, runs };
    } catch (error) {
      return { variant, runs: [], obstacle: asObstacle(error) };
    }
  }

  const plans: StudyPlan[] = [];
  for (const { study, variants } of await openStudies(sources, choices)) {
    const dataSets = choices.dataSets ?? study.dataSets;
    if (!dataSets) {
      throw new BertmcnError(
        'INVALID_OPTION',
        `experiment: ${study.title} names no data. Give dataSets (--data).`,
      );
    }
    const tables: Table[] = [];
    for (const given of dataSets) {
      const data = read.get(given) ?? (await readDataSet(given));
      read.set(given, data);
      const cells: Cell[] = [];
      for (const variant of variants)
        cells.push(await planCell(data, variant, choices.seeds ?? study.seeds ?? [1]));
      tables.push({ ...data, cells });
    }
    plans.push({ study, tables });
  }
  return plans;
}
