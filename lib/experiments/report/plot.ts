import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';
import { escapeMarkup, plain } from './document.js';

export interface Series {
  name: string;
  /** `spread` draws a bar that far above and below. */
  points: { x: number | string; y: number; spread?: number }[];
  /** Draws a dashed line, as for published results. */
  dashed?: boolean;
}

export interface Axes {
  x: string;
  y: string;
  /** Evenly spaced values, in this order, in place of a numeric scale. */
  categories?: string[];
  fromZero?: boolean;
  /** Labels only this many of the categories, evenly spread. */
  maxLabels?: number;
}

export interface Bar {
  label: string;
  value: number;
  interval: [number, number];
  /** Draws it in grey, as for a baseline. */
  isMuted?: boolean;
}

export const SVG_START =
  '<svg xmlns="http://www.w3.org/2000/svg" role="img" font-family="system-ui, sans-serif" font-size="11" fill="currentColor" color="#1c2025"';
const SIZE = { width: 520, height: 300 };
const LEGEND = { row: 17, letter: 6.2, swatch: 26, margin: 12, longest: 70 };
const COLOURS = [
  ...['#4269d0', '#e8871a', '#2f9e5b', '#d6404e', '#8d5fd3'],
  ...['#1aa6b7', '#9c6b4e', '#e26fb0', '#7d8a1c', '#6b7280'],
  ...['#1d3478', '#efc018', '#86d19b', '#7f1d27', '#c9b1f0'],
];
/** A plot has at most one line per colour. */
export const MAX_SERIES = COLOURS.length;
const BARS = { row: 20, longest: 46, colour: '#8fa8e6', muted: '#c3c8cf' };
const DASHES = '5 4';
/** With more points than this, a line has no dots. */
const MAX_DOTS = 25;

function shorten(text: string, longest: number): string {
  const letters = [...plain(text)];
  return letters.slice(0, longest).join('') + (letters.length > longest ? '…' : '');
}

/** Plot's own legends are HTML, which a standalone SVG cannot hold. */
function legendOf(series: Series[], top: number): { markup: string; height: number } {
  let [x, y] = [LEGEND.margin, top + LEGEND.row];
  const entries = series.map(({ name, dashed }, index) => {
    const label = shorten(name, LEGEND.longest);
    const width = LEGEND.swatch + LEGEND.letter * [...label].length + LEGEND.margin;
    if (x > LEGEND.margin && x + width > SIZE.width) [x, y] = [LEGEND.margin, y + LEGEND.row];
    const stroke = `stroke="${COLOURS[index]}" stroke-width="3"${dashed ? ` stroke-dasharray="${DASHES}"` : ''}`;
    const entry = `<path d="M${x.toFixed(0)} ${y - 4}h20" ${stroke}/><text x="${(x + LEGEND.swatch).toFixed(0)}" y="${y}">${escapeMarkup(label)}</text>`;
    x += width;
    return entry;
  });
  return { markup: entries.join(''), height: y + LEGEND.row / 2 - top };
}

/** A standalone SVG on white, with its legend. */
function draw(options: Plot.PlotOptions & { height: number }, series: Series[], label: string): string {
  const { document } = parseHTML('<!doctype html><html><body></body></html>');
  const plot = Plot.plot({ document, width: SIZE.width, ...options });
  const legend = series.length > 1 ? legendOf(series, options.height) : { markup: '', height: 0 };
  const [width, height] = [SIZE.width, Math.ceil(options.height + legend.height)];
  const marks = [...plot.children]
    .filter(({ tagName }) => tagName.toLowerCase() !== 'style')
    .map(({ outerHTML }) => outerHTML);
  const frame = `width="${width}" height="${height}" viewBox="0 0 ${width} ${height}"`;
  return (
    `${SVG_START} ${frame}><title>${escapeMarkup(label)}</title>` +
    `<rect width="${width}" height="${height}" fill="#fff"/>` +
    `<g text-anchor="middle">${marks.join('').replace(/ aria-label="[^"]*"/g, '')}</g>${legend.markup}</svg>\n`
  );
}

export function linePlot(all: Series[], axes: Axes): string {
  const series = all.slice(0, MAX_SERIES);
  const marks = series.flatMap(({ points, dashed }, index) => {
    const colour = COLOURS[index];
    const spreads = points.flatMap(({ x, y, spread }) =>
      spread ? { x, low: y - spread, high: y + spread } : [],
    );
    const strokeDasharray = dashed ? DASHES : undefined;
    return [
      Plot.line(points, { x: 'x', y: 'y', stroke: colour, strokeWidth: 2, strokeDasharray }),
      spreads.length > 0 ? Plot.ruleX(spreads, { x: 'x', y1: 'low', y2: 'high', stroke: colour }) : null,
      points.length <= MAX_DOTS ? Plot.dot(points, { x: 'x', y: 'y', fill: colour, r: 3 }) : null,
    ];
  });
  const xs = [...new Set(series.flatMap(({ points }) => points.map(({ x }) => x)))];
  const whole = xs.length <= 12 && xs.every(Number.isInteger) ? { ticks: xs, tickFormat: 'd' } : {};
  const { categories, maxLabels } = axes;
  const ticks =
    maxLabels && categories?.filter((_, at) => at % Math.ceil(categories.length / maxLabels) === 0);
  const scale = categories ? { type: 'point' as const, domain: categories, ...(ticks && { ticks }) } : whole;
  const x = { label: plain(axes.x), labelAnchor: 'center' as const, labelArrow: false, ...scale };
  const y = { label: plain(axes.y), labelArrow: false, grid: true, nice: true, zero: axes.fromZero };
  const margins = { marginTop: 26, marginBottom: 38, marginLeft: 44 };
  return draw({ height: SIZE.height, ...margins, x, y, marks }, series, `${axes.y} by ${axes.x}`);
}

/** Horizontal bars in the order given, each with its interval as a line. `label` names their axis. */
export function barPlot(bars: Bar[], label: string): string {
  const labels = bars.map((bar) => shorten(bar.label, BARS.longest));
  const y = (_: Bar, index: number) => index;
  const marks = [
    Plot.barX(bars, { x: 'value', y, fill: ({ isMuted }: Bar) => (isMuted ? BARS.muted : BARS.colour) }),
    Plot.ruleY(bars, { y, x1: ({ interval }: Bar) => interval[0], x2: ({ interval }: Bar) => interval[1] }),
  ];
  const marginLeft = LEGEND.margin + LEGEND.letter * Math.max(...labels.map(({ length }) => length));
  const options = {
    ...{ height: 46 + BARS.row * bars.length, marginTop: 6, marginBottom: 40, marginLeft, marks },
    x: { label: plain(label), labelAnchor: 'center' as const, labelArrow: false, grid: true, nice: true },
    y: { label: null, tickSize: 0, tickFormat: (index: number) => labels[index], padding: 0.25 },
  };
  return draw(options, [], label);
}

/** Dots on axes that mean nothing, as in a projection. */
export function scatterPlot(all: Series[], label: string): string {
  const series = all.slice(0, MAX_SERIES);
  const marks = series.map(({ points }, index) =>
    Plot.dot(points, { x: 'x', y: 'y', fill: COLOURS[index], fillOpacity: 0.8, r: 2.2 }),
  );
  const scale = { axis: null, round: true };
  return draw({ height: 420, margin: 10, x: scale, y: scale, marks }, series, label);
}
