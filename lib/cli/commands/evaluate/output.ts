// Each task's scores as readable text.
import type { Evaluation, PairEvaluation, TagEvaluation } from '../../../index.js';
import type { Scores } from '../../../tasks/normalize/index.js';
import { align, counted, grouped, percent, printable, section } from '../../terminal/text.js';

function answerRows({ coverage, errorRate, calibrationError }: Scores): string[][] {
  return [
    ['Coverage', percent(coverage)],
    ['Error among answers', percent(errorRate)],
    ['Calibration error', percent(calibrationError)],
  ];
}

function intervalLines({ intervals }: Scores, heading: string): string[] {
  const named = {
    accuracy: intervals?.accuracy,
    coverage: intervals?.coverage,
    'error among answers': intervals?.errorRate,
  };
  const rows = Object.entries(named).flatMap(([name, ends]) =>
    ends ? [[`  ${name}`, percent(ends[0]), 'to', percent(ends[1])]] : [],
  );
  return ['', heading, ...align(rows, [1, 3])];
}

export function evaluationText(evaluation: Evaluation): string[] {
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
  return [
    ...align(rows, [1]),
    ...intervalLines(evaluation, '95% intervals'),
    ...(preferredTerm ? intervalLines(preferredTerm, '95% intervals at PT') : []),
    ...section(unknown, evaluation.unknownConcepts),
  ];
}

function scoreTable(heading: string, scores: TagEvaluation['byType']): string[] {
  const rows = Object.entries(scores).map(([label, { precision, recall, f1, support }]) => [
    printable(label),
    ...[precision, recall, f1].map(percent),
    grouped(support),
  ]);
  return ['', ...align([[heading, 'Precision', 'Recall', 'F1', 'Expected'], ...rows], [1, 2, 3, 4])];
}

export function pairEvaluationText({ examples, accuracy, macroF1, byLabel, unknownLabels }: PairEvaluation) {
  const rows = [
    ['Pairs', grouped(examples)],
    ['Accuracy', percent(accuracy)],
    ['Macro F1', percent(macroF1)],
  ];
  const unknown = 'Labels that the model does not have, whose pairs count as wrong';
  return [...align(rows, [1]), ...scoreTable('Label', byLabel), ...section(unknown, unknownLabels)];
}

export function tagEvaluationText(evaluation: TagEvaluation): string[] {
  const { examples, support, f1, precision, recall, byType, unknownTypes } = evaluation;
  const rows = [
    ['Texts', grouped(examples)],
    ['Entities', grouped(support)],
    ['F1', percent(f1)],
    ['Precision', percent(precision)],
    ['Recall', percent(recall)],
  ];
  const unknown = 'Types that the model does not have, whose entities count as missed';
  return [...align(rows, [1]), ...scoreTable('Type', byType), ...section(unknown, unknownTypes)];
}
