import { annotatedOptionsShape } from '../../../data/annotated/index.js';
import { holdsPosts } from '../../../data/annotated/posts.js';
import { pairOptionsShape } from '../../../data/pairs.js';
import type { EvaluateOptions } from '../../../index.js';
import type { Context } from '../../context.js';
import { refuseFlags, split } from '../../flags/values.js';
import {
  LOAD_FLAGS,
  labellerTask,
  openLabeller,
  openModel,
  openPredictor,
  PREDICTOR_FLAGS,
  type PredictorFlags,
} from '../../shared/models.js';
import { checkDataFlags, openPostOptions, type PostFlags } from '../../shared/posts.js';
import { evaluationText, pairEvaluationText, tagEvaluationText } from './output.js';
import { postEvaluationText } from './post-output.js';

type EvaluateFlags = EvaluateOptions & PostFlags & PredictorFlags & { json?: boolean; report?: string };

export async function action(
  context: Context,
  path: string,
  data: string,
  { json, report: output, ...flags }: EvaluateFlags,
) {
  const task = await labellerTask(path);
  if (task) {
    const allowed = Object.keys(task === 'tag' ? annotatedOptionsShape : pairOptionsShape);
    const given = { ...flags, ...(output && { report: output }) };
    await using labeller = await openLabeller(context, path, task, given, allowed);
    const scores = await labeller.evaluate(data, { ...split(flags, LOAD_FLAGS)[1], ...context.progress });
    if (json) return await context.print([JSON.stringify(scores)]);
    return await context.print('byLabel' in scores ? pairEvaluationText(scores) : tagEvaluationText(scores));
  }
  const [modelFlags, options] = split(flags, PREDICTOR_FLAGS);
  const isPosts = await holdsPosts(data, options);
  checkDataFlags({ ...options, ...(output && { report: output }) }, data, isPosts);
  if (isPosts) {
    refuseFlags(modelFlags, 'is for a TorchScript file, which cannot annotate posts.', LOAD_FLAGS);
    await using model = await openModel(context, path, modelFlags);
    await using opened = await openPostOptions(context, options, modelFlags);
    const scores = await model.evaluate(data, opened.options);
    return await context.print(
      json ? [JSON.stringify(scores)] : postEvaluationText(scores, model.terminology),
    );
  }
  const reports = output === undefined ? undefined : await import('../../../experiments/model-report.js');
  if (output) await reports?.checkModelReport(output, data);
  await using model = await openPredictor(context, path, modelFlags);
  const settings = { ...options, ...context.progress };
  const evaluation = await (reports && output !== undefined
    ? reports.report(model, data, { ...settings, output })
    : model.evaluate(data, settings));
  await context.print(json ? [JSON.stringify(evaluation)] : evaluationText(evaluation));
}
