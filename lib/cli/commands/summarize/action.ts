import { writeSummaryTable } from '../../../experiments/summary/table.js';
import { countedSentence, labelsOf, leftOutRows, qualityRows } from '../../../experiments/summary/wording.js';
import { type SummarizeOptions, type Summary, summarize } from '../../../index.js';
import type { Context } from '../../context.js';
import { usageError } from '../../flags/values.js';
import { align, counted, excerpt, grouped, percent } from '../../terminal/text.js';

const SHOWN_ROWS = 20;

/** The groups with most posts, in the summary's order. */
function countLines(summary: Summary): string[] {
  const { by, rows } = summary;
  if (rows.length === 0) return [];
  const top = new Set(rows.toSorted((a, b) => b.posts - a.posts).slice(0, SHOWN_ROWS));
  const cells = rows
    .filter((row) => top.has(row))
    .map((row) => [...labelsOf(summary, row), grouped(row.posts), grouped(row.ofPosts), percent(row.share)]);
  const table = [[...by, 'Posts', 'Of', 'Share'], ...cells].map((row) =>
    row.map((cell) => excerpt(cell, 50)),
  );
  const others = rows.length - top.size;
  const more = others > 0 ? [`and ${counted(others, 'smaller group')}; --output has them all`] : [];
  return [...align(table, [by.length, by.length + 1, by.length + 2]), ...more, ''];
}

function summaryLines(summary: Summary): string[] {
  const leftOut = summary.leftOut.length > 0 ? ['', ...align(leftOutRows(summary), [1, 2])] : [];
  return [countedSentence(summary), ...leftOut, '', ...align(qualityRows(summary), [1, 2, 3, 4])];
}

export async function action(context: Context, data: string, flags: SummarizeOptions & { json?: boolean }) {
  const { json, output, ...options } = flags;
  if (json && output === '-') throw usageError('--json prints to standard output. Name a file as --output.');
  const file = output === '-' ? undefined : output;
  const summary = await summarize(data === '-' ? context.streams.stdin : data, {
    ...options,
    ...(String(options.leaveOut) === 'none' && { leaveOut: [] }),
    ...context.progress,
    output: file,
  });
  if (json) await context.print([JSON.stringify(summary)]);
  else if (output === '-') {
    await writeSummaryTable(context.results(), summary, context.progress);
    for (const line of summaryLines(summary).filter(Boolean)) context.reporter.notice('info', line);
  } else await context.print([...countLines(summary), ...summaryLines(summary)]);
  const written = [file, flags.report].filter(Boolean);
  if (written.length > 0) context.reporter.notice('info', `Wrote ${written.join(' and ')}.`);
}
