import { group, number, text } from '../../flags/builders.js';
import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const distill: CommandDefinition = {
  description: 'make a smaller, faster student of a model',
  arguments: {
    '<model>': `the teacher: ${shared.MODEL}`,
    '[phrases]': 'a table or a list of phrases like those to come; labels are not needed',
  },
  flags: [
    shared.outputFolder(),
    group(
      'Student',
      text('--validation <file>', 'labelled phrases that the teacher was not trained on, to calibrate with'),
      shared.maxErrorRate(),
      number('--layers <n>', "how many of the teacher's layers it keeps (default: a sixth)"),
      number(
        '--hand-off-below <fraction>',
        'the teacher takes phrases below this; 0 drops it (default: 0.5)',
      ),
      number('--steps <n>', 'training steps of 64 phrases (default: 1000)'),
      number('--learning-rate <rate>', 'the peak rate (default: 1.5e-3, or 5e-4 for a wide encoder)'),
      number('--seed <n>', 'decides all that is random (default: 1)'),
    ),
    shared.resumeFlags(),
    shared.columnFlags({ labelled: true }),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
