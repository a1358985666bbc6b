// Reads back what `predict` wrote. The usual search for columns could take one of the user's own for the codes.

import { z } from 'zod';
import { type ColumnOptions, type ExampleSet, readExamples } from '../../../data/examples.js';
import { isMissing, refuseRoundedId, splitIds, unwrapId } from '../../../data/ids.js';
import { phraseTableOptions } from '../../../data/tables/column-options.js';
import { findTextColumn } from '../../../data/tables/columns.js';
import { headerKey } from '../../../data/tables/header.js';
import { cellAt, idAt, type Row } from '../../../data/tables/row.js';
import { openTable, type Table } from '../../../data/tables/table.js';
import { dataError } from '../../../errors.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Examples } from '../../shared/options.js';

interface Coded {
  text: string;
  /** Blank where the phrase got no code. */
  concept: string;
}
type Reader = (row: Row) => Coded;

const identified = z.object({ id: z.string() }).nullable();
/** A line of `--json` or of `--fhir`. */
const lineSchema = z.object({
  text: z.string().optional(),
  concept: identified.optional(),
  preferredTerm: z.object({ concept: identified }).optional(),
  coding: z.array(z.object({ code: z.string() })).optional(),
});
const FHIR_KEYS = ['coding', 'text', 'extension'];

function jsonReader({ name, format, columns }: Table): Reader | undefined {
  const isPredicted = columns.includes('modelId') || columns.every((key) => FHIR_KEYS.includes(key));
  if (format !== 'jsonl' || !isPredicted) return undefined;
  return ({ json = [], line }) => {
    const entries = [...json].map(([key, value]) => [key, JSON.parse(value)]);
    const { data } = lineSchema.safeParse(Object.fromEntries(entries));
    if (!data) throw dataError(name, line, 'this is not a prediction. Give the file as predict wrote it.');
    const concept = data.concept?.id ?? data.preferredTerm?.concept?.id ?? data.coding?.[0]?.code;
    return { text: data.text ?? '', concept: concept ?? '' };
  };
}

async function tableReader(table: Table): Promise<Reader | undefined> {
  // An added column whose name was taken has a suffix, and comes after the one that took it.
  const keys = table.columns.map((column) => headerKey(column.replace(/[_ ]\d+\s*$/, '')));
  const [concept, term, model] = ['conceptid', 'ptid', 'modelid'].map((key) => keys.lastIndexOf(key));
  if (concept < 0 || model < 0) return undefined;
  const isInOrder = concept < model;
  if (!isInOrder && !(keys.includes('status') && keys.indexOf('conceptid') === concept)) return undefined;
  const columns = isInOrder && concept > 0 ? table.columns.slice(0, concept) : table.columns;
  // Where it took --text-column to find the phrases, the whole row stands for its phrase.
  const text = await findTextColumn({ ...table, columns }, {}).catch(() => -1);
  const codeAt = (row: Row, column: number) =>
    isMissing(idAt(row, column)) ? '' : unwrapId(idAt(row, column));
  return (row) => ({
    text: cellAt(row, text) || row.cells.slice(0, columns.length).join(' | '),
    concept: codeAt(row, concept) || (term > concept || !isInOrder ? codeAt(row, term) : ''),
  });
}

/** The coded rows of a file that `predict` wrote, or `undefined` for any other table. */
async function readPredicted(file: string, { signal }: ProgressOptions): Promise<ExampleSet | undefined> {
  // A file that needs options to open is another table, whose reader has them and reports its faults.
  const table = await openTable(file, phraseTableOptions({ signal })).catch(() => undefined);
  if (!table) return undefined;
  try {
    const read = (await tableReader(table)) ?? jsonReader(table);
    if (!read) return undefined;
    const examples: ExampleSet['examples'] = [];
    for await (const row of table.rows) {
      const { text, concept } = read(row);
      // The review page can give a row several codes.
      const concepts = splitIds(concept).map(unwrapId).filter(Boolean);
      for (const id of concepts) refuseRoundedId(id, table.name, row.line);
      if (concepts.length > 0) examples.push({ text, concepts, line: row.line });
    }
    return { source: file, examples, names: new Map() };
  } finally {
    await table.close();
  }
}

/** Earlier codings: any file that `predict` wrote, or labelled phrases. */
export async function readCodings(
  source: Examples,
  options: ColumnOptions & ProgressOptions,
): Promise<ExampleSet> {
  const predicted = typeof source === 'string' ? await readPredicted(source, options) : undefined;
  return predicted ?? readExamples(source, { ...options, blankIsNone: true });
}
