import { listFirst } from '../../../data/strings.js';
import { warn } from '../../../io/notices.js';
import { LEARNT } from '../../../model/concept-index.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Catalog } from '../catalog.js';
import { type Row, rowsByConcept } from '../index-builder.js';
import { NO_CONCEPT, type Phrase } from '../phrases.js';
import type { ModelState } from '../state.js';
import type { UpdateReport } from './report.js';
import type { Successor } from './terminology.js';

export interface CarriedRows {
  /** By the new catalog's concepts, or `NO_CONCEPT`. */
  copies: Map<number, Row[]>;
  examples: UpdateReport['examples'];
  /** The fingerprints of the examples that were given, moved or dropped. */
  relabelled: Set<number>;
}

/** Renumbers the old index's rows for the new catalog, and drops the examples that `phrases` correct. */
export async function carryRows(
  { kind, index, catalog: before }: ModelState,
  catalog: Catalog,
  { phrases, successorOf }: { phrases: Phrase[]; successorOf: Successor },
  progress: ProgressOptions,
): Promise<CarriedRows> {
  const corrected = new Set(phrases.map(({ key }) => key));
  const isCorrected = ({ key, count }: Row) => count !== LEARNT && corrected.has(key);
  const copies = new Map<number, Row[]>();
  const add = (label: number, rows: Row[]) => copies.set(label, [...(copies.get(label) ?? []), ...rows]);
  const gone = new Map<string, Row[]>();
  for (const [label, all] of await rowsByConcept(index, before)) {
    if (label === NO_CONCEPT) {
      add(
        label,
        all.filter((row) => !isCorrected(row)),
      );
      continue;
    }
    const { id } = before.concepts[label];
    const rows = all.map((row) => (isCorrected(row) ? { ...row, count: 0 } : row));
    const next = catalog.indexOf(id);
    if (next !== undefined && catalog.concepts[next].id === id) add(next, rows);
    else gone.set(id, rows);
  }

  const examples: CarriedRows['examples'] = [];
  const relabelled = new Set(corrected);
  const unjoined: string[] = [];
  for (const [id, rows] of gone) {
    const movedTo = successorOf(id);
    const target = movedTo === undefined ? undefined : catalog.indexOf(movedTo);
    if (!kind.indexesTexts) {
      // A classifier scores one row a concept. A row that cannot move stands for "no concept" from now on:
      // without it, the runner-up would take its phrases with all of its confidence.
      const moves = target !== undefined && !copies.has(target);
      add(moves ? target : NO_CONCEPT, rows);
      examples.push({ id, ...(moves && { movedTo }) });
      if (movedTo && !moves) unjoined.push(`${id} into ${movedTo}`);
      continue;
    }
    const own = rows.filter(({ count }) => count > 0);
    if (own.length === 0) continue;
    if (target !== undefined) add(target, own);
    for (const { key } of own) relabelled.add(key);
    examples.push({ id, count: own.reduce((sum, { count }) => sum + count, 0), ...(movedTo && { movedTo }) });
  }
  if (unjoined.length > 0) {
    warn(
      progress,
      `A classifier cannot join two concepts that it has learnt (${listFirst(unjoined, 5)}), so the retired one's phrases get no code. Train it again.`,
    );
  }
  return { copies, examples, relabelled };
}
