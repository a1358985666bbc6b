import { type TrainEncoderOptions, trainEncoder } from '../../../index.js';
import { loadRuntime } from '../../../model/device.js';
import { parseOptions } from '../../../options.js';
import { ENCODER_FOLDER } from '../../../tasks/index.js';
import { trainEncoderSchema } from '../../../tasks/train-encoder/index.js';
import { checkRunOutput } from '../../../training/run.js';
import type { Context } from '../../context.js';
import { usageError } from '../../flags/values.js';
import { withSetup } from '../../shared/models.js';
import { shellWord } from '../../shared/summary.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';
import { align, counted } from '../../terminal/text.js';

type Flags = Omit<TrainEncoderOptions, 'terminology'> & TerminologyFlags;

export async function action(context: Context, data: string | undefined, flags: Flags) {
  const { terminology: source } = flags;
  if (source === undefined) throw usageError('Give --terminology, the concepts to learn.');
  const [readTerminology, options] = takeTerminology(context, { ...flags, data });
  // `trainEncoder` checks these too, but only after set-up and a large terminology have taken their minutes.
  await checkRunOutput(parseOptions('trainEncoder', trainEncoderSchema, options), ENCODER_FOLDER);
  await withSetup(context, loadRuntime);
  const terminology = (await readTerminology()) ?? source;
  const { encoder, steps, history } = await trainEncoder({ ...options, terminology, ...context.progress });
  const losses = [history[0], history[history.length - 1]].map(({ loss }) => loss.toFixed(3));
  const next = `bertmcn train --terminology ${shellWord(source)} --encoder ${shellWord(encoder)} --epochs 0 --output MODEL`;
  await context.print(
    align([
      ['Saved', encoder],
      ['Trained', `${counted(steps, 'step')}, with the loss from ${losses.join(' to ')}`],
      ['Next', next],
    ]),
  );
}
