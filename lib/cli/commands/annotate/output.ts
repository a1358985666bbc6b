// How `annotate` writes what it finds.
import { type Cell, distinctNames } from '../../../data/tables/cell.js';
import { type Target, writeChunks } from '../../../data/tables/output.js';
import { writeTable } from '../../../data/tables/write.js';
import { type Mention, toFhirBundle } from '../../../index.js';
import { describeAttributes, PAGE_END, PAGE_START, postHtml } from '../../../tasks/annotate/index.js';
import { addedColumns } from '../../shared/predictions.js';
import { writeJsonLines } from '../../shared/results.js';
import { align, excerpt, percent, printable } from '../../terminal/text.js';
import type { AnnotateFormat } from './formats.js';
import type { Post } from './posts.js';

export type Annotated = Post & { mentions: Mention[] };

export function mentionsText({ text, mentions }: Annotated): string[] {
  const rows = mentions.map((mention) => {
    const { concept, candidates, confidence } = mention;
    const name =
      concept?.name ?? (candidates.length > 0 ? `unsure: ${candidates[0].concept.name}?` : 'no concept');
    return [
      `  ${excerpt(mention.expanded ?? mention.text)}`,
      excerpt(name),
      printable(concept?.id ?? ''),
      percent(confidence),
      describeAttributes(mention),
    ];
  });
  return [excerpt(text, 110), ...(rows.length > 0 ? align(rows, [3]) : ['  no mentions'])];
}

/** A row for each mention, with its post's other cells. A post with none has no row. */
async function writeMentionTable(
  target: Target,
  options: Parameters<typeof writeTable>[1],
  posts: AsyncIterable<Annotated>,
  hasTerms: boolean,
) {
  const { truncated, ...linked } = addedColumns({ hasTerms });
  const columns: Record<string, (mention: Mention) => Cell> = {
    mention: ({ text }) => text,
    start: ({ start }) => start,
    end: ({ end }) => end,
    expanded: ({ expanded }) => expanded ?? null,
    negated: ({ negated }) => negated,
    uncertain: ({ uncertain }) => uncertain,
    historical: ({ historical }) => historical,
    subject: ({ subject }) => subject,
    ...linked,
  };
  const iterator = posts[Symbol.asyncIterator]();
  const first = await iterator.next();
  const own = first.done ? [] : (first.value.fields?.map(([name]) => name) ?? []);
  async function* rows(): AsyncIterable<Cell[]> {
    for (let next = first; !next.done; next = await iterator.next()) {
      const { source, fields = [], mentions } = next.value;
      const cells = own.map((_, at) => fields[at]?.[1] ?? '');
      for (const mention of mentions)
        yield [...cells, source, ...Object.values(columns).map((cellOf) => cellOf(mention))];
    }
  }
  await writeTable(
    target,
    options,
    [...own, ...distinctNames(['source', ...Object.keys(columns)], own)],
    rows(),
  ).finally(() => iterator.return?.());
}

export async function writeMentions(
  target: Target,
  posts: AsyncIterable<Annotated>,
  options: { format: AnnotateFormat; patient?: string; hasTerms: boolean; signal?: AbortSignal },
): Promise<void> {
  const { format, patient, signal } = options;
  async function* page(): AsyncIterable<string> {
    yield PAGE_START;
    for await (const post of posts)
      yield postHtml({ ...post, title: post.fields ? `Line ${post.source}` : post.source });
    yield PAGE_END;
  }
  async function* lines() {
    for await (const { source, fields, text, mentions } of posts) {
      yield format === 'fhir'
        ? toFhirBundle(mentions, { patient })
        : { source, ...(fields?.length && { fields: Object.fromEntries(fields) }), text, mentions };
    }
  }
  if (format === 'html') await writeChunks(target, page(), signal);
  else if (format === 'fhir' || format === 'jsonl') await writeJsonLines(target, lines(), signal);
  else await writeMentionTable(target, { format, signal }, posts, options.hasTerms);
}
