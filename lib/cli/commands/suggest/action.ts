import { LABEL_SHEET_COLUMNS } from '../../../data/label-sheet.js';
import { textsOf } from '../../../data/phrases.js';
import { outputFormat } from '../../../data/tables/output.js';
import { writeTable } from '../../../data/tables/write.js';
import type { LoadOptions, SuggestOptions } from '../../../index.js';
import { checkOutputFile } from '../../../io/output-file.js';
import type { Context } from '../../context.js';
import { split } from '../../flags/values.js';
import { LOAD_FLAGS, openModel } from '../../shared/models.js';
import { counted, grouped } from '../../terminal/text.js';

type SuggestFlags = Omit<SuggestOptions, 'exclude'> & LoadOptions & { output?: string; exclude?: string[] };

export async function action(context: Context, folder: string, phrases: string, given: SuggestFlags) {
  const [device, { output, exclude = [], ...options }] = split(given, LOAD_FLAGS);
  const { progress, reporter } = context;
  const file = output === '-' ? undefined : output;
  if (file !== undefined) {
    outputFormat(file);
    // Even an earlier table of this kind is kept, because somebody may have labelled it since.
    await checkOutputFile(
      file,
      () => false,
      'it exists, and may hold labels. Name another file, or delete it',
    );
  }
  async function* excluded() {
    for (const earlier of exclude) yield* textsOf(earlier, progress);
  }
  await using model = await openModel(context, folder, device);
  const sets = await model.suggest(phrases, { ...options, exclude: excluded(), ...progress });
  const rows = (['label', 'test'] as const).flatMap((set) =>
    sets[set].map(({ text, count }) => [text, count, set, null]),
  );
  await writeTable(file ?? context.results(), progress, LABEL_SHEET_COLUMNS, rows);

  const covered = counted(
    sets.label.reduce((sum, { count }) => sum + count, 0),
    'row',
  );
  const chosen = `${counted(sets.label.length, 'phrase')} to learn, which stand for ${covered}, and ${grouped(sets.test.length)} to test on`;
  reporter.notice(
    'info',
    `Wrote ${chosen}. Fill in the column "concept", or open the table in the review page.`,
  );
}
