import { MEASURE_COLUMNS, measureRows, neighbourRows } from '../../../experiments/embeddings/document.js';
import { compareEmbeddings, type EmbeddingsOptions } from '../../../experiments/index.js';
import { checkReportFile } from '../../../experiments/report/write.js';
import type { Context } from '../../context.js';
import { withSetup } from '../../shared/models.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';
import { align, printable } from '../../terminal/text.js';

type EmbeddingsFlags = Omit<EmbeddingsOptions, 'encoders'> & TerminologyFlags & { json?: boolean };

export async function action(context: Context, encoders: string[], { json, ...flags }: EmbeddingsFlags) {
  const [readTerminology, options] = takeTerminology(context, flags);
  // The output is checked first, because a terminology can take minutes to read.
  if (options.output) await checkReportFile(options.output, 'embeddings');
  const terminology = await readTerminology();
  const report = await withSetup(context, () =>
    compareEmbeddings({ ...options, encoders, terminology, ...context.progress }),
  );
  if (json) return context.print([JSON.stringify(report)]);
  const table = (rows: string[][], right?: number[]) =>
    align(
      rows.map((row) => row.map(printable)),
      right,
    );
  const lines = table(neighbourRows(report));
  const measures = measureRows(report);
  if (measures.length > 0) {
    lines.push('', 'Tokens of one concept, and of one group:');
    lines.push(...table([MEASURE_COLUMNS, ...measures], [1, 2, 3, 4, 5]));
  }
  if (options.output) lines.push('', `Report: ${options.output}`);
  await context.print(lines);
}
