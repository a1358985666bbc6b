import { outputFormat } from '../../../data/tables/output.js';
import { writeTable } from '../../../data/tables/write.js';
import { type CompareOptions, compare, type LoadOptions } from '../../../index.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import { LOAD_FLAGS, openModel } from '../../shared/models.js';
import { checkResultFile } from '../../shared/results.js';
import { comparisonTable, comparisonText } from './output.js';

type CompareFlags = CompareOptions & LoadOptions & { output?: string; json?: boolean };

export async function action(
  context: Context,
  first: string,
  second: string,
  data: string,
  given: CompareFlags,
) {
  const [device, { output, json, ...options }] = split(given, LOAD_FLAGS);
  if (output !== undefined) {
    await checkResultFile(output, data);
    outputFormat(output);
  }
  await using before = await openModel(context, first, device);
  await using after = await openModel(context, second, device);
  const comparison = await compare(before, after, data, { ...options, ...context.progress });
  if (output !== undefined)
    await writeTable(output, context.progress, ...comparisonTable(comparison, options.explain));
  await context.print(json ? [JSON.stringify(comparison)] : comparisonText(comparison, before, after));
}
