import type { ExampleSet } from '../../../data/examples.js';
import { warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Terminology } from '../../../terminology/terminology.js';
import type { ExactTables } from '../predict/exact.js';
import type { LocalEdits } from '../state.js';
import type { CorrectionReport } from './corrections.js';
import type { Successor } from './terminology.js';

/** What became of a concept that a release, or a user, has changed. */
export interface ConceptChange {
  id: string;
  /** Its earlier name. */
  name: string;
  /** `moved` is MedDRA's: the LLT has another PT or primary path. */
  change: 'retired' | 'renamed' | 'moved';
  newName?: string;
  /** The terminology's own replacements for a retired concept, and those that it offers for a person to choose from. */
  replacedBy?: string[];
  consider?: string[];
}

/** The fields of a `CorrectionReport` are there where the update had `examples`. */
export interface UpdateReport extends Partial<CorrectionReport> {
  /** The ids of the concepts that are new. */
  added: string[];
  retired: ConceptChange[];
  /** Live concepts that were renamed or moved. */
  changed: ConceptChange[];
  /** The overrides that name a changed concept. One whose concept is retired goes to review, unless `movedTo`. */
  overrides: (ConceptChange & { text: string; movedTo?: string })[];
  /** Your own synonyms of a retired concept. They are no longer used, unless `movedTo`. */
  synonyms: (ConceptChange & { text: string; movedTo?: string })[];
  /** The rows of `codings` that name a changed concept. They are only listed. */
  codings: (ConceptChange & { line: number; text: string })[];
  /** The retired concepts that had examples, which are dropped unless `movedTo`. A classifier keeps no `count`. */
  examples: { id: string; count?: number; movedTo?: string }[];
  /** Whether the model's calibration no longer holds. */
  staleCalibration: boolean;
}

/** How `after` treats the concept that was `id`, if it treats it differently. */
function changeOf(id: string, before: Terminology, after: Terminology): ConceptChange | undefined {
  const was = before.get(id);
  const now = after.get(id);
  const history = after.getRetired(id);
  const name = was?.name ?? history?.name ?? id;
  if (now?.id !== id) {
    if (!was && !history) return undefined;
    const replacedBy = now ? [now.id] : history?.replacedBy;
    const consider = history?.consider;
    return { id, name, change: 'retired', ...(replacedBy && { replacedBy }), ...(consider && { consider }) };
  }
  if (was?.id !== id) return undefined;
  const path = ({ levels = [] }: typeof now) => levels.map((level) => level.id).join();
  const newName = now.name === was.name ? undefined : now.name;
  if (path(now) !== path(was)) return { id, name, change: 'moved', ...(newName && { newName }) };
  return newName ? { id, name, change: 'renamed', newName } : undefined;
}

export async function compareReleases(
  before: Terminology,
  after: Terminology,
): Promise<Pick<UpdateReport, 'added' | 'retired' | 'changed'>> {
  const added: string[] = [];
  const [retired, changed]: ConceptChange[][] = [[], []];
  await forEachPaced(after.concepts, ({ id }) => {
    if (before.get(id)?.id !== id) added.push(id);
  });
  await forEachPaced(before.concepts, ({ id }) => {
    const change = changeOf(id, before, after);
    if (change) (change.change === 'retired' ? retired : changed).push(change);
  });
  return { added, retired, changed };
}

export async function affectedCodings(
  codings: ExampleSet,
  { before, after }: Transition,
  progress: ProgressOptions,
): Promise<UpdateReport['codings']> {
  const affected: UpdateReport['codings'] = [];
  const unknown: { line: number; id: string }[] = [];
  await forEachPaced(codings.examples, ({ line, text, concepts }) => {
    for (const id of concepts) {
      const change = changeOf(id, before, after);
      if (change) affected.push({ line, text, ...change });
      else if (!after.get(id)) unknown.push({ line, id });
    }
  });
  if (unknown.length > 0) {
    const [{ line, id }] = unknown;
    warn(
      progress,
      `${codings.source}:${line}: neither release has a concept '${id}'. Codings like this one (${unknown.length} in all) were not checked.`,
    );
  }
  return affected;
}

/** The terminologies on either side of an update. */
interface Transition {
  before: Terminology;
  after: Terminology;
  successorOf: Successor;
}

function affectedPhrase(
  text: string,
  id: string,
  { before, after, successorOf }: Transition,
): UpdateReport['overrides'] {
  const change = changeOf(id, before, after);
  const movedTo = successorOf(id);
  return change ? [{ text, ...change, ...(movedTo && { movedTo }) }] : [];
}

/** Whether this update retires the concept, or moves what an earlier one left with it. */
function isLeftNow(id: string, { before, after, successorOf }: Transition): boolean {
  return after.get(id)?.id !== id && (before.get(id)?.id === id || successorOf(id) !== undefined);
}

export function affectedOverrides(
  overrides: ExactTables['overrides'],
  transition: Transition,
): UpdateReport['overrides'] {
  return [...overrides.values()].flatMap(({ text, concepts }) =>
    concepts.flatMap((id) => affectedPhrase(text, id, transition)),
  );
}

export function affectedSynonyms(
  synonyms: LocalEdits['synonyms'],
  transition: Transition,
): UpdateReport['synonyms'] {
  return synonyms
    .filter(({ concept }) => isLeftNow(concept, transition))
    .flatMap(({ text, concept }) => affectedPhrase(text, concept, transition));
}

/** Adds the affected corrections, which are exact answers, to the affected examples of the index. */
export function affectedExamples(
  inIndex: UpdateReport['examples'],
  corrections: ExactTables['corrections'],
  transition: Transition,
): UpdateReport['examples'] {
  const listed = new Set(inIndex.map(({ id }) => id));
  const counts = new Map<string, number>();
  for (const id of [...corrections.values()].flat()) {
    if (!listed.has(id) && isLeftNow(id, transition)) counts.set(id, (counts.get(id) ?? 0) + 1);
  }
  const others = [...counts].map(([id, count]) => {
    const movedTo = transition.successorOf(id);
    return { id, count, ...(movedTo && { movedTo }) };
  });
  return [...inIndex, ...others];
}
