import { axisFigures } from './axis-figures.js';
import type { Block, Document } from './document.js';
import { confusionTable, curves } from './figures.js';
import type { DataSetReport, ExperimentReport, VariantReport } from './summary.js';
import {
  comparisonTable,
  optionsTable,
  overlapTable,
  resultsTable,
  runsTable,
  SIGNIFICANCE,
  sharedEncoder,
} from './tables.js';

/** A table with more comparisons than this starts collapsed. */
const MAX_OPEN_COMPARISONS = 10;

const HOW_TO_READ =
  'Accuracy is how often the first candidate is right, in percent: the mean of the runs ± their standard deviation. ' +
  'A test phrase is seen if the run was trained on it, ignoring case and spacing; those two columns pool the runs.';

const HOW_TESTS_WORK =
  "Each line compares two variants on the test rows that both were scored on, by the exact sign test (McNemar's, with one seed). " +
  `They differ if p is below ${SIGNIFICANCE} after Holm's correction for all the lines. ` +
  'The test covers the chance in the choice of rows, and not that between seeds. A repeated phrase counts as several rows.';

/** One line for each reason, with all the variants that it stopped. */
function reasonsNotRun(variants: Pick<VariantReport, 'name' | 'notRun'>[]): Block[] {
  const byReason = new Map<string, string[]>();
  for (const { name, notRun } of variants)
    if (notRun) byReason.set(notRun, [...(byReason.get(notRun) ?? []), name]);
  if (byReason.size === 0) return [];
  const rows = [...byReason].map(([reason, names]) => [names.join('; '), reason]);
  const table = { columns: ['Variants', 'Reason'], rows, numbersFrom: 2 };
  return [{ summary: 'What was not run, and why', blocks: [table] }];
}

function comparisonBlocks({ comparisons, task }: DataSetReport): Block[] {
  if (comparisons.length === 0) return [];
  const differing = comparisons.filter(({ adjustedP }) => adjustedP < SIGNIFICANCE).length;
  const title = `Paired tests: ${differing} of ${comparisons.length} show a difference`;
  const note = task === 'tag' ? ' A row is a text, and is right if all its entities are.' : '';
  const blocks = [{ paragraph: HOW_TESTS_WORK + note }, comparisonTable(comparisons)];
  return comparisons.length > MAX_OPEN_COMPARISONS
    ? [{ summary: title, blocks }]
    : [{ heading: title, level: 4 }, ...blocks];
}

function dataSetBlocks(set: DataSetReport, prefix: string): Block[] {
  const encoder = sharedEncoder(set);
  const opening: Block[] = [{ heading: encoder ? `${set.name}, with ${encoder}` : set.name, level: 3 }];
  if (set.notRun) return [...opening, { paragraph: `Not run. ${set.notRun}` }];
  const done = set.variants.filter(({ runs }) => runs.length > 0);
  const models = done.map((variant) => ({
    ...variant,
    histories: variant.runs.map(({ history }) => history),
  }));
  const confused = done.flatMap((variant): Block[] => [
    { heading: variant.name, level: 4 },
    confusionTable(variant),
  ]);
  const findings: Block[] = [
    { figures: [...axisFigures(set, prefix), ...curves(models, prefix)] },
    ...comparisonBlocks(set),
    ...(set.task === 'tag'
      ? []
      : [{ summary: `The most confused ${set.task === 'pairs' ? 'labels' : 'concepts'}`, blocks: confused }]),
    { summary: 'Every run', blocks: [runsTable(set)] },
  ];
  return [
    ...opening,
    ...(set.source ? [{ paragraph: set.source }] : []),
    resultsTable(set),
    ...reasonsNotRun(set.variants),
    ...(done.length > 0 ? findings : []),
    { summary: 'Overlap of train and test, in percent of the test rows', blocks: [overlapTable(set)] },
    { summary: 'Options', blocks: [optionsTable(set.variants)] },
  ];
}

export function experimentDocument({ version, studies }: ExperimentReport): Document {
  return {
    title: 'Experiment report',
    blocks: [
      { paragraph: `Made by bertmcn ${version}. ${HOW_TO_READ}` },
      ...studies.flatMap(({ title, description, dataSets }): Block[] => [
        { heading: title, level: 2 },
        ...(description ? [{ paragraph: description }] : []),
        ...dataSets.flatMap((set) => dataSetBlocks(set, `${title.split(':')[0]}-${set.name}-`)),
      ]),
    ],
  };
}
