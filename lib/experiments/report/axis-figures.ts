import { nameOf, showValue } from '../study/variants.js';
import type { Figure } from './document.js';
import { figureOf } from './figures.js';
import type { Series } from './plot.js';
import type { DataSetReport, VariantReport } from './summary.js';
import { metricOf } from './tables.js';

const LABELS: Record<string, string> = {
  freeze: 'frozen layers',
  trainShare: 'share of the training rows',
  learningRate: 'learning rate',
};

type Reading = (variant: VariantReport) => { y: number; spread?: number } | undefined;

/** Makes one line along `axis` for each combination of the other axes. */
function linesAlong(axis: string, variants: VariantReport[], alone: string, read: Reading): Series[] {
  const lines = new Map<string, Series>();
  for (const variant of variants) {
    const { [axis]: value, ...others } = variant.point;
    const name = [nameOf(others), alone].filter(Boolean).join(', ');
    const line = lines.get(name) ?? { name: name || 'Ours', points: [], dashed: alone !== '' };
    lines.set(name, line);
    const reading = read(variant);
    if (reading) line.points.push({ x: showValue(value), ...reading });
  }
  return [...lines.values()];
}

/** Accuracy and time along each numeric axis of a grid, such as the frozen layers or the share of the data. */
export function axisFigures(set: DataSetReport, prefix: string): Figure[] {
  const { variants } = set;
  const metric = metricOf(set);
  return Object.keys(variants[0].point).flatMap((axis) => {
    const values = [...new Set(variants.map(({ point }) => point[axis]))];
    if (!values.every((value) => typeof value === 'number' || value === false)) return [];
    const rank = (value: unknown) => (value === false ? -1 : Number(value));
    const sorted = variants.toSorted((a, b) => rank(a.point[axis]) - rank(b.point[axis]));
    const x = LABELS[axis] ?? axis;
    const categories = values.sort((a, b) => rank(a) - rank(b)).map(showValue);
    const ours = linesAlong(axis, sorted, '', ({ f1, accuracy }) => {
      const score = f1 ?? accuracy;
      return score ? { y: 100 * score.mean, spread: 100 * (score.deviation ?? 0) } : undefined;
    });
    const theirs = linesAlong(axis, sorted, 'Published', ({ published }) =>
      published === undefined ? undefined : { y: 100 * published },
    );
    const times = linesAlong(axis, sorted, '', ({ seconds }) =>
      seconds === null ? undefined : { y: seconds },
    );
    const scoreAxes = { x, y: `${metric}, %`, categories };
    const timeAxes = { x, y: 'Seconds', categories, fromZero: true };
    return [
      ...figureOf(`${prefix}${axis}`, `${metric} by ${x}`, [...ours, ...theirs], scoreAxes),
      ...figureOf(`${prefix}${axis}-time`, `Training time by ${x}`, times, timeAxes),
    ];
  });
}
