import { outputFormat } from '../../../data/tables/output.js';
import { writeTable } from '../../../data/tables/write.js';
import type { AuditOptions, LoadOptions } from '../../../index.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import { labelCells, suspectCells } from '../../shared/concepts.js';
import { LOAD_FLAGS, openModel } from '../../shared/models.js';
import { rounded } from '../../shared/predictions.js';
import { checkResultFile } from '../../shared/results.js';
import { section } from '../../terminal/text.js';

type AuditFlags = AuditOptions & LoadOptions & { output?: string; json?: boolean };

const COLUMNS = ['line', 'text', 'concept', 'concept_name', 'suggested_id', 'suggested_name', 'score'];

export async function action(context: Context, folder: string, data: string, given: AuditFlags) {
  const [device, { output, json, ...options }] = split(given, LOAD_FLAGS);
  if (output !== undefined) {
    await checkResultFile(output, data);
    outputFormat(output);
  }
  await using model = await openModel(context, folder, device);
  const suspects = await model.audit(data, { ...options, ...context.progress });
  const rows = suspects.map(({ line, text, concept, suggested, score }) => [
    line,
    text,
    ...labelCells(concept, model),
    ...labelCells(suggested, model),
    rounded(score),
  ]);
  if (output !== undefined) await writeTable(output, context.progress, COLUMNS, rows);
  if (json) return await context.print([JSON.stringify(suspects)]);
  const lines = section('Labels to check, worst first', suspects, (suspect) => [
    `line ${suspect.line}`,
    ...suspectCells(suspect, model),
  ]);
  await context.print(lines.length > 0 ? lines.slice(1) : ['No label looks wrong.']);
}
