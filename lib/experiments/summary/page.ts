import { append } from '../../data/multimap.js';
import { PACKAGE } from '../../package.js';
import { type Block, type Document, type Figure, plain, points } from '../report/document.js';
import { type Bar, barPlot, linePlot, type Series } from '../report/plot.js';
import { writeReport } from '../report/write.js';
import type { Share, Summary } from './types.js';
import {
  count,
  countedSentence,
  labelsOf,
  leftOutRows,
  MEASURES,
  qualityRows,
  shownQuality,
} from './wording.js';

export { checkReportFile } from '../report/write.js';

/** What the page says of how the summary was made. */
export interface Method {
  data?: string;
  baseline?: string;
  /** What the denominators are, and any rule for several ancestors. */
  rules: string[];
}

const SHOWN = { bars: 20, lines: 6, open: 25, rows: 1000, periods: 120 };

function barOf(label: string, { share, interval }: Share, isMuted = false): Bar {
  return { label, value: 100 * share, interval: [100 * interval[0], 100 * interval[1]], isMuted };
}

/** The values of the user's one own column, where they are dates or numbers, and so have an order to draw a line in. */
function periodsOf({ strata }: Summary): { column: string; values: string[] } | undefined {
  const [column, ...others] = Object.keys(strata[0]?.group ?? {});
  const values = strata.map(({ group }) => group[column]).filter(Boolean);
  const isOrdered = values.every((value) => /^(\d{4}(\D[\w .:/-]*)?|\d+)$/.test(value));
  const fits = others.length === 0 && values.length > 1 && values.length <= SHOWN.periods;
  return fits && isOrdered ? { column, values } : undefined;
}

function trend(
  summary: Summary,
  name: string,
  caption: string,
  seriesOf: (column: string, values: string[]) => Series[],
): Figure[] {
  const periods = periodsOf(summary);
  const series = periods ? seriesOf(periods.column, periods.values) : [];
  if (!periods || series.length === 0) return [];
  const axes = {
    x: periods.column,
    y: '% of posts',
    categories: periods.values,
    maxLabels: 7,
    fromZero: true,
  };
  return [{ name, caption: `${caption}, by ${periods.column}`, svg: linePlot(series, axes) }];
}

/** A line for each of the commonest groups. A period with no row has no point under a drug, and otherwise zero. */
function countSeries(summary: Summary, column: string, periods: string[]): Series[] {
  const lines = new Map<string, Summary['rows']>();
  for (const row of summary.rows) append(lines, JSON.stringify({ ...row.group, [column]: '' }), row);
  const total = (rows: Share[]) => rows.reduce((sum, { posts }) => sum + posts, 0);
  const isUnderDrug = summary.columns.includes('drug_id') && summary.by.length > 2;
  const commonest = [...lines.values()].sort((a, b) => total(b) - total(a)).slice(0, SHOWN.lines);
  return commonest.map((rows) => ({
    name:
      labelsOf(summary, rows[0])
        .filter((_, at) => summary.by[at] !== column)
        .join(' · ') || 'Counted',
    points: periods.flatMap((x) => {
      const row = rows.find(({ group }) => group[column] === x);
      return !row && isUnderDrug ? [] : { x, y: 100 * (row?.share ?? 0) };
    }),
  }));
}

