import { extname } from 'node:path';

export type TableFormat = 'csv' | 'tsv' | 'jsonl' | 'xlsx';

const EXTENSIONS: Partial<Record<string, TableFormat>> = {
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.xlsx': 'xlsx',
};

export function formatOfPath(path: string): TableFormat | undefined {
  return EXTENSIONS[extname(path).toLowerCase()];
}

/** Signatures of the formats that users mistake for tables or text. They match the first bytes read as Latin-1. */
const OTHER_FORMATS: [RegExp, string][] = [
  [/^\xd0\xcf.\xe0/, 'an old Excel workbook (.xls) or one with a password'],
  [/^(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)/i, 'XML or HTML'],
  [/^%PDF-/, 'a PDF'],
  [/^\{\\rtf/, 'rich text (RTF)'],
  [/^(PAR1|ARROW1|SQLite format|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x89PNG|\xff\xd8\xff)/, 'a binary file'],
];

export function otherFormat(signature: string): string | undefined {
  return OTHER_FORMATS.find(([start]) => start.test(signature))?.[1];
}
