// How `annotate` writes what it finds.
import { cellText } from '../../../data/tables/cell.js';
import { type Target, writeChunks } from '../../../data/tables/output.js';
import { type Mention, toFhirBundle } from '../../../index.js';
import { describeAttributes, likeliestConcept, postsPage, UNREAD } from '../../../tasks/annotate/index.js';
import { linksText } from '../../shared/crosswalk.js';
import { reasonText } from '../../shared/reasons.js';
import { writeJsonLines } from '../../shared/results.js';
import { align, excerpt, percent, printable } from '../../terminal/text.js';
import type { AnnotateFormat } from './formats.js';
import type { Annotated } from './posts.js';
import { type Layout, writeMentionTable } from './table.js';

/** The text shows a span's confidence only where it is lower than this. */
const DOUBTFUL_SPAN = 0.6;
/** The names of a column that identifies a post, the surest first. */
const ID_COLUMNS = [
  /^id$/i,
  /^(post|report|case|message|note|text|record|review|tweet).?id$/i,
  /[\s_.-]id$/i,
];

/** What a post's mentions say of the whole post. */
export function flagsOf(mentions: Mention[]) {
  return {
    watched: mentions.some(({ watched }) => watched),
    unsupportedLanguage: mentions.some(({ unsupportedLanguage }) => unsupportedLanguage),
  };
}

function textRow(mention: Mention, all: Mention[]): string[] {
  const { concept, confidence, spanConfidence = 1 } = mention;
  const words = `${mention.watched ? '!' : ' '} ${excerpt(mention.expanded ?? mention.text)}`;
  if (mention.unsupportedLanguage) return [words, UNREAD];
  const likeliest = likeliestConcept(mention);
  const name = concept?.name ?? (likeliest ? `unsure: ${likeliest.name}?` : 'no concept');
  const doubt = spanConfidence < DOUBTFUL_SPAN ? `, doubtful span (${percent(spanConfidence)})` : '';
  return [
    words,
    excerpt(name),
    printable(concept?.id ?? ''),
    likeliest ? percent(confidence) : '',
    excerpt(describeAttributes(mention, all), 100) + doubt,
    ...linksText(mention),
    printable(reasonText(mention)),
  ];
}

export function mentionsText({ text, mentions }: Annotated): string[] {
  const rows = mentions.map((mention) => textRow(mention, mentions));
  return [excerpt(text, 110), ...(rows.length > 0 ? align(rows, [3]) : ['  no mentions'])];
}

function titleOf({ source, fields }: Annotated): string {
  if (!fields) return source;
  const [[column, cell] = ['', '']] = ID_COLUMNS.flatMap((pattern) =>
    fields.filter(([name]) => pattern.test(name.trim())),
  );
  const id = cellText(cell).trim();
  return id ? `${column} ${id} (line ${source})` : `Line ${source}`;
}

export async function writeMentions(
  target: Target,
  posts: AsyncIterable<Annotated>,
  options: Layout & { format: AnnotateFormat; patient?: string; signal?: AbortSignal },
): Promise<void> {
  const { format, patient, isDetailed, signal } = options;
  async function* titled() {
    for await (const post of posts) yield { ...post, title: titleOf(post) };
  }
  async function* lines() {
    for await (const { source, fields, text, mentions } of posts) {
      if (format === 'fhir') yield toFhirBundle(mentions, { patient });
      else {
        const cells = fields?.length && { fields: Object.fromEntries(fields) };
        yield { source, ...cells, text, mentions, ...(isDetailed && flagsOf(mentions)) };
      }
    }
  }
  if (format === 'html') await writeChunks(target, postsPage(titled()), signal);
  else if (format === 'fhir' || format === 'jsonl') await writeJsonLines(target, lines(), signal);
  else await writeMentionTable(target, { format, signal }, posts, options);
}
