import { PACKAGE } from '../../package.js';
import type { EpochRecord } from '../../progress.js';
import type { Task } from '../../tasks/index.js';
import { measureOverlap, type Overlap } from '../data/folds.js';
import { type Analysis, accuracyOf, analyse } from '../metrics/analysis.js';
import { type MeanAndDeviation, meanAndDeviation, meanOf } from '../metrics/statistics.js';
import type { DataSetPlan, StudyPlan, VariantPlan } from '../run/plan.js';
import { predictionsFile } from '../run/store.js';
import type { RunOptions } from '../study/run-options.js';
import type { Study } from '../study/study.js';
import { publishedFor, type Variant } from '../study/variants.js';
import { type Comparison, compareVariants } from './comparisons.js';

export interface RunReport extends Pick<Analysis, 'seen' | 'unseen'> {
  fold: number;
  seed: number;
  accuracy: number;
  f1?: number;
  validation?: number;
  parameters?: number;
  /** The training time. */
  seconds: number;
  device: string;
  threads: number;
  history: EpochRecord[];
  /** The path of its table of predictions, relative to the output folder. */
  predictions: string;
}

/** Accuracies are fractions. The analysis pools the rows of all its runs. */
export interface VariantReport extends Analysis, Pick<Variant, 'name' | 'point'> {
  options: RunOptions;
  /** Accuracy over its runs, or `null` if there are none. For a tagger, the share of texts that are wholly right. */
  accuracy: MeanAndDeviation | null;
  /** A tagger's F1 over entities. */
  f1?: MeanAndDeviation;
  /** For a tagger or a pair classifier: the best epochs' F1 or accuracy on the validation data. */
  validation?: MeanAndDeviation;
  parameters?: number;
  published?: number;
  /** The mean training time of a run. */
  seconds: number | null;
  /** Where a baseline's word vectors came from. */
  vectors?: string;
  /** Why some or all of its runs are missing. */
  notRun?: string;
  runs: RunReport[];
}

export interface DataSetReport {
  name: string;
  task: Task;
  source?: string;
  /** Why it could not be read. */
  notRun?: string;
  folds: (Overlap & { fold: number })[];
  variants: VariantReport[];
  comparisons: Comparison[];
}

export interface StudyReport extends Pick<Study, 'title' | 'description'> {
  dataSets: DataSetReport[];
}

/** What `report.json` holds. It has none of the phrases. */
export interface ExperimentReport {
  /** The version of bertmcn that wrote the report. */
  version: string;
  studies: StudyReport[];
}

function summarizeVariant(study: Study, dataSetPlan: DataSetPlan, variantPlan: VariantPlan): VariantReport {
  const { set, folds, skipReason } = dataSetPlan;
  const done = variantPlan.runs.flatMap(({ run, result }) => (result ? { run, result } : []));
  const runs = done.map(({ run, result: { outcomes, vectors, ...details } }) => ({
    fold: run.fold.number,
    seed: run.seed,
    accuracy: accuracyOf(outcomes).accuracy ?? 0,
    seen: accuracyOf(outcomes.filter(({ seen }) => seen)),
    unseen: accuracyOf(outcomes.filter(({ seen }) => !seen)),
    ...details,
    predictions: predictionsFile(run.key),
  }));
  const nameOf = (id: string) =>
    done.map(({ run }) => run.catalog.terminology.get(id)?.name).find(Boolean) ??
    folds.map(({ test }) => test.names.get(id)).find(Boolean);
  const spreadOver = (score: 'f1' | 'validation') => {
    const values = runs.flatMap((run) => run[score] ?? []);
    return values.length > 0 ? meanAndDeviation(values) : undefined;
  };
  const pooled = done.flatMap(({ result }) => result.outcomes);
  const missing = variantPlan.runs.length - done.length;
  const waiting = missing > 0 ? `${missing} of its ${variantPlan.runs.length} runs are not done.` : undefined;
  return {
    name: variantPlan.variant.name,
    point: variantPlan.variant.point,
    options: variantPlan.variant.options,
    accuracy: runs.length > 0 ? meanAndDeviation(runs.map(({ accuracy }) => accuracy)) : null,
    f1: spreadOver('f1'),
    validation: spreadOver('validation'),
    parameters: runs[0]?.parameters,
    published: publishedFor(study, set.name, variantPlan.variant),
    seconds: runs.length > 0 ? meanOf(runs.map(({ seconds }) => seconds)) : null,
    vectors: done[0]?.result.vectors,
    notRun: (skipReason ?? variantPlan.skipReason)?.message ?? waiting,
    ...analyse(pooled, nameOf),
    ...(set.task === 'tag' && { confusions: [] }),
    runs,
  };
}

async function summarizeDataSet(study: Study, dataSetPlan: DataSetPlan): Promise<DataSetReport> {
  const { set, skipReason, variantPlans } = dataSetPlan;
  const folds: DataSetReport['folds'] = [];
  for (const fold of dataSetPlan.folds) folds.push({ fold: fold.number, ...(await measureOverlap(fold)) });
  const variants = variantPlans.map((variantPlan) => summarizeVariant(study, dataSetPlan, variantPlan));
  const comparisons = compareVariants(variantPlans);
  const { name, task = 'normalize', source } = set;
  return { name, task, source, notRun: skipReason?.message, folds, variants, comparisons };
}

export async function summarize(plans: StudyPlan[]): Promise<ExperimentReport> {
  const studies: StudyReport[] = [];
  for (const { study, dataSetPlans } of plans) {
    const dataSets: DataSetReport[] = [];
    for (const dataSetPlan of dataSetPlans) dataSets.push(await summarizeDataSet(study, dataSetPlan));
    studies.push({ title: study.title, description: study.description, dataSets });
  }
  return { version: PACKAGE.version, studies };
}
