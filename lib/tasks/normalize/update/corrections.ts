// Reads the examples that an update takes as corrections, and checks them against each other and the model.

import { exampleIdOf } from '../../../data/example-ids.js';
import { readExamples } from '../../../data/examples.js';
import { warn } from '../../../io/notices.js';
import { forEachPaced } from '../../../io/pace.js';
import type { ProgressOptions } from '../../../progress.js';
import type { Catalog } from '../catalog.js';
import { findFarOff, type SuspectLabel } from '../labels/suspicion.js';
import { groupByKey, type IdentifiedPhrase, resolveKnownPhrases } from '../phrases.js';
import type { ExactTables } from '../predict/exact.js';
import type { ModelState } from '../state.js';
import type { UpdateOptions } from './options.js';

/** A phrase that was labelled in more than one way. An empty list of ids stands for "no concept". */
export interface Conflict {
  text: string;
  /** `given` is a row of this update, and the others were in the model. `example` is the row's id, where it is known. */
  labels: { from: 'given' | 'correction' | 'training' | 'override'; concepts: string[]; example?: string }[];
  /** What holds from now on: an override, or else the label that most of the given rows have. A tie is `unsure`. */
  kept: string[];
}

export interface CorrectionReport {
  /** How many distinct phrases the `examples` corrected. */
  corrections: number;
  /** The corrections that disagree with each other, or with what the model had. */
  conflicts: Conflict[];
  /** The corrections that look wrong, worst first. They are taken all the same. */
  suspects: (SuspectLabel & { example: string })[];
}

function isPaths(examples: UpdateOptions['examples']): examples is string[] {
  return Array.isArray(examples) && examples.length > 0 && examples.every((item) => typeof item === 'string');
}

export async function readCorrections(catalog: Catalog, options: UpdateOptions): Promise<IdentifiedPhrase[]> {
  const { examples } = options;
  const phrases: IdentifiedPhrase[] = [];
  for (const source of isPaths(examples) ? new Set(examples) : examples ? [examples] : []) {
    const set = await readExamples(source, { ...options, set: 'label' });
    for (const phrase of await resolveKnownPhrases(set, catalog))
      phrases.push({ ...phrase, example: exampleIdOf(set, phrase.line) });
  }
  return phrases;
}

/** The labels that the model's own examples give to these phrases. A classifier does not know them. */
async function trainedLabels(
  { index, catalog }: ModelState,
  keys: Map<number, unknown>,
): Promise<Map<number, string[]>> {
  const rows = await index.rowFacts();
  const labels = new Map<number, string[]>();
  await forEachPaced(rows.keys, (key, row) => {
    if (rows.counts[row] <= 0 || !keys.has(key)) return;
    const concept = catalog.concepts.at(rows.concepts[row]);
    labels.set(key, [...(labels.get(key) ?? []), ...(concept ? [concept.id] : [])]);
  });
  return labels;
}

async function findConflicts(
  before: ModelState,
  { catalog, exact }: { catalog: Catalog; exact: ExactTables },
  byKey: Map<number, IdentifiedPhrase[]>,
): Promise<Conflict[]> {
  const trained = await trainedLabels(before, byKey);
  const conflicts: Conflict[] = [];
  await forEachPaced(byKey, ([key, rows]) => {
    const labels: Conflict['labels'] = rows.map(({ concepts, example }) => ({
      from: 'given',
      concepts: concepts.map((concept) => catalog.concepts[concept].id),
      example,
    }));
    const [corrected, example] = [before.exact.corrections.get(key), before.exampleIds?.get(key)];
    const earlier = corrected ?? trained.get(key);
    if (earlier)
      labels.push({
        from: corrected ? 'correction' : 'training',
        concepts: earlier,
        ...(example && { example }),
      });
    const override = exact.overrides.get(key)?.concepts;
    if (override) labels.push({ from: 'override', concepts: override });
    const kept = override ?? exact.corrections.get(key) ?? [];
    if (new Set(labels.map(({ concepts }) => concepts.toSorted().join('|'))).size > 1)
      conflicts.push({ text: rows[0].text, labels, kept });
  });
  return conflicts;
}

/** The warnings name rows and not their text, since they may be logged. */
export async function checkCorrections(
  before: ModelState,
  after: { catalog: Catalog; exact: ExactTables },
  phrases: IdentifiedPhrase[],
  progress: ProgressOptions,
): Promise<CorrectionReport> {
  const byKey = await groupByKey(phrases);
  const conflicts = await findConflicts(before, after, byKey);
  const suspects = await findFarOff(before, [...byKey.values()], progress.signal);
  if (conflicts.length > 0) {
    const cause = 'the correction conflicts with another label of its phrase';
    warn(
      progress,
      `${conflicts[0].labels[0].example}: ${cause}. The report lists the conflicts: ${conflicts.length}.`,
    );
  }
  if (suspects.length > 0) {
    const cause = 'the correction looks wrong, as its phrase is nothing like its concept';
    warn(progress, `${suspects[0].example}: ${cause}. The report lists the suspects: ${suspects.length}.`);
  }
  return { corrections: byKey.size, conflicts, suspects };
}
