// What the commands print after they have saved a model.
import type { AnnotatorInfo, LabellerInfo, ModelInfo } from '../../index.js';
import { align, counted, grouped, percent, printable } from '../terminal/text.js';

/** Quotes a path for a command that the user can copy. */
export function shellWord(path: string): string {
  const word = path.startsWith('-') ? `./${path}` : path;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function calibrationRows({ calibration, minConfidence }: ModelInfo): string[][] {
  const threshold = `from a confidence of ${percent(minConfidence)}`;
  if (!calibration || calibration.stale) {
    const state = calibration
      ? 'stale: the model has changed since it was measured'
      : 'none: confidences are estimates';
    return [
      ['Calibration', state],
      ['Answers', threshold],
    ];
  }
  const { examples, source, maxErrorRate, coverage, errorRate } = calibration;
  const bound = maxErrorRate === undefined ? '' : `, for at most ${percent(maxErrorRate)} wrong answers`;
  const wrong = errorRate === null ? '' : `, ${percent(errorRate)} of them wrongly`;
  return [
    ['Calibration', `on ${counted(examples, `${source} phrase`)}${bound}`],
    ['Answers', minConfidence < 1 ? threshold : 'only exact matches'],
    ['Measured', `${percent(coverage)} of those phrases answered${wrong}`],
  ];
}

function postCalibrationRows({ postCalibration }: ModelInfo): string[][] {
  if (!postCalibration) return [];
  const { stale, posts, mentions, maxErrorRate, minScore, coverage, errorRate } = postCalibration;
  if (stale) return [['Posts', 'stale: the model has changed since their bound was measured']];
  const measured = `${percent(coverage)} of their ${counted(mentions, 'mention')} coded, ${percent(errorRate)} of them wrongly`;
  return [
    ['Posts', `calibrated on ${grouped(posts)}, for at most ${percent(maxErrorRate)} wrong codes`],
    ['Mentions', minScore === null ? 'all unsure: the bound could not be shown' : measured],
  ];
}

function parentRows({ lineage = [] }: ModelInfo): string[][] {
  return lineage.slice(0, 1).map(({ parent, operation, changes }) => {
    const counts = Object.entries(changes).map(([kind, count]) => `${kind} ${grouped(count)}`);
    return [
      'Parent',
      printable(`${parent}, by ${operation}${counts.length > 0 ? ` (${counts.join(', ')})` : ''}`),
    ];
  });
}

export function savedSummary(info: ModelInfo, folder: string): string[] {
  const source = printable([info.terminology.name, info.terminology.version].join(' '));
  const path = shellWord(folder);
  const use = info.postCalibration
    ? `bertmcn annotate ${path} "a post"`
    : `bertmcn predict ${path} "a phrase"`;
  const staleOn = info.calibration?.stale ? 'DATA' : info.postCalibration?.stale && 'POSTS';
  const next = staleOn ? `bertmcn calibrate ${path} ${staleOn} --output ${path}` : use;
  return align([
    ['Saved', `${folder} (model ${info.modelId})`],
    ...parentRows(info),
    ['Concepts', grouped(info.concepts) + (source && ` (${source})`)],
    ...calibrationRows(info),
    ...postCalibrationRows(info),
    ['Next', next],
  ]);
}

export function annotatorSummary({ modelId, history, training }: AnnotatorInfo, folder: string): string[] {
  const kept = history.find(({ epoch }) => epoch === training.bestEpoch)?.validation;
  const score = kept && `${percent(kept.accuracy)} of words tagged rightly, at epoch ${training.bestEpoch}`;
  return align([
    ['Saved', `${folder} (annotator ${modelId})`],
    ['Posts', grouped(Number(training.examples))],
    ...(score ? [['Validation', score]] : []),
    ['Next', `bertmcn annotate medical "a post" --annotator ${shellWord(folder)}`],
  ]);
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
