import type { Conflict, Model, UpdateOptions, UpdateReport } from '../../../index.js';
import type { DeviceOptions } from '../../../model/device.js';
import type { ConceptChange } from '../../../tasks/normalize/index.js';
import type { Context } from '../../context.js';
import { split, usageError } from '../../flags/values.js';
import { labelText, suspectCells } from '../../shared/concepts.js';
import { checkModelOutput, DEVICE_FLAGS, openModel, saveModel } from '../../shared/models.js';
import { savedSummary } from '../../shared/summary.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';
import { counted, excerpt, section } from '../../terminal/text.js';

type UpdateFlags = UpdateOptions & DeviceOptions & TerminologyFlags & { output: string; json?: boolean };

/** The flags that ask for a change. At least one is needed. */
const CHANGE_FLAGS = [
  'terminology',
  'add',
  'retire',
  'synonyms',
  'examples',
  'overrides',
  'removeOverrides',
  'codings',
  'followReplacements',
] as const;

function changeCells({ id, name, change, newName, replacedBy, consider }: ConceptChange): string[] {
  const facts = [
    change === 'moved' ? 'moved to another PT or path' : change,
    newName && `now ${newName}`,
    replacedBy?.length && `replaced by ${replacedBy.join(', ')}`,
    consider?.length && `consider ${consider.join(', ')}`,
  ];
  return [id, excerpt(name), facts.filter(Boolean).join('; ')];
}

const EARLIER_LABELS = { correction: 'an earlier correction', training: 'training', override: 'an override' };

function conflictCells({ text, labels, kept }: Conflict, model: Model): string[] {
  const sources = new Map<string, string>();
  for (const { from, concepts, example } of labels) {
    const label = labelText(concepts, model);
    const source = [from !== 'given' && EARLIER_LABELS[from], example].filter(Boolean).join(', ');
    if (!sources.has(label)) sources.set(label, `${label} (${source})`);
  }
  const outcome = kept.length > 1 ? 'now unsure' : `kept ${kept[0] ?? 'none'}`;
  return [excerpt(text), outcome, [...sources.values()].join(' against ')];
}

function reportText(report: UpdateReport, model: Model): string[] {
  const lines = [
    ...(report.corrections ? ['', `Took ${counted(report.corrections, 'correction')}.`] : []),
    ...section('Conflicts', report.conflicts ?? [], (conflict) => conflictCells(conflict, model)),
    ...section('Corrections that look wrong', report.suspects ?? [], (suspect) => [
      suspect.example,
      ...suspectCells(suspect, model),
    ]),
    ...section('Added concepts', report.added, (id) => [id, model.concept(id)?.name ?? '']),
    ...section('Retired concepts', report.retired, changeCells),
    ...section('Renamed or moved concepts', report.changed, changeCells),
    ...section('Overrides that are affected', report.overrides, ({ text, movedTo, ...change }) => [
      excerpt(text),
      ...changeCells(change),
      movedTo ? `moved to ${movedTo}` : change.change === 'retired' ? 'goes to review' : '',
    ]),
    ...section('Your synonyms of retired concepts', report.synonyms, ({ text, movedTo, ...change }) => [
      excerpt(text),
      ...changeCells(change),
      movedTo ? `moved to ${movedTo}` : 'no longer used',
    ]),
    ...section('Earlier codings to review', report.codings, ({ line, text, ...change }) => [
      `line ${line}`,
      excerpt(text),
      ...changeCells(change),
    ]),
    ...section('Retired concepts that had examples', report.examples, ({ id, count, movedTo }) => [
      id,
      `${count === undefined ? 'what was learnt is' : counted(count, 'example')} ${movedTo ? `moved to ${movedTo}` : 'dropped'}`,
    ]),
  ];
  return lines.length > 0 ? lines.slice(1) : ['No concept was added, retired, renamed or moved.'];
}

export async function action(context: Context, folder: string, { output, json, ...flags }: UpdateFlags) {
  const [device, changes] = split(flags, DEVICE_FLAGS);
  const [readTerminology, options] = takeTerminology(context, changes);
  if (CHANGE_FLAGS.every((name) => flags[name] === undefined)) {
    throw usageError('There is nothing to update. See the changes in "bertmcn update --help".');
  }
  await checkModelOutput(output, flags);
  await using model = await openModel(context, folder, device);
  const terminology = await readTerminology();
  await using next = await model.update({ ...options, terminology, ...context.progress });
  await saveModel(context, next, output);

  const { report } = next;
  const unaffected =
    flags.codings && report.codings.length === 0 ? ['', 'No earlier coding is affected.'] : [];
  await context.print(
    json
      ? [JSON.stringify(report)]
      : [...reportText(report, next), ...unaffected, '', ...savedSummary(next.info, output)],
  );
}
