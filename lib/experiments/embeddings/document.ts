import { type Block, type Document, type Figure, points } from '../report/document.js';
import { MAX_SERIES, scatterPlot } from '../report/plot.js';
import type { EmbeddingsReport, EncoderEmbeddings } from './types.js';

const OTHERS = 'Others';

export function neighbourRows({ encoders }: EmbeddingsReport): string[][] {
  return encoders[0].neighbours.flatMap(({ word }, at) =>
    encoders.map(({ encoder, neighbours }, index) => [
      index === 0 ? word : '',
      encoder,
      neighbours[at].nearest.map((neighbour) => neighbour.word).join(', ') || '(unknown to its tokenizer)',
    ]),
  );
}

export const MEASURE_COLUMNS = [
  'Encoder',
  'Pairs',
  'Median rank',
  'Mean reciprocal rank',
  'In top 10, %',
  'Group agreement, %',
];

export function measureRows({ encoders }: EmbeddingsReport): string[][] {
  return encoders
    .filter(({ sameConcept, groupAgreement }) => sameConcept || groupAgreement !== undefined)
    .map(({ encoder, sameConcept, groupAgreement }) => [
      encoder,
      String(sameConcept?.pairs ?? 0),
      String(sameConcept?.medianRank ?? ''),
      sameConcept?.meanReciprocalRank.toFixed(3) ?? '',
      points(sameConcept?.inTop10),
      points(groupAgreement),
    ]);
}

/** The largest semantic groups, each of which keeps its colour in every plot. */
function commonGroups(encoders: EncoderEmbeddings[]): string[] {
  const counts = new Map<string, number>();
  for (const { group } of encoders.flatMap(({ projection = [] }) => projection))
    counts.set(group, (counts.get(group) ?? 0) + 1);
  const groups = [...counts].sort(([, a], [, b]) => b - a).map(([group]) => group);
  return groups.length > MAX_SERIES ? [...groups.slice(0, MAX_SERIES - 1), OTHERS] : groups;
}

export function embeddingsDocument(report: EmbeddingsReport): Document {
  const groups = commonGroups(report.encoders);
  const figures = report.encoders.flatMap(({ encoder, projection }): Figure[] => {
    if (!projection) return [];
    const series = groups.map((name) => ({
      name,
      points: projection.filter(({ group }) => (groups.includes(group) ? group : OTHERS) === name),
    }));
    return [{ name: `umap-${encoder}`, caption: encoder, svg: scatterPlot(series, `UMAP of ${encoder}`) }];
  });
  const measures: Block[] = [
    { heading: 'Concepts and groups', level: 2 },
    {
      paragraph:
        "Each pair is two tokens of one concept, and its rank is the second's place among the first's nearest words. " +
        "Group agreement is the share of a typed token's 14 nearest typed tokens that are of its group.",
    },
    { columns: MEASURE_COLUMNS, rows: measureRows(report), numbersFrom: 1 },
  ];
  const plots: Block[] = [
    { heading: 'Input embeddings by semantic group', level: 2 },
    {
      paragraph:
        "UMAP of each typed token's word embedding, plus its type's where the encoder has those. Tokens of one type share " +
        'that part, so they gather even if it is untrained. Group agreement is measured on the same vectors.',
    },
    { figures },
  ];
  return {
    title: 'Word embeddings',
    blocks: [
      {
        paragraph: `Made by bertmcn ${report.version}. Nearness is the cosine of the encoders' word embeddings.`,
      },
      { heading: 'Nearest neighbours', level: 2 },
      { columns: ['Word', 'Encoder', 'Nearest first'], rows: neighbourRows(report), numbersFrom: 3 },
      ...(measureRows(report).length > 0 ? measures : []),
      ...(figures.length > 0 ? plots : []),
    ],
  };
}
