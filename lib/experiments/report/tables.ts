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

/** Leaves out the columns in which no row has anything. */
function tableOf(columns: string[], rows: string[][], numbersFrom: number): Block {
  const used = columns.map((_, at) => rows.some((cells) => cells[at] !== ''));
  const keep = (cells: string[]) => cells.filter((_, at) => used[at]);
  return {
    columns: keep(columns),
    rows: rows.map(keep),
    numbersFrom: used.slice(0, numbersFrom).filter(Boolean).length,
  };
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
  const rows = set.variants.map((variant) => [
    variant.name,
    variant.vectors ?? '',
    spreadCell(variant.f1 ?? variant.accuracy),
    points(variant.published, 2),
    variant.validation ? spreadCell(variant.validation) : '',
    isPhrases
      ? [...new Set(variant.runs.map(({ fold }) => fold))].join(' ')
      : String(variant.runs.length || ''),
    isPhrases ? accuracyCell(variant.seen) : '',
    isPhrases ? accuracyCell(variant.unseen) : '',
    variant.seconds?.toFixed(0) ?? '',
    variant.parameters?.toLocaleString('en') ?? '',
  ]);
  const scores = [
    metricOf(set),
    'Published',
    'Validation',
    isPhrases ? 'On folds' : 'Runs',
    'Seen (rows)',
    'Unseen (rows)',
  ];
  return tableOf(['Variant', 'Word vectors', ...scores, 'Seconds a run', 'Parameters'], rows, 2);
}

function probability(p: number): string {
  return p < 0.001 ? '<0.001' : p.toFixed(3);
}

export function comparisonTable(comparisons: Comparison[]): Block {
  const rows = comparisons.map(({ first, second, difference, interval, gained, lost, p, adjustedP }) => [
    first,
    second,
    signedPoints(difference),
    interval.map(signedPoints).join(' to '),
    String(gained),
    String(lost),
    probability(p),
    probability(adjustedP),
    adjustedP < SIGNIFICANCE ? 'yes' : 'not shown',
  ]);
  const columns = [
    'From',
    'To',
    'Points',
    '95% interval',
    'Rows gained',
    'Rows lost',
    'p',
    'Holm p',
    'Differ',
  ];
  return { columns, rows, numbersFrom: 2, numbersTo: 8 };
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
  const rows = variants.flatMap(({ name, runs }) =>
    runs.map((run) => [
      name,
      String(run.fold),
      String(run.seed),
      points(run.f1 ?? run.accuracy, 2),
      accuracyCell(run.seen),
      accuracyCell(run.unseen),
      run.seconds.toFixed(0),
      run.device === 'cpu' ? `cpu × ${run.threads}` : run.device,
      run.predictions,
    ]),
  );
  const columns = [
    'Variant',
    'Fold',
    'Seed',
    metricOf({ task }),
    'Seen (rows)',
    'Unseen (rows)',
    'Seconds',
    'Device',
    'Predictions',
  ];
  return { columns, rows, numbersFrom: 1, numbersTo: 7 };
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
