// Turns the names in `by` into ways of reading a mention's groups.
import { listFirst } from '../../data/strings.js';
import { columnsCalled } from '../../data/tables/column-options.js';
import { headerKey } from '../../data/tables/header.js';
import { cellAt } from '../../data/tables/row.js';
import { BertmcnError, dataError, type Message, msg, option } from '../../errors.js';
import type { Code, Crosswalk, Links } from '../../terminology/crosswalk/types.js';
import type { CodedMention } from './coded-mention.js';
import type { CodedTable } from './coded-table.js';

/** A code's id and name, or else a column's value as `id`. */
export type Value = Code;

export interface Dimension {
  /** `concept`, `reaction`, `drug`, an added column's usual name, or the header of one of the user's own. */
  name: string;
  /** What it describes. A post's own columns, and its drugs, each give a group its denominator. */
  of: 'post' | 'drug' | 'mention';
  /** Whether its values have names beside their ids. */
  isCode: boolean;
  /** A mention counts under each of these. */
  valuesOf(mention: CodedMention): Value[];
}

/** The dimensions that a crosswalk can compute, with its field and its option for each. */
const LINKED = new Map<string, [keyof Links, string]>([
  ['ancestor', ['ancestors', 'rollUp']],
  ['mapped', ['mapped', 'map']],
  ['xrefs', ['xrefs', 'xrefs']],
]);

function refuse(cause: Message, name = 'by'): BertmcnError {
  return new BertmcnError('INVALID_OPTION', cause, { option: name });
}

/** The place of the column that the option `name` asks for. The user's own come first, so they win a shared name. */
export function requireColumn(table: CodedTable, wanted: string | number, name: string): number {
  const [column] = columnsCalled(table.columns, wanted);
  if (column !== undefined) return column;
  const columns = listFirst(table.columns, 40);
  throw refuse(
    msg`${option(name)}: ${table.name} has no column '${wanted}'. Its columns are ${columns}.`,
    name,
  );
}

function linkedDimension(
  name: string,
  [field, source]: [keyof Links, string],
  table: CodedTable,
  crosswalk: Crosswalk,
): Dimension {
  const isCode = name !== 'xrefs';
  const isComputed = field in crosswalk();
  const advice = msg`Give ${option(source)}${field === 'mapped' ? '' : msg` and ${option('terminology')}`}`;
  if (!isComputed && !table.added.has(isCode ? `${name}_id` : name))
    throw refuse(msg`${table.name} has no ${name} column to count by. ${advice}.`);

  function computed(mention: CodedMention): Value[] {
    const concepts = mention.codes('concept');
    // MedDRA's PT can be sure when the LLT is not, and has the same ancestors.
    const codes = concepts.length === 0 && field === 'ancestors' ? mention.codes('pt') : concepts;
    return codes.flatMap(
      ({ id }) => crosswalk(id)[field]?.map((link) => (typeof link === 'string' ? { id: link } : link)) ?? [],
    );
  }
  function written(mention: CodedMention): Value[] {
    if (mention.word('status') === 'reviewed') {
      const cause = msg`this row was reviewed, so the table may not have its ${field}. ${advice}, to work them out again.`;
      throw dataError(table.name, mention.row.line, cause);
    }
    return isCode
      ? mention.codes(name)
      : mention
          .cell(name)
          .split('|')
          .map((id) => ({ id: id.trim() }));
  }
  return { name, of: 'mention', isCode, valuesOf: isComputed ? computed : written };
}

/** A dimension that is known by a name, whatever the table calls its columns. */
function namedDimension(name: string, table: CodedTable, crosswalk: Crosswalk): Dimension | undefined {
  const linked = LINKED.get(name);
  if (linked) return linkedDimension(name, linked, table, crosswalk);
  if (name === 'drug' || name === 'drugs') {
    if (table.added.has('drug_ids'))
      return { name: 'drug', of: 'drug', isCode: true, valuesOf: (one) => one.drugs };
    throw refuse(
      `${table.name} ties no finding to a drug. Annotate with the annotator, or count by a column of your own that names the drug.`,
    );
  }
  if (!['concept', 'reaction', 'pt'].includes(name)) return undefined;
  const prefix = name === 'pt' ? name : 'concept';
  if (!table.added.has(`${prefix}_id`))
    throw refuse(`${table.name} has no pt_id. Only MedDRA has preferred terms.`);
  return { name, of: 'mention', isCode: true, valuesOf: (mention) => mention.codes(prefix) };
}

export function dimensionOf(wanted: string | number, table: CodedTable, crosswalk: Crosswalk): Dimension {
  const key = headerKey(String(wanted));
  const isOwnDrug = key === 'drug' && columnsCalled(table.columns, key).length > 0;
  const named = isOwnDrug ? undefined : namedDimension(key, table, crosswalk);
  if (named) return named;
  const column = requireColumn(table, wanted, 'by');
  const [added] = [...table.added].find(([, at]) => at === column) ?? [];
  if (added === undefined || added === 'source') {
    const name = table.columns[column].trim() || `column ${column + 1}`;
    return { name, of: 'post', isCode: false, valuesOf: ({ row }) => [{ id: cellAt(row, column) }] };
  }
  const isWord = ['negated', 'uncertain', 'historical', 'hypothetical', 'watched'].includes(added);
  const valuesOf = (mention: CodedMention) => [
    { id: isWord ? String(mention.flag(added)) : mention.cell(added) },
  ];
  const code = namedDimension(added.replace(/_(id|name)s?$/, ''), table, crosswalk);
  return code ?? { name: added, of: 'mention', isCode: false, valuesOf };
}
