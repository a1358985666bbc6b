import { hasDottedCode, idOfCell, idWithTerm, isMissing, splitIds } from '../../data/ids.js';
import { listFirst } from '../../data/strings.js';
import { arrayCells, fillCells } from '../../data/tables/jsonl.js';
import { cellAt, idAt, isBlank, type Row } from '../../data/tables/row.js';
import { requireResults, requireSoundRow } from '../../data/tables/row-checks.js';
import { openTable, repeatsHeader, type Table } from '../../data/tables/table.js';
import { dataError, msg, option } from '../../errors.js';
import { tooManyColumns } from '../../io/bounds.js';
import { inform, warn } from '../../io/notices.js';
import { closingQuote } from '../../io/scan.js';
import { LIMITS } from '../../limits.js';
import type { TerminologyOptions } from '../options.js';
import type { ReleaseFile } from '../release.js';
import type { RetiredConcept, TerminologyConcept } from '../types.js';
import type { Reader } from './reader.js';
import { findLayout, headerNames, type Layout, LIST_COLUMNS, listCalled } from './table-columns.js';

/** OMOP's reasons for a concept being invalid: deleted and upgraded. Athena's search exports say `Invalid`. */
const INVALID = /^(d|u|invalid)$/i;

export const readTable: Reader = async (file, options) => {
  const retired: RetiredConcept[] = [];
  return { info: {}, concepts: conceptsOf(file, options, retired), retired };
};

/** Yields the live concepts, and adds the others to `retired`. */
async function* conceptsOf(file: ReleaseFile, options: TerminologyOptions, retired: RetiredConcept[]) {
  const { header, delimiter, sheet, encoding, signal, onProgress } = options;
  const hints = { headerNames: headerNames(options), severalColumns: true, codeList: true };
  const tableOptions = { header, delimiter, sheet, encoding, signal, onProgress, ...hints };
  await using table = await openTable(await file.open(), tableOptions);
  if (table.sample.length === 0) return;
  const layout = findLayout(table, table.columns, options);
  reportLayout(table, layout, options);
  const keys = new Set(table.columns);
  const hasDottedCodes = table.sample.some((row) => hasDottedCode(row, layout.id));
  const used = Object.values(layout).flat();
  const requireRow = endsInSynonyms(table, layout) ? requireResults : requireSoundRow;
  for await (const row of table.rows) {
    if (isBlank(row)) continue;
    if (row.json && row.cells.length > table.columns.length) {
      // In JSON Lines, a key can first appear long after the rows that were sampled.
      for (const key of row.json.keys()) {
        const list = keys.has(key) ? undefined : listCalled(key, options);
        if (list) layout[list].push(keys.add(key).size - 1);
      }
      if (keys.size > LIMITS.columns) throw tooManyColumns(`${table.name}:${row.line}`);
      fillCells(row, keys);
    }
    if (table.hasHeader && repeatsHeader(table, row)) continue;
    requireRow(table, row, used);
    const concept = conceptOf(row, table, layout, hasDottedCodes);
    const isRetired = layout.invalidReason.some((column) => INVALID.test(cellAt(row, column)));
    if (isRetired) retired.push({ id: concept.id, name: concept.name });
    else yield concept;
  }
}

function conceptOf(row: Row, table: Table, layout: Layout, hasDottedCodes: boolean): TerminologyConcept {
  const idOf = (cell: string) => idOfCell(cell, table.name, row.line, { hasDottedCodes });
  const id = idOf(idAt(row, layout.id));
  if (!id) throw dataError(table.name, row.line, 'this row has no id. Fill it in, or remove the row.');
  const nameCell = idWithTerm(cellAt(row, layout.name))?.name ?? cellAt(row, layout.name);
  const hasSynonymsColumn = layout.synonyms.some((column) => column !== layout.name);
  const [name = '', ...otherNames] = hasSynonymsColumn
    ? [nameCell]
    : itemsOf(nameCell, row, (cell) => cell.split('|'));
  const concept: TerminologyConcept = { id, name };
  for (const list of LIST_COLUMNS) {
    const isIds = list === 'parents' || list === 'altIds';
    const cells = layout[list].map((column) => idAt(row, column)).filter((cell) => !isMissing(cell));
    const split = (cell: string) =>
      cell.split(/[\r\n]+/).flatMap((line) => (isIds ? splitIds(line) : line.split('|')));
    const items = cells.flatMap((cell) => itemsOf(cell, row, split));
    concept[list] = isIds ? items.map(idOf) : items;
  }
  const surplus = endsInSynonyms(table, layout) ? row.cells.slice(table.columns.length) : [];
  concept.synonyms = otherNames.concat(
    concept.synonyms ?? [],
    surplus.filter((cell) => cell.trim()),
  );
  return concept;
}

/** Whether `|` separates both the columns and the synonyms, so that a row's surplus cells are more synonyms. */
function endsInSynonyms({ columns, delimiter }: Table, layout: Layout): boolean {
  return delimiter === '|' && layout.synonyms.includes(columns.length - 1);
}

function itemsOf(cell: string, row: Row, split: (cell: string) => string[]): string[] {
  if (row.json && cell.startsWith('[') && [...row.json.values()].includes(cell)) return arrayCells(cell);
  return quotedItems(cell) ?? split(cell);
}

/** The items of a list of strings as JSON or Python writes it, if the cell is one. */
function quotedItems(cell: string): string[] | undefined {
  if (!cell.startsWith('[') || !cell.endsWith(']')) return undefined;
  const items: string[] = [];
  for (let at = 1; at < cell.length - 1; at++) {
    if (/[\s,]/.test(cell[at])) continue;
    const end = `"'`.includes(cell[at]) ? closingQuote(cell, at) : -1;
    if (end < 0) return undefined;
    items.push(cell.slice(at + 1, end));
    at = end;
  }
  const unescapeOne = (_: string, hex: string | undefined, plain: string) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : plain;
  return items.map((item) => item.replace(/\\u([\da-f]{4})|\\(.)/gi, unescapeOne));
}

/** Reports which columns were guessed or ignored, and warns of synonyms that seem to be separated by semicolons. */
function reportLayout(table: Table, layout: Layout, options: TerminologyOptions): void {
  const used = Object.values(layout).flat();
  const filled = (index: number) => table.sample.map((row) => cellAt(row, index)).filter(Boolean);
  const unused = table.columns.filter((_, index) => !used.includes(index) && filled(index).length > 0);
  const guessedSynonyms = !table.hasHeader && layout.synonyms.length > 0 && !options.synonymsColumn;
  if (unused.length > 0 || guessedSynonyms) {
    const read = (['id', 'name', ...LIST_COLUMNS] as const).flatMap((role) =>
      [layout[role]].flat().map((index) => `${role} from '${table.columns[index]}'`),
    );
    const quoted = unused.map((name) => `'${name}'`);
    const rest = unused.length > 0 ? `; not reading ${listFirst(quoted, 20)}` : '';
    const advice = msg`Options such as ${option('nameColumn')} and ${option('synonymsColumn')} change this.`;
    inform(options, msg`${table.name}: reading ${read.join(', ')}${rest}. ${advice}`);
  }
  const synonyms = layout.synonyms.flatMap(filled);
  const having = (mark: string) => synonyms.filter((cell) => cell.includes(mark)).length;
  if (having('|') === 0 && having(';') > synonyms.length / 5) {
    const message = `${table.name}: a semicolon does not separate synonyms. If it is meant to, write | instead.`;
    warn(options, message);
  }
}
