import { join } from 'node:path';
import {
  type DataSet,
  type ExperimentOptions,
  type ExperimentReport,
  experiment,
} from '../../../experiments/index.js';
import { metricOf, sharedEncoder, spreadCell } from '../../../experiments/report/tables.js';
import { experimentOnWorkers } from '../../../queue/index.js';
import type { Context } from '../../context.js';
import { refuseFlags, split } from '../../flags/values.js';
import { withSetup } from '../../shared/models.js';
import { type QueueFlags, takeQueue } from '../../shared/workers.js';
import { align, printable } from '../../terminal/text.js';

const DATA_FLAGS = [
  ...['task', 'data', 'test', 'validation', 'terminology', 'foldCount', 'split'],
  ...['textColumn', 'conceptColumn', 'nameColumn', 'delimiter', 'encoding', 'sheet', 'header'],
] as (keyof DataSet)[];

type ExperimentFlags = ExperimentOptions & Partial<DataSet> & QueueFlags & { json?: boolean };

function reportText({ studies }: ExperimentReport, output: string): string[] {
  const tables = studies.flatMap(({ title, dataSets }) =>
    dataSets.flatMap(({ name, task, variants, notRun }) => {
      const hasPublished = variants.some(({ published }) => published !== undefined);
      const rows = variants.map((variant) => [
        `  ${printable(variant.name)}`,
        spreadCell(variant.f1 ?? variant.accuracy),
        String(variant.runs.length),
        variant.published === undefined ? '' : (100 * variant.published).toFixed(2),
      ]);
      const header = ['', `${metricOf({ task })}, %`, 'Runs', hasPublished ? 'Published' : ''];
      return [
        printable(`${title} (${[name, sharedEncoder({ variants }) ?? []].flat().join(', with ')})`),
        ...(notRun ? ['  not run'] : align([header, ...rows], [2, 3])),
        '',
      ];
    }),
  );
  return [...tables, `Report: ${join(output, 'report.html')}, also as .md and .json`];
}

export async function action(context: Context, studies: string[], { json, ...flags }: ExperimentFlags) {
  const [queue, rest] = takeQueue(context, flags, true);
  const [own, options] = split(rest, DATA_FLAGS);
  if (!own.data) refuseFlags(own, 'describes your own data. Give --data too.');
  const dataSets = own.data ? [...(options.dataSets ?? []), { ...own, data: own.data }] : options.dataSets;
  const study = studies.length > 0 ? studies : undefined;
  const settings = { ...options, study, dataSets, ...context.progress };
  const report = await (queue
    ? experimentOnWorkers({ ...settings, ...queue })
    : withSetup(context, () => experiment(settings)));
  await context.print(json ? [JSON.stringify(report)] : reportText(report, options.output));
}
