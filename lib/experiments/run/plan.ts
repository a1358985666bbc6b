import { BertmcnError, type ErrorCode, invalidCall, msg, option, sourceOf } from '../../errors.js';
import type { ProgressOptions } from '../../progress.js';
import {
  type DataSet,
  describeLayout,
  findDataSet,
  type NamedDataSet,
  readFolds,
} from '../data/data-sets.js';
import type { Fold } from '../data/folds.js';
import { type Grid, openStudy, type Study } from '../study/study.js';
import { listVariants, type Variant } from '../study/variants.js';
import { methodOf, planRun } from './identity.js';
import { Inputs } from './inputs.js';
import type { Run, RunResult } from './types.js';

/** The parts of a study that a caller may override. */
export interface StudyOverrides {
  /** Replaces the study's data sets. */
  dataSets?: (string | DataSet)[];
  /** The folder that the data sets' relative paths start from. Default: the working folder. */
  dataFolder?: string;
  /** Runs only the folds with these numbers. Folds made from one file are numbered from 0. */
  folds?: number[];
  /** Replaces the study's seeds. */
  seeds?: number[];
  /** Adds axes to the study's grid, or replaces them. One value sets an option for every run. */
  grid?: Grid;
  /** Runs only the variants with these names. */
  variants?: string[];
}

/** The runs of one variant on one data set. */
export interface VariantPlan {
  variant: Variant;
  runs: { run: Run; result?: RunResult }[];
  /** Why some or all of its runs could not be done. */
  skipReason?: BertmcnError;
}

interface LoadedDataSet {
  set: NamedDataSet;
  folds: Fold[];
  /** Why the data set could not be read. */
  skipReason?: BertmcnError;
}

export interface DataSetPlan extends LoadedDataSet {
  variantPlans: VariantPlan[];
}

export interface StudyPlan {
  study: Study;
  dataSetPlans: DataSetPlan[];
}

/** Errors that skip one variant and let the others run: its checkpoint is unavailable. */
export const UNAVAILABLE_CODES: ErrorCode[] = ['NOT_FOUND', 'DOWNLOAD_FAILED', 'BAD_CHECKPOINT'];

/** Returns the error if its code is one of `codes`, and rethrows any other. */
export function asSkipReason(error: unknown, codes = UNAVAILABLE_CODES): BertmcnError {
  if (error instanceof BertmcnError && codes.includes(error.code)) return error;
  throw error;
}

async function openStudies(sources: (string | Study)[], overrides: StudyOverrides) {
  const opened = [];
  for (const source of sources) opened.push(await openStudy(source));
  const names = opened.flatMap(({ study }) => study.variants?.map(({ name }) => name) ?? []);
  const unknown = overrides.variants?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const known =
      names.length > 0 ? `The variants are: ${names.join(', ')}` : msg`Narrow a grid with ${option('grid')}`;
    throw invalidCall('experiment', msg`there is no variant '${unknown}'. ${known}.`, 'variants');
  }
  return opened.map(({ study, file }) => ({ study, variants: listVariants(study, overrides, file) }));
}

/** Reads and validates every input, so that a mistake shows before the first run and not hours later. */
export async function planStudies(
  sources: (string | Study)[],
  overrides: StudyOverrides & ProgressOptions,
): Promise<StudyPlan[]> {
  const inputs = new Inputs({ signal: overrides.signal, onProgress: overrides.onProgress });
  const read = new Map<string | DataSet, LoadedDataSet>();

  async function readDataSet(given: string | DataSet): Promise<LoadedDataSet> {
    const set = await findDataSet(given, overrides.dataFolder);
    try {
      const folds = await readFolds(set, overrides.folds, overrides);
      await inputs.catalog(set.terminology, folds[0].train);
      return { set, folds };
    } catch (error) {
      const missing = asSkipReason(error, typeof given === 'string' ? ['NOT_FOUND'] : []);
      const advice = msg`${describeLayout(set)} Name the folder that holds it with ${option('dataFolder')}.`;
      return {
        set,
        folds: [],
        skipReason: new BertmcnError(missing.code, msg`${sourceOf(missing)} ${advice}`),
      };
    }
  }

  async function planVariant({ set, folds }: LoadedDataSet, variant: Variant, seeds: number[]) {
    const runs: VariantPlan['runs'] = [];
    try {
      const method = await methodOf(variant.options, set.task);
      for (const fold of folds) {
        for (const seed of new Set(seeds)) {
          runs.push({ run: await planRun({ set, fold, options: variant.options, method, seed }, inputs) });
        }
      }
      return { variant, runs };
    } catch (error) {
      return { variant, runs: [], skipReason: asSkipReason(error) };
    }
  }

  const plans: StudyPlan[] = [];
  for (const { study, variants } of await openStudies(sources, overrides)) {
    const dataSets = overrides.dataSets ?? study.dataSets;
    const advice = msg`Give ${option('dataSets')}, or a data set's ${option('data')}.`;
    if (!dataSets) throw invalidCall('experiment', msg`${study.title} names no data. ${advice}`);
    const dataSetPlans: DataSetPlan[] = [];
    for (const given of dataSets) {
      const data = read.get(given) ?? (await readDataSet(given));
      read.set(given, data);
      const variantPlans: VariantPlan[] = [];
      for (const variant of variants)
        variantPlans.push(await planVariant(data, variant, overrides.seeds ?? study.seeds ?? [1]));
      dataSetPlans.push({ ...data, variantPlans });
    }
    plans.push({ study, dataSetPlans });
  }
  return plans;
}
