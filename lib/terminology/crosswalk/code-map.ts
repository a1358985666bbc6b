// Reads a user's own map from concepts to other codes.
import { hasDottedCode, idOfCell, isIdColumn, isMissing, meansNoConcept } from '../../data/ids.js';
import { append } from '../../data/multimap.js';
import { detach, listFirst } from '../../data/strings.js';
import { CONCEPT_NAMES } from '../../data/tables/column-names.js';
import { columnsCalled } from '../../data/tables/column-options.js';
import { cellAt, idAt, isBlank } from '../../data/tables/row.js';
import { requireSoundRow } from '../../data/tables/row-checks.js';
import { openTable, repeatsHeader, type Table } from '../../data/tables/table.js';
import { dataError } from '../../errors.js';
import { warn } from '../../io/notices.js';
import { LIMITS, limitError } from '../../limits.js';
import type { ProgressOptions } from '../../progress.js';
import type { Terminology } from '../terminology.js';
import type { Code } from './types.js';

const HEADER = ['concept_id', 'mapped_id', 'mapped_name'];

/** The columns by their names. Otherwise the concepts come first, and a column after the other codes names those. */
function findColumns({ name: file, columns, sample }: Table): (number | undefined)[] {
  const [from, to, name] = HEADER.map((header) => columnsCalled(columns, header).at(0));
  if (to !== undefined) return [from ?? (to === 0 ? 1 : 0), to, name];
  const others = [...columns.keys()].slice(1).filter((at) => sample.some((row) => cellAt(row, at)));
  const codes = others.length === 1 ? others : others.filter((at) => isIdColumn(sample, at));
  if (codes.length === 1 && !from) return [0, codes[0], codes[0] + 1];
  const cause = `cannot tell which columns hold the map. Head them ${HEADER.join(', ')}; the last is optional.`;
  throw dataError(file, undefined, cause);
}

async function readPairs(file: string, options: ProgressOptions): Promise<[string, Code][]> {
  const headerNames = [...HEADER, ...CONCEPT_NAMES.flat()];
  await using table = await openTable(file, { ...options, headerNames, severalColumns: true });
  if (table.sample.length === 0) return [];
  const [from = 0, to = 1, name = -1] = findColumns(table);
  const isDotted = [from, to].map((at) => table.sample.some((row) => hasDottedCode(row, at)));
  const pairs: [string, Code][] = [];
  for await (const row of table.rows) {
    if (isBlank(row) || repeatsHeader(table, row)) continue;
    requireSoundRow(table, row, [from, to]);
    const [[concept, ...more], ids] = [from, to].map((column, side) =>
      idAt(row, column)
        .split('|')
        .map((cell) => detach(idOfCell(cell, file, row.line, { hasDottedCodes: isDotted[side] })))
        .filter((id) => !isMissing(id) && !meansNoConcept(id)),
    );
    if (!concept || more.length > 0)
      throw dataError(file, row.line, "expected one concept's id in each row.");
    const names = ids.length === 1 ? [cellAt(row, name)] : cellAt(row, name).split('|');
    for (const [at, id] of ids.entries()) {
      const given = names.length === ids.length && detach(names[at].trim());
      pairs.push([concept, given ? { id, name: given } : { id }]);
    }
    if (pairs.length > LIMITS.mapCodes)
      throw limitError(
        `${file}:${row.line}: the map has ${pairs.length} codes`,
        LIMITS.mapCodes,
        'Give a part of it.',
      );
  }
  return pairs;
}

/** By a concept's id, its codes in the map. With a terminology, an alternative id counts as the concept's own. */
export async function readCodeMap(
  source: string | Record<string, string | string[]>,
  terminology: Terminology | undefined,
  options: ProgressOptions,
): Promise<Map<string, Code[]>> {
  const file = typeof source === 'string' ? source : 'the map';
  const pairs =
    typeof source === 'string'
      ? await readPairs(source, options)
      : Object.entries(source).flatMap(([from, to]) =>
          [to].flat().map((id): [string, Code] => [from, { id }]),
        );
  if (pairs.length === 0)
    throw dataError(file, undefined, 'it maps no concept. Give a concept and a code in each row.');
  const codes = new Map<string, Code[]>();
  for (const [from, code] of pairs) append(codes, terminology?.get(from)?.id ?? from, code);
  const unknown = terminology ? [...codes.keys()].filter((id) => !terminology.get(id)) : [];
  if (unknown.length === codes.size) {
    const cause = `the terminology has none of its concepts (${listFirst(unknown, 3)}). Put the concepts' ids in the first column, or head theirs concept_id.`;
    throw dataError(file, undefined, cause);
  }
  if (unknown.length > 0)
    warn(
      options,
      `${file}: the terminology lacks ${unknown.length} of its concepts: ${listFirst(unknown, 3)}.`,
    );
  return codes;
}
