import type { Source } from '../data/bytes.js';
import type { Target } from '../data/tables/output.js';
import { openTable } from '../data/tables/table.js';
import { refuseSameFile } from '../data/tables/write.js';
import { checkOutputFile } from '../io/output-file.js';
import { wrongCall } from './context.js';

/** How the files that `predict` and `annotate` write can be told. */
const EARLIER_RESULTS = [
  // A table's header, which a cell's line break may continue, or its first row as JSON.
  /\bcandidates(_\d+)?[,;\t](truncated(_\d+)?[,;\t])?model_id\b/,
  /^\{[^\n]*"candidates(_\d+)?":[^\n]*"model_id(_\d+)?":"/,
  /^\uFEFF?(\{")?line\W[^\n]*\b(entity|label)\b[^\n]*\bconfidence\b/,
  // --json
  /^\{[^\n]*"modelId":"/,
  /^\{"source":"[^\n]*"mentions":\[/,
  // --fhir
  /^\{("coding":\[[^\n]*"userSelected":false|"extension":[^\n]*data-absent-reason)/m,
  /^\{"resourceType":"Bundle","type":"collection"(\}|,"entry":\[\{"fullUrl":"urn:uuid:)/,
  /^<!doctype html>[\s\S]*<title>Mentions<\/title>/,
];

async function headerOf(workbook: string): Promise<string> {
  const table = await openTable(workbook, { header: true }).catch(() => undefined);
  await table?.close();
  return table?.columns.join() ?? '';
}

/** Refuses, before any work, an output that cannot be written, or that would replace an input or somebody's own file. */
export async function checkResultFile(target: Target, ...inputs: (Source | undefined)[]): Promise<void> {
  if (target === '') throw wrongCall('--output is empty. Name a file.');
  for (const input of inputs) if (input) await refuseSameFile(input, target);
  if (typeof target !== 'string') return;
  await checkOutputFile(target, async (head) => {
    const start = head.startsWith('PK\x03\x04') ? await headerOf(target) : head;
    return EARLIER_RESULTS.some((pattern) => pattern.test(start));
  });
}
