// A comparison as readable text and as a table.
import type { Cell } from '../../../data/tables/cell.js';
import type { Change, Comparison, Prediction, Predictor } from '../../../index.js';
import { labelText } from '../../shared/concepts.js';
import { rounded } from '../../shared/predictions.js';
import { reasonText } from '../../shared/reasons.js';
import { align, excerpt, grouped, percent, section } from '../../terminal/text.js';

const KINDS = ['broken', 'fixed', 'changed'] as const;

function points(fraction: number): string {
  return `${fraction > 0 ? '+' : ''}${(100 * fraction).toFixed(1)}`;
}

function gainRows({ accuracy, interval }: Comparison): string[][] {
  if (!accuracy || !interval) return [];
  const [low, high] = interval;
  const verdict =
    low > 0
      ? 'after is better'
      : high < 0
        ? 'after is worse'
        : 'these phrases show no difference beyond chance';
  return [
    [
      'Gain',
      `${points(accuracy.after - accuracy.before)} points, 95% interval ${points(low)} to ${points(high)}`,
    ],
    ['Verdict', verdict],
  ];
}

function answerText({ concept, status, candidates }: Prediction, model: Predictor): string {
  if (concept) return labelText(concept.id, model);
  return candidates.length > 0 ? `${status} (${labelText(candidates[0].concept.id, model)})` : status;
}

export function comparisonText(comparison: Comparison, before: Predictor, after: Predictor): string[] {
  const { examples, accuracy, fixed, broken, changed } = comparison;
  const modelText = ({ info }: Predictor, share?: number) =>
    `model ${info.modelId}${share === undefined ? '' : `, accuracy ${percent(share)}`}`;
  const cellsOf = (change: Change) => [
    `line ${change.line}`,
    excerpt(change.text),
    answerText(change.before, before),
    `-> ${answerText(change.after, after)}`,
    reasonText(change.after),
  ];
  const judged = accuracy ? `${grouped(fixed.length)} fixed, ${grouped(broken.length)} broken, ` : '';
  return [
    ...align([
      ['Phrases', `${grouped(examples)}: ${judged}${grouped(changed.length)} changed`],
      ['Before', modelText(before, accuracy?.before)],
      ['After', modelText(after, accuracy?.after)],
      ...gainRows(comparison),
    ]),
    ...section('Broken', broken, cellsOf),
    ...section('Fixed', fixed, cellsOf),
    ...section('Changed', changed, cellsOf),
  ];
}

/** The columns and the rows. An id is the first candidate's, and the status says whether it is an answer. */
export function comparisonTable(comparison: Comparison, explain?: boolean): [string[], Cell[][]] {
  const fields = ['id', 'name', 'status', 'confidence', ...(explain ? ['why'] : [])];
  const cellsOf = ({ candidates: [first], status, confidence, why }: Prediction) => [
    first?.concept.id ?? null,
    first?.concept.name ?? null,
    status,
    rounded(confidence),
    ...(explain ? [reasonText({ why })] : []),
  ];
  const rows = KINDS.flatMap((kind) =>
    comparison[kind].map(({ line, text, expected, before, after }) => [
      line,
      text,
      kind,
      expected ? expected.join('|') || 'none' : null,
      ...[before, after].flatMap(cellsOf),
    ]),
  );
  const sides = ['before', 'after'].flatMap((side) => fields.map((field) => `${side}_${field}`));
  return [['line', 'text', 'change', 'expected', ...sides], rows];
}
