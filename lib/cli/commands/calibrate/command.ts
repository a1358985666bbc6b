import * as shared from '../../flags/groups.js';
import type { CommandDefinition } from '../definition.js';

export const calibrate: CommandDefinition = {
  description: "fit a model's confidences to phrases or posts that it was not trained on",
  arguments: { '<model>': shared.MODEL, '<data>': shared.PHRASES_OR_POSTS },
  flags: [
    shared.outputFolder(),
    shared.maxErrorRate(),
    shared.columnFlags({ labelled: true }),
    shared.postFlags(shared.annotatedFormat()),
  ],
  runsModel: true,
  load: () => import('./action.js'),
};
