import { type PretrainOptions, pretrain } from '../../../index.js';
import { loadRuntime } from '../../../model/device.js';
import { parseOptions } from '../../../options.js';
import { ENCODER_FOLDER } from '../../../tasks/index.js';
import { pretrainSchema } from '../../../tasks/pretrain/index.js';
import { checkRunOutput } from '../../../training/run.js';
import type { Context } from '../../context.js';
import { withSetup } from '../../shared/models.js';
import { shellWord } from '../../shared/summary.js';
import { type TerminologyFlags, takeTerminology } from '../../shared/terminology.js';
import { align, counted } from '../../terminal/text.js';

type PretrainFlags = Omit<PretrainOptions, 'corpus'> & TerminologyFlags;

export async function action(context: Context, corpus: string, flags: PretrainFlags) {
  const [readTerminology, options] = takeTerminology(context, { corpus, ...flags });
  // `pretrain` checks these too, but only after set-up and a large terminology have taken their minutes.
  await checkRunOutput(parseOptions('pretrain', pretrainSchema, options), ENCODER_FOLDER);
  await withSetup(context, loadRuntime);
  const result = await pretrain({ ...options, terminology: await readTerminology(), ...context.progress });
  const { encoder, steps, tokens, semanticTypes, multiLabel, history } = result;
  const losses = [history[0], history[history.length - 1]].map(({ loss }) => loss.toPrecision(3));
  await context.print(
    align([
      ['Saved', encoder],
      ['Trained', `${counted(steps, 'step')} on a corpus of ${counted(tokens, 'token')}`],
      ['Loss', `${multiLabel ? 'multi-label' : 'plain'} masked LM, from ${losses.join(' to ')}`],
      ['Semantic types', semanticTypes > 0 ? String(semanticTypes - 1) : 'none'],
      ['Next', `bertmcn train DATA --encoder ${shellWord(encoder)} --output MODEL`],
    ]),
  );
}
