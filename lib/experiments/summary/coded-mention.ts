import { isMissing, meansNoConcept, refuseRoundedId, unwrapId } from '../../data/ids.js';
import { truncate } from '../../data/strings.js';
import { cellAt } from '../../data/tables/row.js';
import { dataError } from '../../errors.js';
import type { Code } from '../../terminology/crosswalk/types.js';
import type { CodedRow, CodedTable } from './coded-table.js';
import type { Attribute } from './types.js';

const SUBJECTS = ['', 'patient', 'family', 'other'];

/** Pairs the ids in one cell with the names in another. An uncoded drug has a name and an empty id. */
function codesIn(idCell: string, nameCell: string): Code[] {
  const ids = idCell ? idCell.split('|') : nameCell.split('|').map(() => '');
  const names = ids.length === 1 ? [nameCell] : nameCell.split('|');
  return ids.map((id, at) => ({
    id: unwrapId(id),
    name: names.length === ids.length ? names[at].trim() : '',
  }));
}

/** Reads the cells of one row of a coded table. A column that the table lacks reads as empty. */
export class CodedMention {
  constructor(
    readonly table: CodedTable,
    readonly row: CodedRow,
  ) {}

  /** The cell of an added column. */
  cell(name: string): string {
    const cell = cellAt(this.row, this.table.added.get(name) ?? -1);
    return isMissing(cell) ? '' : cell;
  }

  /** The same in lower case, for the columns that hold one of a few words. */
  word(name: string): string {
    return this.cell(name).toLowerCase();
  }

  flag(name: string): boolean {
    const word = this.word(name);
    if (/^(true|yes|1|1\.0)$/.test(word)) return true;
    if (/^(false|no|0|0\.0|)$/.test(word)) return false;
    throw this.#refuse(name, 'true or false');
  }

  has(attribute: Attribute): boolean {
    if (attribute !== 'others') return this.flag(attribute);
    const subject = SUBJECTS.indexOf(this.word('subject'));
    if (subject < 0) throw this.#refuse('subject', 'patient, family or other');
    return subject > 1;
  }

  /** The codes in a pair of columns, such as `concept_id` and `concept_name`. */
  codes(prefix: string): Code[] {
    const codes = codesIn(this.cell(`${prefix}_id`), this.cell(`${prefix}_name`));
    for (const { id } of codes) refuseRoundedId(id, this.table.name, this.row.line);
    return codes.filter(({ id }) => id !== '' && !meansNoConcept(id));
  }

  /** False for the row of a post that has no mention, or no text. */
  get exists(): boolean {
    return this.cell('concept_id') !== '' || !['', 'empty'].includes(this.word('status'));
  }

  get isDrug(): boolean {
    return this.word('kind') === 'drug';
  }

  /** The drug that it is, or else the drugs that it is tied to. An uncoded one goes by its words, in lower case. */
  get drugs(): Code[] {
    const coded = this.isDrug
      ? this.codes('concept')
      : codesIn(this.cell('drug_ids'), this.cell('drug_names'));
    const drugs =
      coded.length > 0 ? coded : [{ id: '', name: this.cell('expanded') || this.cell('mention') }];
    return drugs
      .filter(({ id, name }) => id || name)
      .map((drug) => (drug.id ? drug : { id: '', name: drug.name?.toLowerCase() }));
  }

  #refuse(name: string, expected: string) {
    return dataError(
      this.table.name,
      this.row.line,
      `${name} is '${truncate(this.cell(name))}'. Write ${expected}.`,
    );
  }
}
