// Where `predict` and `annotate` read their input and write their results.
import type { Source } from '../../data/bytes.js';
import { type Target, writeRows } from '../../data/tables/output.js';
import { openTable } from '../../data/tables/table.js';
import { refuseSameFile } from '../../data/tables/write.js';
import { checkOutputFile } from '../../io/output-file.js';
import type { Context } from '../context.js';
import { usageError } from '../flags/values.js';

export interface ResultFlags<Format> {
  input?: string;
  output?: string;
  format?: Format;
  json?: boolean;
  fhir?: boolean;
}

/** Patterns that recognize the start of a file that these commands wrote, which may therefore be overwritten. */
const EARLIER_RESULTS = [
  // A table's header, which a cell's line break may continue, or its first row as JSON.
  /\bcandidates(_\d+)?[,;\t](truncated(_\d+)?[,;\t])?model_id\b/,
  /^\{[^\n]*"candidates(_\d+)?":[^\n]*"model_id(_\d+)?":"/,
  /^\uFEFF?(\{")?line\W[^\n]*\b(entity|label)\b[^\n]*\bconfidence\b/,
  // audit and compare
  /^\uFEFF?(\{")?line\W[^\n]*\b(suggested_name\b[^\n]*\bscore|after_confidence)\b/,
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
  if (target === '') throw usageError('--output is empty. Name a file.');
  for (const input of inputs) if (input) await refuseSameFile(input, target);
  if (typeof target !== 'string') return;
  await checkOutputFile(target, async (head) => {
    const start = head.startsWith('PK\x03\x04') ? await headerOf(target) : head;
    return EARLIER_RESULTS.some((pattern) => pattern.test(start));
  });
}

/** The file or stream to read, or undefined if the texts are arguments. */
export function inputOf({ streams }: Context, phrases: string[], input?: string): Source | undefined {
  if (phrases.length > 0) {
    if (input === undefined) return undefined;
    throw usageError('Give phrases or --input, not both.');
  }
  if (input === undefined && streams.stdin.isTTY) {
    throw usageError('Give a phrase in quotes, or a file of them as --input.');
  }
  return input === undefined || input === '-' ? streams.stdin : input;
}

export async function writeJsonLines(target: Target, values: AsyncIterable<object>, signal?: AbortSignal) {
  async function* rows() {
    for await (const value of values) yield { cells: [], json: JSON.stringify(value) };
  }
  await writeRows(target, { format: 'jsonl', signal }, [], rows());
}
