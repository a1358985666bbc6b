import { basename } from 'node:path';
import { refuseSameFile } from '../data/tables/write.js';
import { invalidCall } from '../errors.js';
import { describe, requirePath } from '../options.js';
import { PACKAGE } from '../package.js';
import type { Examples } from '../tasks/index.js';
import {
  type EvaluateOptions,
  type Evaluation,
  Predictor,
  scorePredictions,
  wilsonInterval,
} from '../tasks/normalize/index.js';
import { analyse } from './metrics/analysis.js';
import { outcomesOf } from './metrics/outcomes.js';
import { type ModelReport, modelDocument } from './report/model-document.js';
import { checkReportFile, writeReport } from './report/write.js';

export interface ReportOptions extends EvaluateOptions {
  /** A `.html`, `.md` or `.json` file. It holds none of the phrases. */
  output: string;
}

export async function checkModelReport(output: string, data: Examples): Promise<void> {
  if (typeof data === 'string') await refuseSameFile(data, output);
  await checkReportFile(output, 'model');
}

/**
 * Evaluates a model as `model.evaluate` does, and writes a report with its plots.
 *
 * @example
 * const { accuracy } = await report(model, 'test.tsv', { output: 'report.html' });
 */
export async function report(model: Predictor, data: Examples, options: ReportOptions): Promise<Evaluation> {
  if (!(model instanceof Predictor))
    throw invalidCall('report', `expected a model of concepts, but got ${describe(model)}.`);
  const { output, ...rest }: ReportOptions = Object(options);
  await checkModelReport(requirePath('report', output, 'output'), data);
  const evaluationRun = await Predictor.predictLabelled(model, data, rest);
  const evaluation = await scorePredictions(evaluationRun);
  const { errors, ...scores } = evaluation;
  const content: ModelReport = {
    version: PACKAGE.version,
    model: model.info,
    data: typeof data === 'string' ? basename(data) : undefined,
    ...scores,
    accuracyInterval: wilsonInterval(scores.accuracy, scores.examples),
    ...analyse(await outcomesOf(evaluationRun), (id) => model.concept(id)?.name),
  };
  await writeReport(output, modelDocument(content), content);
  return evaluation;
}
