import { annotatedOptionsShape } from '../../data/annotated/index.js';
import { pairOptionsShape } from '../../data/pairs.js';
import type { EvaluateOptions, Evaluation } from '../../index.js';
import type { Scores } from '../../tasks/normalize/index.js';
import { type Context, split } from '../context.js';
import { labellerEvaluationText, openLabeller } from '../labellers.js';
import { labellerTask, openPredictor, PREDICTOR_FLAGS, type PredictorFlags } from '../models.js';
import { align, counted, grouped, percent, section } from '../text.js';

type EvaluateFlags = EvaluateOptions & PredictorFlags & { json?: boolean; report?: string };

function answerRows({ coverage, errorRate, calibrationError }: Scores): string[][] {
  return [
    ['Coverage', percent(coverage)],
    ['Error among answers', percent(errorRate)],
    ['Calibration error', percent(calibrationError)],
  ];
}

function evaluationText(evaluation: Evaluation): string[] {
  const { examples, accuracy, topK, topKAccuracy, macroF1, seen, unseen, preferredTerm } = evaluation;
  const parts = Object.entries({ 'seen in training': seen, unseen }).flatMap(([name, part]) =>
    part ? [[`  ${name}`, percent(part.accuracy), `of ${counted(part.examples, 'phrase')}`]] : [],
  );
  const termRows = preferredTerm
    ? [['Accuracy', percent(preferredTerm.accuracy)], ...answerRows(preferredTerm)]
    : [];
  const rows = [
    ['Phrases', grouped(examples)],
    ['Accuracy', percent(accuracy)],
    ...parts,
    [`Top-${topK} accuracy`, percent(topKAccuracy)],
    ['Macro F1', percent(macroF1)],
    ...answerRows(evaluation),
    ...(preferredTerm ? [[], ['At preferred term (PT)']] : []),
    ...termRows.map(([name, value]) => [`  ${name}`, value]),
  ];
  const unknown = 'Concepts that the model does not have, whose phrases count as wrong';
  return [...align(rows, [1]), ...section(unknown, evaluation.unknownConcepts, (id) => [id])];
}

export async function evaluateCommand(
  context: Context,
  path: string,
  data: string,
  { json, report: output, ...flags }: EvaluateFlags,
) {
  const task = await labellerTask(path);
  if (task) {
    const allowed = Object.keys(task === 'tag' ? annotatedOptionsShape : pairOptionsShape);
    const opened = await openLabeller(
      context,
      path,
      task,
      { ...flags, ...(output && { report: output }) },
      allowed,
    );
    await using labeller = opened.model;
    const scores = await labeller.evaluate(data, { ...opened.rest, ...context.progress });
    return await context.print(json ? [JSON.stringify(scores)] : labellerEvaluationText(scores));
  }
  const [modelFlags, options] = split(flags, PREDICTOR_FLAGS);
  const reports = output === undefined ? undefined : await import('../../experiments/model-report.js');
  if (output) await reports?.checkModelReport(output, data);
  await using model = await openPredictor(context, path, modelFlags);
  const settings = { ...options, ...context.progress };
  const evaluation = await (reports && output !== undefined
    ? reports.report(model, data, { ...settings, output })
    : model.evaluate(data, settings));
  await context.print(json ? [JSON.stringify(evaluation)] : evaluationText(evaluation));
}
