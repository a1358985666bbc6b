// `evaluate`, and the end of `train`, for taggers and classifiers of pairs.
import {
  type LabellerInfo,
  load,
  type PairClassifier,
  type PairEvaluation,
  type TagEvaluation,
  type Tagger,
} from '../index.js';
import type { F1Scores } from '../tasks/shared/labelling/scores.js';
import { type Context, split, wrongCall } from './context.js';
import { flagOf } from './messages.js';
import { DEVICE_FLAGS, type PredictorFlags, withSetup } from './models.js';
import { shellWord } from './summary.js';
import { align, grouped, percent, printable, section } from './text.js';

/** Opens the model, and gives the flags that did not go to that. Any that is not among `allowed` is refused. */
export async function openLabeller<Flags extends PredictorFlags>(
  context: Context,
  path: string,
  task: 'tag' | 'pairs',
  flags: Flags,
  allowed: string[],
) {
  const [device, rest] = split(flags, [...DEVICE_FLAGS, 'precision']);
  const stray = Object.keys(rest).find((name) => !allowed.includes(name));
  if (stray)
    throw wrongCall(
      `${flagOf(stray)} is not for ${task === 'tag' ? 'a tagger' : 'a classifier of pairs'}. Leave it out.`,
    );
  const options = { ...device, ...context.progress };
  const open = (): Promise<Tagger | PairClassifier> =>
    task === 'tag' ? load(path, { ...options, task }) : load(path, { ...options, task });
  return { model: await withSetup(context, open), rest };
}

export function labellerSummary(
  { task, modelId, labels, parameters, history, training }: LabellerInfo,
  folder: string,
): string[] {
  const names =
    task === 'tag' ? labels.filter((tag) => tag.startsWith('B-')).map((tag) => tag.slice(2)) : labels;
  const kept = history.find(({ epoch }) => epoch === training.bestEpoch)?.validation;
  const score =
    kept &&
    `${kept.f1 === undefined ? 'accuracy' : 'F1'} ${percent(kept.f1 ?? kept.accuracy)}, at epoch ${training.bestEpoch}`;
  return align([
    ['Saved', `${folder} (model ${modelId})`],
    [task === 'tag' ? 'Types' : 'Labels', printable(names.join(', '))],
    ['Parameters', grouped(parameters)],
    ...(score ? [['Validation', score]] : []),
    ['Next', `bertmcn predict ${shellWord(folder)} ${task === 'tag' ? '"a text"' : '"a text" "another"'}`],
  ]);
}

function scoreTable(heading: string, scores: Record<string, F1Scores>): string[] {
  const rows = Object.entries(scores).map(([label, { precision, recall, f1, support }]) => [
    printable(label),
    ...[precision, recall, f1].map(percent),
    grouped(support),
  ]);
  return ['', ...align([[heading, 'Precision', 'Recall', 'F1', 'Expected'], ...rows], [1, 2, 3, 4])];
}

export function labellerEvaluationText(evaluation: TagEvaluation | PairEvaluation): string[] {
  const examples = grouped(evaluation.examples);
  if ('byLabel' in evaluation) {
    return [
      ...align(
        [
          ['Pairs', examples],
          ['Accuracy', percent(evaluation.accuracy)],
          ['Macro F1', percent(evaluation.macroF1)],
        ],
        [1],
      ),
      ...scoreTable('Label', evaluation.byLabel),
      ...section(
        'Labels that the model does not have, whose pairs count as wrong',
        evaluation.unknownLabels,
        (label) => [label],
      ),
    ];
  }
  const { support, f1, precision, recall } = evaluation;
  const rows = [
    ['Texts', examples],
    ['Entities', grouped(support)],
    ['F1', percent(f1)],
    ['Precision', percent(precision)],
    ['Recall', percent(recall)],
  ];
  return [
    ...align(rows, [1]),
    ...scoreTable('Type', evaluation.byType),
    ...section(
      'Types that the model does not have, whose entities count as missed',
      evaluation.unknownTypes,
      (type) => [type],
    ),
  ];
}
