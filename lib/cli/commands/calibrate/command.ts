import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const calibrate: CommandDefinition = {
  description: "fit a model's confidences to phrases that it was not trained on",
  arguments: { '<model>': shared.MODEL, '<data>': shared.LABELLED_DATA },
  flags: [shared.outputFolder(), shared.maxErrorRate(), shared.columnFlags({ labelled: true })],
  runsModel: true,
  load: () => import('./action.js'),
};
