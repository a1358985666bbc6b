import { detach } from '../../data/strings.js';
import { dataError } from '../../errors.js';
import { forEachPaced } from '../../io/pace.js';
import type { TerminologyOptions } from '../options.js';
import type { ReleaseFile } from '../release.js';
import { forEachRow } from './reader.js';

/** Each table's file names, and its columns after `id effectiveTime active moduleId`. */
export const RF2_TABLES = {
  concept: { name: /^x?sct2_Concept_/i, columns: ['definitionStatusId'] },
  description: { name: /^x?sct2_Description_/i, columns: ['conceptId', 'languageCode', 'typeId', 'term'] },
  relationship: {
    name: /^x?sct2_Relationship_/i,
    columns: ['sourceId', 'destinationId', 'relationshipGroup', 'typeId'],
  },
  language: {
    name: /^x?der2_cRefset_.*Language/i,
    columns: ['refsetId', 'referencedComponentId', 'acceptabilityId'],
  },
  association: {
    name: /^x?der2_cRefset_.*Association/i,
    columns: ['refsetId', 'referencedComponentId', 'targetComponent'],
  },
  dependency: {
    name: /^x?der2_ssRefset_.*ModuleDependency/i,
    columns: ['refsetId', 'referencedComponentId'],
  },
};

type Table = (typeof RF2_TABLES)[keyof typeof RF2_TABLES];

/** RF2's release types in order of preference. A release repeats its content in each of them. */
const VIEWS = ['Snapshot', 'Full', 'Delta'];
const VIEW = new RegExp(VIEWS.join('|'));
/** A row that is not yet published has no date, and is newer than any that has. */
const UNPUBLISHED = 99_999_999;

/** Matches a long id that a spreadsheet has rounded. */
const ROUNDED = /^[\d.,]+E\+\d+$/i;

/** Selects a table's files: one per package, of the preferred release type. */
export function filesOf(table: Table, files: ReleaseFile[]): ReleaseFile[] {
  const preference = ({ name }: ReleaseFile) => VIEWS.indexOf(name.match(VIEW)?.[0] ?? '');
  const chosen = new Map<string, ReleaseFile>();
  for (const file of files.filter(({ name }) => table.name.test(name))) {
    const key = file.name.replace(VIEW, '');
    const rival = chosen.get(key);
    if (!rival || preference(file) < preference(rival)) chosen.set(key, file);
  }
  return [...chosen.values()];
}

interface Version<Value> {
  time: number;
  /** Absent for an inactive row. */
  value?: Value;
}

/**
 * Each id's latest row over all packages, which is how Full files and extensions override earlier rows.
 * `select` gets the table's own columns and where the row is from. It returns what to keep, or `undefined` for a row
 * of no interest.
 */
export async function latestRows<Value>(
  table: Table,
  files: ReleaseFile[],
  options: TerminologyOptions,
  select: (columns: string[], module: string, file: ReleaseFile) => Value | undefined,
): Promise<Map<string, Version<Value>>> {
  const header = ['id', 'effectiveTime', 'active', 'moduleId', ...table.columns];
  const latest = new Map<string, Version<Value>>();
  for (const file of filesOf(table, files)) {
    await forEachRow(file, { separator: '\t', width: header.length }, options, (fields, line) => {
      const [id, date, active, module] = fields;
      if (id === 'id' && header.every((name, index) => fields[index].startsWith(name))) return;
      const isRounded = ROUNDED.test(id) || ROUNDED.test(module);
      if (!/^(\d{8})?$/.test(date) || (active !== '0' && active !== '1') || isRounded) {
        const cause = `expected the RF2 columns ${header.join(', ')}. Use the file as it was released.`;
        throw dataError(file.path, line, cause);
      }
      const time = date ? Number(date) : UNPUBLISHED;
      const earlier = latest.get(id);
      if (earlier && earlier.time > time) return;
      const value = select(fields.slice(4), module, file);
      if (value === undefined && !earlier) return;
      latest.set(detach(id), { time, value: active === '1' ? value : undefined });
    });
  }
  return latest;
}

/** Visits the value of each id whose latest row is active. */
export function forEachActive<Value>(
  rows: Map<string, Version<Value | null>>,
  { signal }: TerminologyOptions,
  visit: (value: Value, id: string) => void,
): Promise<void> {
  return forEachPaced(rows, ([id, { value }]) => value && visit(value, id), signal);
}
