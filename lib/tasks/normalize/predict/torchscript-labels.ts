import { type Label, labelsName, readLabels } from '../../../data/labels.js';
import { listFirst } from '../../../data/strings.js';
import { dataError } from '../../../errors.js';
import { warn } from '../../../io/notices.js';
import type { ProgressOptions } from '../../../progress.js';
import { buildTerminology, type Terminology } from '../../../terminology/terminology.js';
import { Catalog } from '../catalog.js';

interface ResolvedLabels {
  catalog: Catalog;
  /** The concept of each of the model's outputs. A retired label has none, and merged labels share one. */
  outputs: (number | undefined)[];
}

function reportDifferences(
  labels: Label[],
  known: Terminology,
  source: string,
  progress: ProgressOptions,
): void {
  const [retired, merged, unknown]: string[][] = [[], [], []];
  for (const { id } of labels) {
    const live = known.get(id);
    const history = known.getRetired(id);
    if (live) {
      if (live.id !== id) merged.push(`${id} (now ${live.id})`);
    } else if (!history) unknown.push(id);
    else retired.push(history.replacedBy ? `${id} (replaced by ${history.replacedBy.join(' or ')})` : id);
  }
  for (const [ids, what] of [
    [retired, 'Labels that are retired in the terminology are never answered, and their phrases get no code'],
    [merged, 'Labels that were merged into another concept are answered as that concept'],
    [unknown, 'Labels that are not in the terminology are answered as they are'],
  ] as const) {
    if (ids.length > 0) warn(progress, `${source}: ${what}: ${ids.length}, namely ${listFirst(ids, 10)}.`);
  }
}

/** Reads a TorchScript model's labels, and finds their concepts in the terminology, if there is one. */
export async function resolveLabels(
  given: string | string[],
  known: Terminology | undefined,
  progress: ProgressOptions,
): Promise<ResolvedLabels> {
  const source = labelsName(given);
  const labels = await readLabels(given, progress);
  const concepts = labels.flatMap(
    (label) => known?.get(label.id) ?? (known?.getRetired(label.id) ? [] : label),
  );
  if (concepts.length === 0 && labels.length > 0) {
    const remedy = 'Give the release that the model was trained on.';
    throw dataError(source, undefined, `every label is retired in the terminology. ${remedy}`);
  }
  if (known) reportDifferences(labels, known, source, progress);
  const terminology = await buildTerminology(known?.info ?? {}, concepts, []);
  const catalog = await Catalog.of(terminology, progress.signal, known);
  return { catalog, outputs: labels.map(({ id }) => catalog.indexOf(id)) };
}
