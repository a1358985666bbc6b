import { type PairsOptions, type TagOptions, type TrainOptions, train } from '../../index.js';
import { loadRuntime } from '../../model/device.js';
import { parseOptions } from '../../options.js';
import { parseTrainOptions } from '../../tasks/normalize/index.js';
import { pairsSchema } from '../../tasks/pairs/index.js';
import { tagSchema } from '../../tasks/tag/index.js';
import { type Context, wrongCall } from '../context.js';
import { labellerSummary } from '../labellers.js';
import { flagOf } from '../messages.js';
import { withSetup } from '../models.js';
import { checkOutputAgainst } from '../outputs.js';
import { savedSummary } from '../summary.js';
import { type TerminologyFlags, takeTerminology } from '../terminology.js';

type NormalizeFlags = TrainOptions & TerminologyFlags & { terminology?: string };
type TrainFlags = (NormalizeFlags | TagOptions | PairsOptions) & { output: string };

async function trainLabeller(context: Context, flags: (TagOptions | PairsOptions) & { output: string }) {
  const schema = flags.task === 'tag' ? tagSchema : pairsSchema;
  const stray = Object.keys(flags).find((name) => !(name in schema.shape));
  if (stray) throw wrongCall(`${flagOf(stray)} is not for --task ${flags.task}. Leave it out.`);
  if (flags.data === undefined) throw wrongCall('Give DATA, the labelled texts to learn from.');
  parseOptions('train', schema, flags);
  await checkOutputAgainst(flags.output, flags);
  await withSetup(context, loadRuntime);
  const options = { ...flags, ...context.progress };
  await using model = await (options.task === 'tag' ? train(options) : train(options));
  await context.print(labellerSummary(model.info, flags.output));
}

export async function trainCommand(context: Context, data: string | undefined, given: TrainFlags) {
  if (data !== undefined && given.data !== undefined) throw wrongCall('Give DATA or --data, not both.');
  const flags = Object.assign({}, given, { data: data ?? given.data });
  if (flags.task === 'tag' || flags.task === 'pairs') return trainLabeller(context, flags);
  const [readTerminology, options] = takeTerminology(context, flags);
  // `train` checks these too, but only after set-up and a large terminology have taken their minutes.
  await parseTrainOptions(options);
  await checkOutputAgainst(flags.output, flags);
  await withSetup(context, loadRuntime);
  await using model = await train({ ...options, terminology: await readTerminology(), ...context.progress });
  await context.print(savedSummary(model.info, flags.output));
}
