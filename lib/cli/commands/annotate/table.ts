// The table that `annotate` writes: a row for each mention, with its post's other cells.
import { type Cell, distinctNames } from '../../../data/tables/cell.js';
import type { Target } from '../../../data/tables/output.js';
import { writeTable } from '../../../data/tables/write.js';
import type { Mention } from '../../../index.js';
import { drugsOf, nameOf } from '../../../tasks/annotate/index.js';
import type { Linking } from '../../shared/crosswalk.js';
import { addedColumns, rounded } from '../../shared/predictions.js';
import { reasonText } from '../../shared/reasons.js';
import type { Annotated } from './posts.js';

/** `all` is the post's mentions. */
type Columns = Record<string, (mention: Mention, all: Mention[]) => Cell>;

export interface Layout {
  hasTerms: boolean;
  /** Whether the output has the annotator's details, and a row for a post with no mention. */
  isDetailed: boolean;
  explain?: boolean;
  links: Linking['columns'];
}

const PLACE_AND_ATTRIBUTES: Columns = {
  mention: ({ text }) => text,
  start: ({ start }) => start,
  end: ({ end }) => end,
  expanded: ({ expanded }) => expanded ?? null,
  negated: ({ negated }) => negated,
  uncertain: ({ uncertain }) => uncertain,
  historical: ({ historical }) => historical,
  subject: ({ subject }) => subject,
};

const listed = (items: string[]) => (items.some(Boolean) ? items.join(' | ') : null);

const DETAILS: Columns = {
  kind: ({ kind, unsupportedLanguage }) => (unsupportedLanguage ? null : (kind ?? null)),
  type: ({ type }) => type ?? null,
  span_confidence: ({ spanConfidence = 0 }) => rounded(spanConfidence),
  hypothetical: ({ hypothetical = false }) => hypothetical,
  role: ({ role }) => role ?? null,
  drug_names: (mention, all) => listed(drugsOf(mention, all).map(nameOf)),
  drug_ids: (mention, all) => listed(drugsOf(mention, all).map(({ concept }) => concept?.id ?? '')),
  severity: ({ severity }) => severity ?? null,
  outcome: ({ outcome }) => outcome ?? null,
  dose: ({ dose }) => dose ?? null,
  watched: ({ watched = false }) => watched,
};

export async function writeMentionTable(
  target: Target,
  options: Parameters<typeof writeTable>[1],
  posts: AsyncIterable<Annotated>,
  { hasTerms, isDetailed, explain, links }: Layout,
) {
  const { truncated, unsupported_language, ...linked } = addedColumns({ hasTerms, annotator: true });
  const columns: Columns = {
    ...PLACE_AND_ATTRIBUTES,
    ...linked,
    ...(isDetailed && { ...DETAILS, unsupported_language }),
    ...(explain && { why: reasonText }),
    ...links,
  };
  const names = Object.keys(columns);
  const noMention = names.map((name) =>
    name === 'watched' || name === 'unsupported_language' ? false : null,
  );
  const iterator = posts[Symbol.asyncIterator]();
  const first = await iterator.next();
  const own = first.done ? [] : (first.value.fields?.map(([name]) => name) ?? []);
  async function* rows(): AsyncIterable<Cell[]> {
    for (let next = first; !next.done; next = await iterator.next()) {
      const { source, fields = [], mentions } = next.value;
      const cells = [...own.map((_, at) => fields[at]?.[1] ?? ''), source];
      if (isDetailed && mentions.length === 0) yield [...cells, ...noMention];
      for (const mention of mentions)
        yield [...cells, ...names.map((name) => columns[name](mention, mentions))];
    }
  }
  const header = [...own, ...distinctNames(['source', ...names], own)];
  await writeTable(target, options, header, rows()).finally(() => iterator.return?.());
}
