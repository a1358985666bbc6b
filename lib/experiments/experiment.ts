import { join } from 'node:path';
import { z } from 'zod';
import { exists } from '../io/files.js';
import { type DeviceOptions, deviceOptionsShape } from '../model/device.js';
import { parseOptions, progressOptionsShape } from '../options.js';
import { type ProgressOptions, warningOnce } from '../progress.js';
import { dataSetsSchema } from './data/data-sets.js';
import { experimentDocument } from './report/experiment-document.js';
import { type ExperimentReport, summarize } from './report/summary.js';
import { checkReportFile, REPORT_FORMATS, writeReport } from './report/write.js';
import { planStudies, type StudyOverrides } from './run/plan.js';
import { type Runner, runPlans } from './run/scheduler.js';
import { RunStore } from './run/store.js';
import { gridSchema, PAPER_STUDIES, type Study, seedsSchema } from './study/study.js';

export interface ExperimentOptions extends StudyOverrides, DeviceOptions, ProgressOptions {
  /** Built-in names, JSON files or objects. Default: all of the BertMCN paper's, or on your own data, `'cross-validation'`. */
  study?: string | Study | (string | Study)[];
  /** The folder for the runs and the report. Runs that it holds already are not done again. */
  output: string;
  /** Trains nothing, and reports the runs that are done. */
  reportOnly?: boolean;
}

export const experimentSchema = z.strictObject({
  study: z
    .custom<ExperimentOptions['study']>(
      (value) =>
        [value].flat().every((one) => one && ['string', 'object'].includes(typeof one)) &&
        [value].flat().length > 0,
      'expected a name, a path or a study, or several',
    )
    .optional(),
  output: z.string().min(1),
  reportOnly: z.boolean().optional(),
  dataSets: dataSetsSchema.optional(),
  dataFolder: z.string().min(1).optional(),
  folds: z.array(z.int().min(0)).min(1).optional(),
  seeds: seedsSchema.optional(),
  grid: gridSchema.optional(),
  variants: z.array(z.string()).min(1).optional(),
  ...deviceOptionsShape,
  ...progressOptionsShape,
});

/**
 * Trains and scores every variant of a study on every fold, and writes `report.html`, `report.md` and `report.json`.
 * A checkpoint or a built-in data set that cannot be had is listed as not run, unless nothing else can run either.
 *
 * @example
 * const report = await experiment({
 *   dataSets: [{ data: 'labelled.csv', foldCount: 5 }],
 *   grid: { head: ['concept', 'classifier'] },
 *   output: 'results',
 * });
 */
export async function experiment(options: ExperimentOptions): Promise<ExperimentReport> {
  return runExperiment(parseOptions('experiment', experimentSchema, options));
}

/** Does what `experiment` does, with options that have been validated, and optionally with the runs done elsewhere. */
export async function runExperiment(parsed: ExperimentOptions, runner?: Runner): Promise<ExperimentReport> {
  const settings = { ...parsed, ...warningOnce(parsed) };
  const hasOwnData = parsed.dataSets?.some((set) => typeof set !== 'string');
  const { study = hasOwnData ? 'cross-validation' : PAPER_STUDIES, output } = parsed;
  const reports = REPORT_FORMATS.map((format) => join(output, `report.${format}`));
  await RunStore.check(output);
  if (await exists(output)) for (const file of reports) await checkReportFile(file, 'experiment');
  const plans = await planStudies([study].flat(), settings);
  await runPlans(plans, new RunStore(output), settings, runner);
  const report = await summarize(plans);
  const document = experimentDocument(report);
  for (const file of reports) await writeReport(file, document, report);
  return report;
}
