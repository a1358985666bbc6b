import type { Evaluation, ModelInfo, PredictorInfo } from '../../tasks/normalize/index.js';
import type { Analysis } from '../metrics/analysis.js';
import { type Document, points } from './document.js';
import { accuracyCell, confusionTable, curves } from './figures.js';

export interface ModelReport extends Omit<Evaluation, 'errors' | 'seen' | 'unseen'>, Analysis {
  version: string;
  model: PredictorInfo & Partial<Pick<ModelInfo, 'encoder' | 'history' | 'training'>>;
  /** The name of the test data's file. */
  data?: string;
  /** Wilson's 95% interval. */
  accuracyInterval: [number, number];
}

export function modelDocument(report: ModelReport): Document {
  const { model, accuracyInterval, preferredTerm, unknownConcepts } = report;
  const scores = [
    ['Accuracy', points(report.accuracy)],
    ['Its 95% interval', accuracyInterval.map((end) => points(end)).join(' to ')],
    ['Phrases seen in training (rows)', accuracyCell(report.seen)],
    ['Unseen phrases (rows)', accuracyCell(report.unseen)],
    [`Top-${report.topK} accuracy`, points(report.topKAccuracy)],
    ['Macro F1', points(report.macroF1)],
    ['Coverage', points(report.coverage)],
    ['Error among answers', points(report.errorRate)],
    ['Calibration error', points(report.calibrationError)],
    ['Accuracy at preferred term (PT)', points(preferredTerm?.accuracy)],
  ];
  const facts = [
    `Model ${model.modelId}: a ${model.head} head over ${model.concepts} concepts${model.encoder ? `, on ${model.encoder}` : ''}.`,
    `Its confidences are ${model.calibrated ? 'calibrated' : 'not calibrated'}.`,
    `Scored on ${report.examples} phrases by bertmcn ${report.version}.`,
    unknownConcepts.length > 0
      ? `It lacks ${unknownConcepts.length} of the expected concepts, whose phrases count as wrong.`
      : '',
  ];
  const options = Object.entries(model.training ?? {}).map(([name, value]) => [name, String(value)]);
  const table = { columns: ['Option', 'Value'], rows: options, numbersFrom: 2 };
  return {
    title: report.data ? `Evaluation on ${report.data}` : 'Evaluation',
    blocks: [
      { paragraph: facts.join(' ') },
      { columns: ['Score', '%'], rows: scores.filter(([, value]) => value !== ''), numbersFrom: 1 },
      { figures: curves([{ ...report, name: 'The model', histories: [model.history ?? []] }], '') },
      { heading: 'The most confused concepts', level: 2 },
      confusionTable(report),
      ...(options.length > 0 ? [{ summary: 'How the model was trained', blocks: [table] }] : []),
    ],
  };
}
