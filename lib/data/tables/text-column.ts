// Chooses the column of text by the headers, where the cells bear them out.
import { msg, option } from '../../errors.js';
import { inform } from '../../io/notices.js';
import type { ProgressOptions } from '../../progress.js';
import { isMissing, looksLikeId, meansNoConcept } from '../ids.js';
import { listFirst, truncate } from '../strings.js';
import {
  CONCEPT_NAMES,
  describesSymptoms,
  FAERS_ID_NAMES,
  FAERS_TEXT_NAMES,
  isQuestion,
  NAME_NAMES,
  REMARK_NAMES,
  TEXT_NAMES,
} from './column-names.js';
import { headerKey } from './header.js';
import { idAt } from './row.js';
import type { Table } from './table.js';

const LABEL_NAMES = [CONCEPT_NAMES, NAME_NAMES].flat(2);
const SHOWN_RIVALS = 4;
const KIND_ROWS = 300;
const WORDLESS_SHARE = 0.8;
const YES_OR_NO = /^(y|n|yes|no|true|false)$/i;
/** The first rank of `TEXT_NAMES` whose names say nothing of symptoms. */
const FIRST_VAGUE_RANK = 2;

function filledCells({ sample }: Table, column: number): string[] {
  return sample.map((row) => idAt(row, column)).filter((cell) => !isMissing(cell) && !meansNoConcept(cell));
}

/** A phrase may have two digits and no space, as `covid19` does. */
function isWordless(cell: string): boolean {
  return !/\p{L}/u.test(cell) || YES_OR_NO.test(cell) || (looksLikeId(cell) && /\d\D*\d\D*\d/.test(cell));
}

/** Whether a column has cells that are more than numbers, dates, codes, yes and no. */
function holdsText(table: Table, column: number): boolean {
  const cells = filledCells(table, column).slice(0, KIND_ROWS);
  return cells.filter(isWordless).length < WORDLESS_SHARE * cells.length;
}

/** The columns among `free` that could be the text although `column`, which has a vague header, is there. */
function rivalsOf(table: Table, column: number, free: number[]): number[] {
  const own = filledCells(table, column);
  const isRemark = REMARK_NAMES.includes(headerKey(table.columns[column]));
  return free.filter((at) => {
    const header = table.columns[at];
    if (at === column || !(describesSymptoms(header) || isQuestion(header)) || !holdsText(table, at))
      return false;
    const cells = filledCells(table, at);
    if (describesSymptoms(header)) return isRemark || cells.join('').length > own.join('').length;
    return isRemark && cells.length > own.length && cells.some((cell) => cell.includes(' '));
  });
}

/** The columns among `free` that have one of the usual names for text, by rank. */
function byRank({ columns, hasHeader }: Table, free: number[]): number[][] {
  return TEXT_NAMES.map((names) => free.filter((at) => hasHeader && names.includes(headerKey(columns[at]))));
}

/**
 * The columns among `free` whose names offer them as the text. One is an answer, and several are a doubt. A column
 * of numbers, or of nothing, gives way to any other whose header offers it.
 */
export function textByName(table: Table, free: number[]): number[] {
  const ranks = byRank(table, free);
  const withText = (columns: number[]) => columns.filter((at) => holdsText(table, at));
  const isEmpty = (at: number) => filledCells(table, at).length === 0;
  // The phrases may begin after the rows that were sampled.
  if (ranks[0].length === 1 && isEmpty(ranks[0][0])) return ranks[0];
  for (const [rank, columns] of ranks.entries()) {
    const found = withText(columns);
    if (found.length === 1 && rank >= FIRST_VAGUE_RANK) return [...found, ...rivalsOf(table, found[0], free)];
    if (found.length > 0) return found;
  }
  const best = ranks.find((columns) => columns.length > 0);
  if (!best) return [];
  const described = textByDescription(table, free);
  if (described.length > 0) return described;
  const others = best.every(isEmpty) ? rivalsOf(table, best[0], free) : withText(unlabelled(table, free));
  return [...best, ...others];
}

/** The columns among `free` whose headers ask for symptoms in their own words, or that FAERS has its terms in. */
export function textByDescription(table: Table, free: number[]): number[] {
  if (!table.hasHeader) return [];
  const keys = table.columns.map(headerKey);
  // Elsewhere `pt` is a concept. A table that was made from FAERS's reactions may have another delimiter.
  const isFaers =
    FAERS_ID_NAMES.includes(keys[0]) && (table.delimiter === '$' || keys.includes('drugrecact'));
  if (isFaers) return free.filter((at) => FAERS_TEXT_NAMES.includes(keys[at]));
  return free.filter((at) => describesSymptoms(table.columns[at]) && holdsText(table, at));
}

/** The columns among `free` whose headers do not say that they hold concepts or their names. */
export function unlabelled({ columns, hasHeader }: Table, free: number[]): number[] {
  return free.filter((at) => !hasHeader || !LABEL_NAMES.includes(headerKey(columns[at])));
}

/** The columns that could be the text, for a person to choose from: those that hold words, or else all. */
export function textCandidates(table: Table): number[] {
  const all = [...table.columns.keys()];
  const withText = all.filter((at) => holdsText(table, at));
  return withText.length > 0 ? withText : all;
}

/** Says that `text` was chosen over the `others`, unless its name leaves no doubt. */
export function announceText(table: Table, text: number, others: number[], options: ProgressOptions): void {
  const rank = byRank(table, [text]).findIndex((columns) => columns.length > 0);
  const offered = [...byRank(table, others).flat(), ...textByDescription(table, others)];
  const rivals = others.filter((at) => (rank !== 0 || offered.includes(at)) && holdsText(table, at));
  if (rivals.length === 0 && (rank === 0 || (rank > 0 && offered.length === 0))) return;
  const label = (at: number) =>
    table.hasHeader ? `'${truncate(table.columns[at], 60)}'` : `column ${at + 1}`;
  const passed = rivals.length > 0 ? `, not ${listFirst(rivals.map(label), SHOWN_RIVALS)}` : '';
  const advice = msg`For another column, pass ${option('textColumn')}.`;
  inform(options, msg`${table.name}: reading the text from ${label(text)}${passed}. ${advice}`);
}
