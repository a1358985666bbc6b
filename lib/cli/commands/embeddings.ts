import { MEASURE_COLUMNS, measureRows, neighbourRows } from '../../experiments/embeddings/document.js';
import { compareEmbeddings, type EmbeddingsOptions } from '../../experiments/index.js';
import { checkReportFile } from '../../experiments/report/write.js';
import type { Context } from '../context.js';
import { withSetup } from '../models.js';
import { type TerminologyFlags, takeTerminology } from '../terminology.js';
import { align, printable } from '../text.js';

type EmbeddingsFlags = Omit<EmbeddingsOptions, 'encoders'> &
  TerminologyFlags & { terminology?: string; json?: boolean };

export async function embeddingsCommand(
  context: Context,
  encoders: string[],
  { json, ...flags }: EmbeddingsFlags,
) {
  const [readTerminology, options] = takeTerminology(context, flags);
  // A terminology can take minutes to read.
  if (options.output) await checkReportFile(options.output, 'embeddings');
  const terminology = await readTerminology();
  const report = await withSetup(context, () =>
    compareEmbeddings({ ...options, encoders, terminology, ...context.progress }),
  );
  if (json) return context.print([JSON.stringify(report)]);
  const table = (rows: string[][], right?: number[]) =>
    align(
      rows.map((cells) => cells.map(printable)),
      right,
    );
  const measures = measureRows(report);
  await context.print([
    ...table(neighbourRows(report)),
    ...(measures.length > 0
      ? [
          '',
          'Tokens of one concept, and of one group:',
          ...table([MEASURE_COLUMNS, ...measures], [1, 2, 3, 4, 5]),
        ]
      : []),
    ...(options.output ? ['', `Report: ${options.output}`] : []),
  ]);
}
