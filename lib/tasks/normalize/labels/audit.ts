// Finds wrong labels without training: each fold of the phrases is ranked by an index of the names and the other folds.

import { z } from 'zod';
import { type ColumnOptions, readExamples, tableOptionsShape } from '../../../data/examples.js';
import { LIMITS, limitError } from '../../../limits.js';
import { LEARNT } from '../../../model/concept-index.js';
import { parseOptions, progressOptionsShape } from '../../../options.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Examples } from '../../shared/options.js';
import { buildIndex, type Row, rowsByConcept } from '../index-builder.js';
import { lendAgain } from '../lending.js';
import { groupByKey, NO_CONCEPT, type Phrase, resolvePhrases } from '../phrases.js';
import type { RankedCandidates } from '../predict/confidence.js';
import type { ModelState } from '../state.js';
import { carryRows } from '../update/rows.js';
import { rankWidely, rivalFinder, type SuspectLabel, toSuspect, worstFirst } from './suspicion.js';

export interface AuditOptions extends ColumnOptions, ProgressOptions {}

export const auditSchema = z.strictObject({ ...tableOptionsShape, ...progressOptionsShape });

const FOLDS = 5;
/** A label is listed if another fits better by these log-odds. */
const MIN_MARGIN = 1;

const isKnown = ({ unknown }: Phrase) => unknown.length === 0;

/** An index's rows without the examples of `keys`. */
function withoutExamples(
  rows: Map<number, Row[]>,
  keys: Set<number>,
  keepsLearnt: boolean,
): Map<number, Row[]> {
  const remains = (row: Row, label: number): Row[] => {
    if (row.count === LEARNT) return keepsLearnt ? [row] : [];
    if (row.count === 0 || !keys.has(row.key)) return [row];
    // The example may also be a name, whose row stays.
    return label === NO_CONCEPT ? [] : [{ ...row, count: 0 }];
  };
  return new Map([...rows].map(([label, all]) => [label, all.flatMap((row) => remains(row, label))]));
}

async function rankOutOfFold(
  state: ModelState,
  groups: Phrase[][],
  visit: (rows: Phrase[], ranked: RankedCandidates) => void,
  { signal, onProgress }: ProgressOptions,
): Promise<void> {
  const { kind, encoder, index, catalog, training } = state;
  if (!kind.indexesTexts) return rankWidely(state, groups, visit, signal);
  const phrases = groups.flat();
  const lent = await lendAgain(state, catalog, [], signal);
  const plan = { kind, catalog, lent, balance: training.balance === true, earlier: index };
  const { copies } = await carryRows(state, catalog, { phrases, successorOf: () => undefined }, {});
  const examples = phrases.filter(isKnown);
  await using whole = await buildIndex(
    encoder,
    { ...plan, source: index, copies, examples },
    { signal, onProgress },
  );
  const rows = await rowsByConcept(whole, catalog);
  // Rows that were learnt from this very data would vouch for its wrong labels.
  const keepsLearnt = groups.filter(([{ key }]) => index.hasSeen(key)).length < groups.length / 2;
  let done = 0;
  for (let fold = 0; fold < Math.min(FOLDS, groups.length); fold++) {
    const held = groups.filter((_, at) => at % FOLDS === fold);
    const others = withoutExamples(rows, new Set(held.map(([{ key }]) => key)), keepsLearnt);
    await using part = await buildIndex(
      encoder,
      { ...plan, source: whole, copies: others, earlier: whole },
      { signal },
    );
    await rankWidely({ ...state, index: part }, held, visit, signal);
    done += held.length;
    onProgress?.({ type: 'encode', stage: 'evaluate', done, total: groups.length });
  }
}

export async function audit(state: ModelState, data: Examples, options: unknown): Promise<SuspectLabel[]> {
  const parsed = parseOptions('audit', auditSchema, options);
  const set = await readExamples(data, parsed);
  if (set.examples.length > LIMITS.auditedRows)
    throw limitError(
      `${set.source} has ${set.examples.length} rows`,
      LIMITS.auditedRows,
      'Audit it in parts.',
    );
  const groups = await groupByKey(await resolvePhrases(set, state.catalog));
  const suspects: SuspectLabel[] = [];
  function judge(rows: Phrase[], ranked: RankedCandidates): void {
    const rivalOf = rivalFinder(state, rows[0].text, ranked, rows.filter(isKnown));
    for (const row of rows) {
      const rival = rivalOf(row);
      if (rival.margin > MIN_MARGIN) suspects.push(toSuspect(row, rival, state.catalog));
    }
  }
  await rankOutOfFold(state, [...groups.values()], judge, parsed);
  return suspects.sort(worstFirst);
}