function countBlocks(summary: Summary): Block[] {
  const { columns, rows } = summary;
  if (rows.length === 0) return [{ paragraph: 'No mention was counted.' }];
  const commonest = new Set(rows.toSorted((a, b) => b.posts - a.posts).slice(0, SHOWN.rows));
  const top = new Set([...commonest].slice(0, SHOWN.bars));
  const bars = rows
    .filter((row) => top.has(row))
    .map((row) => barOf(labelsOf(summary, row).join(' · '), row));
  const caption = `${top.size < rows.length ? `The ${top.size} groups with most posts` : 'Every group'}, with 95% intervals`;
  const table = {
    columns: [...columns, 'Posts', 'Of', '%', '95% interval', 'Mentions'],
    rows: rows
      .filter((row) => commonest.has(row))
      .map(({ group, posts, ofPosts, share, interval, mentions }) => [
        ...columns.map((column) => group[column]),
        ...[
          count(posts),
          count(ofPosts),
          points(share),
          interval.map((end) => points(end)).join(' to '),
          count(mentions),
        ],
      ]),
    numbersFrom: columns.length,
  };
  const all = `${count(rows.length)} groups`;
  const title =
    commonest.size < rows.length ? `The ${count(commonest.size)} with most posts, of ${all}` : `All ${all}`;
  const lines = trend(summary, 'trend', 'The commonest', (column, periods) =>
    countSeries(summary, column, periods),
  );
  return [
    { figures: [{ name: 'counts', caption, svg: barPlot(bars, '% of posts') }, ...lines] },
    rows.length > SHOWN.open ? { summary: title, blocks: [table] } : table,
  ];
}

function qualityBlocks(summary: Summary, method: Method): Block[] {
  const quality = shownQuality(summary);
  const bars = quality.flatMap(({ measure, baseline, ...share }) => [
    barOf(MEASURES[measure], share),
    ...(baseline ? [barOf(`${MEASURES[measure]}, baseline`, baseline, true)] : []),
  ]);
  const lines = trend(summary, 'quality-trend', 'Unsure and empty posts', (column, periods) =>
    quality.flatMap(({ measure, baseline }) => {
      const strata = summary.strata.filter(({ group }) => group[column]);
      const shares = strata.map((one) => ({ x: one.group[column], y: (100 * one[measure]) / one.posts }));
      const level = baseline && periods.map((x) => ({ x, y: 100 * baseline.share }));
      const name = MEASURES[measure];
      return [
        { name, points: shares },
        ...(level ? [{ name: `${name}, baseline`, points: level, dashed: true }] : []),
      ];
    }),
  );
  const before = quality[0].baseline;
  const comparison = before
    ? `The baseline is ${method.baseline ?? 'other data'}, with ${count(before.ofPosts)} posts. Drift is a change whose interval leaves out zero: the posts or the model have changed, so check a fresh sample.`
    : 'No baseline was given.';
  const [columns, ...rows] = qualityRows(summary);
  return [
    {
      paragraph: `An unsure post has a mention that nobody has coded yet. In an empty one, nothing was found. ${comparison}`,
    },
    { columns, rows, numbersFrom: 1, numbersTo: 5 },
    {
      figures: [
        {
          name: 'quality',
          caption: 'Unsure and empty posts, with 95% intervals',
          svg: barPlot(bars, '% of posts'),
        },
        ...lines,
      ],
    },
  ];
}

function summaryDocument(summary: Summary, method: Method): Document {
  const { by, modelIds, warnings } = summary;
  const models = modelIds.length > 0 ? ` The codes are from model ${modelIds.join(', ')}.` : '';
  const [columns, ...rows] = leftOutRows(summary);
  return {
    title: method.data ? `Summary of ${plain(method.data)}` : 'Summary',
    blocks: [
      { paragraph: `${countedSentence(summary)}${models} Made by bertmcn ${PACKAGE.version}.` },
      ...warnings.map((warning) => ({ paragraph: `Warning: ${warning}` })),
      { heading: `Posts by ${by.join(' and ')}`, level: 2 },
      { paragraph: ['A post counts once in each group.', ...method.rules].join(' ') },
      ...countBlocks(summary),
      {
        paragraph:
          'These are shares of posts, not of patients. The intervals allow for chance, and not for wrong or missed codes.',
      },
      { heading: 'What was left out', level: 2 },
      rows.length > 0 ? { columns, rows, numbersFrom: 1 } : { paragraph: 'Nothing.' },
      { heading: 'Unsure and empty posts', level: 2 },
      ...qualityBlocks(summary, method),
    ],
  };
}

export function writeSummaryPage(file: string, summary: Summary, method: Method): Promise<void> {
  return writeReport(file, summaryDocument(summary, method), { version: PACKAGE.version, ...summary });
}
