import type { Model, UpdateOptions, UpdateReport } from '../../index.js';
import type { DeviceOptions } from '../../model/device.js';
import type { ConceptChange } from '../../tasks/normalize/index.js';
import { type Context, split, wrongCall } from '../context.js';
import { DEVICE_FLAGS, openModel, saveModel } from '../models.js';
import { checkOutputAgainst } from '../outputs.js';
import { savedSummary } from '../summary.js';
import { type TerminologyFlags, takeTerminology } from '../terminology.js';
import { counted, excerpt, section } from '../text.js';

type UpdateFlags = UpdateOptions &
  DeviceOptions &
  TerminologyFlags & { output: string; json?: boolean; terminology?: string };

const REQUESTS = [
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

function reportText(report: UpdateReport, model: Model): string[] {
  const lines = [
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

export async function updateCommand(
  context: Context,
  folder: string,
  { output, json, ...flags }: UpdateFlags,
) {
  const [device, changes] = split(flags, DEVICE_FLAGS);
  const [readTerminology, options] = takeTerminology(context, changes);
  if (REQUESTS.every((name) => flags[name] === undefined)) {
    throw wrongCall('There is nothing to update. See the changes in "bertmcn update --help".');
  }
  await checkOutputAgainst(output, flags);
  await using model = await openModel(context, folder, device);
  await using next = await model.update({
    ...options,
    terminology: await readTerminology(),
    ...context.progress,
  });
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
