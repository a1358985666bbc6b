// The tables of one data set in a study.

import type { MeanAndDeviation } from '../metrics/statistics.js';
import { showValue } from '../study/variants.js';
import type { Comparison } from './comparisons.js';
import { type Block, points, signedPoints } from './document.js';
import { accuracyCell } from './figures.js';
import type { DataSetReport, VariantReport } from './summary.js';

export const SIGNIFICANCE = 0.05;

export function spreadCell(spread: MeanAndDeviation | null): string {
  if (!spread) return 'not run';
  return points(spread.mean, 2) + (spread.deviation === null ? '' : ` ± ${points(spread.deviation, 2)}`);
}

/** A table whose columns are the keys of its records. A column in which no record has anything is left out. */
function tableOf(records: Record<string, string>[]): { columns: string[]; rows: string[][] } {
  const columns = Object.keys(records[0] ?? {}).filter((column) => records.some((record) => record[column]));
  return { columns, rows: records.map((record) => columns.map((column) => record[column])) };
}

export function metricOf({ task }: Pick<DataSetReport, 'task'>): string {
  return task === 'tag' ? 'F1' : 'Accuracy';
}

/** The encoder that all the variants share, if their names do not already show it. */
export function sharedEncoder({ variants }: Pick<DataSetReport, 'variants'>): string | undefined {
  const [first, ...others] = new Set(variants.map(({ options }) => options.encoder));
  return others.length === 0 ? first : undefined;
}

export function resultsTable(set: DataSetReport): Block {
  const isPhrases = set.task === 'normalize';
  const foldsOf = ({ runs }: VariantReport) => [...new Set(runs.map(({ fold }) => fold))].join(' ');
  const records = set.variants.map((variant) => ({
    Variant: variant.name,
    'Word vectors': variant.vectors ?? '',
    [metricOf(set)]: spreadCell(variant.f1 ?? variant.accuracy),
    Published: points(variant.published, 2),
    Validation: variant.validation ? spreadCell(variant.validation) : '',
    'On folds': isPhrases ? foldsOf(variant) : '',
    Runs: isPhrases ? '' : String(variant.runs.length || ''),
    'Seen (rows)': isPhrases ? accuracyCell(variant.seen) : '',
    'Unseen (rows)': isPhrases ? accuracyCell(variant.unseen) : '',
    'Seconds a run': variant.seconds?.toFixed(0) ?? '',
    Parameters: variant.parameters?.toLocaleString('en') ?? '',
  }));
  const table = tableOf(records);
  return { ...table, numbersFrom: table.columns.indexOf(metricOf(set)) };
}

function probability(p: number): string {
  return p < 0.001 ? '<0.001' : p.toFixed(3);
}

export function comparisonTable(comparisons: Comparison[]): Block {
  const records = comparisons.map(({ first, second, difference, interval, gained, lost, p, adjustedP }) => ({
    From: first,
    To: second,
    Points: signedPoints(difference),
    '95% interval': interval.map(signedPoints).join(' to '),
    'Rows gained': String(gained),
    'Rows lost': String(lost),
    p: probability(p),
    'Holm p': probability(adjustedP),
    Differ: adjustedP < SIGNIFICANCE ? 'yes' : 'not shown',
  }));
  return { ...tableOf(records), numbersFrom: 2, numbersTo: 8 };
}

export function overlapTable({ folds }: DataSetReport): Block {
  const rows = folds.map(({ fold, train, test, seen, contradicted, unseenConcept }) => [
    ...[fold, train, test].map(String),
    ...[seen, contradicted, unseenConcept].map((count) => `${points(count / test)} (${count})`),
  ]);
  const shares = ['Phrase is in train', 'Only with other concepts', 'Concept is not in train'];
  return { columns: ['Fold', 'Train rows', 'Test rows', ...shares], rows, numbersFrom: 0 };
}

export function runsTable({ variants, task }: DataSetReport): Block {
  const records = variants.flatMap(({ name, runs }) =>
    runs.map((run) => ({
      Variant: name,
      Fold: String(run.fold),
      Seed: String(run.seed),
      [metricOf({ task })]: points(run.f1 ?? run.accuracy, 2),
      'Seen (rows)': accuracyCell(run.seen),
      'Unseen (rows)': accuracyCell(run.unseen),
      Seconds: run.seconds.toFixed(0),
      Device: run.device === 'cpu' ? `cpu × ${run.threads}` : run.device,
      Predictions: run.predictions,
    })),
  );
  const table = tableOf(records);
  return { ...table, numbersFrom: 1, numbersTo: table.columns.indexOf('Device') };
}

/** First the options that all variants share, then each one's own. */
export function optionsTable(variants: VariantReport[]): Block {
  const listed = variants.map(({ options }) =>
    Object.entries(options).map(([name, value]) => `${name} ${showValue(value)}`),
  );
  const shared = listed[0].filter((option) => listed.every((options) => options.includes(option)));
  const own = variants.map(({ name }, at) => [
    name,
    listed[at].filter((option) => !shared.includes(option)).join(', '),
  ]);
  const rows = [['All', shared.join(', ') || 'the defaults'], ...own.filter(([, options]) => options !== '')];
  return { columns: ['Variant', 'Options'], rows, numbersFrom: 2 };
}
