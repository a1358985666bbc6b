// The scores on annotated posts as readable text.
import { basename } from 'node:path';
import type { Miss, PostEvaluation, Terminology } from '../../../index.js';
import { align, counted, excerpt, grouped, percent, section } from '../../terminal/text.js';

type MentionScores = NonNullable<PostEvaluation['drugLinks']>;

const KINDS = { finding: 'Findings', drug: 'Drugs' };

const capitalized = (name: string) => name[0].toUpperCase() + name.slice(1);

function scoreRow(name: string, { precision, recall, f1, support, misses }: MentionScores): string[] {
  const isMeasured = support > 0 || misses.length > 0;
  return [
    name,
    ...[precision, recall, f1].map((score) => percent(isMeasured ? score : null)),
    grouped(support),
  ];
}

function codeRows({ codes, answers }: PostEvaluation): string[][] {
  if (!codes || !answers) return [];
  return [
    [],
    [`Codes of ${counted(codes.mentions, 'paired mention')}`],
    ['  Accuracy', percent(codes.accuracy)],
    ['  Coverage', percent(codes.coverage)],
    ['  Error among answers', percent(codes.errorRate)],
    [`Codes of all ${grouped(answers.mentions)} that were found`],
    ['  Coverage', percent(answers.coverage)],
    ['  Error among answers', percent(answers.errorRate)],
  ];
}

const place = ({ source, line, text }: Miss) => [`${basename(source)}:${line}`, excerpt(text)];

function differences(
  heading: string,
  misses: Miss[] = [],
  show: (value: string) => string = String,
): string[] {
  const cell = (value: Miss['got']) => (value === null ? 'none' : excerpt(show(String(value))));
  return section(heading, misses, (miss) => [
    ...place(miss),
    `expected ${cell(miss.expected)}`,
    `got ${cell(miss.got)}`,
  ]);
}

export function postEvaluationText(evaluation: PostEvaluation, terminology: Terminology): string[] {
  const { posts, spans, codes, attributes, drugLinks, unknownConcepts } = evaluation;
  const kinds = (['finding', 'drug'] as const).flatMap((kind) =>
    spans[kind] ? { name: KINDS[kind], ...spans[kind] } : [],
  );
  const labels = [
    ...Object.entries(attributes).map(([name, scores]) => ({ name: capitalized(name), scores })),
    ...(drugLinks ? [{ name: 'Drug links', scores: drugLinks }] : []),
  ];
  const rows = [
    [counted(posts, 'post'), 'Precision', 'Recall', 'F1', 'Expected'],
    ...kinds.flatMap(({ name, exact, overlap }) => [
      scoreRow(`${name}, by overlap`, overlap),
      scoreRow(`${name}, exact`, exact),
    ]),
    ...labels.map(({ name, scores }) => scoreRow(name, scores)),
  ];
  const named = (ids: string) => ids.replace(/[^|]+/g, (id) => terminology.get(id)?.name ?? id);
  return [
    ...align(rows, [1, 2, 3, 4]),
    ...align(codeRows(evaluation), [1]),
    ...kinds.flatMap(({ name, overlap: { misses } }) => [
      ...section(
        `${name} that were missed`,
        misses.filter(({ got }) => got === null),
        place,
      ),
      ...section(
        `${name} that were not expected`,
        misses.filter(({ expected }) => expected === null),
        place,
      ),
    ]),
    ...differences('Wrong first candidates', codes?.misses, named),
    ...labels.flatMap(({ name, scores }) => differences(`${name}: errors`, scores.misses)),
    ...section('Concepts that the model does not have, whose mentions count as wrong', unknownConcepts),
  ];
}
