// The plots and tables that a study's report and one model's have in common.
import type { EpochRecord } from '../../progress.js';
import type { Analysis, SubsetAccuracy } from '../metrics/analysis.js';
import { meanOf } from '../metrics/statistics.js';
import { type Block, type Figure, points } from './document.js';
import { type Axes, linePlot, MAX_SERIES, type Series } from './plot.js';

/** A model, or a variant with the histories of all its runs. */
interface PlottedModel extends Analysis {
  name: string;
  histories: EpochRecord[][];
}

export function accuracyCell({ accuracy, examples }: SubsetAccuracy): string {
  return examples > 0 ? `${points(accuracy)} (${examples})` : '';
}

/** Each epoch's mean, over the runs that got that far. */
function byEpoch({ name, histories }: PlottedModel, read: (record: EpochRecord) => number | undefined) {
  const epochs = Math.max(0, ...histories.map(({ length }) => length));
  const means = Array.from({ length: epochs }, (_, index) => {
    const values = histories.flatMap((history) => (history[index] && read(history[index])) ?? []);
    return { x: index + 1, y: meanOf(values) };
  });
  return { name, points: means.filter(({ y }) => Number.isFinite(y)) };
}

export function figureOf(name: string, caption: string, all: Series[], axes: Axes): Figure[] {
  const series = all.filter((one) => one.points.length > 0);
  if (series.length === 0) return [];
  const cut = series.length > MAX_SERIES ? ` (the first ${MAX_SERIES} of ${series.length})` : '';
  return [{ name, caption: caption + cut, svg: linePlot(series, axes) }];
}

export function curves(models: PlottedModel[], prefix: string): Figure[] {
  const losses = models.map((subject) => byEpoch(subject, ({ loss }) => loss));
  const checks = models.map((subject) =>
    byEpoch(subject, ({ validation }) => validation && 100 * (validation.f1 ?? validation.accuracy)),
  );
  const metric = models.some(({ histories }) => histories[0]?.[0]?.validation?.f1 !== undefined)
    ? 'F1'
    : 'Accuracy';
  const risks = models.map(({ name, riskCoverage }) => ({
    name,
    points: riskCoverage.map(({ coverage, risk }) => ({ x: 100 * coverage, y: 100 * risk })),
  }));
  const lossAxes = { x: 'Epoch', y: 'Loss', fromZero: true };
  const checkAxes = { x: 'Epoch', y: `${metric}, %` };
  const riskAxes = { x: 'Phrases answered, %', y: 'Wrong answers, %', fromZero: true };
  return [
    ...figureOf(`${prefix}loss`, 'Learning curve: training loss', losses, lossAxes),
    ...figureOf(`${prefix}validation`, `Learning curve: ${metric} on validation`, checks, checkAxes),
    ...figureOf(`${prefix}risk`, 'Risk against coverage, the most confident phrases first', risks, riskAxes),
  ];
}

export function confusionTable({ confusions }: Analysis): Block {
  if (confusions.length === 0) return { paragraph: 'There were no errors.' };
  const show = (concept: Analysis['confusions'][number]['given']) => {
    if (concept === null) return 'No concept';
    return concept.name === concept.id ? concept.id : `${concept.name} (${concept.id})`;
  };
  return {
    columns: ['Expected', 'Given', 'Rows'],
    rows: confusions.map(({ expected, given, count }) => [show(expected), show(given), String(count)]),
    numbersFrom: 2,
  };
}
